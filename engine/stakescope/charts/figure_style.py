"""The matplotlib settings and colors of figures. A setting that the caller has changed takes precedence."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgba

from stakescope.charts.palette import PALETTES, Palette

DEFAULT_FONT_SIZE = 9.0
MIN_FONT_SIZE = 5.0
"""In points, like all font sizes. Most journals accept no smaller text."""

LITERAL_TEXT: frozendict[str, Any] = frozendict(parse_math=False, usetex=False)
"""The properties of every text. Labels contain percent signs, and a node id may contain dollar signs."""

_FIXED_SETTINGS = {"text.parse_math": False, "text.usetex": False}
_DEFAULT_SETTINGS = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "savefig.dpi": 200,
    "text.hinting": "no_hinting",  # Hinted text is wider at some resolutions than it was measured to be.
    "pdf.fonttype": 42,
    "svg.hashsalt": "stakescope",
}
_COMPACT_SETTINGS = {"legend.handlelength": 1.7, "legend.handletextpad": 0.5, "legend.labelspacing": 0.3}
# These lengths shrink with the font, so that a small figure keeps its proportions.
_SCALED_SETTINGS = (
    "axes.labelpad",
    "axes.linewidth",
    "axes.titlepad",
    "lines.linewidth",
    "lines.markersize",
    "xtick.major.pad",
    "xtick.major.size",
    "xtick.major.width",
    "ytick.major.pad",
    "ytick.major.size",
    "ytick.major.width",
)
_TITLE_SCALE = 1.15
_MAX_DARK_BRIGHTNESS = 0.4


def get_setting(name: str) -> Any:
    """Return the current value of the matplotlib setting `name`."""
    settings: Any = matplotlib.rcParams
    return settings[name]


def is_setting_customized(name: str) -> bool:
    """Return whether a style, a matplotlibrc file or an assignment has changed the setting `name`."""
    defaults: Any = matplotlib.rcParamsDefault
    return bool(get_setting(name) != defaults[name])


@contextmanager
def use_figure_style(font_size: float = DEFAULT_FONT_SIZE) -> Iterator[None]:
    """Apply the project's value of each setting that the caller has left at matplotlib's default."""
    settings: dict[str, Any] = dict(_DEFAULT_SETTINGS)
    if not is_setting_customized("font.size"):
        small_size = max(MIN_FONT_SIZE, font_size - 1)
        title_size = font_size
        if font_size >= DEFAULT_FONT_SIZE:
            title_size *= _TITLE_SCALE
        settings |= {
            "font.size": font_size,
            "axes.titlesize": title_size,
            "figure.titlesize": title_size,
            "figure.labelsize": small_size,
            "legend.fontsize": small_size,
        }
        if font_size < DEFAULT_FONT_SIZE:
            settings |= _COMPACT_SETTINGS
        settings |= {name: get_setting(name) * font_size / DEFAULT_FONT_SIZE for name in _SCALED_SETTINGS}
    else:
        settings["figure.labelsize"] = "small"
    applied_settings: Any = {
        name: value for name, value in settings.items() if not is_setting_customized(name)
    }
    with matplotlib.rc_context(applied_settings | _FIXED_SETTINGS), ignore_glyph_warnings():
        yield


@contextmanager
def ignore_glyph_warnings() -> Iterator[None]:
    """Ignore matplotlib's warning for each missing glyph. `describe_missing_glyphs` reports them once."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+|Matplotlib currently does not support", UserWarning)
        yield


def select_palette(axes: Axes) -> Palette:
    """Return the palette that suits the background of `axes`, with the caller's text and line colors."""
    red, green, blue, alpha = to_rgba(axes.get_facecolor())
    palette = PALETTES["light"]
    if alpha and (red + green + blue) / 3 < _MAX_DARK_BRIGHTNESS:
        palette = PALETTES["dark"]
    if is_setting_customized("text.color"):
        palette = replace(palette, text=to_hex(get_setting("text.color")))
    cycle_colors = get_setting("axes.prop_cycle").by_key().get("color")
    if cycle_colors and is_setting_customized("axes.prop_cycle"):
        palette = replace(palette, series_colors=tuple(map(to_hex, cycle_colors)))
    return palette
