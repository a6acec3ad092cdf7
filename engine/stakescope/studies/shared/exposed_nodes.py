"""How many nodes a minimum stake exposes and excludes. The exposure and threshold studies both use this.

A node is exposed if its stake is estimated within the tolerance. The estimators are those of LIP 192.
"""

from typing import NamedTuple

import numpy as np

from stakescope.arrays import FloatArray
from stakescope.config.options import LotteryOptions
from stakescope.model.estimators import CLAMPED
from stakescope.model.lottery import compute_tolerance_band, compute_win_rate
from stakescope.model.population import Population, count_at_least
from stakescope.numerics.exact import compute_min_positive_estimate, compute_naive_probability

DEFAULT_TARGET_STAKE = 0.01
"""The stake whose exposure is reported if the options name none."""

_CUTOFF_MARGIN = 1 + 1e-6
"""Widens a range of stakes by more than the rounding tolerance at the ends of a tolerance band."""


class ExposedTotal(NamedTuple):
    """An expected number of exposed nodes, and the share of the total stake that they hold."""

    node_count: float
    stake: float


def compute_exposed_nodes(lottery: LotteryOptions, population: Population) -> tuple[ExposedTotal, float]:
    """Compute the expected number of declared nodes that the clamped estimator exposes.

    Args:
        lottery: Gives the threshold, the tolerance, the number of slots and the observed share.
        population: All nodes, including those below the threshold.

    Returns:
        The exposed nodes and their stake, and how many of those nodes the naive estimator does not expose.
    """
    win_rate = compute_win_rate(lottery.active_slots)
    min_estimate = compute_min_positive_estimate(lottery.total_slots, lottery.observed, win_rate)
    # Below this stake, the naive estimate is too low with no win and too high with one.
    min_naive_stake = min_estimate / (1 + lottery.tolerance) / _CUTOFF_MARGIN
    declared_stakes = population.stakes[: population.count_declared(lottery.threshold)]
    naive_count = count_at_least(declared_stakes, min_naive_stake)
    return _sum_exposure_probabilities(lottery, declared_stakes, naive_count)


def compute_threshold_cost(lottery: LotteryOptions, population: Population) -> tuple[float, int]:
    """Return the expected number of nodes that only the clamp exposes, and the number below the threshold."""
    declared_count = population.count_declared(lottery.threshold)
    _, newly_exposed = _sum_exposure_probabilities(lottery, population.stakes[:declared_count], naive_count=0)
    return newly_exposed, len(population) - declared_count


def _sum_exposure_probabilities(
    lottery: LotteryOptions, declared_stakes: FloatArray, naive_count: int
) -> tuple[ExposedTotal, float]:
    """Compute two expected numbers of exposed nodes in one kernel call.

    Args:
        lottery: Gives the threshold, the tolerance, the number of slots and the observed share.
        declared_stakes: Shares of the total stake, in descending order.
        naive_count: How many of the largest stakes the first sum covers.

    Returns:
        The total of what the naive estimator exposes among the `naive_count` largest nodes and what the clamp
        adds among all declared nodes, and the number of nodes that the clamp adds.
    """
    max_clamped_stake = lottery.threshold / (1 - lottery.tolerance) * _CUTOFF_MARGIN
    near_threshold_stakes = declared_stakes[count_at_least(declared_stakes, max_clamped_stake) :]
    stakes = np.concatenate([declared_stakes[:naive_count], near_threshold_stakes])
    naive_rows = slice(None, naive_count)
    clamped_rows = slice(naive_count, None)

    low, high = compute_tolerance_band(stakes, lottery.tolerance)
    # The clamp adds the outcomes between its own lower bound and the naive estimator's lower bound.
    high[clamped_rows] = low[clamped_rows]
    low[clamped_rows] = CLAMPED.inverse(low[clamped_rows], lottery.threshold)

    win_rate = compute_win_rate(lottery.active_slots)
    probabilities = compute_naive_probability(
        lottery, stakes, lottery.total_slots, lottery.observed, low, high, win_rate
    )
    newly_exposed = float(probabilities[clamped_rows].sum())
    node_count = float(probabilities[naive_rows].sum()) + newly_exposed
    return ExposedTotal(node_count, float((probabilities * stakes).sum())), newly_exposed
