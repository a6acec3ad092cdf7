"""The exact and simulated accuracy of a caller's own estimators.

Such an estimator is any function of the observed wins k and the observed slots m. Nothing is assumed of its
shape, so its exact metrics are a sum over every pair (k, m) that has a non-negligible probability, given
m ≥ 1. A point is one pair of a stake and a slot count.

Notation: γ is the relative tolerance of an estimate; φ is a node's win probability in one slot; f is the
share of slots with a leader; q is the share of slots observed.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from stakescope.arrays import FloatArray, IntArray
from stakescope.config.options import LotteryOptions
from stakescope.errors import InputError, quote_value
from stakescope.model.lottery import compute_tolerance_band, compute_win_probability, compute_win_rate
from stakescope.numerics.binomial import compute_support_bounds
from stakescope.numerics.exact import AccuracyMetrics, Estimand
from stakescope.numerics.monte_carlo import SimulatedMetrics, iter_trial_counts, summarize_trials
from stakescope.runtime.progress import report_progress

type EstimatorFunctions = Mapping[str, Callable[[IntArray, IntArray], Any]]

_OUTCOMES_PER_BLOCK = 1 << 17  # small enough for the processor's cache
_WIN_RANGE_STEP = 8  # win ranges are rounded outward to this, so that nearby points share one
_MAX_LOG_WEIGHT_RATIO = 50  # between the points of a group, so that no ratio of weights overflows
_MAX_ESTIMATE = 1e70  # the fourth power of an error must be finite
_NUMERIC_DTYPE_KINDS = "biuf"


class _OutcomeGrid(NamedTuple):
    """The inclusive ranges of m and k over which a point is summed."""

    slot_count: float
    min_observed: int
    max_observed: int
    min_wins: int
    max_wins: int

    @property
    def outcome_count(self) -> int:
        return (self.max_observed - self.min_observed + 1) * (self.max_wins - self.min_wins + 1)


@dataclass(frozen=True)
class _CustomEstimator:
    """A caller's function, with its results validated and converted to the estimated quantity."""

    name: str
    function: Callable[[IntArray, IntArray], Any]
    active_slots: float
    quantity: str

    def compute_estimates(self, wins: IntArray, observed: IntArray) -> FloatArray:
        """Return the estimate for each outcome. Raise InputError if the function fails or misbehaves."""
        subject = f"estimator {quote_value(self.name)}"
        try:
            with np.errstate(all="ignore"):  # a result that is not finite is reported below
                # The copies allow the function to modify its arguments.
                returned = np.ma.filled(self.function(wins.copy(), observed.copy()), np.nan)
        except MemoryError:
            raise
        except Exception as error:
            reason = " ".join(str(error).replace("\0", "").split())
            raise InputError(f"{subject} raised {type(error).__name__}: {reason}") from error
        if returned.dtype.kind not in _NUMERIC_DTYPE_KINDS:
            raise InputError(f"{subject} must return an array of real numbers; got dtype {returned.dtype}")
        if returned.shape != wins.shape:
            raise InputError(
                f"{subject} returned shape {returned.shape} for arguments of shape {wins.shape}; "
                "return one stake for each element"
            )
        estimates = np.asarray(returned, float)
        if self.quantity != "stake":
            with np.errstate(all="ignore"):
                estimates = compute_win_probability(estimates, self.active_slots)
        is_valid = np.abs(estimates) < _MAX_ESTIMATE
        if not is_valid.all():
            index = is_valid.argmin()
            raise InputError(
                f"{subject} returned {returned[index]} for wins={wins[index]}, "
                f"observed_slots={observed[index]}; return a finite share of the total stake"
            )
        return estimates


def count_outcomes(lottery: LotteryOptions, stakes: FloatArray, slots: FloatArray) -> int:
    """Return the number of terms in the exact sums of one estimator at these points."""
    groups = _group_points(lottery, stakes, slots)
    return sum(grid.outcome_count * len(indices) for grid, indices in groups)


