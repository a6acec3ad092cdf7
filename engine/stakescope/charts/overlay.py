"""Overlaying several runs on one chart: one series per run, on axes that contain them all."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stakescope.charts.specification import Axis, Chart, Series
from stakescope.model.estimators import CLAMPED, NAIVE

# Time axes whose ends differ by more than this ratio merge into a log axis, so the shortest stays visible.
_MAX_LINEAR_TIME_RATIO = 20
# That log axis starts at the end of the shortest axis divided by this.
_LOG_TIME_START_DIVISOR = 30


def get_primary_series(chart: Chart) -> Series | None:
    """Return the series that represents the run of `chart` in an overlay, or None if there is none.

    In order of preference: a primary series, the clamped line, the first foreground line, and the first
    bars or dots.
    """
    if chart.x.unit == "none":
        return None
    for series in chart.series:
        if series.is_primary:
            return series
    line = _get_primary_line(chart)
    if line:
        return line
    for series in chart.series:
        if series.style == "bars":
            return _build_bar_outline(chart, series)
        if series.style == "dots":
            return series
    return None


def _get_primary_line(chart: Chart) -> Series | None:
    lines_by_color = {
        series.color: series for series in chart.series if series.is_foreground and series.style == "line"
    }
    if not lines_by_color:
        return None
    line = next(iter(lines_by_color.values()))
    naive = lines_by_color.get(NAIVE.name)
    clamped = lines_by_color.get(CLAMPED.name)
    if naive and clamped:
        if naive.x is clamped.x:  # The clamped line has gaps where it equals the naive line.
            return replace(clamped, y=np.where(np.isnan(clamped.y), naive.y, clamped.y))
        line = clamped
    has_unlabeled_peers = any(series is not line and not series.label for series in chart.series)
    if has_unlabeled_peers and not line.label:
        return replace(line, label="one of them")
    return line


def _build_bar_outline(chart: Chart, bars: Series) -> Series:
    """Return a step line along the top of all bar series of `chart` that have the bin edges of `bars`."""
    heights = [
        series.y for series in chart.series if series.style == "bars" and np.array_equal(series.x, bars.x)
    ]
    return Series(x=np.repeat(bars.x, 2)[1:-1], y=np.repeat(np.fmax.reduce(heights), 2), color=bars.color)


def get_axis_scales(chart: Chart) -> tuple[object, ...]:
    """Return a hashable key that is equal for charts that can share their axes."""
    return tuple((axis.label, axis.is_log, axis.unit) for axis in (chart.x, chart.y))


def merge_axes(axes: Sequence[Axis]) -> Axis:
    """Return an axis that contains all `axes`, in the units of the first."""
    first = axes[0]
    seconds_per_unit = np.array([axis.seconds_per_unit for axis in axes])
    lows = np.array([axis.low for axis in axes]) * seconds_per_unit / first.seconds_per_unit
    highs = np.array([axis.high for axis in axes]) * seconds_per_unit / first.seconds_per_unit
    min_high = float(highs.min())
    max_high = float(highs.max())
    if first.unit == "time" and not first.is_log and max_high > _MAX_LINEAR_TIME_RATIO * min_high:
        return replace(first, low=min_high / _LOG_TIME_START_DIVISOR, high=max_high, is_log=True)
    return replace(first, low=float(lows.min()), high=max_high)


def rescale_series(series: Series, source_axis: Axis, target_axis: Axis) -> Series:
    """Convert the x values of `series` from the units of `source_axis` to those of `target_axis`."""
    start = 0
    if target_axis.is_log and not source_axis.is_log:
        # A log axis would stretch the first linear step into a long segment with no computed point on it.
        start = 1
    scale = source_axis.seconds_per_unit / target_axis.seconds_per_unit
    return replace(series, x=series.x[start:] * scale, y=series.y[start:])


def is_same_curve(first: Series, second: Series) -> bool:
    """Return whether two series agree, up to rounding, at the x values that they share.

    If their x values differ, both must be lines with increasing x, and must share more than half of the
    shorter one's points.
    """
    if np.array_equal(first.x, second.x, equal_nan=True):
        return _has_same_values(first.y, second.y)
    if not (_is_line_with_increasing_x(first) and _is_line_with_increasing_x(second)):
        return False
    shared_x, first_indices, second_indices = np.intersect1d(first.x, second.x, return_indices=True)
    if 2 * len(shared_x) <= min(len(first.x), len(second.x)):
        return False
    return _has_same_values(first.y[first_indices], second.y[second_indices])


def _has_same_values(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.allclose(first, second, rtol=1e-9, atol=0, equal_nan=True))


def _is_line_with_increasing_x(series: Series) -> bool:
    return series.style == "line" and bool((np.diff(series.x) > 0).all())


def merge_series(curves: Sequence[Series]) -> Series:
    """Return one series with the union of the points of `curves`, which must satisfy `is_same_curve`."""
    first = curves[0]
    if all(np.array_equal(curve.x, first.x, equal_nan=True) for curve in curves):
        return first
    all_x = np.concatenate([curve.x for curve in curves])
    all_y = np.concatenate([curve.y for curve in curves])
    unique_x, indices = np.unique(all_x, return_index=True)
    return replace(first, x=unique_x, y=all_y[indices])


def add_background_series(chart: Chart, others: Sequence[tuple[Chart, Series]], widen: bool) -> Chart:
    """Return `chart` with the primary series of other charts behind its own series.

    Args:
        chart: The chart in the foreground.
        others: Pairs of a chart and a template, which supplies the color, label and marker of its series.
            A chart with incompatible axes or without a primary series is skipped.
        widen: Whether to extend the x axis to contain the other charts. The y axis is always extended.
    """
    overlays = []
    for other_chart, template in others:
        if get_axis_scales(other_chart) != get_axis_scales(chart):
            continue
        if curve := get_primary_series(other_chart):
            overlays.append((other_chart, curve, template))
    if not overlays:
        return chart

    charts = [chart, *(other_chart for other_chart, _, _ in overlays)]
    y_axis = merge_axes([member.y for member in charts])
    x_axis = chart.x
    if widen:
        x_axis = merge_axes([member.x for member in charts])

    all_series = []
    for series in chart.series:
        if x_axis.is_log != chart.x.is_log:
            series = rescale_series(series, chart.x, x_axis)
        if series.color.endswith(" dim"):  # In an overlay, dim colors are reserved for the other runs.
            series = replace(series, color="faint")
        all_series.append(series)
    for other_chart, curve, template in overlays:
        curve = rescale_series(curve, other_chart.x, x_axis)
        all_series.append(replace(template, x=curve.x, y=curve.y, style=curve.style, is_background=True))
    return replace(chart, x=x_axis, y=y_axis, series=all_series)
