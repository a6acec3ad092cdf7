"""Searches of one stake's confidence over the slot count T and over the observed share q.

Notation: α₀ is the minimum stake; q is the share of slots observed.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from stakescope.config.options import LotteryOptions
from stakescope.model.estimators import Estimator
from stakescope.model.lottery import compute_tolerance_band, compute_win_rate
from stakescope.numerics.confidence_curve import SHARE_STEPS, ConfidenceCurve
from stakescope.numerics.confidence_scan import STATE_CUTOFF, STATE_MATCH, STATE_POSITION, scan_confidence
from stakescope.numerics.exact import compute_kl_divergence
from stakescope.numerics.win_distribution import convert_to_odds
from stakescope.runtime.memoization import memoize_by_key
from stakescope.runtime.progress import report_progress

_PROGRESS_LABEL = "searching"


class _ScanResult(NamedTuple):
    """The final state of a scan. `match_position` is 0 if nothing matched."""

    last_passed_position: float
    confidence: float
    match_position: float


@dataclass(frozen=True)
class ConfidenceSearch:
    """One estimator's confidence for one stake share.

    Searches over T use `lottery.observed`, and searches over q use `lottery.total_slots`.
    """

    lottery: LotteryOptions
    estimator: Estimator
    stake: float

    @cached_property
    def mle_bounds(self) -> tuple[float, ...]:
        """The bounds on the naive estimate that make this estimator correct. A negative one is no bound."""
        band = np.array(compute_tolerance_band(self.stake, self.lottery.tolerance))
        return tuple(self.estimator.inverse(band, self.lottery.threshold).tolist())

    @property
    def curve_key(self) -> Hashable:
        """Everything that confidence over T depends on. α₀ matters only through `mle_bounds`."""
        return self.stake, self.mle_bounds, self.lottery.active_slots, self.lottery.observed

    def find_last_slot_below(self, level: float, stop: float) -> float | None:
        """Return the largest T ≤ `stop` at which confidence is below `level`, or None if there is none."""
        sufficient_slots = self._compute_sufficient_observations(level) / self.lottery.observed
        start = math.ceil(min(stop, sufficient_slots))
        result = self._scan_curve(start, stop=1, level=level)
        if not result.match_position:
            return None
        return result.match_position

    def find_first_slot_above(self, level: float, stop: float) -> float | None:
        """Return the smallest T ≤ `stop` at which confidence exceeds `level`, or None if there is none."""
        result = self._scan_curve(start=1, stop=stop, level=level, find_above=True)
        if not result.match_position:
            return None
        return result.match_position

    def compute_peak_confidence(self, stop: float) -> float:
        """Return the highest confidence at any T ≤ `stop`."""
        _, confidence = self.find_maximum(stop)
        return confidence

    def find_maximum(self, stop: float) -> tuple[float, float]:
        """Return the T ≤ `stop` at which confidence is highest, and that confidence."""
        result = self._scan_curve(start=stop, stop=1, level=-1, find_above=True, find_extremum=True)
        return result.match_position, result.confidence

    def find_peak(self) -> tuple[float, float]:
        """Return `find_maximum(lottery.total_slots)`, memoized across the runs of a sweep."""
        slots = self.lottery.total_slots
        return memoize_by_key(("peak", self.curve_key, slots), lambda: self.find_maximum(slots))

    def find_last_share_below(self, level: float) -> float | None:
        """Return the largest q at which confidence is below `level`, or None if there is none."""
        sufficient_share = self._compute_sufficient_observations(level) / self.lottery.total_slots
        start = math.ceil(min(1, sufficient_share) * SHARE_STEPS)
        result = self._scan_curve(start, stop=1, level=level, vary_share=True)
        if not result.match_position:
            return None
        return result.match_position / SHARE_STEPS

    def find_contiguous_share_limit(self, level: float, stop: float) -> float | None:
        """Return the largest q ≤ `stop` up to which confidence never exceeds `level`.

        Return None if confidence exceeds `level` even at the smallest q.
        """
        stop_position = round(stop * SHARE_STEPS)
        result = self._scan_curve(start=1, stop=stop_position, level=level, find_above=True, vary_share=True)
        if not result.match_position:
            return stop
        if result.match_position == 1:
            return None
        return result.last_passed_position / SHARE_STEPS

    def _compute_sufficient_observations(self, level: float) -> float:
        """Return the value of T·q from which the Chernoff bound guarantees a confidence above `level`."""
        decay_rate = _compute_min_decay_rate(self.lottery.active_slots, self.stake, self.mle_bounds)
        if not decay_rate:
            return math.inf
        return math.log(2 / (1 - level)) / decay_rate

    def _scan_curve(
        self,
        start: float,
        stop: float,
        level: float,
        *,
        find_above: bool = False,
        find_extremum: bool = False,
        vary_share: bool = False,
    ) -> _ScanResult:
        """Find the first position from `start` to `stop` at which confidence is below `level`.

        Args:
            start: The first position: T, or q·SHARE_STEPS if `vary_share` is true.
            stop: The last position.
            level: The confidence to compare with.
            find_above: Whether to look for a confidence above `level` instead.
            find_extremum: Whether to continue to the lowest (or highest) confidence after the first match.
            vary_share: Whether q varies instead of T.
        """
        lottery = self.lottery
        rate = compute_win_rate(lottery.active_slots)
        low_bound, high_bound = self.mle_bounds
        curve = ConfidenceCurve(
            slot_count=float(lottery.total_slots) if vary_share else 0.0,
            observed_share=lottery.observed,
            hazard=self.stake * rate,
            low_odds=convert_to_odds(low_bound, rate),
            high_odds=convert_to_odds(high_bound, rate),
            sign=-1.0 if find_above else 1.0,
        )
        state = np.zeros(3)
        state[STATE_POSITION] = start
        state[STATE_CUTOFF] = curve.sign * level
        kernel = scan_confidence.select_implementation(3e-3 / lottery.tolerance)
        report_progress(_PROGRESS_LABEL, 0)
        while not kernel(*curve, find_extremum, float(stop), state):
            report_progress(_PROGRESS_LABEL, math.log(state[STATE_POSITION] / start) / math.log(stop / start))
        return _ScanResult(
            last_passed_position=float(state[STATE_POSITION]),
            confidence=curve.sign * float(state[STATE_CUTOFF]),
            match_position=float(state[STATE_MATCH]),
        )


@lru_cache(maxsize=4)  # All points of a sweep have the same arguments.
def _compute_min_decay_rate(active_slots: float, stake: float, mle_bounds: tuple[float, ...]) -> float:
    """Return 1 − exp(−D) for the bound with the smaller divergence D, or 0 if `stake` is out of bounds."""
    low_bound, high_bound = mle_bounds
    if not low_bound < stake < high_bound:
        return 0.0
    effective_bounds = np.array([bound for bound in mle_bounds if 0 <= bound < 1])
    min_divergence = compute_kl_divergence(active_slots, stake, effective_bounds).min(initial=math.inf)
    return -math.expm1(-min_divergence)
