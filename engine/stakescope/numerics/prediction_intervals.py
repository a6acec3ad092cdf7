"""Prediction intervals for a node's observed wins."""

import math

import numpy as np

from stakescope.arrays import FloatArray

_SUPPORT_DEVIATIONS = 6  # The probability beyond this many standard deviations is below 1e-8.


def compute_win_interval(
    observed: np.ndarray, win_probability: float, level: float
) -> tuple[FloatArray, FloatArray]:
    """Compute equal-tailed prediction intervals for k ~ Binomial(m, φ).

    Args:
        observed: The values of m, in slots.
        win_probability: φ.
        level: The minimum coverage. Each excluded tail has a probability of at most (1 − level) / 2.

    Returns:
        The lower and the upper quantile of k, for each m.
    """
    slots = observed[:, None].astype(float)
    max_deviation = math.sqrt(slots.max() * win_probability * (1 - win_probability))
    radius = math.ceil(_SUPPORT_DEVIATIONS * (max_deviation + 2))
    wins = np.maximum(np.floor(slots * win_probability) - radius, 0) + np.arange(2 * radius + 1)

    # Build each row's unnormalized distribution from the ratios P(k + 1) / P(k).
    odds = win_probability / (1 - win_probability)
    with np.errstate(divide="ignore"):
        log_ratios = np.log(np.maximum(slots - wins, 0) / (wins + 1) * odds)
    log_weights = np.cumsum(np.column_stack([np.zeros(len(slots)), log_ratios[:, :-1]]), axis=1)
    cumulative_weights = np.cumsum(np.exp(log_weights - log_weights.max(axis=1, keepdims=True)), axis=1)
    total_weights = cumulative_weights[:, -1:]

    low = wins[:, 0] + (cumulative_weights < (1 - level) / 2 * total_weights).sum(axis=1)
    high = wins[:, 0] + (cumulative_weights < (1 + level) / 2 * total_weights).sum(axis=1)
    return low, high
