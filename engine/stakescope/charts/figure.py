"""Figures of chart specifications, for exported files and notebooks."""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stakescope.charts.annotations import draw_annotations
from stakescope.charts.axes_drawing import FigureLegendEntry, draw_chart, get_legend_entries
from stakescope.charts.figure_layout import (
    DrawnChart,
    draw_shared_legend,
    fit_charts,
    fit_ticks,
    has_layout_fault,
    set_literal_legend_text,
)
from stakescope.charts.figure_options import DEFAULT_FIGURE_OPTIONS, FigureOptions
from stakescope.charts.figure_style import (
    DEFAULT_FONT_SIZE,
    MIN_FONT_SIZE,
    get_setting,
    ignore_glyph_warnings,
    is_setting_customized,
    select_palette,
    use_figure_style,
)
from stakescope.charts.figure_text import POINTS_PER_INCH, set_wrapped_text
from stakescope.charts.specification import Chart
from stakescope.errors import InputError, resolve_placeholders
from stakescope.output.formatting import sanitize_text
from stakescope.output.report import Report, Selection, select_figure_charts

type SizeInches = tuple[float, float]

TITLE_LEFT_POSITION = 0.01
TITLE_WIDTH_SHARE = 0.98

_SINGLE_COLUMN_SIZE = (7.2, 5.0)
_TWO_COLUMN_WIDTH = 10.4
_ROW_HEIGHT = 3.7
_HEADLINE_AND_CAPTION_HEIGHT = 0.6
_IDEAL_CHART_ASPECT = 1.2
# A chart with at least this many square inches starts with the default font size.
_FULL_FONT_CHART_AREA = 18.0
_FONT_SIZE_EXPONENT = 0.28
_GROWTH_FACTORS = (1.0, 1.3, 1.7, 2.4)
_NOTEBOOK_DPI = 100


