"""The cautious measures of an estimator: when it first reaches a confidence level, and its peak confidence.

Confidence is a sawtooth over time, so a stake is hidden only until the first crossing of the level.

Notation: α₀ is the minimum stake; γ is the relative tolerance of an estimate; δ is the confidence level; f
is the share of slots with a leader; q is the share of slots observed. Confidence is a sawtooth in time,
because wins are integers: a tooth ends where a win count enters or leaves the tolerance band.
"""

from stakescope.config.options import LotteryOptions
from stakescope.model.estimators import select_estimator
from stakescope.model.lottery import is_declared
from stakescope.numerics.confidence_search import ConfidenceSearch
from stakescope.numerics.privacy import MAX_HORIZON_SLOTS
from stakescope.runtime.memoization import memoize_by_key


def make_confidence_search(lottery: LotteryOptions, stake: float) -> ConfidenceSearch:
    """Return the search for the clamped estimator if `stake` is declared, and otherwise for the naive one."""
    estimator = select_estimator(bool(is_declared(stake, lottery.threshold)))
    return ConfidenceSearch(lottery, estimator, stake)


def compute_slots_to_first_infer(search: ConfidenceSearch, level: float) -> int | None:
    """Compute the first slot count at which confidence reaches `level`.

    Args:
        search: Supplies the estimator, the stake, f, q, α₀ and γ. The horizon has no effect.
        level: The confidence level δ.

    Returns:
        The slot count; 0 if a single slot is enough, as for a stake that the clamp gives away; or None if it
        exceeds MAX_HORIZON_SLOTS.
    """
    first_slot = memoize_by_key(
        ("first_slot_above", search.curve_key, level),
        lambda: search.find_first_slot_above(level, MAX_HORIZON_SLOTS),
    )
    if first_slot is None:
        return None
    if first_slot == 1:
        return 0
    return int(first_slot)


def compute_peak_confidence(search: ConfidenceSearch) -> float:
    """Return the highest confidence at any slot count up to the horizon of `search.lottery`."""
    _, confidence = search.find_peak()
    return confidence
