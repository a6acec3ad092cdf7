"""The joint distribution of one node's observed wins and losses.

Observed wins are Binomial(T, qφ). Given the wins, observed losses are Binomial(T − wins, p_loss). An estimate
depends only on the odds wins / losses, so for each win count, every event of interest is an interval of loss
counts.

Notation: φ is a node's win probability in one slot; f is the share of slots with a leader; q is the share
of slots observed.
"""

import math
from typing import NamedTuple

import numpy as np

from stakescope.numerics.binomial import (
    ATANH_SERIES_LIMIT,
    compute_atanh_remainder,
    compute_log_pmf,
    compute_support_bounds,
)
from stakescope.numerics.binomial_tails import compute_interval_probability
from stakescope.runtime.jit import jitable

_MIN_PROBABILITY = 1e-14  # A smaller result is rounding error, or lies in the tails that the sums exclude.
_MAX_FINITE_ODDS = 1e200  # Only an outcome with no losses has greater odds.
_CERTAIN_SUCCESS_MEAN = 40  # Above this binomial mean, the probability of any success rounds to 1.


class WinDistribution(NamedTuple):
    """The parameters of the two binomial distributions.

    Attributes:
        slot_count: T.
        observed_share: q.
        p_win: The probability qφ that a slot is an observed win.
        p_no_win: 1 − `p_win`.
        p_loss: The probability that a slot is an observed loss, given that it is not an observed win.
        p_unobserved: 1 − `p_loss`.
    """

    slot_count: float
    observed_share: float
    p_win: float
    p_no_win: float
    p_loss: float
    p_unobserved: float


@jitable
def make_win_distribution(
    slot_count: float, observed_share: float, win_probability: float, loss_probability: float
) -> WinDistribution:
    """Return the distribution for the given T, q, φ and 1 − φ."""
    p_win = observed_share * win_probability
    p_no_win = 1 - observed_share + observed_share * loss_probability
    p_loss = observed_share * loss_probability / p_no_win
    p_unobserved = (1 - observed_share) / p_no_win
    return WinDistribution(slot_count, observed_share, p_win, p_no_win, p_loss, p_unobserved)


@jitable
def compute_win_count_probability(distribution: WinDistribution, wins: float) -> float:
    """Return the probability of exactly `wins` observed wins."""
    return math.exp(compute_log_pmf(wins, distribution.slot_count, distribution.p_win, distribution.p_no_win))


@jitable
def compute_win_count_bounds(distribution: WinDistribution) -> tuple[float, float]:
    """Return the first and the last win count that have a non-negligible probability."""
    return compute_support_bounds(distribution.slot_count, distribution.p_win, distribution.p_no_win)


@jitable
def compute_no_win_probability(distribution: WinDistribution) -> float:
    """Return the probability of no observed win and at least one observed loss."""
    return compute_win_count_probability(distribution, 0.0) * _compute_any_success_probability(
        distribution.slot_count, distribution.p_loss, distribution.p_unobserved
    )


@jitable
def _compute_any_success_probability(n: float, p: float, complement: float) -> float:
    """Return P(X ≥ 1) for X ~ Binomial(n, p)."""
    if n * p > _CERTAIN_SUCCESS_MEAN:
        return 1.0
    return -math.expm1(compute_log_pmf(0.0, n, p, complement))


@jitable
def compute_uncapped_estimate(wins: float, losses: float, rate: float) -> float:
    """Compute the naive estimate of LIP 192, before it is capped at 1.

    Args:
        wins: The observed wins.
        losses: The observed losses. `wins + losses` must be positive.
        rate: −log(1 − f) to estimate a stake, or 0 to estimate a win probability.

    Returns:
        The estimate. For a stake, it is infinite if `losses` is 0.
    """
    if rate == 0:
        return wins / (wins + losses)
    # log(1 + wins / losses) equals 2·atanh(ratio). For rare wins, its series is exact and much faster.
    ratio = wins / (wins + 2 * losses)
    if ratio < ATANH_SERIES_LIMIT:
        return (ratio + compute_atanh_remainder(ratio)) * (2 / rate)
    if losses > 0:
        return math.log1p(wins / losses) / rate
    return math.inf


