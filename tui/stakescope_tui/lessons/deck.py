"""Draws slides as the pages of a 16:9 PDF. Lengths are in points, measured from a page's lower left corner.

Every page has the same parts, so their positions are computed from the text's size. Matplotlib's constrained
layout would instead measure all artists several times for each page.
"""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import Bbox

from stakescope.charts.annotations import draw_annotations
from stakescope.charts.axes_drawing import MAX_TICK_COUNT, draw_chart, get_legend_entries
from stakescope.charts.figure_layout import fit_ticks, set_literal_legend_text
from stakescope.charts.figure_style import get_setting, use_figure_style
from stakescope.charts.figure_text import (
    POINTS_PER_INCH,
    describe_missing_glyphs,
    get_legend_font,
    measure_text_width,
    wrap_text,
)
from stakescope.charts.palette import PALETTES
from stakescope.charts.specification import Chart
from stakescope.charts.ticks import compute_ticks
from stakescope.runtime.progress import report_progress

_PAGE_WIDTH = 720
_PAGE_HEIGHT = 405
_MARGIN = 24
_CONTENT_WIDTH = _PAGE_WIDTH - 2 * _MARGIN
_FOOTER_BOTTOM = 10
_BLOCK_GAP = 9
_CHART_GAP = 14
_LINE_SPACING = 1.3

# Each block of text has a preferred font size, and shrinks until it fits its maximum height.
_TITLE_SIZE = 20
_MAX_TITLE_HEIGHT = 30
_TEXT_SIZE = 14
_MAX_TEXT_HEIGHT = 105
_QUESTION_SIZE = 22
_QUESTION_WIDTH = 560
_FOOTER_SIZE = 7
_MAX_FOOTER_BLOCK_HEIGHT = 20
_MIN_FONT_SIZE = 4
_FONT_SHRINK_FACTOR = 0.92

_MAX_CHARTS_IN_ONE_ROW = 3
_CHART_FONT_SIZES = (11, 9, 7)
"""The font size for one chart, for two charts, and for more."""
_MAX_SIDE_LEGEND_WIDTH = 170
# These are in font sizes.
_TICK_LENGTH = 0.9
_LAST_TICK_LABEL_OVERHANG = 1.8
_LEGEND_HANDLE_WIDTH = 3.8

_PALETTE = PALETTES["light"]


@dataclass(frozen=True, kw_only=True)
class Slide:
    """The content of one page. All text is literal."""

    title: str
    text: str
    """One line for each paragraph. On a page without charts it is large, and centered vertically."""
    charts: Sequence[Chart] = ()
    caption: str = ""
    command_line: str = ""
    page_label: str


def render_deck(title: str, slides: Sequence[Slide]) -> tuple[bytes, str | None]:
    """Return the PDF of `slides`, and a message for the first page whose text the font lacks, if any."""
    buffer = io.BytesIO()
    glyph_message = None
    pages: Any = PdfPages(buffer, metadata={"Title": title, "Creator": "Stakescope", "CreationDate": None})
    for index, slide in enumerate(slides):
        report_progress("drawing the slides", index / len(slides))
        with use_figure_style(_select_chart_font_size(slide.charts)):
            figure = _draw_page(slide)
            pages.savefig(figure)
            glyph_message = glyph_message or describe_missing_glyphs(figure)
    with use_figure_style():  # Closing embeds the fonts, in the format that the style sets.
        pages.close()
    return buffer.getvalue(), glyph_message


def _select_chart_font_size(charts: Sequence[Chart]) -> float:
    return _CHART_FONT_SIZES[min(max(len(charts), 1), len(_CHART_FONT_SIZES)) - 1]


