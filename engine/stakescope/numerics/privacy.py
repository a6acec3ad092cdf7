"""The privacy of one stake: how soon it is linked and inferred, and what keeps it hidden.

Notation: α is a node's share of all stake; α₀ is the minimum stake; γ is the relative tolerance of an
estimate; δ is the confidence level; φ is a node's win probability in one slot; f is the share of slots with
a leader; q is the share of slots observed.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from stakescope.arrays import ArrayOrFloat, FloatArray
from stakescope.config import limits
from stakescope.config.options import LotteryOptions
from stakescope.model.estimators import ESTIMATORS, select_estimator
from stakescope.model.lottery import compute_win_probability, compute_win_rate, is_declared
from stakescope.numerics.confidence_search import ConfidenceSearch
from stakescope.numerics.exact import compute_confidence
from stakescope.numerics.stake_split import StakeSplit, find_stake_split
from stakescope.runtime.memoization import memoize_by_key

MAX_HORIZON_SLOTS = 1e15
"""A longer time is reported as "never". At one slot per second, this is 32 million years."""

# The search starts beyond the horizon, so that a late drop below δ gives "never" and not "from the start".
_MAX_SEARCH_SLOTS = 1e17
_NORMAL_GRID_SIZE = 200
_erf = np.vectorize(math.erf)


@dataclass(frozen=True)
class SafeShare:
    """The values of q for which confidence at the horizon is below δ.

    Attributes:
        maximum: The largest such q, or None if there is none.
        contiguous_maximum: The largest q for which every smaller q qualifies too, or None if the smallest q
            does not qualify.
    """

    maximum: float | None
    contiguous_maximum: float | None


@dataclass(frozen=True)
class StakePrivacy:
    """The privacy metrics of one stake. Times are in slots; None means never, and 0 means from the start.

    Attributes:
        stake: The stake, as a share of the total.
        is_declared: Whether the stake is at least α₀.
        confidence: The confidence at the horizon, by estimator name and for the "normal" approximation.
        slots_to_link: The time until a win has been observed with probability δ.
        slots_to_infer: The time from which confidence stays at or above δ, with the keys of `confidence`. It
            is also None for an estimator that is not applicable.
        split: The split that hides the stake, or None if the stake is not declared.
        safe_share: The values of q that keep the stake hidden at the horizon.
    """

    stake: float
    is_declared: bool
    confidence: dict[str, float]
    slots_to_link: int | None
    slots_to_infer: dict[str, int | None]
    split: StakeSplit | None
    safe_share: SafeShare


def compute_stake_privacy(lottery: LotteryOptions, stake: float, level: float) -> StakePrivacy:
    """Compute all privacy metrics of one stake.

    Args:
        lottery: Supplies f, q, α₀, γ and the horizon.
        stake: The stake, as a share of the total.
        level: The confidence level δ.
    """
    slots_to_infer = _compute_slots_to_infer_by_estimator(lottery, stake, level)
    slots_to_infer["normal"] = compute_slots_to_infer_normal(lottery, stake, level)

    exact_confidence = compute_confidence(lottery, stake, lottery.total_slots)
    confidence = {name: float(values[0]) for name, values in exact_confidence.items()}
    confidence["normal"] = float(compute_normal_confidence(lottery, stake, lottery.total_slots))

    declared = bool(is_declared(stake, lottery.threshold))
    split = None
    if declared:
        split = find_stake_split(lottery, stake, level)

    estimator = select_estimator(declared)
    # The safe share does not depend on q. A fixed q lets runs that differ only in q share a cache entry.
    share_search = ConfidenceSearch(replace(lottery, observed=1.0), estimator, stake)
    return StakePrivacy(
        stake=stake,
        is_declared=declared,
        confidence=confidence,
        slots_to_link=compute_slots_to_link(lottery, stake, level),
        slots_to_infer=slots_to_infer,
        split=split,
        safe_share=find_safe_share(share_search, level),
    )


def _compute_slots_to_infer_by_estimator(
    lottery: LotteryOptions, stake: float, level: float
) -> dict[str, int | None]:
    """Return each estimator's time to infer, or None for an estimator that is not applicable."""
    slots_by_name: dict[str, int | None] = dict.fromkeys(ESTIMATORS)
    # Far above α₀, all estimators have the same bounds and need only one search.
    slots_by_bounds: dict[tuple[float, ...], int | None] = {}
    for name, estimator in ESTIMATORS.items():
        if not estimator.is_applicable(stake, lottery.threshold):
            continue
        search = ConfidenceSearch(lottery, estimator, stake)
        if search.mle_bounds not in slots_by_bounds:
            slots_by_bounds[search.mle_bounds] = compute_slots_to_infer(search, level)
        slots_by_name[name] = slots_by_bounds[search.mle_bounds]
    return slots_by_name


