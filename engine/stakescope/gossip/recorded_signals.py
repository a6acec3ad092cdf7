"""Signals whose samples come from the user's data file."""

import math

import numpy as np

from stakescope.arrays import FloatArray, get_unique_values
from stakescope.errors import InputError, make_parameter_placeholder
from stakescope.gossip.families import HYPOTHESIS_GRID_SIZE, SIGNAL_FAMILIES, Hypotheses
from stakescope.gossip.family_signals import MIN_SIGNAL_MEAN, FixedSampleSignal
from stakescope.gossip.options import GossipOptions
from stakescope.gossip.stake_signals import BaseStakeSignal
from stakescope.model.lottery import compute_win_probability, is_declared

_MIN_KNOWN_STAKE = 1e-15
_MIN_GRID_STANDARD_ERRORS = 7  # the smallest half-width of a linear grid, so that it covers the posterior
_BOUNDARY_PSEUDOCOUNT = 0.1


class RecordedSignal(FixedSampleSignal):
    """A signal with given `totals`. Its truth is NaN unless the options have a `known_truth`."""

    def __init__(self, options: GossipOptions, totals: FloatArray) -> None:
        super().__init__(options)
        self.totals = totals
        self.expected_samples = float(self.sample_counts.sum())
        self.shares = self.sample_counts / self.expected_samples
        known_truth = options.observer_data.known_truth
        self.true_value = math.nan if known_truth is None else known_truth
        self.true_mean = self.true_value


class RecordedStakeSignal(BaseStakeSignal, RecordedSignal):
    """Recorded wins and observed slots of one node. The node counts as declared unless its truth is lower."""

    def __init__(self, options: GossipOptions, totals: FloatArray) -> None:
        super().__init__(options, totals)
        if self.has_truth and not _MIN_KNOWN_STAKE <= self.true_value <= 1:
            raise InputError(
                f"{make_parameter_placeholder('known_truth')} of a stake must be a share, such as 1%"
            )
        lottery = options.lottery
        self.name = "a node"
        self.family = SIGNAL_FAMILIES["bernoulli"]
        self.true_mean = float(compute_win_probability(self.true_value, lottery.active_slots))
        self.floor = lottery.threshold
        if self.has_truth and not is_declared(self.true_value, lottery.threshold):
            self.floor = 0.0
        self.hypotheses = self.build_stake_hypotheses()


class RecordedFamilySignal(RecordedSignal):
    """Recorded sums and sample counts of one of `SIGNAL_FAMILIES`."""

    def __init__(self, options: GossipOptions, totals: FloatArray) -> None:
        super().__init__(options, totals)
        self.name = options.observer_data.signal
        self.family = SIGNAL_FAMILIES[self.name]
        if self.has_truth:
            self.validate_true_mean("known_truth")
        self.hypotheses = Hypotheses(self.family, get_unique_values(self._build_grid()))

    def _build_grid(self) -> FloatArray:
        """Return candidate means around the pooled mean, so that `known_truth` affects no estimate."""
        family = self.family
        pooled_mean = self.pooled_mean
        if family.min_value < 0:
            has_samples = self.sample_counts > 0
            local_means = self.sample_sums[has_samples] / self.sample_counts[has_samples]
            min_half_width = _MIN_GRID_STANDARD_ERRORS / math.sqrt(self.expected_samples)
            half_width = max(np.abs(local_means - pooled_mean).max(), min_half_width)
            return np.asarray(pooled_mean + half_width * np.linspace(-1, 1, HYPOTHESIS_GRID_SIZE))
        # The center of a logarithmic or log-odds grid must be strictly inside the family's range.
        margin = max(MIN_SIGNAL_MEAN, _BOUNDARY_PSEUDOCOUNT / self.expected_samples)
        if pooled_mean == family.min_value:
            return family.build_grid(margin)
        return family.build_grid(min(pooled_mean, family.max_value - margin))
