"""Charts of the mitigate study: for each mitigation, the time that a stake stays hidden against the cost."""

import math
from typing import NamedTuple

import numpy as np

from stakescope.charts.specification import Axis, AxisUnit, Chart, ReferenceLine, Series, fit_axis
from stakescope.numerics.secret_multiplier import SecretKind
from stakescope.output.formatting import SECONDS_PER_YEAR
from stakescope.output.report import Selection
from stakescope.studies.mitigate.labels import (
    MITIGATION_LABELS,
    format_horizon_duration,
    format_setting_and_cost,
)
from stakescope.studies.mitigate.solvers import (
    Mitigation,
    Solution,
    compute_secret_confidence,
    compute_secret_cost,
    list_routing_choices,
)
from stakescope.studies.mitigate.target import PrivacyTarget, StakeState
from stakescope.studies.mitigate.threshold_grid import build_threshold_grid

_POINT_COUNT = 40
_MAX_HORIZON_MULTIPLE = 30
_MIN_HORIZON_SHARE = 1e-3
_TIME_PRECISION = 0.01
_AXIS_MARGIN = 1.5
_DEFAULT_MAX_SIZE = 0.5
_DEFAULT_MAX_PART_COUNT = 16
_PERCENT_COSTS = ("fallback", "withhold", "noise")


class CurvePoint(NamedTuple):
    """The cost of one setting, and the slots for which it hides the stake, which may be infinite."""

    cost: float
    hidden_slots: float


def build_cost_chart(target: PrivacyTarget, mitigation: Mitigation, _selection: Selection) -> Chart:
    """Plot the time hidden against the cost of `mitigation`. Times outside the axis are drawn at its ends."""
    lottery = target.options.lottery
    labels = MITIGATION_LABELS[mitigation.name]
    min_slots, max_slots = _get_time_range(target)
    points = compute_cost_curve(target, mitigation, max_slots)
    costs = np.array([point.cost for point in points], float)
    hidden_slots = np.clip([point.hidden_slots for point in points], min_slots, max_slots)
    series = [Series(costs, hidden_slots, "accent", is_foreground=True)]
    if mitigation.name in ("fallback", "hops", "paths"):
        series.append(Series(costs, hidden_slots, "accent", style="marks", marker="●"))
    horizon_label = f"the {format_horizon_duration(lottery)} asked for"
    reference_lines = [ReferenceLine("y", lottery.total_slots, horizon_label)]
    if isinstance(mitigation, Solution):
        reference_lines.append(ReferenceLine("x", mitigation.cost, "cheapest that is enough", "text", True))
    cost_unit: AxisUnit = "percent" if mitigation.name in _PERCENT_COSTS else "number"
    setting, _ = format_setting_and_cost(target, mitigation)
    if isinstance(mitigation, Solution) and mitigation.is_known_with_list:
        setting += " (known with the list)"
    return Chart(
        title=f"{labels.action}: {setting}",
        x=fit_axis(costs, label=labels.cost_unit, unit=cost_unit),
        y=Axis(
            low=min_slots / _AXIS_MARGIN,
            high=max_slots * _AXIS_MARGIN,
            label="time hidden (clipped to this range)",
            is_log=True,
            unit="time",
            seconds_per_unit=lottery.slot_seconds,
        ),
        series=series,
        reference_lines=reference_lines,
        axes_label=f"time hidden, by {labels.cost_unit}",
    )


def _get_time_range(target: PrivacyTarget) -> tuple[float, float]:
    """Return the slot counts that all charts span. Overlaid runs with one horizon share them."""
    horizon = target.options.lottery.total_slots
    return max(1.0, horizon * _MIN_HORIZON_SHARE), horizon * _MAX_HORIZON_MULTIPLE