@lru_cache(maxsize=limits.STAKES.maximum)
def find_safe_share(search: ConfidenceSearch, level: float) -> SafeShare:
    """Find the values of q for which confidence at the horizon is below `level`.

    Confidence can cross `level` many times, and near α₀ it rises as q falls, so there are two searches.
    """
    maximum = search.find_last_share_below(level)
    if maximum is None:
        return SafeShare(maximum=None, contiguous_maximum=None)
    return SafeShare(maximum=maximum, contiguous_maximum=search.find_contiguous_share_limit(level, maximum))


def compute_slots_to_link(lottery: LotteryOptions, stake: float, level: float) -> int | None:
    """Compute the time to link of LIP 95, ⌈log(1 − δ) / log(1 − qφ)⌉.

    Args:
        lottery: Supplies f and q.
        stake: The stake, as a share of the total.
        level: The probability δ.

    Returns:
        The number of slots until a win has been observed with probability δ, or None for never.
    """
    observed_win_probability = lottery.observed * float(compute_win_probability(stake, lottery.active_slots))
    return _limit_to_horizon(math.ceil(math.log1p(-level) / math.log1p(-observed_win_probability)))


def compute_slots_to_infer(search: ConfidenceSearch, level: float) -> int | None:
    """Return the slot count from which confidence stays at or above `level`, or None for never."""
    last_slot_below = memoize_by_key(
        ("last_slot_below", search.curve_key, level),
        lambda: search.find_last_slot_below(level, _MAX_SEARCH_SLOTS),
    )
    if last_slot_below is None:
        return 0
    return _limit_to_horizon(last_slot_below + 1)


def compute_normal_confidence(lottery: LotteryOptions, stake: float, slots: ArrayOrFloat) -> FloatArray:
    """Compute the normal approximation of confidence from LIP 189.

    Args:
        lottery: Supplies f, q and γ.
        stake: The stake, as a share of the total.
        slots: The slot counts T.

    Returns:
        The approximation in the shape of `slots`. The formula can exceed 1, so the result is capped at 1.
    """
    rate = compute_win_rate(lottery.active_slots)
    win_probability = -math.expm1(-rate * stake)
    loss_probability = math.exp(-rate * stake)
    scale = np.sqrt(slots * lottery.observed / (2 * win_probability * loss_probability))
    band_half_width = lottery.tolerance * stake * rate * loss_probability  # This is γ·α·φ′(α).
    normalization = _erf(win_probability * scale) + _erf(loss_probability * scale)
    return np.asarray(np.minimum(1.0, 2 * _erf(band_half_width * scale) / normalization))


def compute_slots_to_infer_normal(lottery: LotteryOptions, stake: float, level: float) -> int | None:
    """Return the slot count from which the normal approximation stays at or above `level`, or None.

    The approximation is smooth, but it can fall before it rises. Bisection therefore starts at the last point
    of a geometric grid that is below `level`.
    """
    grid = np.geomspace(1, MAX_HORIZON_SLOTS, _NORMAL_GRID_SIZE).round()
    indices_below = np.flatnonzero(compute_normal_confidence(lottery, stake, grid) < level)
    if not len(indices_below):
        return 0
    last_index = indices_below[-1]
    if last_index == len(grid) - 1:
        return None
    return bisect_left(
        range(int(grid[last_index + 1])),
        level,
        lo=int(grid[last_index]),
        key=lambda slots: float(compute_normal_confidence(lottery, stake, slots)),
    )


def _limit_to_horizon(slots: float) -> int | None:
    """Return `slots` as an integer, or None if it exceeds MAX_HORIZON_SLOTS."""
    if slots <= MAX_HORIZON_SLOTS:
        return int(slots)
    return None