def _draw_page(slide: Slide) -> Figure:
    size_inches = (_PAGE_WIDTH / POINTS_PER_INCH, _PAGE_HEIGHT / POINTS_PER_INCH)
    figure = Figure(figsize=size_inches, dpi=POINTS_PER_INCH)
    figure.set_layout_engine("none")
    title = _fit_text(slide.title, _TITLE_SIZE, _CONTENT_WIDTH, _MAX_TITLE_HEIGHT, weight="bold")
    top: float = _PAGE_HEIGHT - _MARGIN + _BLOCK_GAP
    _draw_text(figure, title, _MARGIN, top, _PALETTE.get_color("accent"))
    top -= title.height + _BLOCK_GAP / 2
    bottom = _draw_footer(figure, slide) + _BLOCK_GAP
    if slide.charts:
        text = _fit_text(slide.text, _TEXT_SIZE, _CONTENT_WIDTH, _MAX_TEXT_HEIGHT)
        _draw_text(figure, text, _MARGIN, top, _PALETTE.text)
        top -= text.height + _BLOCK_GAP
        _draw_charts(figure, slide.charts, Bbox.from_extents(_MARGIN, bottom, _PAGE_WIDTH - _MARGIN, top))
    else:
        text = _fit_text(slide.text, _QUESTION_SIZE, _QUESTION_WIDTH, top - bottom)
        left = (_PAGE_WIDTH - _QUESTION_WIDTH) / 2
        _draw_text(figure, text, left, (top + bottom + text.height) / 2, _PALETTE.text)
    return figure


def _draw_footer(figure: Figure, slide: Slide) -> float:
    """Draw the page label, the command line and the caption from the bottom up, and return their top."""
    label = _fit_text(slide.page_label, _FOOTER_SIZE, _CONTENT_WIDTH, _MAX_FOOTER_BLOCK_HEIGHT)
    caption = _fit_text(slide.caption, _FOOTER_SIZE, _CONTENT_WIDTH, _MAX_FOOTER_BLOCK_HEIGHT)
    top: float = _FOOTER_BOTTOM
    for block in (label, _fit_command_line(slide.command_line), caption):
        top += block.height
        _draw_text(figure, block, _MARGIN, top, _PALETTE.muted)
    return top


# Text


@dataclass(frozen=True)
class _TextBlock:
    """Wrapped lines. An empty line separates paragraphs, and has a fraction of the height of the others."""

    lines: Sequence[str]
    font: FontProperties

    def get_line_height(self, line: str) -> float:
        height = _LINE_SPACING * self.font.get_size_in_points()
        if not line:
            return height / 3
        return height

    @property
    def height(self) -> float:
        return sum(map(self.get_line_height, self.lines))


@lru_cache(maxsize=4096)
def _measure_word_width(word: str, weight: str) -> float:
    """Return the width of `word` in font sizes. Measuring each candidate line would take far longer."""
    return measure_text_width(word, FontProperties(size=_TEXT_SIZE, weight=weight)) / _TEXT_SIZE


def _fit_text(
    text: str, font_size: float, max_width: float, max_height: float = math.inf, weight: str = "normal"
) -> _TextBlock:
    """Wrap `text` in the largest font, up to `font_size`, in which it fits `max_width` and `max_height`."""
    font = FontProperties(size=font_size, weight=weight)
    space_width = font_size * (_measure_word_width("n n", weight) - _measure_word_width("nn", weight))
    lines: list[str] = []
    for paragraph in text.splitlines():
        if lines:
            lines.append("")
        line_width = math.inf
        for word in paragraph.split():
            word_width = font_size * _measure_word_width(word, weight)
            line_width += space_width + word_width
            if line_width <= max_width:
                lines[-1] += f" {word}"
                continue
            line_width = word_width
            if word_width <= max_width:
                lines.append(word)
            else:
                lines += wrap_text(word, font, max_width).splitlines()
    block = _TextBlock(lines, font)
    if block.height <= max_height:
        return block
    if font_size > _MIN_FONT_SIZE:
        return _fit_text(text, _FONT_SHRINK_FACTOR * font_size, max_width, max_height, weight)
    if "\n" in text:  # Too many paragraphs for any font are joined into one.
        return _fit_text(text.replace("\n", " · "), _TEXT_SIZE, max_width, max_height, weight)
    return block


def _fit_command_line(command_line: str) -> _TextBlock:
    """Return `command_line` on one line, so that it can be copied, in a font that is small enough."""
    font = FontProperties(size=_FOOTER_SIZE)
    if not command_line:
        return _TextBlock([], font)
    font.set_size(_FOOTER_SIZE * min(1, _CONTENT_WIDTH / measure_text_width(command_line, font)))
    return _TextBlock([command_line], font)


def _draw_text(figure: Figure, block: _TextBlock, left: float, top: float, color: str) -> None:
    for line in block.lines:
        if line:
            baseline = top - block.font.get_size_in_points()
            figure.text(left / _PAGE_WIDTH, baseline / _PAGE_HEIGHT, line, font=block.font, color=color)
        top -= block.get_line_height(line)


