"""Rendering of a terminal screen to an image.

Braille, box and block characters are drawn as shapes instead of with a font, so that adjacent cells join.
"""

from collections.abc import Iterable
from functools import cache

from matplotlib.font_manager import FontProperties, findfont
from PIL import Image, ImageDraw, ImageFont
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

type Rgb = tuple[int, ...]

CELL_WIDTH = 10
CELL_HEIGHT = 20

_OVERSAMPLING = 4
_MASK_WIDTH = CELL_WIDTH * _OVERSAMPLING
_MASK_HEIGHT = CELL_HEIGHT * _OVERSAMPLING
_OPAQUE = 255
_FONT_SIZE = 1.66 * _MASK_WIDTH
_BASELINE_Y = 0.76 * _MASK_HEIGHT
_DOT_RADIUS = _MASK_WIDTH / 5.5
_STROKE_WIDTH = 3
_BRAILLE_CODE_POINTS = range(0x2800, 0x2900)
_DOT_POSITIONS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))
"""The (column, row) of each bit of a braille character."""
_BOX_DIRECTIONS = {
    "─": ("left", "right"),
    "│": ("up", "down"),
    "╭": ("right", "down"),
    "╮": ("left", "down"),
    "╰": ("right", "up"),
    "╯": ("left", "up"),
}
_BLOCKS = "▁▂▃▄▅▆▇█"


def render_screen_image(lines: Iterable[Iterable[Segment]], column_count: int, row_count: int) -> Image.Image:
    """Return an RGB image of `lines`, with CELL_WIDTH by CELL_HEIGHT pixels per cell."""
    image = Image.new("RGB", (column_count * CELL_WIDTH, row_count * CELL_HEIGHT))
    for row, line in enumerate(lines):
        x = 0
        y = row * CELL_HEIGHT
        for segment in line:
            style = segment.style or Style.null()
            foreground, background = _get_colors(style)
            image.paste(background, (x, y, x + cell_len(segment.text) * CELL_WIDTH, y + CELL_HEIGHT))
            for character in segment.text:
                if character != " ":
                    image.paste(foreground, (x, y), _render_glyph_mask(character, bool(style.bold)))
                x += cell_len(character) * CELL_WIDTH
    return image


def _get_colors(style: Style) -> tuple[Rgb, Rgb]:
    """Return the foreground and the background of `style`. The defaults are black on white."""
    foreground: Rgb = (0, 0, 0)
    background: Rgb = (255, 255, 255)
    if style.color:
        foreground = tuple(style.color.get_truecolor())
    if style.bgcolor:
        background = tuple(style.bgcolor.get_truecolor(foreground=False))
    if style.reverse:
        return background, foreground
    return foreground, background


@cache
def _render_glyph_mask(character: str, is_bold: bool) -> Image.Image:
    mask = Image.new("L", (_MASK_WIDTH * max(1, cell_len(character)), _MASK_HEIGHT))
    canvas = ImageDraw.Draw(mask)
    if ord(character) in _BRAILLE_CODE_POINTS:
        _draw_braille(canvas, character)
    elif character in _BOX_DIRECTIONS:
        _draw_box_character(canvas, character)
    elif character in _BLOCKS:
        top = _MASK_HEIGHT * (7 - _BLOCKS.index(character)) / 8
        canvas.rectangle((0, top, _MASK_WIDTH, _MASK_HEIGHT), fill=_OPAQUE)
    else:
        weight = "bold" if is_bold else "normal"
        font_path = findfont(FontProperties(family="DejaVu Sans Mono", weight=weight))
        font = ImageFont.truetype(font_path, _FONT_SIZE)
        canvas.text((0, _BASELINE_Y), character, fill=_OPAQUE, font=font, anchor="ls")
    return mask.reduce(_OVERSAMPLING)


def _draw_braille(canvas: ImageDraw.ImageDraw, character: str) -> None:
    for bit, (column, row) in enumerate(_DOT_POSITIONS):
        if ord(character) & (1 << bit):
            center = ((column + 0.5) * _MASK_WIDTH / 2, (row + 0.5) * _MASK_HEIGHT / 4)
            canvas.circle(center, _DOT_RADIUS, fill=_OPAQUE)


def _draw_box_character(canvas: ImageDraw.ImageDraw, character: str) -> None:
    x = _MASK_WIDTH // 2
    y = _MASK_HEIGHT // 2
    rectangles = {
        "left": (0, y, x + _STROKE_WIDTH, y + _STROKE_WIDTH),
        "right": (x, y, _MASK_WIDTH, y + _STROKE_WIDTH),
        "up": (x, 0, x + _STROKE_WIDTH, y),
        "down": (x, y, x + _STROKE_WIDTH, _MASK_HEIGHT),
    }
    for direction in _BOX_DIRECTIONS[character]:
        canvas.rectangle(rectangles[direction], fill=_OPAQUE)