@jitable
def convert_to_odds(estimate: float, rate: float) -> float:
    """Invert the naive estimator.

    Args:
        estimate: A stake share or a win probability.
        rate: −log(1 − f) if `estimate` is a stake, or 0 if it is a win probability.

    Returns:
        The greatest odds whose naive estimate is at most `estimate`, or −1 if there are none.
    """
    if estimate < 0:
        return -1.0
    if not estimate < 1:
        return math.inf
    if rate:
        return math.expm1(rate * estimate)
    return estimate / (1 - estimate)


@jitable
def find_undecided_wins(distribution: WinDistribution, odds: float) -> tuple[float, float]:
    """Return the first and the last win count for which the losses decide whether wins / losses ≤ `odds`.

    With fewer wins, the inequality always holds; with more, it never does. The range can be empty.
    """
    if odds < 0:
        return 1.0, 0.0
    if not odds < math.inf:
        return math.inf, 0.0
    min_wins, max_wins = compute_win_count_bounds(distribution)
    min_losses, max_losses = compute_support_bounds(
        distribution.slot_count, distribution.p_loss, distribution.p_unobserved
    )
    # The loss bounds are those for zero wins. Each win removes one slot that could have been a loss.
    wins_per_loss = odds / (1 + odds * distribution.p_loss)
    first = max(1.0, min_wins, np.floor(min_losses * wins_per_loss) + 1)
    last = min(max_wins, np.floor(max_losses * wins_per_loss))
    return first, last


@jitable
def compute_odds_probability(
    slot_count: float, observed_share: float, hazard: float, low_odds: float, high_odds: float
) -> float:
    """Compute the probability that a node's observed odds lie in a half-open interval.

    Args:
        slot_count: T, in slots.
        observed_share: q.
        hazard: −log(1 − φ).
        low_odds: The exclusive lower bound, or a negative number for no bound.
        high_odds: The inclusive upper bound, or infinity for no bound.

    Returns:
        P(low_odds < wins / losses ≤ high_odds), given m ≥ 1. A probability below 1e-14 is returned as 0.
    """
    if high_odds <= low_odds:
        return 0.0
    if low_odds < 0 and high_odds == math.inf:
        return 1.0
    win_probability = -math.expm1(-hazard)
    if win_probability <= 0.5:
        distribution = make_win_distribution(slot_count, observed_share, win_probability, 1 - win_probability)
    else:
        # The sum iterates over wins, so exchange wins and losses to iterate over the rarer outcome.
        distribution = make_win_distribution(slot_count, observed_share, math.exp(-hazard), win_probability)
        low_odds, high_odds = _invert_odds(high_odds), _invert_odds(low_odds)

    low_first, low_last = find_undecided_wins(distribution, low_odds)
    high_first, high_last = find_undecided_wins(distribution, high_odds)
    total = compute_interval_probability(
        low_first, high_first - 1, slot_count, distribution.p_win, distribution.p_no_win
    )
    total += _sum_odds_at_most(distribution, high_first, high_last, high_odds)
    if low_odds < 0:
        total += compute_no_win_probability(distribution)
    else:
        total -= _sum_odds_at_most(distribution, low_first, low_last, low_odds)
    total /= _compute_any_success_probability(slot_count, observed_share, 1 - observed_share)
    if total < _MIN_PROBABILITY:
        return 0.0
    return min(1.0, total)


@jitable
def _invert_odds(odds: float) -> float:
    """Convert a bound on wins / losses to the corresponding bound on losses / wins."""
    if odds < 0:
        return math.inf
    if not odds < math.inf:
        return -1.0
    return 1 / max(odds, 1 / _MAX_FINITE_ODDS)


@jitable
def _sum_odds_at_most(distribution: WinDistribution, min_wins: float, max_wins: float, odds: float) -> float:
    """Return P(min_wins ≤ wins ≤ max_wins and wins / losses ≤ odds)."""
    if min_wins > max_wins:
        return 0.0
    total = 0.0
    weight = compute_win_count_probability(distribution, min_wins)
    for step in range(int(max_wins - min_wins + 1)):
        wins = min_wins + step
        remaining_slots = distribution.slot_count - wins
        total += weight * compute_interval_probability(
            np.ceil(wins / odds), math.inf, remaining_slots, distribution.p_loss, distribution.p_unobserved
        )
        weight *= remaining_slots * distribution.p_win / ((wins + 1) * distribution.p_no_win)
    return total
