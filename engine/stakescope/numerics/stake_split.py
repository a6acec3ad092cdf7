"""The number of equal parts into which a stake must be split to hide it from the clamped adversary.

Notation: α₀ is the minimum stake; γ is the relative tolerance of an estimate; δ is the confidence level; f
is the share of slots with a leader; q is the share of slots observed. Confidence is a sawtooth in time,
because wins are integers: a tooth ends where a win count enters or leaves the tolerance band. The clamped
adversary raises every estimate under the minimum stake to that minimum.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from itertools import compress

import numpy as np

from stakescope.config.options import LotteryOptions
from stakescope.model.estimators import CLAMPED
from stakescope.model.lottery import compute_tolerance_band, compute_win_probability
from stakescope.numerics.confidence_search import ConfidenceSearch
from stakescope.numerics.exact import compute_confidence

_MAX_PART_COUNT = 10**15  # The limit when there is no threshold.
_MAX_EXHAUSTIVE_PART_COUNT = 2000
_PART_COUNTS_PER_BATCH = 24  # This is enough to amortize NumPy's overhead per call.
_MIN_PEAK_IMPROVEMENT = 1e-3  # A smaller decrease in peak confidence does not justify more parts.
_DIVISION_TOLERANCE = 1e-13  # A stake within this relative error of n·α₀ can be split into n parts.


@dataclass(frozen=True)
class StakeSplit:
    """A split of a stake into equal parts.

    Attributes:
        part_count: The fewest parts that keep confidence below δ at every slot. If no count does, this is the
            count with the lowest peak confidence.
        peak_confidence: The highest confidence for one part at any slot up to the horizon.
        is_sufficient: Whether `peak_confidence` is below δ.
    """

    part_count: int
    peak_confidence: float
    is_sufficient: bool


def find_stake_split(lottery: LotteryOptions, stake: float, level: float) -> StakeSplit:
    """Find the fewest equal parts, none below α₀, that keep the clamped confidence below `level`.

    Peak confidence is not monotonic in the part count: a smaller part reaches the same teeth of the sawtooth
    later, but they are slightly sharper. Each count up to 2,000 is therefore tested in order, and only larger
    counts are bisected.

    Args:
        lottery: Supplies f, q, α₀, γ and the horizon.
        stake: The stake to split, as a share of the total.
        level: The confidence level δ.

    Returns:
        The smallest sufficient split or, if there is none, the split with the lowest peak confidence.
    """
    max_count = _MAX_PART_COUNT
    max_hidden_count = _MAX_PART_COUNT  # With more parts than this, α₀ itself is a correct estimate.
    if lottery.threshold:
        max_count = max(1, math.floor(stake / lottery.threshold * (1 + _DIVISION_TOLERANCE)))
        band_low, _ = compute_tolerance_band(stake, lottery.tolerance)
        max_hidden_count = math.ceil(band_low / lottery.threshold) - 1
    candidates = _list_candidate_counts(max_count, max_hidden_count)
    evaluator = _SplitEvaluator(lottery, stake)

    if sufficient_count := evaluator.find_first_below(level, candidates):
        failed_count = max((count for count in candidates if count < sufficient_count), default=0)
        min_count = bisect_left(
            range(sufficient_count),
            True,
            lo=failed_count + 1,
            key=lambda count: evaluator.compute_peak(count) < level,
        )
        return StakeSplit(min_count, evaluator.compute_peak(min_count), is_sufficient=True)

    best_count = max(1, max_hidden_count)
    # The first candidate wins a tie with this fallback; each later one must be strictly better.
    cutoff = evaluator.compute_peak(best_count) + _MIN_PEAK_IMPROVEMENT
    while better_count := evaluator.find_first_below(cutoff, candidates):
        best_count = better_count
        cutoff = evaluator.compute_peak(best_count) - _MIN_PEAK_IMPROVEMENT
        candidates = candidates[candidates.index(best_count) + 1 :]
    return StakeSplit(best_count, evaluator.compute_peak(best_count), is_sufficient=False)


def _list_candidate_counts(max_count: int, max_hidden_count: int) -> list[int]:
    """Return every part count up to 2,000, then doubling counts up to just past `max_hidden_count`."""
    counts = list(range(1, min(max_count, _MAX_EXHAUSTIVE_PART_COUNT) + 1))
    while counts[-1] < max_count and counts[-1] <= max_hidden_count:
        doubled_count = min(2 * counts[-1], max_hidden_count)
        counts.append(max(counts[-1] + 1, doubled_count))
    return counts


class _SplitEvaluator:
    """Computes and caches the clamped adversary's peak confidence for one part of a split stake."""

    def __init__(self, lottery: LotteryOptions, stake: float) -> None:
        self._lottery = lottery
        self._stake = stake
        self._peaks_by_count: dict[int, float] = {}
        self._expected_wins_at_last_peak = 0.0

    def compute_peak(self, part_count: int) -> float:
        """Return the peak confidence for one of `part_count` equal parts."""
        if part_count not in self._peaks_by_count:
            part_stake = self._stake / part_count
            peak_slot, peak_confidence = ConfidenceSearch(self._lottery, CLAMPED, part_stake).find_peak()
            win_probability = float(compute_win_probability(part_stake, self._lottery.active_slots))
            self._peaks_by_count[part_count] = peak_confidence
            self._expected_wins_at_last_peak = peak_slot * win_probability
        return self._peaks_by_count[part_count]

    def find_first_below(self, level: float, part_counts: list[int]) -> int | None:
        """Return the first of `part_counts` whose peak confidence is below `level`, or None."""
        for start in range(0, len(part_counts), _PART_COUNTS_PER_BATCH):
            batch = part_counts[start : start + _PART_COUNTS_PER_BATCH]
            while batch := self._filter_candidates(level, batch):
                part_count = batch.pop(0)
                if self.compute_peak(part_count) < level:
                    return part_count
        return None

    def _filter_candidates(self, level: float, part_counts: list[int]) -> list[int]:
        """Drop the counts that reach `level` at one of five slots, which spares most counts a full search.

        The slots are the first, the last, and three around the slot with as many expected wins as the most
        recently computed peak.
        """
        lottery = self._lottery
        part_stakes = self._stake / np.array(part_counts, float)
        win_probabilities = compute_win_probability(part_stakes, lottery.active_slots)
        peak_slots = np.round(self._expected_wins_at_last_peak / win_probabilities)
        probe_slots = np.broadcast_arrays(1, peak_slots - 1, peak_slots, peak_slots + 1, lottery.total_slots)
        slots = np.clip(probe_slots, 1, lottery.total_slots)
        confidence = compute_confidence(lottery, np.tile(part_stakes, len(slots)), slots.ravel())[
            CLAMPED.name
        ]
        is_candidate = confidence.reshape(slots.shape).max(axis=0) < level
        return list(compress(part_counts, is_candidate))
