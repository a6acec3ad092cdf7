"""The estimators' accuracy along the sweeps of LIP 192: exact curves, and simulated trials at a few points.

The "near" sweep covers stakes just above the minimum stake α₀, and the "wide" sweep extends to large stakes.
Without a minimum, `get_small_stake` replaces α₀. γ is the tolerance.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from stakescope.arrays import FloatArray
from stakescope.config import limits
from stakescope.model.estimators import CLAMPED, NAIVE
from stakescope.model.lottery import compute_win_probability, get_small_stake, is_declared
from stakescope.numerics.custom_estimators import (
    compute_custom_metrics,
    count_outcomes,
    simulate_custom_metrics,
)
from stakescope.numerics.exact import (
    AccuracyMetrics,
    Estimand,
    broadcast_points,
    compute_chernoff_bound,
    compute_estimate_cdf,
    compute_exact_metrics,
    compute_floor_probability,
)
from stakescope.numerics.monte_carlo import SimulatedMetrics, simulate_accuracy
from stakescope.studies.accuracy.options import AccuracyOptions
from stakescope.studies.accuracy.rounding import round_exact_metrics

CURVE_POINT_COUNT = 480

_PREVIEW_TRIAL_COUNTS = (16, 64, 256)
# The stake sweeps of LIP 192.
_NEAR_SWEEP_POINT_COUNT = 10
_WIDE_SWEEP_POINT_COUNT = 20
_WIDE_SWEEP_MAX_STAKE = 0.01
_TIME_SWEEP_POINT_COUNT = 12
# Points at different times share no outcomes, so a caller's estimators get a coarser curve against time.
_CUSTOM_TIME_CURVE_POINT_COUNT = 80
# A histogram of estimate ÷ true value spans 1 ± this many relative errors, up to a maximum half-width.
_HISTOGRAM_ERROR_FACTOR = 3.5
_MAX_HISTOGRAM_HALF_WIDTH = 2.0


@dataclass(frozen=True, eq=False)
class AccuracyPoints:
    """Pairs of a stake and a slot count. Their exact metrics are computed on first access."""

    options: AccuracyOptions
    stakes: FloatArray
    slots: FloatArray

    @property
    def x_values(self) -> FloatArray:
        """The values that the sweep varies."""
        if self.options.against == "slots":
            return self.slots
        return self.stakes

    @property
    def true_values(self) -> FloatArray:
        """The true values of the estimated quantity: stakes or win probabilities."""
        return Estimand.from_stakes(self.options.lottery, self.stakes, self.options.quantity).true_values

    @cached_property
    def raw_metrics(self) -> dict[str, AccuracyMetrics]:
        """The exact metrics by estimator name, as computed, for the rows and the summary."""
        arguments = (self.options.lottery, self.stakes, self.slots, self.options.quantity)
        return compute_exact_metrics(*arguments) | compute_custom_metrics(self.options.estimators, *arguments)

    @cached_property
    def metrics(self) -> dict[str, AccuracyMetrics]:
        """`raw_metrics` with 0 in place of rounding residue, for charts and views."""
        return {name: round_exact_metrics(raw, self.true_values) for name, raw in self.raw_metrics.items()}

    @property
    def relative_error(self) -> FloatArray:
        """The naive estimate's root mean squared error, divided by the true value."""
        return np.asarray(np.sqrt(self.metrics[NAIVE.name].mse) / self.true_values)

    @cached_property
    def floor_probability(self) -> FloatArray:
        """The probability that the naive estimate is at most α₀."""
        return compute_floor_probability(self.options.lottery, self.stakes, self.slots)

    @cached_property
    def floor_bound(self) -> FloatArray:
        """The Chernoff bound on `floor_probability`. It is NaN for stakes under α₀."""
        lottery = self.options.lottery
        bound = compute_chernoff_bound(lottery, self.stakes, self.slots, lottery.threshold)
        return np.where(is_declared(self.stakes, lottery.threshold), bound, np.nan)


@dataclass(frozen=True)
class ClampGain:
    """The effect of clamping, averaged over the stakes from α₀ to α₀/(1 − γ), since α₀ itself is atypical."""

    stake_from: float
    stake_to: float
    mse_ratios: dict[str, float]
    """The mean squared error divided by the naive estimator's, by estimator name."""
    confidence: dict[str, float]
    """The probability of an estimate within the tolerance, by estimator name."""

    @property
    def mse_ratio(self) -> float:
        return self.mse_ratios[CLAMPED.name]


