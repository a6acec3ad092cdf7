"""The kernel that computes each estimator's exact bias and variance by summing over wins and losses.

Notation: φ is a node's win probability in one slot; f is the share of slots with a leader; q is the share
of slots observed.
"""

import math

import numpy as np

from stakescope.arrays import FloatArray
from stakescope.model.estimators import ESTIMATOR_COUNT, apply_estimator
from stakescope.numerics.binomial import (
    MIN_SMOOTH_VARIANCE,
    NEGLIGIBLE_TERM_RATIO,
    QUADRATURE_POINT_COUNT,
    compute_log_pmf,
    compute_support_bounds,
    get_quadrature_point,
)
from stakescope.numerics.win_distribution import (
    WinDistribution,
    compute_no_win_probability,
    compute_uncapped_estimate,
    compute_win_count_bounds,
    compute_win_count_probability,
    find_undecided_wins,
    make_win_distribution,
)
from stakescope.runtime.jit import Kernel, jitable

# The columns of `sums`, which has one row per estimator. A deviation is an estimate minus the pivot.
_PIVOT = 0
_WEIGHT_SUM = 1
_DEVIATION_SUM = 2
_SQUARED_DEVIATION_SUM = 3
MOMENT_SCRATCH_SHAPE = (ESTIMATOR_COUNT, 4)

# As the losses increase, the naive estimate is first capped at 1, then smooth, then below the floor.
_CAPPED_SEGMENT = 0
_FLOORED_SEGMENT = 2
_SEGMENT_COUNT = 3

_MIN_THREE_POINT_MEAN = 2500.0  # From this mean on, losses vary by under 2% and three points integrate them.
_MAX_KINK_ODDS = 1e30

# Strides over win counts, in standard deviations.
_SMOOTH_STRIDE = 0.5
_KINK_STRIDE = 1e-3


@Kernel
def sum_moments(
    slot_counts: FloatArray,
    observed_share: float,
    hazards: FloatArray,
    true_values: FloatArray,
    rate: float,
    floor: float,
    floor_odds: float,
    out: FloatArray,
    sums: FloatArray,
) -> None:
    """Compute every estimator's bias and variance at each point, given m ≥ 1.

    Args:
        slot_counts: T at each point, in slots.
        observed_share: q.
        hazards: −log(1 − φ) at each point.
        true_values: The true stake or win probability at each point.
        rate: −log(1 − f) to estimate a stake, or 0 to estimate a win probability.
        floor: The threshold, in the unit of `true_values`.
        floor_odds: The odds whose naive estimate equals `floor`.
        out: Receives (bias, variance) at `[point, estimator]`.
        sums: Scratch space of shape MOMENT_SCRATCH_SHAPE.
    """
    for point in range(len(slot_counts)):
        hazard = float(hazards[point])
        distribution = make_win_distribution(
            float(slot_counts[point]), observed_share, -math.expm1(-hazard), math.exp(-hazard)
        )
        pivot = _compute_typical_estimate(distribution, rate)
        sums[:] = 0.0
        for row in range(ESTIMATOR_COUNT):
            sums[row, _PIVOT] = apply_estimator(row, pivot, floor, pivot < floor)

        _add_outcome(sums, compute_no_win_probability(distribution), 0.0, floor, floor > 0)
        min_wins, max_wins = compute_win_count_bounds(distribution)
        min_wins = max(min_wins, 1.0)
        stride = _choose_win_stride(distribution, rate, floor_odds)
        max_weight = 0.0
        for step in range(int((max_wins - min_wins) / stride) + 1):
            wins = min_wins + step * stride
            weight = stride * compute_win_count_probability(distribution, wins)
            max_weight = max(max_weight, weight)
            if weight < NEGLIGIBLE_TERM_RATIO * max_weight:
                break
            _add_outcomes_for_wins(sums, distribution, wins, weight, rate, floor, floor_odds)

        for row in range(ESTIMATOR_COUNT):
            mean_deviation = sums[row, _DEVIATION_SUM] / sums[row, _WEIGHT_SUM]
            mean_squared_deviation = sums[row, _SQUARED_DEVIATION_SUM] / sums[row, _WEIGHT_SUM]
            out[point, row, 0] = sums[row, _PIVOT] - true_values[point] + mean_deviation
            out[point, row, 1] = max(0.0, mean_squared_deviation - mean_deviation * mean_deviation)


@jitable
def _compute_typical_estimate(distribution: WinDistribution, rate: float) -> float:
    """Return the naive estimate at the rounded mean counts.

    Deviations from this pivot keep their precision even when the estimate hardly varies.
    """
    mean_observed = max(1.0, distribution.slot_count * distribution.observed_share)
    win_probability = distribution.p_win / distribution.observed_share
    wins = np.floor(mean_observed * win_probability + 0.5)
    losses = np.floor(mean_observed + 0.5) - wins
    return min(1.0, compute_uncapped_estimate(wins, losses, rate))


