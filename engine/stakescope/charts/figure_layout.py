"""Fitting the titles, labels, ticks and legends of charts to their axes, and checking the result.

Matplotlib's constrained layout makes room for this text, but neither wraps nor thins it. Lengths are in
points unless a name says otherwise.
"""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis as MatplotlibAxis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.text import Text
from matplotlib.transforms import Bbox, offset_copy

from stakescope.charts.annotations import draw_annotations
from stakescope.charts.axes_drawing import MAX_TICK_COUNT, FigureLegendEntry, set_axis_ticks
from stakescope.charts.figure_style import LITERAL_TEXT, get_setting
from stakescope.charts.figure_text import (
    contains_box,
    get_legend_font,
    get_points_per_pixel,
    measure_text_width,
    set_wrapped_text,
    wrap_text,
)
from stakescope.charts.specification import Axis, Chart
from stakescope.charts.ticks import compute_ticks

# These are in font sizes.
_MIN_AXES_WIDTH = 7
_MIN_AXES_HEIGHT = 5
_MIN_X_LABEL_GAP = 0.6
_MIN_Y_TICK_SPACING = 1.3

_MAX_FITTING_PASSES = 4
_OVERLAP_TOLERANCE_PIXELS = 0.5


@dataclass(frozen=True)
class DrawnChart:
    """A chart, and the axes into which it is drawn."""

    chart: Chart
    axes: Axes
    title: Text
    legend_entries: Sequence[FigureLegendEntry] = ()
    """The entries of the legend under the axes."""


def fit_charts(figure: Figure, drawn_charts: Sequence[DrawnChart]) -> None:
    """Lay out `figure`, and fit the text of each chart to the size that its axes end up with.

    Fitted text changes that size in turn, so the two steps repeat until the text no longer changes.
    """
    _apply_layout(figure)
    previous_states = None
    for _ in range(_MAX_FITTING_PASSES):
        states = [_fit_chart_text(drawn) for drawn in drawn_charts]
        if states == previous_states:
            break
        previous_states = states
        _apply_layout(figure)
    for drawn in drawn_charts:
        draw_annotations(drawn.axes, drawn.chart)
    if any(drawn.axes.texts for drawn in drawn_charts):
        _apply_layout(figure)


def has_layout_fault(figure: Figure) -> bool:
    """Return whether a part of `figure` is clipped or overlaps another, or a chart is too small to read."""
    font_size = get_setting("font.size")
    boxes = []
    for axes in figure.axes:
        width, height = _get_axes_size(axes)
        if width < _MIN_AXES_WIDTH * font_size or height < _MIN_AXES_HEIGHT * font_size:
            return True
        boxes.append(axes.get_tightbbox())
    for container in (figure, *figure.subfigs):
        boxes += [text.get_window_extent() for text in container.texts if text.get_text()]
        boxes += [legend.get_window_extent() for legend in container.legends]
    inner_boxes = [box.padded(-_OVERLAP_TOLERANCE_PIXELS) for box in boxes if box is not None]
    if not all(contains_box(figure.bbox, box) for box in inner_boxes):
        return True
    return any(first.overlaps(second) for first, second in combinations(inner_boxes, 2))


def fit_ticks(axes: Axes, chart: Chart) -> tuple[int, int]:
    """Give each axis as many ticks as fit without overlapping labels, and return the two maximum counts."""
    width, height = _get_axes_size(axes)
    return _fit_axis_ticks(axes.xaxis, chart.x, width), _fit_axis_ticks(axes.yaxis, chart.y, height)


def set_literal_legend_text(legend: Legend) -> None:
    for text in legend.get_texts():
        text.set(**LITERAL_TEXT)


def _apply_layout(figure: Figure) -> None:
    engine = figure.get_layout_engine()
    assert engine is not None
    with warnings.catch_warnings():
        # `has_layout_fault` detects the same failure.
        warnings.filterwarnings("ignore", "constrained_layout not applied", UserWarning)
        engine.execute(figure)


def _get_axes_size(axes: Axes) -> tuple[float, float]:
    scale = get_points_per_pixel(axes)
    return axes.bbox.width * scale, axes.bbox.height * scale


def _fit_chart_text(drawn: DrawnChart) -> tuple[object, ...]:
    """Fit the text of one chart to the current size of its axes, and return the choices that were made."""
    axes = drawn.axes
    chart = drawn.chart
    width, height = _get_axes_size(axes)
    min_length = _MIN_AXES_WIDTH * get_setting("font.size")
    set_wrapped_text(drawn.title, chart.title, max(width, min_length))
    set_wrapped_text(axes.xaxis.label, chart.x.label, max(width, min_length))
    # The y label is centered on the axes, and may extend beside the title and the tick labels.
    set_wrapped_text(axes.yaxis.label, chart.y.label, max(height + 2 * get_setting("font.size"), min_length))
    tick_counts = fit_ticks(axes, chart)
    legend_shape = _draw_legend_below(axes, drawn.legend_entries)
    return drawn.title.get_text(), axes.get_xlabel(), axes.get_ylabel(), tick_counts, legend_shape