@dataclass(frozen=True, eq=False)
class AccuracyResult:
    """The points and curves of the sweeps, with the trials that have finished so far."""

    options: AccuracyOptions
    points: AccuracyPoints
    """The points that have rows in the report, and at which trials are simulated."""
    sweep_names: list[str]
    """The sweep of each of `points`: "near", "wide" or "given"."""
    gain_points: AccuracyPoints
    """Evenly spaced stakes from α₀ to α₀/(1 − γ), where clamping can raise the confidence."""
    curves: dict[str, AccuracyPoints]
    """The dense "near" and "wide" curves of the charts."""
    simulated: dict[str, SimulatedMetrics] = field(default_factory=dict)
    """The simulated metrics at `points`, by estimator name. It is empty before the first trials."""

    @property
    def trial_count(self) -> int:
        if not self.simulated:
            return 0
        return self.simulated[NAIVE.name].trial_count

    @property
    def gain(self) -> ClampGain:
        metrics = self.gain_points.raw_metrics
        naive_mse = float(metrics[NAIVE.name].mse.mean())
        mse_ratios = {}
        for name, estimator_metrics in metrics.items():
            mse = float(estimator_metrics.mse.mean())
            if naive_mse != 0:
                mse_ratios[name] = mse / naive_mse
            elif mse != 0 and name in self.options.estimators:
                mse_ratios[name] = math.inf
            else:
                mse_ratios[name] = 1.0
        return ClampGain(
            stake_from=float(self.gain_points.stakes[0]),
            stake_to=float(self.gain_points.stakes[-1]),
            mse_ratios=mse_ratios,
            confidence={name: float(metrics[name].confidence.mean()) for name in metrics},
        )


@dataclass(frozen=True)
class _SweepRange:
    """The stakes at which the sweeps start and end."""

    start: float
    near_end: float
    wide_end: float


type _NamedSweeps = list[tuple[str, AccuracyPoints]]


def run_accuracy(options: AccuracyOptions) -> Iterator[AccuracyResult]:
    """Yield the exact result, and then an updated result after each batch of trials."""
    stake_range = _compute_sweep_range(options)
    if options.against == "slots":
        sweeps, curves = _build_time_sweeps(options, stake_range)
    else:
        sweeps, curves = _build_stake_sweeps(options, stake_range)
    sweep_names = []
    for name, sweep in sweeps:
        sweep_names += [name] * len(sweep.stakes)
    points = AccuracyPoints(
        options,
        stakes=np.concatenate([sweep.stakes for _, sweep in sweeps]),
        slots=np.concatenate([sweep.slots for _, sweep in sweeps]),
    )
    gain_stakes = np.linspace(stake_range.start, stake_range.near_end, CURVE_POINT_COUNT)
    result = AccuracyResult(
        options=options,
        points=points,
        sweep_names=sweep_names,
        gain_points=_make_stake_points(options, gain_stakes),
        curves=curves,
    )
    if options.estimators:
        limits.ESTIMATOR_TERMS.check_value(options.trials * len(points.stakes), "use fewer trials or stakes")
        reject_large_sums([points, result.gain_points])
    yield result
    if options.trials:
        yield from _run_trials(result, options.trials)


def reject_large_sums(point_sets: Iterable[AccuracyPoints]) -> None:
    """Raise InputError if the exact sums of a caller's estimators would exceed the limit on their terms."""
    outcome_count = 0
    for points in point_sets:
        if points.options.estimators:
            outcome_count += count_outcomes(points.options.lottery, points.stakes, points.slots)
    limits.ESTIMATOR_TERMS.check_value(
        outcome_count, f"these sums have {outcome_count:,}; use fewer slots, a wider tolerance, or observed=1"
    )


def iter_with_previews(results: Iterator[AccuracyResult]) -> Iterator[AccuracyResult]:
    """Yield `results`, with a few small trial counts after the exact result, so a view shows convergence."""
    exact_result = next(results)
    yield exact_result
    for trial_count in _PREVIEW_TRIAL_COUNTS:
        if trial_count < exact_result.options.trials:
            yield from _run_trials(exact_result, trial_count)
    yield from results


def _run_trials(result: AccuracyResult, trial_count: int) -> Iterator[AccuracyResult]:
    options = result.options
    points = result.points
    batches = simulate_accuracy(options.lottery, trial_count, points.stakes, points.slots, options.quantity)
    for simulated in batches:
        naive_metrics = simulated[NAIVE.name]
        if options.estimators and naive_metrics.trial_count == trial_count:
            simulated |= simulate_custom_metrics(
                options.estimators,
                options.lottery,
                points.stakes,
                points.slots,
                options.quantity,
                naive_metrics,
            )
        yield replace(result, simulated=simulated)


