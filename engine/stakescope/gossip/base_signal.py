"""The interface of a signal: the samples that the observers hold, and the truth behind them.

Notation: γ is the relative tolerance of an estimate; ξ is a sample's sufficient statistic (for a slot, 1 if
it is won and else 0).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from stakescope.arrays import ArrayOrFloat, FloatArray
from stakescope.gossip.families import Hypotheses
from stakescope.gossip.options import GossipOptions
from stakescope.model.lottery import BOUNDARY_TOLERANCE


class ArrivalBlock(NamedTuple):
    """The samples that arrive in consecutive rounds of a streaming rule."""

    pairs: FloatArray
    """Each round's (Σξ, sample count), of shape (rounds, observers, 2)."""
    expected_counts: FloatArray
    """Each round's expected sample count, of shape (rounds, observers)."""


class Signal(ABC):
    """The data of all observers.

    The rules compute means of ξ, and users see estimates. For a stake, the mean is the probability of winning
    a slot and the estimate is a share of the total stake. For other signals, the two have the same unit.
    """

    name: str
    """The id of the observed node, or the name of the family."""
    node: int | None = None
    """The index of the observed node in the population, if the slots are simulated."""
    shares: FloatArray
    """Each observer's expected fraction of the samples."""
    totals: FloatArray
    """Each observer's (Σξ, sample count), of shape (observers, 2), independent of the rule and the rounds."""
    expected_samples: float
    """The expected number of samples of all observers together."""
    true_mean: float
    """The true mean of ξ, or NaN if it is unknown."""
    true_value: float
    """The truth in the unit of an estimate, or NaN if it is unknown."""
    hypotheses: Hypotheses
    max_rounds = math.inf
    """The largest number of rounds for which every round has a positive expected sample count."""

    def __init__(self, options: GossipOptions) -> None:
        self.options = options
        observer_count = options.observer_data.observers
        weights = np.ones(observer_count)
        if options.observer_data.shares == "skewed":
            weights /= np.arange(1, observer_count + 1)
        self.shares = weights / weights.sum()

    @property
    def observer_count(self) -> int:
        return len(self.totals)

    @property
    def sample_sums(self) -> FloatArray:
        """Each observer's Σξ."""
        return self.totals[:, 0]

    @property
    def sample_counts(self) -> FloatArray:
        """Each observer's number of samples."""
        return self.totals[:, 1]

    @property
    def has_truth(self) -> bool:
        return not math.isnan(self.true_value)

    @property
    def is_stake(self) -> bool:
        return self.options.observer_data.is_stake

    @property
    def is_shared_equally(self) -> bool:
        return bool((self.shares == self.shares[0]).all())

    @property
    def pooled_mean(self) -> float:
        """The mean of ξ over all samples, or NaN if there is no sample."""
        pooled_sum, pooled_count = self.totals.sum(axis=0)
        if not pooled_count:
            return math.nan
        return float(pooled_sum / pooled_count)

    @property
    def pooled_estimate(self) -> float:
        return float(self.to_estimate(self.pooled_mean))

    @property
    def error_scale(self) -> float:
        """The denominator of relative errors and of γ.

        It is the absolute pooled estimate or, if that is 0, the estimate that a single event would give.
        """
        if self.pooled_estimate != 0:
            return abs(self.pooled_estimate)
        return float(self.to_estimate(1 / self.sample_counts.sum()))

    def compute_target_interval(self, uses_beliefs: bool) -> tuple[float, float]:
        """Return the interval of sample means whose estimate is within γ of the pooled estimate.

        With `uses_beliefs`, the estimate of a sample mean is that of its most likely hypothesis. The interval
        is empty if there is no sample.
        """
        pooled_estimate = self.pooled_estimate
        if math.isnan(pooled_estimate):
            return math.inf, -math.inf
        margin = (self.options.lottery.tolerance + BOUNDARY_TOLERANCE) * self.error_scale
        low, high = self.to_mean_interval(pooled_estimate - margin, pooled_estimate + margin)
        if not uses_beliefs:
            return low, high
        boundaries = np.concatenate([[-np.inf], self.hypotheses.boundaries, [np.inf]])
        start_index = np.searchsorted(self.hypotheses.means, low)
        stop_index = np.searchsorted(self.hypotheses.means, high, "right")
        return float(boundaries[start_index]), float(boundaries[stop_index])

    @abstractmethod
    def compute_round_variance(self, round_count: int) -> float:
        """Return an upper bound on the variance of ξₜ, one observer's input in one round of `online`.

        The shares must be equal. The data are spread over `round_count` rounds.
        """

    @abstractmethod
    def to_estimate(self, mean: ArrayOrFloat) -> FloatArray:
        """Convert a mean of ξ to the estimate that users see."""

    @abstractmethod
    def to_mean_interval(self, low: float, high: float) -> tuple[float, float]:
        """Return the interval of the means of ξ whose estimate is from `low` to `high`."""

    @abstractmethod
    def iter_arrivals(self, round_count: int, block_size: int) -> Iterator[ArrivalBlock]:
        """Spread `totals` evenly over `round_count` rounds, and yield up to `block_size` rounds at a time."""

    @abstractmethod
    def sample_arrivals(self, round_count: int, block_size: int, rng: Generator) -> Iterator[ArrivalBlock]:
        """Yield blocks like `iter_arrivals`, but of new samples from the true distribution."""
