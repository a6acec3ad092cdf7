"""The gossip rules. Each one is a configuration of the recurrence in `recurrence.py`.

Rule and equation numbers are those of Rahimian and Jadbabaie. To add a rule, add a `GossipRule` to `_RULES`.

Notation: ξ is a sample's sufficient statistic (for a slot, 1 if it is won and else 0); β is the second-
largest absolute eigenvalue of the weight matrix.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from stakescope.arrays import FloatArray, IntArray
from stakescope.errors import InputError
from stakescope.gossip.base_signal import ArrivalBlock, Signal
from stakescope.gossip.bounds import (
    compute_agreement_round,
    compute_mean_bound,
    compute_online_variance,
    compute_ratio_bound,
    compute_std_bound,
    compute_tolerance_round,
)
from stakescope.gossip.graphs import Graph
from stakescope.gossip.recurrence import RecurrenceConfig


@dataclass(frozen=True, kw_only=True)
class GossipRule:
    """A rule by which observers update their states, and its theoretical guarantees."""

    name: str
    description: str
    """What the observers do, as a phrase of at most 30 characters that can follow "they"."""
    build_config: Callable[[Graph, Signal], RecurrenceConfig]
    uses_beliefs: bool = False
    """Whether an observer's estimate is its most likely hypothesis, as opposed to its mean of ξ."""
    transform_arrivals: Callable[[ArrivalBlock], FloatArray] | None = None
    """Maps arriving samples to the pairs that are added to the states. None if all data are there at once."""
    needs_samples: bool = False
    """Whether the rule is undefined for an observer without samples."""
    bound_function: Callable[[RecurrenceConfig, Signal, IntArray], FloatArray | None] = lambda *_: None
    """Returns the error bound at the given rounds, or None if there is none."""
    guaranteed_round_function: Callable[[RecurrenceConfig, Signal], int | None] = lambda *_: None
    """Returns the round from which agreement is guaranteed, or None if there is none."""
    variance_function: Callable[[Graph, Signal, IntArray], FloatArray | None] = lambda *_: None
    """Returns each observer's theoretical variance at the given rounds, or None if there is no formula."""

    @property
    def is_streaming(self) -> bool:
        """Whether the data arrive over the rounds."""
        return self.transform_arrivals is not None

    def compute_bound(self, config: RecurrenceConfig, signal: Signal, rounds: IntArray) -> FloatArray | None:
        """Return the error bound at `rounds`, in units of ξ, or None. Every bound requires β < 1."""
        if config.mixing.is_oscillating:
            return None
        return self.bound_function(config, signal, rounds)

    def compute_guaranteed_round(self, config: RecurrenceConfig, signal: Signal) -> int | None:
        """Return the round from which agreement is guaranteed, or None. Every guarantee requires β < 1."""
        if config.mixing.is_oscillating:
            return None
        return self.guaranteed_round_function(config, signal)

    def get_max_rounds(self, signal: Signal) -> float:
        """Return the largest number of rounds that the rule can run on `signal`, which may be infinite."""
        if self.is_streaming and self.needs_samples:
            return signal.max_rounds
        return math.inf

    def validate_inputs(self, signal: Signal, round_count: int) -> None:
        """Raise InputError if `signal` has too few samples for `round_count` rounds of this rule."""
        max_rounds = self.get_max_rounds(signal)
        if round_count > max_rounds:
            raise InputError(
                f"{self.name} needs a slot in every round: use at most {max_rounds:,} rounds, or stream"
            )
        # With a finite `max_rounds`, the rule divides by the expected number of slots, which is never 0.
        if not self.needs_samples or max_rounds < math.inf:
            return
        empty_count = int((signal.sample_counts == 0).sum())
        if empty_count:
            raise InputError(
                f"{self.name} needs a sample from every observer, and {empty_count:,} of "
                f"{signal.observer_count:,} have none; use fast, mle or stream"
            )


def _build_mle_config(graph: Graph, signal: Signal) -> RecurrenceConfig:
    """Rule I: X ← (I + A)X, which is twice the lazy matrix."""
    mixing = graph.metropolis_mixing
    return RecurrenceConfig(
        base_mixing=mixing, mixing=mixing.to_lazy(), initial_state=signal.totals, growth_factor=2.0
    )


def _build_heuristic_config(graph: Graph, signal: Signal) -> RecurrenceConfig:
    """Equation 1: X ← (I + adjacency)X. Its limit weights the data by eigenvector centrality."""
    adjacency = graph.adjacency_mixing
    return RecurrenceConfig(
        base_mixing=adjacency.mixing,
        mixing=adjacency.mixing,
        initial_state=signal.totals,
        sample_weights=adjacency.centrality,
        growth_factor=adjacency.top_eigenvalue,
    )


