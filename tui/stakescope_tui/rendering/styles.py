"""Conversion of a span's style string to a Rich style."""

from functools import cache

from rich.color import Color, blend_rgb
from rich.style import Style

from stakescope.charts.palette import Palette

_MODIFIERS = ("bold", "dim", "reverse", "tinted", "shaded")
_DIM_BLEND_FRACTION = 0.45


@cache
def resolve_style(palette: Palette, style: str) -> Style:
    """Return the Rich style for `style`.

    `style` holds words separated by spaces: optionally a color role of `palette`, which defaults to "text",
    and any of "bold", "dim", "reverse", "tinted" and "shaded".
    """
    tokens = style.split()
    role = next((token for token in tokens if token not in _MODIFIERS), "text")
    foreground = palette.get_color(role)
    uses_dim_attribute = False
    if not palette.band:  # The terminal has too few colors to blend them.
        uses_dim_attribute = "dim" in tokens or role == "faint"
    elif "dim" in tokens:
        foreground = _blend_colors(foreground, palette.background)

    background = palette.background
    if "tinted" in tokens and palette.band:
        background = palette.band
    elif "shaded" in tokens and palette.shade:
        background = palette.shade

    # None leaves an attribute unset, whereas False would override the style underneath.
    return Style(
        color=foreground,
        bgcolor=background,
        bold="bold" in tokens or None,
        reverse="reverse" in tokens or None,
        dim=uses_dim_attribute or None,
    )


def _blend_colors(foreground: str, background: str) -> str:
    foreground_rgb = Color.parse(foreground).get_truecolor()
    background_rgb = Color.parse(background).get_truecolor()
    return blend_rgb(foreground_rgb, background_rgb, _DIM_BLEND_FRACTION).hex
