"""Drawing one chart specification into matplotlib axes."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis as MatplotlibAxis
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.text import Text

from stakescope.charts.figure_style import LITERAL_TEXT, get_setting, select_palette
from stakescope.charts.palette import Palette, is_node_color
from stakescope.charts.specification import Axis, Band, Chart, EventStrip, RangeArea, ReferenceLine, Series
from stakescope.charts.ticks import compute_ticks
from stakescope.output.formatting import format_duration, format_number, format_stake

type FigureLegendEntry = tuple[Artist, str]

MAX_TICK_COUNT = 7
DASH_PATTERNS = ("-", (0, (5, 2)), (0, (1, 1.5)), (0, (6, 1.5, 1, 1.5)))

_LINE_STYLES_BY_COLOR = {"best": "-.", "blind": ":", "clamped": (0, (5, 1.5))}
_MATPLOTLIB_MARKERS = {
    "+": "+",
    "×": "x",
    "○": "o",
    "◐": "s",
    "●": "o",
    "◉": "*",
    "·": ".",
    "◂": "<",
    "▸": ">",
}
# Matplotlib labels an unlabeled artist "_child0", "_child1" and so on.
_UNLABELED_PATTERN = re.compile(r"(_child\d+|_nolegend_)?")

_LINEAR_AXIS_PADDING = 0.02
_EVENT_BIN_COUNT = 60
_EVENT_STRIP_HEIGHT = 0.06  # As a share of the chart's height.
_MAX_VECTOR_DOTS = 5000
# These multiply the settings lines.linewidth and lines.markersize.
_THIN_LINE_SCALE = 0.6
_DOT_SCALE = 0.42
_STAR_SCALE = 2.0
_RANGE_FILL_OPACITY = 0.14
_RANGE_EDGE_OPACITY = 0.6


def draw_chart(axes: Axes, chart: Chart) -> Text:
    """Draw `chart` into `axes`, without a legend or annotations, and return the artist of its title."""
    title_pad = get_setting("axes.titlepad")
    if any(line.annotation for line in chart.reference_lines):
        title_pad += get_setting("font.size")
    title = axes.set_title(chart.title, pad=title_pad, **LITERAL_TEXT)
    _configure_axes(axes, chart)
    palette = select_palette(axes)
    if chart.band:
        _draw_band(axes, chart.band, palette)
    if chart.range_area:
        _draw_range_area(axes, chart.range_area, palette)
    for reference_line in chart.reference_lines:
        _draw_reference_line(axes, chart, reference_line, palette)
    draw_chart_data(axes, chart)
    return title


def draw_chart_data(axes: Axes, chart: Chart) -> list[Artist]:
    """Draw the events and the series of `chart`, and return their artists."""
    palette = select_palette(axes)
    artists = []
    if chart.events:
        artists.append(_draw_events(axes, chart.events, palette))
    labels_by_color: dict[str, list[str]] = {}
    for series in chart.series:
        # Nodes outnumber the colors, so each further label of a color gets another dash pattern.
        repeat_index = 0
        if is_node_color(series.color) and series.style == "line":
            labels = labels_by_color.setdefault(_resolve_color(series.color, palette), [])
            label = series.figure_label or series.label
            if label not in labels:
                labels.append(label)
            repeat_index = labels.index(label)
        artists.append(_draw_series(axes, series, palette, repeat_index))
    return artists


def set_axis_ticks(matplotlib_axis: MatplotlibAxis, axis: Axis, max_count: int) -> None:
    """Give `matplotlib_axis` at most `max_count` ticks of `axis`."""
    ticks = compute_ticks(axis, max_count)
    matplotlib_axis.set_ticks([value for value, _ in ticks], [label for _, label in ticks], **LITERAL_TEXT)


def get_legend_entries(all_axes: Iterable[Axes]) -> list[FigureLegendEntry]:
    """Return one entry for each label in `all_axes`. Matplotlib would skip a label with a leading "_".

    The entry for lines that share a label but not a color is drawn in a neutral color.
    """
    artists_by_label: dict[str, Artist] = {}
    for axes in all_axes:
        for artist in (*axes.lines, *axes.patches, *axes.collections):
            label = str(artist.get_label())
            if _UNLABELED_PATTERN.fullmatch(label):
                continue
            first = artists_by_label.setdefault(label, artist)
            if not (isinstance(first, Line2D) and isinstance(artist, Line2D)):
                continue
            if first.get_color() != artist.get_color():
                handle = Line2D([], [])
                handle.update_from(first)
                handle.set_color(select_palette(axes).muted)
                artists_by_label[label] = handle
    return [(artist, label) for label, artist in artists_by_label.items()]


def _resolve_color(color: str, palette: Palette) -> str:
    """Return the RGB value of a chart color. Modifiers such as "dim" are ignored."""
    if not color:
        return palette.text
    return palette.get_color(color.split()[0])


def _get_thin_line_width() -> float:
    return float(_THIN_LINE_SCALE * get_setting("lines.linewidth"))


def _configure_axes(axes: Axes, chart: Chart) -> None:
    if chart.x.is_log:
        axes.set_xscale("log")
    if chart.y.is_log:
        axes.set_yscale("log")
    set_axis_ticks(axes.xaxis, chart.x, MAX_TICK_COUNT)
    set_axis_ticks(axes.yaxis, chart.y, MAX_TICK_COUNT)
    axes.set_xlabel(chart.x.label, **LITERAL_TEXT)
    axes.set_ylabel(chart.y.label, **LITERAL_TEXT)
    # Setting ticks can extend the limits, so the limits are set afterwards.
    axes.set_xlim(*_compute_axis_limits(chart.x))
    axes.set_ylim(*_compute_axis_limits(chart.y))
    axes.minorticks_off()
    if chart.x.unit == "none":
        axes.set_axis_off()


def _compute_axis_limits(axis: Axis) -> tuple[float | None, float | None]:
    """Return the limits of `axis` with padding. For an empty range, None keeps matplotlib's limits."""
    if not axis.high > axis.low:
        return None, None
    if axis.is_log:
        return axis.low, axis.high
    padding = _LINEAR_AXIS_PADDING * (axis.high - axis.low)
    return axis.low - padding, axis.high + padding


