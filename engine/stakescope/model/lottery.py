"""The win probability of the leader lottery (LIP 192), its inverse, and the tolerance of an estimate.

A stake is a share α of the total stake. `active_slots` is f, the share of slots that have a leader.

Notation: α is a node's share of all stake; α₀ is the minimum stake; φ is a node's win probability in one
slot; f is the share of slots with a leader.
"""

import math

import numpy as np

from stakescope.arrays import ArrayOrFloat, BoolArray, FloatArray
from stakescope.config.options import LotteryOptions

BOUNDARY_TOLERANCE = 1e-9
"""A value within this relative error of an end of the ±γ tolerance band counts as inside the band."""

_THRESHOLD_TOLERANCE = 1e-12
_SMALL_STAKE_WINS_PER_EPOCH = 2


def compute_win_rate(active_slots: float) -> float:
    """Return −log(1 − f). For a small stake, this is the expected wins per slot and per unit of stake."""
    return -math.log1p(-active_slots)


def compute_win_probability(stake: ArrayOrFloat, active_slots: float) -> FloatArray:
    """Return the win probability per slot, φ(α) = 1 − (1 − f)^α, with full precision for tiny stakes."""
    return np.asarray(-np.expm1(-compute_win_rate(active_slots) * stake))


def invert_win_probability(probability: ArrayOrFloat, active_slots: float) -> FloatArray:
    """Return the stake whose win probability per slot is `probability`, capped at 1."""
    with np.errstate(divide="ignore"):
        stake = -np.log1p(-probability) / compute_win_rate(active_slots)
    return np.asarray(np.minimum(stake, 1.0) + 0.0)  # Adding 0.0 converts -0.0 to 0.0.


def estimate_stake_mle(wins: ArrayOrFloat, observed: ArrayOrFloat, active_slots: float) -> FloatArray:
    """Compute the naive, maximum-likelihood estimate of LIP 192.

    Args:
        wins: The observed wins k.
        observed: The observed slots m.
        active_slots: f.

    Returns:
        The stake share log(1 − k/m) / log(1 − f), capped at 1. It is NaN where m = 0.
    """
    with np.errstate(invalid="ignore"):
        return invert_win_probability(np.divide(wins, observed), active_slots)


def is_declared(stake: ArrayOrFloat, threshold: float) -> BoolArray:
    """Return whether `stake` reaches `threshold`, the minimum stake α₀ for declaring a service."""
    return np.asarray(stake >= get_min_declared_stake(threshold))


def get_min_declared_stake(threshold: float) -> float:
    """Return `threshold`, lowered slightly so that a stake that differs only by rounding is declared."""
    return threshold * (1 - _THRESHOLD_TOLERANCE)


def get_small_stake(lottery: LotteryOptions) -> float:
    """Return the stake of a small node: α₀ or, with no threshold, the stake that expects 2 wins per epoch."""
    if lottery.threshold:
        return lottery.threshold
    win_probability = min(1.0, _SMALL_STAKE_WINS_PER_EPOCH / lottery.slots)
    return float(invert_win_probability(win_probability, lottery.active_slots))


def compute_tolerance_band(true_value: ArrayOrFloat, tolerance: float) -> tuple[FloatArray, FloatArray]:
    """Return the minimum and the maximum correct estimate, `true_value` times (1 ± `tolerance`)."""
    low_factor = (1 - tolerance) * (1 - BOUNDARY_TOLERANCE)
    high_factor = (1 + tolerance) * (1 + BOUNDARY_TOLERANCE)
    return np.asarray(true_value * low_factor), np.asarray(true_value * high_factor)


def is_within_tolerance(estimate: ArrayOrFloat, true_value: ArrayOrFloat, tolerance: float) -> BoolArray:
    """Return whether `estimate` lies in the tolerance band of `true_value`, including both ends."""
    low, high = compute_tolerance_band(true_value, tolerance)
    return (low <= estimate) & (estimate <= high)
