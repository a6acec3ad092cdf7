"""Charts as plain data, which both the terminal renderer and matplotlib draw.

A NaN in a series is a gap. A color is the name of a role in `Palette`, optionally followed by " dim".
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from stakescope.arrays import ArrayOrFloat, FloatArray

AxisUnit = Literal["number", "count", "index", "percent", "times", "time", "none"]

_MIN_LOG_VALUE = 1e-300
_MAX_NORMALIZED_VALUE = 1e6
_LOG_AXIS_MARGIN = 1.2
_LINEAR_AXIS_MARGIN = 1.05


@dataclass(frozen=True)
class Axis:
    """The range, scale and tick format of one axis."""

    low: float
    high: float
    label: str = ""
    is_log: bool = False
    unit: AxisUnit = "number"
    """Selects the tick format. "times" is a ratio, "time" is a duration, and "none" hides the ticks."""
    seconds_per_unit: float = 1.0
    """For a time axis, the duration of one unit, such as a slot."""
    category_labels: tuple[str, ...] = ()
    """Tick labels for the values 0, 1, 2, …, which replace the numeric ticks."""

    def normalize_values(self, values: ArrayOrFloat) -> FloatArray:
        """Map `values` to positions along the axis, with `low` at 0 and `high` at 1.

        Positions are clipped to ±1e6. On a log axis, 0 maps to a finite position far below `low`.
        """
        with np.errstate(all="ignore"):
            low = self._apply_scale(self.low)
            high = self._apply_scale(self.high)
            offsets = self._apply_scale(values) - low
            if high > low:
                return _clip_positions(offsets / (high - low))
            return _clip_positions(offsets + 0.5)  # An empty range is centered.

    def _apply_scale(self, values: ArrayOrFloat) -> ArrayOrFloat:
        if self.is_log:
            return np.log(np.maximum(values, _MIN_LOG_VALUE))
        return np.asarray(values, float)


def _clip_positions(positions: ArrayOrFloat) -> FloatArray:
    return np.asarray(np.clip(positions, -_MAX_NORMALIZED_VALUE, _MAX_NORMALIZED_VALUE))


@dataclass(frozen=True, eq=False)
class Series:
    """One line, set of points or set of bars. It has a legend entry if it has a label."""

    x: np.ndarray
    """For bars, these are the bin edges, so there is one more than in `y`."""
    y: np.ndarray
    color: str
    label: str = ""
    style: Literal["line", "dashed", "dots", "marks", "bars"] = "line"
    marker: str = ""
    """The character drawn for the style "marks". For a line, it identifies the line without color."""
    is_foreground: bool = False
    """Whether it is drawn over other series, with an indicator where it leaves the axis range."""
    is_background: bool = False
    """Whether it is drawn in full during playback, including the part after the playhead."""
    is_interleaved: bool = False
    """Whether it alternates in color with an earlier series where they share cells, so that both show."""
    other_node_label: str = ""
    """For a pinned run's curve that follows a different node than its chart, that node's id or stake."""
    figure_label: str = ""
    """Replaces `label` in a figure, whose legend has room for every line. Series may share it."""
    is_primary: bool = False
    """Whether it represents its run in an overlay, in preference to the clamped line."""


@dataclass(frozen=True)
class Band:
    """A highlighted interval of one axis, which spans the whole of the other axis."""

    axis: Literal["x", "y"]
    low: float
    high: float
    label: str = ""
    background: Literal["tinted", "shaded"] = "tinted"
    """The value "tinted" is reserved for the meaning "within the tolerance"."""


@dataclass(frozen=True, eq=False)
class RangeArea:
    """A shaded range of y at each x, drawn behind everything else."""

    x: np.ndarray
    low: FloatArray
    high: FloatArray
    label: str


@dataclass(frozen=True, eq=False)
class EventStrip:
    """Events along the bottom of a chart, given as a cumulative count at each x."""

    x: np.ndarray
    cumulative_counts: np.ndarray
    label: str
    color: str


@dataclass(frozen=True)
class ReferenceLine:
    """A vertical line at an x value, or a horizontal line at a y value."""

    axis: Literal["x", "y"]
    value: float
    label: str = ""
    color: str = "muted"
    is_dotted: bool = False
    tick_label: str = ""
    """A short label to show on the axis at `value`."""
    annotation: str = ""
    """In a figure, the text beside a vertical line. It tells apart lines that share a label."""


@dataclass(frozen=True)
class PointLabel:
    """A name that a figure shows beside a point."""

    x: float
    y: float
    text: str


@dataclass(frozen=True)
class ChartNode:
    """The node whose data a chart shows."""

    id: str
    stake: float | None = None


@dataclass(frozen=True, eq=False)
class Chart:
    """Two axes and everything that is drawn on them."""

    title: str
    x: Axis
    y: Axis
    series: Sequence[Series] = ()
    band: Band | None = None
    reference_lines: Sequence[ReferenceLine] = ()
    range_area: RangeArea | None = None
    events: EventStrip | None = None
    axes_label: str = ""
    """Names both axes, such as "bias, by stake", if the title does not."""
    node: ChartNode | None = None
    point_labels: Sequence[PointLabel] = ()

    def truncate_at(self, position: float) -> Chart:
        """Return the chart without the data after a playhead at `position`, from 0 to 1 along the x axis."""

        def mask_after_playhead(x: np.ndarray, values: np.ndarray) -> np.ndarray:
            is_visible = self.x.normalize_values(x) <= position + 1e-9
            return np.where(is_visible, values, np.nan)

        truncated_series = []
        for series in self.series:
            if not series.is_background:
                series = replace(series, y=mask_after_playhead(series.x, series.y))
            truncated_series.append(series)
        events = self.events
        if events:
            counts = np.nan_to_num(mask_after_playhead(events.x, events.cumulative_counts))
            events = replace(events, cumulative_counts=np.fmax.accumulate(counts))
        return replace(self, series=truncated_series, events=events)


def _make_estimator_series(x: np.ndarray, y: np.ndarray, estimator: str) -> Series:
    return Series(x, y, color=estimator, label=estimator, marker=estimator[0], is_foreground=True)


def build_difference_series(
    x: np.ndarray, values: Mapping[str, FloatArray], connect_ends: bool = True
) -> list[Series]:
    """Return the first estimator's line, and each other estimator's line where it differs by over 0.1%.

    Args:
        x: The x values, in non-decreasing order.
        values: The y values, by estimator name.
        connect_ends: Whether each differing segment extends by one point, to meet the first line.
    """
    (base_name, base_y), *other_items = values.items()
    lines = [_make_estimator_series(x, base_y, base_name)]
    for name, y in other_items:
        is_different = ~np.isclose(y, base_y, rtol=1e-3, atol=0) & ~np.isnan(y)
        if not is_different.any():
            continue
        is_shown = is_different.copy()
        if connect_ends:
            # A vertical jump, where x repeats, is drawn by the first line only.
            is_segment_shown = (np.diff(x) > 0) & (is_different[1:] | is_different[:-1])
            is_shown[:-1] |= is_segment_shown
            is_shown[1:] |= is_segment_shown
        lines.append(_make_estimator_series(x, np.where(is_shown, y, np.nan), name))
    return lines


def build_estimate_series(
    x: np.ndarray, estimates: Mapping[str, FloatArray], threshold: float
) -> list[Series]:
    """Return an unbroken line for each estimator that applies. If `threshold` is 0, only the first does."""
    (base_name, base_y), *other_items = estimates.items()
    lines = [_make_estimator_series(x, base_y, base_name)]
    for name, y in other_items:
        if threshold and not np.isnan(y).all():
            lines.append(replace(_make_estimator_series(x, y, name), is_interleaved=True))
    return lines


def fit_axis(*values: ArrayOrFloat, label: str = "", is_log: bool = False, unit: AxisUnit = "number") -> Axis:
    """Return an axis that contains the finite `values` with a margin.

    A linear axis always includes 0. A log axis ignores values that are not positive.
    """
    all_values = np.concatenate([np.ravel(array) for array in values])
    finite_values = all_values[np.isfinite(all_values)]
    positive_values = finite_values[finite_values > 0]
    if not is_log:
        low = _LINEAR_AXIS_MARGIN * finite_values.min(initial=0)
        high = _LINEAR_AXIS_MARGIN * finite_values.max(initial=0)
    elif len(positive_values):
        low = positive_values.min() / _LOG_AXIS_MARGIN
        high = positive_values.max() * _LOG_AXIS_MARGIN
    else:
        low = 0.1
        high = 1.0
    if high <= low:
        high = 1.0
    return Axis(float(low), float(high), label=label, is_log=is_log, unit=unit)
