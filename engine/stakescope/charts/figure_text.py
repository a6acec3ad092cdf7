"""Measuring and wrapping the text of a figure, and finding the characters that its fonts lack."""

from contextlib import suppress

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import BboxBase

from stakescope.charts.figure_style import get_setting

POINTS_PER_INCH = 72

# Rasterized text can be slightly wider than its outlines, by an amount that depends on the resolution.
_WIDTH_SAFETY_FACTOR = 1.04
_MAX_LISTED_CHARACTERS = 12


def measure_text_width(text: str, font: FontProperties) -> float:
    """Return the width of the longest line of `text`, in points."""
    widths = [0.0]
    for line in filter(None, text.split("\n")):
        width, _, _ = text_to_path.get_text_width_height_descent(line, font, ismath=False)
        widths.append(width)
    return _WIDTH_SAFETY_FACTOR * max(widths)


def wrap_text(text: str, font: FontProperties, max_width: float) -> str:
    """Return `text` in lines of at most `max_width` points. A word is split only if it fits on no line."""
    if measure_text_width(text, font) <= max_width:
        return text
    lines = []
    line = ""
    for word in text.split():
        extended_line = f"{line} {word}".lstrip()
        if measure_text_width(extended_line, font) <= max_width:
            line = extended_line
            continue
        if line:
            lines.append(line)
        line = ""
        for character in word:
            if line and measure_text_width(line + character, font) > max_width:
                lines.append(line)
                line = ""
            line += character
    return "\n".join([*lines, line])


def set_wrapped_text(artist: Text, text: str, max_width: float) -> None:
    """Set the text of `artist` to `text`, wrapped to `max_width` points in the artist's font."""
    artist.set_text(wrap_text(text, artist.get_fontproperties(), max_width))


def describe_missing_glyphs(root: Artist) -> str | None:
    """Return a message that lists the characters under `root` that their fonts lack, or None if none do."""
    missing_characters: dict[str, None] = {}  # an ordered set
    for artist in root.findobj(Text):
        if artist.get_visible() and not artist.get_text().isascii():
            missing_characters |= dict.fromkeys(_find_missing_characters(artist))
    if not missing_characters:
        return None
    characters = list(missing_characters)
    listing = " ".join(characters[:_MAX_LISTED_CHARACTERS])
    if len(characters) > _MAX_LISTED_CHARACTERS:
        listing += f" and {len(characters) - _MAX_LISTED_CHARACTERS:,} more"
    return (
        f"the figure's font has no glyph for {listing}, and shows a box for each; "
        "add a font that has them to matplotlib's font.family setting"
    )


def _find_missing_characters(artist: Text) -> list[str]:
    """Return the characters of `artist` that are in none of the font families that it falls back on."""
    properties = artist.get_fontproperties()
    font_paths = []
    for family in properties.get_family():
        family_properties = properties.copy()
        family_properties.set_family(family)
        with suppress(ValueError):  # the family is not installed
            font_paths.append(findfont(family_properties, fallback_to_default=False))
    fonts = [get_font(path) for path in font_paths or [findfont(properties)]]
    return [
        character
        for character in artist.get_text()
        if not character.isspace() and not any(font.get_char_index(ord(character)) for font in fonts)
    ]


def contains_box(outer: BboxBase, inner: BboxBase) -> bool:
    return bool(outer.contains(inner.x0, inner.y0) and outer.contains(inner.x1, inner.y1))


def get_points_per_pixel(axes: Axes) -> float:
    return float(POINTS_PER_INCH / axes.figure.dpi)


def get_legend_font() -> FontProperties:
    return FontProperties(size=get_setting("legend.fontsize"))