def compute_custom_metrics(
    functions: EstimatorFunctions,
    lottery: LotteryOptions,
    stakes: FloatArray,
    slots: FloatArray,
    quantity: str,
) -> dict[str, AccuracyMetrics]:
    """Compute the exact metrics of each of `functions`.

    Args:
        functions: By name, a function from int64 arrays of k and of m to an array of stake shares.
        lottery: Supplies f, q and γ.
        stakes: The true stake at each point, as a share of the total.
        slots: The slot count T at each point.
        quantity: What is estimated: "stake", or "win-probability" for φ of the function's stake.

    Returns:
        The metrics at each point, by estimator name.
    """
    if not functions:
        return {}
    estimators = _wrap_functions(functions, lottery, quantity)
    true_values = Estimand.from_stakes(lottery, stakes, quantity).true_values
    log_odds = _compute_log_odds(lottery, stakes)
    sums = np.empty((len(estimators), 3, len(stakes)))
    groups = _group_points(lottery, stakes, slots)
    for group_index, (grid, indices) in enumerate(groups):
        report_progress("summing exactly", group_index / len(groups))
        sums[:, :, indices] = _sum_group(estimators, lottery, grid, log_odds[indices], true_values[indices])
    metrics = {}
    for name, (mean, variance, confidence) in zip(functions, sums, strict=True):
        bias = mean - true_values
        metrics[name] = AccuracyMetrics(
            mean=mean, bias=bias, variance=variance, mse=variance + bias**2, confidence=confidence
        )
    return metrics


def simulate_custom_metrics(
    functions: EstimatorFunctions,
    lottery: LotteryOptions,
    stakes: FloatArray,
    slots: FloatArray,
    quantity: str,
    naive_metrics: SimulatedMetrics,
) -> dict[str, SimulatedMetrics]:
    """Return the metrics of each of `functions` over the very trials that gave `naive_metrics`.

    The other arguments are those of `compute_custom_metrics`.
    """
    estimators = _wrap_functions(functions, lottery, quantity)
    estimand = Estimand.from_stakes(lottery, stakes, quantity)
    band_low, band_high = compute_tolerance_band(estimand.true_values, lottery.tolerance)
    trial_count = naive_metrics.trial_count
    # The columns are those that `summarize_trials` takes. The last concerns only the naive estimate.
    sums = np.zeros((len(estimators), len(stakes), 5))
    for point, observed, wins in iter_trial_counts(lottery, trial_count, stakes, slots):
        for row, estimator in enumerate(estimators):
            estimates = estimator.compute_estimates(wins, observed)
            errors = estimates - estimand.true_values[point]
            squared_errors = errors**2
            correct_count = np.count_nonzero((band_low[point] <= estimates) & (estimates <= band_high[point]))
            sums[row, point, :-1] += (
                errors.sum(),
                squared_errors.sum(),
                (squared_errors**2).sum(),
                correct_count,
            )
    simulated = {}
    for name, estimator_sums in zip(functions, sums, strict=True):
        metrics = summarize_trials(estimator_sums, trial_count, estimand, np.ones(len(stakes), bool))
        mean = estimand.true_values + metrics.bias  # unlike a built-in estimator's, it may be negative
        simulated[name] = replace(metrics, mean=mean, floor_probability=naive_metrics.floor_probability)
    return simulated


def _wrap_functions(
    functions: EstimatorFunctions, lottery: LotteryOptions, quantity: str
) -> list[_CustomEstimator]:
    return [
        _CustomEstimator(name, function, lottery.active_slots, quantity)
        for name, function in functions.items()
    ]


def _compute_log_odds(lottery: LotteryOptions, stakes: FloatArray) -> FloatArray:
    """Return log(φ / (1 − φ)) for each of `stakes`."""
    return np.asarray(np.log(np.expm1(compute_win_rate(lottery.active_slots) * stakes)))


def _group_points(
    lottery: LotteryOptions, stakes: FloatArray, slots: FloatArray
) -> list[tuple[_OutcomeGrid, list[int]]]:
    """Return each grid with the indices of the points that share it, and have similar weights on it."""
    share = lottery.observed
    win_probabilities = compute_win_probability(stakes, lottery.active_slots).tolist()
    log_odds = _compute_log_odds(lottery, stakes).tolist()
    groups: dict[tuple[_OutcomeGrid, int], list[int]] = {}
    for index, slot_count in enumerate(slots.tolist()):
        min_observed, max_observed = compute_support_bounds(slot_count, share, 1 - share)
        p_win = share * win_probabilities[index]
        min_wins, max_wins = compute_support_bounds(slot_count, p_win, 1 - p_win)
        grid = _OutcomeGrid(
            slot_count=slot_count,
            min_observed=max(1, int(min_observed)),
            max_observed=int(max_observed),
            min_wins=_WIN_RANGE_STEP * math.floor(min_wins / _WIN_RANGE_STEP),
            max_wins=min(int(max_observed), _WIN_RANGE_STEP * math.ceil(max_wins / _WIN_RANGE_STEP)),
        )
        odds_class = math.floor(log_odds[index] * (grid.max_wins - grid.min_wins) / _MAX_LOG_WEIGHT_RATIO)
        groups.setdefault((grid, odds_class), []).append(index)
    return [(grid, indices) for (grid, _), indices in groups.items()]


