"""Drawing one panel of a sweep's figure: its grid of facets, its title and its legend."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from stakescope.charts.axes_drawing import (
    DASH_PATTERNS,
    FigureLegendEntry,
    draw_chart,
    get_dot_style,
    get_legend_entries,
)
from stakescope.charts.facet_layout import Facet, FacetLayout, ParameterValues
from stakescope.charts.figure import TITLE_LEFT_POSITION, TITLE_WIDTH_SHARE, draw_inner_legend, draw_into_axes
from stakescope.charts.figure_layout import DrawnChart
from stakescope.charts.figure_style import get_setting, is_setting_customized, select_palette
from stakescope.charts.figure_text import POINTS_PER_INCH, get_legend_font, set_wrapped_text, wrap_text
from stakescope.charts.palette import Palette
from stakescope.charts.specification import Chart
from stakescope.output.formatting import truncate_text
from stakescope.output.run_labels import RunLabels

_CURVE_COLOR_ORDER = (0, 1, 2, 3, 6, 4, 5)
_COLORMAP_RANGE = 0.9  # The rest of viridis is too pale on white.
_GRADIENT_LINE_SCALE = 0.7
_MAX_PREFERRED_COLUMNS = 4
_MAX_WRAPPED_COLUMNS = 5
_MAX_LEGEND_VALUES = 8
_MAX_LEGEND_LABEL_WIDTH = 28
_MAX_LEGEND_TEXT_SHARE = 0.17  # of the panel's width
_MIN_LEGEND_TEXT_WIDTH = 7  # in font sizes
_LEGEND_HANDLE_LENGTH = 2.8  # in font sizes, enough to show a dash pattern


class GridShape(NamedTuple):
    row_count: int
    column_count: int


class FacetPanel:
    """Draws the facets of `layout`. `labels` names the parameters that color and line style stand for."""

    def __init__(self, layout: FacetLayout, labels: RunLabels) -> None:
        self._layout = layout
        self._labels = labels

    @property
    def _title(self) -> str:
        if self._layout.note:
            return f"{self._layout.title} ({self._layout.note})"
        return self._layout.title

    def draw_panel(self, figure: SubFigure) -> list[DrawnChart]:
        """Draw the facets into `figure`, with the title above them and the legend to their right."""
        layout = self._layout
        shape = compute_grid_shape(layout)
        drawn_charts = []
        for index, facet in enumerate(layout.facets):
            axes = figure.add_subplot(shape.row_count, shape.column_count, index + 1)
            chart = _hide_inner_axis_labels(replace(facet.chart, title=facet.title), layout, index)
            title = draw_chart(axes, chart)
            title.set(fontweight="normal", fontsize=get_setting("font.size"))
            self._draw_curves(axes, facet)
            drawn_charts.append(DrawnChart(chart, axes, title))

        width = figure.bbox.width / figure.dpi * POINTS_PER_INCH
        panel_title = figure.suptitle(
            "",
            x=TITLE_LEFT_POSITION,
            ha="left",
            fontweight=get_setting("axes.titleweight"),
            fontsize=get_setting("font.size"),
        )
        set_wrapped_text(panel_title, self._title, TITLE_WIDTH_SHARE * width)
        if entries := self._build_legend_entries([drawn.axes for drawn in drawn_charts]):
            font = get_legend_font()
            max_label_width = max(
                _MAX_LEGEND_TEXT_SHARE * width, _MIN_LEGEND_TEXT_WIDTH * font.get_size_in_points()
            )
            legend = figure.legend(
                [artist for artist, _ in entries],
                [wrap_text(label, font, max_label_width) for _, label in entries],
                loc="outside right center",
                handlelength=_LEGEND_HANDLE_LENGTH,
                markerscale=3 if layout.facets[0].curves else 1,
            )
            _emphasize_headings(legend, entries)
        return drawn_charts

    def draw_into_axes(self, all_axes: Sequence[Axes]) -> None:
        """Draw one facet into each of a caller's `all_axes`, with the legend in the last."""
        for axes, facet in zip(all_axes, self._layout.facets, strict=True):
            title = "\n".join(filter(None, [self._layout.title, self._layout.note, facet.title]))
            draw_into_axes(axes, replace(facet.chart, title=title))
            self._draw_curves(axes, facet)
        entries = self._build_legend_entries(all_axes)
        draw_inner_legend(all_axes[-1], entries)
        if legend := all_axes[-1].get_legend():
            _emphasize_headings(legend, entries)

    def _draw_curves(self, axes: Axes, facet: Facet) -> None:
        palette = select_palette(axes)
        for values, curve in facet.curves:
            axes.plot(curve.x, curve.y, **self._get_curve_style(values, palette))

    def _get_curve_style(self, values: ParameterValues, palette: Palette) -> dict[str, Any]:
        """Return the line properties for a curve, or for a legend entry if `values` has one parameter."""
        layout = self._layout
        colors = list(palette.series_colors)
        if not is_setting_customized("axes.prop_cycle"):
            colors = [colors[index] for index in _CURVE_COLOR_ORDER]
        style: dict[str, Any] = {"color": colors[0]}
        if layout.color_parameter in values:
            index = self._get_value_index(layout.color_parameter, values)
            value_count = len(self._labels.value_labels[layout.color_parameter])
            if value_count <= len(colors):
                style["color"] = colors[index]
            else:
                style["color"] = matplotlib.colormaps["viridis"](_COLORMAP_RANGE * index / (value_count - 1))
                style["linewidth"] = _GRADIENT_LINE_SCALE * get_setting("lines.linewidth")
        elif layout.color_parameter:  # The legend entries for line styles have a neutral color.
            style["color"] = palette.text
        if layout.line_style_parameter in values:
            style["linestyle"] = DASH_PATTERNS[self._get_value_index(layout.line_style_parameter, values)]
        if any(curve.style == "dots" for _, curve in layout.facets[0].curves):
            style |= get_dot_style() | {"alpha": 0.7, "rasterized": True}
        return style

    def _get_value_index(self, name: str, values: ParameterValues) -> int:
        """Return the index of `values[name]` among the values that the sweep gives that parameter."""
        return list(self._labels.value_labels[name]).index(values[name])

    def _build_legend_entries(self, all_axes: Sequence[Axes]) -> list[FigureLegendEntry]:
        """Return the labeled artists of `all_axes`, then a heading and values for each overlaid parameter."""
        palette = select_palette(all_axes[0])
        entries = get_legend_entries(all_axes)
        for name in (self._layout.color_parameter, self._layout.line_style_parameter):
            if name is None:
                continue
            entries.append((Line2D([], [], visible=False), self._labels.titles[name]))
            for value, label in _select_legend_values(list(self._labels.value_labels[name].items())):
                handle = Line2D([], [], **self._get_curve_style({name: value}, palette))
                entries.append((handle, truncate_text(label, _MAX_LEGEND_LABEL_WIDTH)))
        return entries


