"""Signals where each observer has a fixed number of samples from one exponential family."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from stakescope.arrays import ArrayOrFloat, FloatArray, IntArray, get_unique_values
from stakescope.errors import InputError, make_parameter_placeholder
from stakescope.gossip.base_signal import ArrivalBlock, Signal
from stakescope.gossip.families import SIGNAL_FAMILIES, ExponentialFamily, Hypotheses
from stakescope.gossip.options import GossipOptions
from stakescope.numerics.sampling import RandomStream

MIN_SIGNAL_MEAN = 1e-9
"""The smallest allowed distance of a mean from the limits of its family's range."""

_MIN_Z_SCORE = 3  # a mean fewer standard errors than this from 0 is indistinguishable from 0


class FixedSampleSignal(Signal):
    """A signal of one `family`, whose sample counts are the same in every trial."""

    family: ExponentialFamily

    def validate_true_mean(self, parameter_name: str) -> None:
        """Raise InputError, which names `parameter_name`, if `true_mean` is outside the family's range."""
        family = self.family
        if family.min_value + MIN_SIGNAL_MEAN <= self.true_mean <= family.max_value - MIN_SIGNAL_MEAN:
            return
        allowed_range = "between 0 and 1" if family.max_value == 1 else "above 0"
        raise InputError(
            f"{make_parameter_placeholder(parameter_name)} of a {self.name} signal must be {allowed_range} "
            "by at least 1e-9"
        )

    @property
    def error_scale(self) -> float:
        """The denominator of relative errors and of γ.

        If the mean can be negative and is indistinguishable from 0, errors relative to it are meaningless.
        The standard deviation of one sample is used in that case.
        """
        if self.family.min_value < 0:
            sample_std = math.sqrt(self.family.variance(self.pooled_mean))
            magnitude = np.fmin(abs(self.true_mean), abs(self.pooled_estimate))  # ignores an unknown truth
            if magnitude < _MIN_Z_SCORE * sample_std / math.sqrt(self.expected_samples):
                return sample_std
        return super().error_scale

    def compute_round_variance(self, round_count: int) -> float:
        min_sample_count = self.sample_counts.min()
        sample_variance = self.family.variance(self.true_mean)
        if min_sample_count >= round_count:
            return float(sample_variance / (min_sample_count // round_count))
        # A round has at most one sample, which is divided by an expected count below 1.
        return float(sample_variance * (round_count / min_sample_count) ** 2)

    def to_estimate(self, mean: ArrayOrFloat) -> FloatArray:
        return np.asarray(np.clip(mean, self.family.min_value, self.family.max_value))

    def to_mean_interval(self, low: float, high: float) -> tuple[float, float]:
        # Estimates are clipped to the family's range, so an interval that reaches a limit is unbounded there.
        if low <= self.family.min_value:
            low = -math.inf
        if high >= self.family.max_value:
            high = math.inf
        return low, high

    def iter_arrivals(self, round_count: int, block_size: int) -> Iterator[ArrivalBlock]:
        rng = np.random.default_rng([self.options.lottery.seed, RandomStream.ARRIVALS])
        remaining_sums = self.sample_sums.copy()
        for counts, remaining_counts, expected_counts in self._iter_arrival_counts(round_count, block_size):
            sums = np.zeros(counts.shape)
            for row in np.flatnonzero(counts.any(axis=1)):
                sums[row] = self.family.sample_partial_sum(
                    rng, remaining_sums, counts[row], remaining_counts[row]
                )
                remaining_sums -= sums[row]
            yield ArrivalBlock(np.stack([sums, counts], axis=2), expected_counts)

    def sample_arrivals(self, round_count: int, block_size: int, rng: Generator) -> Iterator[ArrivalBlock]:
        for counts, _, expected_counts in self._iter_arrival_counts(round_count, block_size):
            sums = self.family.sample_sum(rng, self.true_mean, counts)
            yield ArrivalBlock(np.stack([sums, counts], axis=2).astype(float), expected_counts)

    def _iter_arrival_counts(
        self, round_count: int, block_size: int
    ) -> Iterator[tuple[IntArray, IntArray, FloatArray]]:
        """Spread each observer's sample count evenly over the rounds, up to `block_size` rounds at a time.

        Yields:
            Three arrays of shape (rounds, observers): the number of samples that arrive in a round, that
            remain after it, and that are expected in it.
        """
        total_counts = self.sample_counts.astype(np.int64)
        for start_round in range(0, round_count, block_size):
            stop_round = min(round_count, start_round + block_size)
            cumulative_counts = np.arange(start_round, stop_round + 1)[:, None] * total_counts // round_count
            counts = np.diff(cumulative_counts, axis=0)
            remaining_counts = total_counts - cumulative_counts[1:]
            expected_counts = np.where(total_counts >= round_count, counts, total_counts / round_count)
            yield counts, remaining_counts, expected_counts


class SyntheticSignal(FixedSampleSignal):
    """Samples drawn from the family and the true mean that the options name."""

    def __init__(self, options: GossipOptions) -> None:
        super().__init__(options)
        observer_data = options.observer_data
        self.name = observer_data.signal
        self.family = SIGNAL_FAMILIES[observer_data.signal]
        self.true_mean = observer_data.truth
        self.true_value = observer_data.truth
        self.validate_true_mean("truth")
        self.hypotheses = Hypotheses(self.family, get_unique_values(self.family.build_grid(self.true_mean)))

        # Rounding the cumulative counts keeps their total exact.
        self.expected_samples = observer_data.samples * observer_data.observers
        cumulative_counts = np.round(np.cumsum(self.shares) * self.expected_samples)
        sample_counts = np.diff(cumulative_counts, prepend=0).astype(np.int64)
        rng = np.random.default_rng([options.lottery.seed, RandomStream.SHARES])
        sample_sums = self.family.sample_sum(rng, self.true_mean, sample_counts)
        self.totals = np.column_stack([sample_sums, sample_counts]).astype(float)