def _compute_binomial_weights(counts: IntArray, trial_counts: Any, log_odds: float) -> FloatArray:
    """Return binomial probabilities, scaled so that the largest of each column is 1.

    They come from the ratios of consecutive terms, which keep their precision for any number of trials.

    Args:
        counts: The consecutive numbers of successes, one for each row.
        trial_counts: The number of trials of each column.
        log_odds: log(p / (1 − p)) for the success probability p.
    """
    previous_counts = counts[:-1, None]
    log_weights = np.zeros((len(counts), len(trial_counts)))
    with np.errstate(divide="ignore"):
        log_ratios = np.log(np.maximum(trial_counts - previous_counts, 0) / (previous_counts + 1))
    np.cumsum(log_ratios + log_odds, axis=0, out=log_weights[1:])
    return np.asarray(np.exp(log_weights - log_weights.max(axis=0)))


def _compute_observed_probabilities(observed: IntArray, slot_count: float, share: float) -> FloatArray:
    """Return the probability of each of the consecutive counts `observed`, given that m is one of them."""
    if share == 1:
        return np.ones(1)
    log_odds = math.log(share) - math.log1p(-share)
    weights = _compute_binomial_weights(observed, np.array([slot_count]), log_odds)[:, 0]
    return np.asarray(weights / weights.sum())


def _sum_group(
    estimators: list[_CustomEstimator],
    lottery: LotteryOptions,
    grid: _OutcomeGrid,
    log_odds: FloatArray,
    true_values: FloatArray,
) -> FloatArray:
    """Return the mean, the variance and the confidence at `[estimator, metric, point]`, for one group.

    Given m, the probabilities of k at two points differ by a factor that is a power of k. Each function is
    therefore called once for the group, and its sums over k are matrix products.
    """
    all_observed = np.arange(grid.min_observed, grid.max_observed + 1)
    observed_probabilities = _compute_observed_probabilities(all_observed, grid.slot_count, lottery.observed)
    wins = np.arange(grid.min_wins, grid.max_wins + 1)
    point_factors = np.exp(np.outer(log_odds - log_odds[0], wins - wins[0]))
    band_low, band_high = compute_tolerance_band(true_values, lottery.tolerance)

    # Moments are taken about the estimate at the most probable outcome, which avoids cancellation.
    modal_observed = all_observed[[observed_probabilities.argmax()]]
    modal_wins = wins[[_compute_binomial_weights(wins, modal_observed, log_odds[0]).argmax()]]
    modal_wins = np.minimum(modal_wins, modal_observed)
    centers = np.array([estimator.compute_estimates(modal_wins, modal_observed) for estimator in estimators])

    sums = np.zeros((len(estimators), 3, len(log_odds)))
    block_size = max(1, _OUTCOMES_PER_BLOCK // len(wins))
    for start in range(0, len(all_observed), block_size):
        observed = all_observed[start : start + block_size]
        weights = _compute_binomial_weights(wins, observed, log_odds[0])
        # This scales each point's weights of k to a sum of P(m).
        scales = observed_probabilities[start : start + block_size] / (point_factors @ weights)
        block_wins = np.minimum(wins[:, None], observed).ravel()  # a k above m has no weight
        block_observed = np.tile(observed, len(wins))
        for row, estimator in enumerate(estimators):
            estimates = estimator.compute_estimates(block_wins, block_observed).reshape(weights.shape)
            deviations = estimates - centers[row]
            weighted_deviations = weights * deviations
            sums[row, 0] += np.vecdot(point_factors @ weighted_deviations, scales)
            sums[row, 1] += np.vecdot(point_factors @ (weighted_deviations * deviations), scales)
            for point, factors in enumerate(point_factors):
                is_correct = (band_low[point] <= estimates) & (estimates <= band_high[point])
                sums[row, 2, point] += factors @ (weights * is_correct) @ scales[point]
    mean_deviations = sums[:, 0]
    variances = np.maximum(sums[:, 1] - mean_deviations**2, 0.0)
    return np.stack([centers + mean_deviations, variances, np.minimum(sums[:, 2], 1.0)], axis=1)