def _select_legend_values[T](values: list[T]) -> list[T]:
    """Return an evenly spaced sample of `values` if there are many. Their colors form a gradient then."""
    if len(values) <= _MAX_LEGEND_VALUES:
        return values
    last_index = len(values) - 1
    return [values[round(step * last_index / (_MAX_LEGEND_VALUES - 1))] for step in range(_MAX_LEGEND_VALUES)]


def _emphasize_headings(legend: Legend, entries: Sequence[FigureLegendEntry]) -> None:
    """Make the headings of `legend` bold. They are the entries with an invisible artist."""
    for (artist, _), text in zip(entries, legend.get_texts(), strict=True):
        if not artist.get_visible():
            text.set_fontweight("bold")


def compute_grid_shape(layout: FacetLayout) -> GridShape:
    """Return the shape of a panel's facet grid, which is near square if the preferred row is too long."""
    facet_count = len(layout.facets)
    column_count = layout.column_count
    if column_count > _MAX_PREFERRED_COLUMNS:
        column_count = min(_MAX_WRAPPED_COLUMNS, math.ceil(math.sqrt(facet_count)))
    return GridShape(math.ceil(facet_count / column_count), min(facet_count, column_count))


def _hide_inner_axis_labels(chart: Chart, layout: FacetLayout, facet_index: int) -> Chart:
    """If all facets have the same axis labels, keep them only on the grid's left and bottom edges."""
    axis_labels = {(facet.chart.x.label, facet.chart.y.label) for facet in layout.facets}
    if len(axis_labels) > 1:
        return chart
    column_count = compute_grid_shape(layout).column_count
    if facet_index % column_count != 0:
        chart = replace(chart, y=replace(chart.y, label=""))
    if facet_index + column_count < len(layout.facets):
        chart = replace(chart, x=replace(chart.x, label=""))
    return chart