# Charts


def _draw_charts(figure: Figure, charts: Sequence[Chart], area: Bbox) -> None:
    """Draw `charts` in one or two rows that fill `area`."""
    row_count = 1 if len(charts) <= _MAX_CHARTS_IN_ONE_ROW else 2
    column_count = math.ceil(len(charts) / row_count)
    width = (area.width - _CHART_GAP * (column_count - 1)) / column_count
    height = area.height / row_count
    for index, chart in enumerate(charts):
        row_index, column_index = divmod(index, column_count)
        left = area.x0 + column_index * (width + _CHART_GAP)
        cell = Bbox.from_bounds(left, area.y1 - (row_index + 1) * height, width, height)
        _draw_chart_in_cell(figure, chart, cell, has_side_legend=column_count == 1 or row_count > 1)


def _draw_chart_in_cell(figure: Figure, chart: Chart, cell: Bbox, has_side_legend: bool) -> None:
    """Draw `chart` such that its title, labels and legend are inside `cell`."""
    axes = figure.add_axes((0, 0, 1, 1))
    title_artist = draw_chart(axes, chart)
    plot_area = _draw_legend(axes, cell, has_side_legend)

    font_size = get_setting("font.size")
    line_height = _LINE_SPACING * font_size
    tick_widths = [
        _measure_word_width(label, "normal") for _, label in compute_ticks(chart.y, MAX_TICK_COUNT)
    ]
    y_label = _fit_text(chart.y.label, font_size, max(plot_area.height - 3 * line_height, line_height))
    tick_width = font_size * (max(tick_widths, default=0) + _TICK_LENGTH)
    left = plot_area.x0 + y_label.height + get_setting("axes.labelpad") + tick_width
    right = plot_area.x1 - _LAST_TICK_LABEL_OVERHANG * font_size
    x_label = _fit_text(chart.x.label, font_size, right - left)
    bottom = plot_area.y0 + x_label.height + line_height + _TICK_LENGTH * font_size
    title = _fit_text(
        chart.title,
        title_artist.get_fontproperties().get_size_in_points(),
        plot_area.x1 - left,
        weight="bold",
    )
    top = plot_area.y1 - title.height - get_setting("axes.titlepad")
    if any(line.annotation for line in chart.reference_lines):
        top -= font_size

    title_artist.set_text("\n".join(title.lines))
    axes.xaxis.label.set_text("\n".join(x_label.lines))
    axes.yaxis.label.set_text("\n".join(y_label.lines))
    axes.set_position(Bbox.from_extents(left, bottom, right, top).transformed(figure.transFigure.inverted()))
    fit_ticks(axes, chart)
    draw_annotations(axes, chart)


def _draw_legend(axes: Axes, cell: Bbox, is_at_side: bool) -> Bbox:
    """Draw the legend of `axes` at the right or the bottom of `cell`, and return the rest of `cell`."""
    entries = get_legend_entries([axes])
    if not entries:
        return cell
    font_size = get_legend_font().get_size_in_points()
    handle_width = _LEGEND_HANDLE_WIDTH * font_size
    max_width = min(_MAX_SIDE_LEGEND_WIDTH, cell.width / 3) if is_at_side else cell.width
    blocks = [_fit_text(label, font_size, max_width - handle_width) for _, label in entries]
    column_count = 1
    if not is_at_side:
        widest_label = max(_measure_word_width(line, "normal") for block in blocks for line in block.lines)
        column_count = max(1, int(cell.width // (font_size * widest_label + handle_width)))
    elif (total_height := sum(block.height + font_size / 2 for block in blocks)) > cell.height:
        font_size *= cell.height / total_height
    legend = axes.legend(
        [artist for artist, _ in entries],
        ["\n".join(block.lines) for block in blocks],
        loc="center right" if is_at_side else "lower center",
        bbox_to_anchor=cell.transformed(axes.figure.transFigure.inverted()),
        bbox_transform=axes.figure.transFigure,
        borderaxespad=0,
        ncols=column_count,
        fontsize=font_size,
    )
    set_literal_legend_text(legend)
    legend_box = legend.get_window_extent()
    if is_at_side:
        return Bbox.from_extents(cell.x0, cell.y0, legend_box.x0, cell.y1)
    return Bbox.from_extents(cell.x0, legend_box.y1, cell.x1, cell.y1)