def compute_estimate_histogram(
    points: AccuracyPoints, index: int, bin_count: int
) -> tuple[FloatArray, dict[str, FloatArray]]:
    """Compute the exact distribution of estimate ÷ true value at one point, from the estimators' CDFs.

    Args:
        points: A sweep or a curve.
        index: The index of the point in `points`.
        bin_count: The number of equally wide bins.

    Returns:
        The `bin_count + 1` bin edges, as ratios to the true value, and the probability of each bin by
        estimator name. The probabilities exclude estimates outside the edges.
    """
    options = points.options
    error_half_width = _HISTOGRAM_ERROR_FACTOR * float(points.relative_error[index])
    half_width = max(3 * options.lottery.tolerance, min(_MAX_HISTOGRAM_HALF_WIDTH, error_half_width))
    edges = np.linspace(max(0.0, 1 - half_width), 1 + half_width, bin_count + 1)
    edge_values = float(points.true_values[index]) * edges
    cdfs = compute_estimate_cdf(
        options.lottery, points.stakes[[index]], points.slots[[index]], edge_values[None], options.quantity
    )
    probabilities = {}
    for name, cdf in cdfs.items():
        cumulative = np.where(edges > 0, cdf[0], 0.0)  # An estimate of exactly 0 belongs in the first bin.
        probabilities[name] = np.diff(cumulative).clip(0)
    return edges, probabilities


def _compute_sweep_range(options: AccuracyOptions) -> _SweepRange:
    start = get_small_stake(options.lottery)
    near_end = min(1.0, start / (1 - options.lottery.tolerance))
    wide_end = _WIDE_SWEEP_MAX_STAKE
    if 2 * start >= _WIDE_SWEEP_MAX_STAKE:
        wide_end = min(1.0, 100 * start)
    return _SweepRange(start, near_end, wide_end)


def _build_stake_sweeps(
    options: AccuracyOptions, stake_range: _SweepRange
) -> tuple[_NamedSweeps, dict[str, AccuracyPoints]]:
    """Return the sweeps and the curves against stake. Given stakes replace the sweeps of LIP 192."""
    start = stake_range.start
    near_end = stake_range.near_end
    wide_end = stake_range.wide_end
    if options.stake:
        sweeps = [("given", _make_stake_points(options, np.array(options.stake)))]
    else:
        sweeps = [
            ("near", _make_stake_points(options, np.linspace(start, near_end, _NEAR_SWEEP_POINT_COUNT))),
            ("wide", _make_stake_points(options, np.linspace(start, wide_end, _WIDE_SWEEP_POINT_COUNT))),
        ]
    # The near curve continues for a third of its length, to show the clamp's effect ending.
    near_curve_end = min(1.0, near_end + (near_end - start) / 3)
    covered_stakes = (start, wide_end, *options.stake)
    wide_stakes = np.geomspace(min(covered_stakes), max(covered_stakes), CURVE_POINT_COUNT)
    curves = {
        "near": _make_stake_points(options, np.linspace(start, near_curve_end, CURVE_POINT_COUNT)),
        "wide": _make_stake_points(options, wide_stakes),
    }
    return sweeps, curves


def _build_time_sweeps(
    options: AccuracyOptions, stake_range: _SweepRange
) -> tuple[_NamedSweeps, dict[str, AccuracyPoints]]:
    """Return a sweep against time for each stake, and curves for the first two stakes.

    If only one stake is given, the other curve is for one end of the wide sweep.
    """
    stakes = options.stake
    if not stakes:
        stakes = ((stake_range.start + stake_range.near_end) / 2, stake_range.wide_end)
    sweeps = [("given", _make_time_points(options, stake, _TIME_SWEEP_POINT_COUNT)) for stake in stakes]
    if len(stakes) > 1:
        second_stake = stakes[1]
    elif stakes[0] < stake_range.wide_end:
        second_stake = stake_range.wide_end
    else:
        second_stake = stake_range.start
    small_stake, large_stake = sorted([stakes[0], second_stake])
    point_count = CURVE_POINT_COUNT
    if options.estimators and options.lottery.observed < 1:
        point_count = _CUSTOM_TIME_CURVE_POINT_COUNT
    curves = {
        "near": _make_time_points(options, small_stake, point_count),
        "wide": _make_time_points(options, large_stake, point_count),
    }
    return sweeps, curves


def _make_stake_points(options: AccuracyOptions, stakes: FloatArray) -> AccuracyPoints:
    """Return a point for each of `stakes` at the end of the observation."""
    return AccuracyPoints(options, *broadcast_points(stakes, options.lottery.total_slots))


def _make_time_points(options: AccuracyOptions, stake: float, max_count: int) -> AccuracyPoints:
    """Return at most `max_count` points for `stake`, at log-spaced integer slot counts.

    They range from 0.1 to 10/γ² expected observed wins, by when the estimate has converged. The range is
    extended to include the configured observation time.
    """
    lottery = options.lottery
    win_probability = float(compute_win_probability(stake, lottery.active_slots))
    slots_per_observed_win = 1 / (lottery.observed * win_probability)
    min_slots = max(1.0, min(slots_per_observed_win / 10, lottery.total_slots / 10))
    converged_slots = 10 * slots_per_observed_win / lottery.tolerance**2
    max_slots = min(limits.SLOTS.maximum, max(converged_slots, lottery.total_slots, 10 * min_slots))
    slots = np.unique(np.geomspace(min_slots, max_slots, max_count).round())
    return AccuracyPoints(options, *broadcast_points(stake, slots))