def _fit_axis_ticks(matplotlib_axis: MatplotlibAxis, axis: Axis, length: float) -> int:
    tick_labels = matplotlib_axis.get_ticklabels()
    if not tick_labels:
        return 0
    font = tick_labels[0].get_fontproperties()
    is_horizontal = matplotlib_axis is matplotlib_axis.axes.xaxis
    max_count = MAX_TICK_COUNT
    while max_count > 1 and _has_crowded_ticks(axis, max_count, length, font, is_horizontal):
        max_count -= 1
    set_axis_ticks(matplotlib_axis, axis, max_count)
    return max_count


def _has_crowded_ticks(
    axis: Axis, max_count: int, length: float, font: FontProperties, is_horizontal: bool
) -> bool:
    font_size = font.get_size_in_points()
    for (first_value, first_label), (second_value, second_label) in pairwise(compute_ticks(axis, max_count)):
        distance = length * float(axis.normalize_values(second_value) - axis.normalize_values(first_value))
        min_distance = _MIN_Y_TICK_SPACING * font_size
        if is_horizontal:
            label_widths = measure_text_width(first_label, font) + measure_text_width(second_label, font)
            min_distance = label_widths / 2 + _MIN_X_LABEL_GAP * font_size
        if distance < min_distance:
            return True
    return False


def _draw_legend_below(axes: Axes, entries: Sequence[FigureLegendEntry]) -> tuple[object, ...]:
    """Draw the legend under the x axis in as few rows as fit, and return the choices that were made.

    A legend that is wider than the axes also uses the space under the labels of the y axis.
    """
    if not entries:
        return ()
    scale = get_points_per_pixel(axes)
    axis_boxes = [axes.bbox]
    if axes.axison:
        axis_boxes += filter(None, (axes.xaxis.get_tightbbox(), axes.yaxis.get_tightbbox()))
    outer_box = Bbox.union(axis_boxes)
    font = get_legend_font()
    max_width = (axes.bbox.x1 - outer_box.x0) * scale
    max_label_width = max(max_width - _compute_legend_width([0.0], 1), font.get_size_in_points())
    labels = [wrap_text(label, font, max_label_width) for _, label in entries]
    label_widths = [measure_text_width(label, font) for label in labels]
    column_count = _count_legend_columns(label_widths, max_width)

    is_centered = _compute_legend_width(label_widths, column_count) <= axes.bbox.width * scale
    offset = (axes.bbox.y0 - outer_box.y0) * scale
    legend = axes.legend(
        [artist for artist, _ in entries],
        labels,
        loc="upper center" if is_centered else "upper right",
        bbox_to_anchor=(0.5 if is_centered else 1, 0),
        bbox_transform=offset_copy(axes.transAxes, axes.get_figure(root=True), y=-offset, units="points"),
        borderaxespad=0,
        ncols=column_count,
    )
    set_literal_legend_text(legend)
    return labels, column_count, is_centered


def draw_shared_legend(figure: Figure, entries: Sequence[FigureLegendEntry], max_width: float) -> None:
    """Draw one legend under all charts of `figure`, in as few rows as fit `max_width`."""
    artists, labels = zip(*entries, strict=True)
    label_widths = [measure_text_width(label, get_legend_font()) for label in labels]
    figure.legend(
        artists, labels, loc="outside lower center", ncols=_count_legend_columns(label_widths, max_width)
    )


def _count_legend_columns(label_widths: Sequence[float], max_width: float) -> int:
    """Return the number of columns with which a legend has the fewest rows within `max_width`."""
    for row_count in range(1, len(label_widths)):
        column_count = math.ceil(len(label_widths) / row_count)
        if _compute_legend_width(label_widths, column_count) <= max_width:
            return column_count
    return 1


def _compute_legend_width(label_widths: Sequence[float], column_count: int) -> float:
    """Return the width of a legend. Matplotlib fills its columns as `numpy.array_split` does."""
    handle_width = get_setting("legend.handlelength") + get_setting("legend.handletextpad")
    spacing = (
        column_count * handle_width
        + (column_count - 1) * get_setting("legend.columnspacing")
        + 2 * get_setting("legend.borderpad")
    )
    text_width = sum(column.max() for column in np.array_split(label_widths, column_count))
    return float(text_width + spacing * get_legend_font().get_size_in_points())