@jitable
def _choose_win_stride(distribution: WinDistribution, rate: float, floor_odds: float) -> float:
    """Return the spacing of the win counts to sum over.

    The sum is exact to rounding where the estimate is smooth, and to 1e-7 across the floor or the cap.
    """
    min_wins, max_wins = compute_win_count_bounds(distribution)
    relative_stride = _SMOOTH_STRIDE if min_wins > 0 else 0.0
    for kink_odds in (floor_odds, math.expm1(rate)):
        kink_first, kink_last = find_undecided_wins(distribution, min(kink_odds, _MAX_KINK_ODDS))
        if kink_first <= max_wins and kink_last >= min_wins:
            relative_stride = min(relative_stride, _KINK_STRIDE)
    standard_deviation = math.sqrt(distribution.slot_count * distribution.p_win * distribution.p_no_win)
    return max(1.0, float(np.floor(relative_stride * standard_deviation)))


@jitable
def _add_outcomes_for_wins(
    sums: FloatArray,
    distribution: WinDistribution,
    wins: float,
    weight: float,
    rate: float,
    floor: float,
    floor_odds: float,
) -> None:
    """Add to `sums` every outcome that has `wins` wins. Their total probability is `weight`."""
    p_loss = distribution.p_loss
    p_unobserved = distribution.p_unobserved
    remaining_slots = distribution.slot_count - wins
    mean = remaining_slots * p_loss
    variance = mean * p_unobserved
    min_losses, max_losses = compute_support_bounds(remaining_slots, p_loss, p_unobserved)
    last_capped, first_floored = _find_loss_kinks(wins, rate, floor_odds)
    has_kink = min_losses <= last_capped < max_losses or min_losses < first_floored <= max_losses

    if mean >= _MIN_THREE_POINT_MEAN and variance > 0 and not has_kink:
        for offset, probability in _make_three_point_rule(variance, p_loss, p_unobserved):
            estimate = min(1.0, compute_uncapped_estimate(wins, mean + offset, rate))
            _add_outcome(sums, weight * probability, estimate, floor, estimate < floor)
        return

    segment_starts = (0.0, last_capped + 1, first_floored)
    segment_ends = (last_capped, first_floored - 1, remaining_slots)
    use_quadrature = variance >= MIN_SMOOTH_VARIANCE
    for segment in range(_SEGMENT_COUNT):
        first = max(min_losses, segment_starts[segment])
        last = min(max_losses, segment_ends[segment])
        if first > last:
            continue
        point_count = QUADRATURE_POINT_COUNT if use_quadrature else int(last - first + 1)
        for index in range(point_count):
            if use_quadrature:
                losses, probability = get_quadrature_point(index, first, last)
            else:
                losses = first + index
                probability = 1.0
            probability *= math.exp(compute_log_pmf(losses, remaining_slots, p_loss, p_unobserved))
            estimate = 1.0
            if segment != _CAPPED_SEGMENT:
                estimate = compute_uncapped_estimate(wins, losses, rate)
            _add_outcome(sums, weight * probability, estimate, floor, segment == _FLOORED_SEGMENT)


@jitable
def _find_loss_kinks(wins: float, rate: float, floor_odds: float) -> tuple[float, float]:
    """Return the last loss count whose estimate is capped at 1, and the first whose estimate is floored."""
    last_capped = -1.0
    if rate:
        last_capped = np.floor(wins / math.expm1(rate))
    first_floored = math.inf
    if floor_odds > 0:
        first_floored = max(last_capped + 1, np.ceil(wins / floor_odds))
    return last_capped, first_floored


@jitable
def _make_three_point_rule(variance: float, p: float, complement: float) -> tuple[tuple[float, float], ...]:
    """Return three (offset from the mean, probability) pairs that match a binomial's first four moments."""
    skew = complement - p
    radius = math.sqrt(3 * variance + 1 - 6 * p * complement - 0.75 * skew * skew)
    upper_offset = skew / 2 + radius
    lower_offset = skew / 2 - radius
    upper_weight = variance / (2 * radius * upper_offset)
    lower_weight = -variance / (2 * radius * lower_offset)
    return (upper_offset, upper_weight), (lower_offset, lower_weight), (0.0, 1 - upper_weight - lower_weight)


@jitable
def _add_outcome(sums: FloatArray, weight: float, naive: float, floor: float, is_below_floor: bool) -> None:
    """Add one outcome, whose naive estimate is `naive`, to every estimator's row of `sums`."""
    for row in range(ESTIMATOR_COUNT):
        deviation = apply_estimator(row, naive, floor, is_below_floor) - sums[row, _PIVOT]
        sums[row, _WEIGHT_SUM] += weight
        sums[row, _DEVIATION_SUM] += weight * deviation
        sums[row, _SQUARED_DEVIATION_SUM] += weight * deviation * deviation