class StyledFigure(Figure):
    """A figure that applies the project's style when it is saved, and displays itself in a notebook."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with use_figure_style():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=_NOTEBOOK_DPI)
        return buffer.getvalue()


def draw_figure(report: Report, options: FigureOptions = DEFAULT_FIGURE_OPTIONS) -> StyledFigure:
    """Draw the figure of `report`."""
    chart_names = select_figure_charts(report.figure_chart_names, options.panel)
    charts = [report.chart_builders[name](Selection()) for name in chart_names]
    return draw_charts(charts, get_figure_headline(report, chart_names), report.caption, options)


def get_figure_headline(report: Report, chart_names: Sequence[str]) -> str:
    """Return the headline of a figure that has the charts `chart_names` of `report`."""
    if len(chart_names) == 1:
        return report.chart_headlines.get(chart_names[0], report.sentences[0])
    return report.sentences[0]


def draw_charts(
    charts: Sequence[Chart], headline: str, caption: str, options: FigureOptions = DEFAULT_FIGURE_OPTIONS
) -> StyledFigure:
    """Draw `charts` in a grid, each with its legend. Raise InputError if they do not fit the given size."""

    def draw_content(figure: StyledFigure) -> list[DrawnChart]:
        width, height = figure.get_size_inches()
        column_count = _count_columns(charts, width / height)
        height_ratios = None
        if charts[0].y.category_labels and len(charts) == 2:
            height_ratios = [1, 2]
        row_count = math.ceil(len(charts) / column_count)
        grid = figure.add_gridspec(row_count, column_count, height_ratios=height_ratios)
        drawn_charts = []
        for index, chart in enumerate(charts):
            if index == len(charts) - 1:  # The last chart takes the rest of its row.
                axes = figure.add_subplot(grid[index:])
            else:
                axes = figure.add_subplot(grid[index])
            title = draw_chart(axes, chart)
            drawn_charts.append(DrawnChart(chart, axes, title, get_legend_entries([axes])))
        # A shared legend takes the place of the caption, so only a bare figure can have one.
        if options.is_bare and _has_equal_legends(drawn_charts):
            max_width = TITLE_WIDTH_SHARE * width * POINTS_PER_INCH
            draw_shared_legend(figure, drawn_charts[0].legend_entries, max_width)
            return [replace(drawn, legend_entries=()) for drawn in drawn_charts]
        return drawn_charts

    return build_fitted_figure(
        draw_content, headline, caption, options, get_default_size(charts), chart_count=len(charts)
    )


def get_default_size(charts: Sequence[Chart]) -> SizeInches:
    """Return the size of a figure with `charts` in up to two columns."""
    if len(charts) == 1 or charts[0].y.category_labels:
        return _SINGLE_COLUMN_SIZE
    return _TWO_COLUMN_WIDTH, _ROW_HEIGHT * math.ceil(len(charts) / 2) + _HEADLINE_AND_CAPTION_HEIGHT


def build_fitted_figure(
    draw_content: Callable[[StyledFigure], Sequence[DrawnChart]],
    headline: str,
    caption: str,
    options: FigureOptions,
    default_size: SizeInches,
    chart_count: int,
) -> StyledFigure:
    """Return the first figure without a layout fault, trying smaller fonts or else larger sizes.

    Args:
        draw_content: Draws the charts into an empty figure. It is called once for each attempt.
        headline: The text above the charts.
        caption: The text below the charts.
        options: Supplies the size, if any, and whether to omit `headline` and `caption`.
        default_size: The first size to try if neither `options` nor the setting figure.figsize gives one.
        chart_count: The number of axes that `draw_content` adds.

    Raises:
        InputError: The charts do not fit `options.size_inches` in the smallest font.
    """
    for size, font_size in _iter_layout_attempts(options, default_size, chart_count):
        with use_figure_style(font_size):
            figure = StyledFigure(figsize=size, layout="constrained")
            drawn_charts = draw_content(figure)
            if not options.is_bare:
                _draw_headline_and_caption(figure, headline, caption)
            fit_charts(figure, drawn_charts)
            if not has_layout_fault(figure):
                return figure
    if options.size_inches is None:
        return figure
    remedies = ["give a larger size"]
    if not options.is_bare:
        remedies.append("make it bare")
    if chart_count > 1 and options.panel is None:
        remedies.append("choose one panel")
    width, height = options.size_inches
    raise InputError(f"the figure's text does not fit {width:g}x{height:g} inches; {', or '.join(remedies)}")


def draw_into_axes(axes: Axes, chart: Chart) -> None:
    """Draw `chart` into a caller's `axes`, without a legend. The project's style is not applied."""
    with ignore_glyph_warnings():
        draw_chart(axes, chart)
        fit_ticks(axes, chart)
        draw_annotations(axes, chart)


def draw_inner_legend(axes: Axes, entries: Sequence[FigureLegendEntry]) -> None:
    """Draw a legend inside a caller's `axes`, at the location that the caller's settings give."""
    if entries:
        artists, labels = zip(*entries, strict=True)
        set_literal_legend_text(axes.legend(artists, labels))


def _has_equal_legends(drawn_charts: Sequence[DrawnChart]) -> bool:
    """Return whether there are several charts, all with the same labels in the same colors."""
    legends = set()
    for drawn in drawn_charts:
        labels = tuple(label for _, label in drawn.legend_entries)
        colors = tuple(series.color for series in drawn.chart.series if series.label)
        legends.add((labels, colors))
    return len(drawn_charts) > 1 and len(legends) == 1 and bool(drawn_charts[0].legend_entries)


def _iter_layout_attempts(
    options: FigureOptions, default_size: SizeInches, chart_count: int
) -> Iterator[tuple[SizeInches, float]]:
    """Yield pairs of a figure size and a font size, the most preferred first."""
    size = options.size_inches
    if size is None and is_setting_customized("figure.figsize"):
        size = tuple(get_setting("figure.figsize"))
    if size is not None:
        for font_size in _list_font_sizes(size[0] * size[1] / chart_count):
            yield size, font_size
    if options.size_inches is None:
        for factor in _GROWTH_FACTORS:
            yield (factor * default_size[0], factor * default_size[1]), DEFAULT_FONT_SIZE


def _list_font_sizes(chart_area: float) -> list[float]:
    """Return the descending font sizes to try for charts of `chart_area` square inches each."""
    if is_setting_customized("font.size"):
        return [get_setting("font.size")]
    scale = min(1.0, chart_area / _FULL_FONT_CHART_AREA) ** _FONT_SIZE_EXPONENT
    max_size = max(int(MIN_FONT_SIZE), round(DEFAULT_FONT_SIZE * scale))
    return [float(size) for size in range(max_size, int(MIN_FONT_SIZE) - 1, -1)]


def _count_columns(charts: Sequence[Chart], figure_aspect: float) -> int:
    """Return the column count that gives the charts the best shape. Categorical charts share an x axis."""
    if charts[0].y.category_labels:
        return 1

    def compute_distortion(column_count: int) -> float:
        row_count = math.ceil(len(charts) / column_count)
        return abs(math.log(figure_aspect * row_count / column_count / _IDEAL_CHART_ASPECT))

    candidates = {1, min(2, len(charts)), len(charts)}
    return min(sorted(candidates), key=compute_distortion)


def _draw_headline_and_caption(figure: StyledFigure, headline: str, caption: str) -> None:
    max_width = TITLE_WIDTH_SHARE * figure.get_figwidth() * POINTS_PER_INCH
    headline_artist = figure.suptitle("", x=TITLE_LEFT_POSITION, ha="left")
    set_wrapped_text(headline_artist, sanitize_text(resolve_placeholders(headline)), max_width)
    caption_artist = figure.supxlabel("", color=select_palette(figure.axes[0]).muted)
    set_wrapped_text(caption_artist, caption, max_width)