def compute_cost_curve(target: PrivacyTarget, mitigation: Mitigation, max_slots: float) -> list[CurvePoint]:
    """Return points for a range of the settings of `mitigation`. A time past `max_slots` may be infinite."""
    setting = 0.0
    if isinstance(mitigation, Solution) and not isinstance(mitigation.setting, str):
        setting = mitigation.setting
    match mitigation.name:
        case "split":
            return _compute_split_curve(target, int(setting))
        case "rotate":
            return _compute_rotation_curve(target.current_state)
        case "withhold" | "noise":
            return _compute_secret_curve(target.current_state, mitigation.name, setting, max_slots)
        case "threshold":
            return _compute_threshold_curve(target, setting)
        case _:
            return [
                CurvePoint(choice.cost, _get_hidden_slots(target.build_state(choice.attacker)))
                for choice in list_routing_choices(target, mitigation.name)
            ]


def _get_hidden_slots(state: StakeState) -> float:
    if state.slots_to_first_infer is None:
        return math.inf
    return state.slots_to_first_infer


def _compute_split_curve(target: PrivacyTarget, sufficient_count: int) -> list[CurvePoint]:
    max_count: float = max(2 * sufficient_count, _DEFAULT_MAX_PART_COUNT)
    if threshold := target.options.lottery.threshold:
        largest_split = max(1, math.floor(target.stake / threshold))
        max_count = min(max_count, largest_split) if sufficient_count else largest_split
    part_counts = {max(1, sufficient_count), *map(round, np.linspace(1, max_count, _POINT_COUNT).tolist())}
    return [
        CurvePoint(part_count, _get_hidden_slots(target.build_state(part_count=part_count)))
        for part_count in sorted(part_counts)
    ]


def _compute_rotation_curve(state: StakeState) -> list[CurvePoint]:
    """Return a step: the stake is never inferred once each identity ends before the first inference."""
    hidden_slots = _get_hidden_slots(state)
    if not 0 < hidden_slots < math.inf:
        return [CurvePoint(0, hidden_slots), CurvePoint(365, hidden_slots)]
    cost = SECONDS_PER_YEAR / ((hidden_slots - 1) * state.lottery.slot_seconds)
    return [
        CurvePoint(0, hidden_slots),
        CurvePoint(cost, hidden_slots),
        CurvePoint(cost, math.inf),
        CurvePoint(2 * cost, math.inf),
    ]


def _compute_secret_curve(
    state: StakeState, kind: SecretKind, sufficient_size: float, max_slots: float
) -> list[CurvePoint]:
    max_size = min(1.0, max(_DEFAULT_MAX_SIZE, 1.5 * sufficient_size))
    sizes = {sufficient_size, *np.linspace(0, max_size, _POINT_COUNT + 1).tolist()}
    points = []
    for size in sorted(sizes):
        hidden_slots = _get_hidden_slots(state)
        if size and not state.is_above_cover_limit:
            hidden_slots = _find_secret_hidden_slots(state, kind, size, max_slots)
        points.append(CurvePoint(compute_secret_cost(kind, size), hidden_slots))
    return points


def _find_secret_hidden_slots(state: StakeState, kind: SecretKind, size: float, max_slots: float) -> float:
    """Return the longest horizon, to 1%, whose peak is under the level; infinite if `max_slots` is one."""

    def is_hidden(slots: float) -> bool:
        return compute_secret_confidence(state, kind, size, state.level, round(slots)) < state.level

    if is_hidden(max_slots):
        return math.inf
    low = 1.0
    high = max_slots
    # Starting at the horizon puts the point on the same side of it as the solver does.
    middle = float(state.lottery.total_slots)
    while high > low * (1 + _TIME_PRECISION):
        if is_hidden(middle):
            low = middle
        else:
            high = middle
        middle = math.sqrt(low * high)
    return low


def _compute_threshold_curve(target: PrivacyTarget, sufficient_threshold: float) -> list[CurvePoint]:
    grid = build_threshold_grid(target)
    thresholds = {target.options.lottery.threshold}
    if len(grid.thresholds):
        counts = np.linspace(grid.shut_out_counts[0], grid.shut_out_counts[-1], _POINT_COUNT)
        thresholds |= set(grid.thresholds[grid.shut_out_counts.searchsorted(counts)].tolist())
    if sufficient_threshold:
        thresholds.add(sufficient_threshold)
    population = target.population
    return [
        CurvePoint(
            len(population) - population.count_declared(threshold),
            _get_hidden_slots(target.build_state(threshold=threshold)),
        )
        for threshold in sorted(thresholds)
    ]