def _draw_band(axes: Axes, band: Band, palette: Palette) -> None:
    colors_by_background = {"tinted": palette.band, "shaded": palette.shade}
    style: dict[str, Any] = {
        "color": colors_by_background[band.background],
        "label": band.label,
        "zorder": 0,
        "linewidth": 0,
    }
    if band.axis == "x":
        axes.axvspan(band.low, band.high, **style)
    else:
        axes.axhspan(band.low, band.high, **style)


def _draw_range_area(axes: Axes, area: RangeArea, palette: Palette) -> None:
    """Draw `area` over the band, translucent and outlined, so that both show where they overlap."""
    axes.fill_between(
        area.x,
        area.low,
        area.high,
        facecolor=to_rgba(palette.muted, _RANGE_FILL_OPACITY),
        edgecolor=to_rgba(palette.muted, _RANGE_EDGE_OPACITY),
        linewidth=_THIN_LINE_SCALE * _get_thin_line_width(),
        label=area.label,
        zorder=0.2,
    )


def _draw_reference_line(axes: Axes, chart: Chart, line: ReferenceLine, palette: Palette) -> None:
    """Draw `line` unless it is outside the range of its axis."""
    axis = chart.x if line.axis == "x" else chart.y
    if not 0 <= axis.normalize_values(line.value) <= 1:
        return
    style: dict[str, Any] = {
        "color": _resolve_color(line.color, palette),
        "label": _get_reference_label(chart, axis, line),
        "linestyle": ":" if line.is_dotted else "--",
        "linewidth": _get_thin_line_width(),
    }
    if line.axis == "x":
        axes.axvline(line.value, **style)
    else:
        axes.axhline(line.value, **style)


def _get_reference_label(chart: Chart, axis: Axis, line: ReferenceLine) -> str:
    """Return the label of `line`, or else that of a line of the same kind, or else its axis and value."""
    for candidate in (line, *chart.reference_lines):
        if candidate.label and (candidate.axis, candidate.is_dotted) == (line.axis, line.is_dotted):
            return candidate.label
    if axis.unit == "percent":
        value = format_stake(line.value)
    elif axis.unit == "time":
        value = format_duration(line.value * axis.seconds_per_unit)
    else:
        value = format_number(line.value)
    return f"{axis.label} {value}"


def _draw_events(axes: Axes, events: EventStrip, palette: Palette) -> Artist:
    """Draw a marker per event along the bottom of `axes`, or a histogram if there are many events."""
    style: dict[str, Any] = {
        "color": _resolve_color(events.color, palette),
        "label": events.label,
        "transform": axes.get_xaxis_transform(),
    }
    if events.cumulative_counts[-1] <= _EVENT_BIN_COUNT:
        event_x = events.x[np.diff(events.cumulative_counts, prepend=0) > 0]
        style |= {"clip_on": False, "in_layout": False, "zorder": 5}
        return axes.plot(event_x, np.zeros(len(event_x)), "^", **style)[0]
    edges = np.linspace(0, events.x[-1], _EVENT_BIN_COUNT + 1)
    cumulative_counts = np.interp(edges, np.append(0, events.x), np.append(0, events.cumulative_counts))
    bin_counts = np.diff(cumulative_counts)
    heights = _EVENT_STRIP_HEIGHT * bin_counts / bin_counts.max()
    return axes.stairs(heights, edges, fill=True, alpha=0.5, **style)


def _draw_series(axes: Axes, series: Series, palette: Palette, repeat_index: int) -> Artist:
    color = _resolve_color(series.color, palette)
    style: dict[str, Any] = {"color": color, "label": series.figure_label or series.label}
    if series.style == "bars":
        return axes.stairs(np.nan_to_num(series.y), series.x, fill=True, **style)
    if series.style == "dots":
        style |= get_dot_style() | {"rasterized": len(series.x) > _MAX_VECTOR_DOTS}
    elif series.style == "marks":
        style |= _get_marker_style(series, color)
    else:
        style |= _get_line_style(series, repeat_index)
    return axes.plot(series.x, series.y, **style)[0]


def get_dot_style() -> dict[str, Any]:
    """Return the line properties of a series of dots."""
    return {"linestyle": "", "marker": ".", "markersize": _DOT_SCALE * get_setting("lines.markersize")}


def _get_marker_style(series: Series, color: str) -> dict[str, Any]:
    style = {"linestyle": "", "marker": _MATPLOTLIB_MARKERS[series.marker], "markerfacecolor": color}
    if series.marker == "○":
        style["markerfacecolor"] = "none"
    elif series.marker == "◉":
        style["markersize"] = _STAR_SCALE * get_setting("lines.markersize")
    return style


def _get_line_style(series: Series, repeat_index: int) -> dict[str, Any]:
    dash_pattern = DASH_PATTERNS[repeat_index % len(DASH_PATTERNS)]
    style: dict[str, Any] = {"linestyle": _LINE_STYLES_BY_COLOR.get(series.color, dash_pattern), "zorder": 2}
    if series.style == "dashed":
        style["linestyle"] = "--"
    if series.is_background:
        style["zorder"] = 1.5
    if series.is_background or series.color == "faint" or "dim" in series.color:
        style["linewidth"] = _get_thin_line_width()
    return style