def _build_stream_config(graph: Graph, signal: Signal) -> RecurrenceConfig:
    """Rule II: X ← AX + the new samples, from X = 0."""
    mixing = graph.metropolis_mixing
    return RecurrenceConfig(base_mixing=mixing, mixing=mixing, initial_state=np.zeros_like(signal.totals))


def _build_average_config(graph: Graph, signal: Signal) -> RecurrenceConfig:
    """Rule III: x ← Ax, from each observer's sample mean. Its limit weights all observers equally."""
    mixing = graph.metropolis_mixing
    return RecurrenceConfig(
        base_mixing=mixing,
        mixing=mixing,
        initial_state=_normalize_totals(signal),
        sample_weights=1 / signal.sample_counts,
    )


def _build_weighted_config(graph: Graph, signal: Signal) -> RecurrenceConfig:
    """Rule III with the matrix of equation 4. Its limit is the pooled mean."""
    mixing = graph.build_weighted_mixing(signal.sample_counts)
    return RecurrenceConfig(base_mixing=mixing, mixing=mixing, initial_state=_normalize_totals(signal))


def _build_online_config(graph: Graph, signal: Signal) -> RecurrenceConfig:
    """Rule IV: x ← (1 − 1/t)Ax + ξₜ/t. On the pair (t·x, t), this is Rule II with one sample per round."""
    mixing = graph.metropolis_mixing
    return RecurrenceConfig(
        base_mixing=mixing,
        mixing=mixing,
        initial_state=np.zeros_like(signal.totals),
        sample_weights=1 / signal.shares,
    )


def _build_fast_config(graph: Graph, signal: Signal) -> RecurrenceConfig:
    """Averaging of the pairs with the momentum ω = 2/(1 + √(1 − β²)). This rule is not in the paper."""
    mixing = graph.metropolis_mixing
    momentum = 2 / (1 + math.sqrt(1 - mixing.beta**2))
    return RecurrenceConfig(base_mixing=mixing, mixing=mixing, initial_state=signal.totals, momentum=momentum)


def _normalize_totals(signal: Signal) -> FloatArray:
    """Return the pair (sample mean, 1) of each observer."""
    return signal.totals / signal.sample_counts[:, None]


def _normalize_arrivals(arrivals: ArrivalBlock) -> FloatArray:
    """Return the pair (ξₜ, 1) of each round and observer, where ξₜ is Σξ over the expected sample count."""
    pairs = np.ones_like(arrivals.pairs)
    np.divide(arrivals.pairs[..., 0], arrivals.expected_counts, out=pairs[..., 0])
    return pairs


MLE_RULE = GossipRule(
    name="mle",
    description="share data, trusting all equally",
    build_config=_build_mle_config,
    uses_beliefs=True,
    bound_function=compute_ratio_bound,
    guaranteed_round_function=compute_agreement_round,
)
_RULES = (
    MLE_RULE,
    GossipRule(
        name="heuristic",
        description="share data, favouring hubs",
        build_config=_build_heuristic_config,
        uses_beliefs=True,
    ),
    GossipRule(
        name="stream",
        description="share data as it arrives",
        build_config=_build_stream_config,
        uses_beliefs=True,
        transform_arrivals=lambda arrivals: arrivals.pairs,
    ),
    GossipRule(
        name="average",
        description="average their guesses",
        build_config=_build_average_config,
        needs_samples=True,
        bound_function=compute_mean_bound,
        guaranteed_round_function=compute_tolerance_round,
    ),
    GossipRule(
        name="weighted",
        description="average guesses by data held",
        build_config=_build_weighted_config,
        needs_samples=True,
        bound_function=partial(compute_mean_bound, is_weighted=True),
        guaranteed_round_function=partial(compute_tolerance_round, is_weighted=True),
    ),
    GossipRule(
        name="online",
        description="average data as they arrive",
        build_config=_build_online_config,
        transform_arrivals=_normalize_arrivals,
        needs_samples=True,
        bound_function=compute_std_bound,
        variance_function=compute_online_variance,
    ),
    GossipRule(
        name="fast",
        description="average counts, with momentum",
        build_config=_build_fast_config,
        bound_function=compute_ratio_bound,
    ),
)
GOSSIP_RULES = {rule.name: rule for rule in _RULES}
