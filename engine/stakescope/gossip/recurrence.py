"""The linear recurrence that implements every gossip rule.

    Xₜ₊₁ = ω·M·Xₜ + (1 − ω)·Xₜ₋₁ + arrivals

X has one pair (Σξ, sample count) per observer, M is a mixing matrix, and ω is the momentum. An observer's
mean of ξ is the ratio of its pair. A log-likelihood is linear in the pair, so the same recurrence serves the
rules that hold beliefs, for any number of hypotheses.
"""

import math
from dataclasses import dataclass

import numpy as np

from stakescope.arrays import ArrayOrFloat, FloatArray, IntArray
from stakescope.gossip.graphs import Graph
from stakescope.gossip.mixing import MixingMatrix
from stakescope.runtime.jit import Kernel

TargetInterval = tuple[float, float]
"""The inclusive lower and upper limits of a mean of ξ."""

UNBOUNDED_INTERVAL = (-math.inf, math.inf)

_NO_ARRIVALS = np.empty((0, 0, 2))
_NO_CHECKPOINTS = np.empty(0, np.int64)
_UNDERFLOW_THRESHOLD = 1e-280  # smaller values are flushed to 0, because subnormal arithmetic is slow
_INTERPRETED_SECONDS_PER_UPDATE = 2e-6  # for one node or edge in one round


@dataclass(frozen=True, eq=False)
class RecurrenceConfig:
    """The parameters of the recurrence for one rule, one graph and one signal."""

    base_mixing: MixingMatrix
    """The weight matrix whose β is reported."""
    mixing: MixingMatrix
    """M: the rule's matrix divided by `growth_factor`."""
    initial_state: FloatArray
    """X₀, and also X₋₁, of shape (observers, 2)."""
    sample_weights: ArrayOrFloat = 1.0
    """The weight that one sample of each observer has in the limit."""
    growth_factor: float = 1.0
    """The factor by which the rule's log-beliefs grow each round. X omits it, to avoid overflow."""
    momentum: float = 1.0
    """ω. With 1, the recurrence is of first order."""

    @property
    def convergence_rate(self) -> float:
        """The factor by which disagreement decays in one round."""
        if self.momentum > 1:
            return math.sqrt(self.momentum - 1)
        return self.mixing.beta


class Recurrence:
    """The mutable state of the recurrence, which `advance_rounds` moves forward."""

    def __init__(self, graph: Graph, config: RecurrenceConfig, planned_rounds: float = math.inf) -> None:
        """Start at round 0. Few `planned_rounds` on a small graph are interpreted, to skip compilation."""
        update_count = graph.node_count + graph.edge_count
        interpreted_seconds = _INTERPRETED_SECONDS_PER_UPDATE * planned_rounds * update_count
        self._kernel = _advance_states.select_implementation(interpreted_seconds)
        self._offsets, self._targets = graph.csr_indices
        self._weights = config.momentum * config.mixing.weights
        self._self_weights = config.momentum * config.mixing.self_weights
        self._previous_weight = 1 - config.momentum
        self._states = np.stack([config.initial_state, config.initial_state]).astype(np.float64)
        self.current_round = 0
        self.last_round_outside = -1
        """The last round after 0 at which a mean was undefined or outside the target interval, or −1."""

    def advance_rounds(
        self,
        round_count: int,
        target_interval: TargetInterval = UNBOUNDED_INTERVAL,
        arrivals: FloatArray | None = None,
        checkpoints: IntArray = _NO_CHECKPOINTS,
    ) -> FloatArray:
        """Run the next rounds, and update `current_round` and `last_round_outside`.

        Args:
            round_count: The number of rounds to run.
            target_interval: The interval against which the means are checked after every round.
            arrivals: The pairs added in these rounds, of shape (round_count, observers, 2), if any.
            checkpoints: The rounds to record, ascending. Those outside this call's rounds are ignored.

        Returns:
            The states at the checkpoints that this call reaches, of shape (checkpoints, observers, 2).
        """
        if arrivals is None:
            arrivals = _NO_ARRIVALS
        start_round = self.current_round
        stop_round = start_round + round_count
        start_index, stop_index = checkpoints.searchsorted((start_round, stop_round), "right")
        reached_checkpoints = checkpoints[start_index:stop_index]
        checkpoint_states = np.empty((len(reached_checkpoints), *self._states.shape[1:]))
        last_round_outside = self._kernel(
            self._offsets,
            self._targets,
            self._weights,
            self._self_weights,
            self._previous_weight,
            self._states,
            start_round,
            stop_round,
            arrivals,
            *target_interval,
            reached_checkpoints,
            checkpoint_states,
        )
        self.current_round = stop_round
        self.last_round_outside = max(self.last_round_outside, last_round_outside)
        return checkpoint_states


@Kernel
def _advance_states(
    offsets: np.ndarray,
    targets: np.ndarray,
    weights: FloatArray,
    self_weights: FloatArray,
    previous_weight: float,
    states: FloatArray,
    start_round: int,
    stop_round: int,
    arrivals: FloatArray,
    min_mean: float,
    max_mean: float,
    checkpoints: IntArray,
    checkpoint_states: FloatArray,
) -> int:
    """Advance `states` in place from `start_round` to `stop_round`.

    Args:
        offsets, targets, weights: The off-diagonal entries of ω·M in CSR format.
        self_weights: The diagonal of ω·M.
        previous_weight: 1 − ω.
        states: Two buffers, of shape (2, observers, 2). states[t % 2] holds Xₜ until Xₜ₊₂ overwrites it.
        start_round, stop_round: The round of the newest state before and after the call.
        arrivals: The pairs added in these rounds, of shape (rounds, observers, 2), or an empty array.
        min_mean, max_mean: The target interval.
        checkpoints: The ascending rounds to record, all above `start_round`.
        checkpoint_states: The output array, which receives X at each checkpoint.

    Returns:
        The last of these rounds at which a mean was undefined or outside the target interval, or −1.
    """
    node_count = len(self_weights)
    last_round_outside = -1
    checkpoint_index = 0
    for round_index in range(start_round, stop_round):
        current = round_index % 2
        other = 1 - current  # holds Xₜ₋₁ and receives Xₜ₊₁
        are_all_inside = True
        for node in range(node_count):
            total = self_weights[node] * states[current, node, 0] + previous_weight * states[other, node, 0]
            count = self_weights[node] * states[current, node, 1] + previous_weight * states[other, node, 1]
            for edge in range(offsets[node], offsets[node + 1]):
                total += weights[edge] * states[current, targets[edge], 0]
                count += weights[edge] * states[current, targets[edge], 1]
            if len(arrivals):
                total += arrivals[round_index - start_round, node, 0]
                count += arrivals[round_index - start_round, node, 1]
            states[other, node, 0] = total if abs(total) > _UNDERFLOW_THRESHOLD else 0.0
            states[other, node, 1] = count if abs(count) > _UNDERFLOW_THRESHOLD else 0.0
            # Bitwise operators and multiplication keep this loop free of branches and divisions.
            has_mean = count > _UNDERFLOW_THRESHOLD
            are_all_inside &= has_mean & (min_mean * count <= total) & (total <= max_mean * count)
        if not are_all_inside:
            last_round_outside = round_index + 1
        if checkpoint_index < len(checkpoints) and checkpoints[checkpoint_index] == round_index + 1:
            for node in range(node_count):
                checkpoint_states[checkpoint_index, node, 0] = states[other, node, 0]
                checkpoint_states[checkpoint_index, node, 1] = states[other, node, 1]
            checkpoint_index += 1
    return last_round_outside
