"""Simulation of gossip rules. Only some rounds are recorded, so memory does not grow with the rounds.

Notation: γ is the relative tolerance of an estimate; ξ is a sample's sufficient statistic (for a slot, 1 if
it is won and else 0).
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from stakescope.arrays import FloatArray, IntArray, get_unique_values
from stakescope.gossip.base_signal import ArrivalBlock, Signal
from stakescope.gossip.bounds import compute_consensus_limit
from stakescope.gossip.graphs import Graph
from stakescope.gossip.recurrence import Recurrence, RecurrenceConfig
from stakescope.gossip.rules import GossipRule
from stakescope.runtime.progress import report_progress

MAX_GOSSIP_FRAMES = 240

_MAX_MESSAGES_PER_BLOCK = 10**7  # limits the time between two checks for cancellation
_MAX_PAIRS_PER_BLOCK = 100_000  # limits the memory of one block's arrivals


@dataclass(frozen=True, eq=False)
class GossipRun:
    """The recorded history of one rule. A frame is an index into `rounds` and `states`."""

    rule: GossipRule
    config: RecurrenceConfig
    signal: Signal
    rounds: IntArray
    """The recorded rounds: 0, and then logarithmically spaced ones up to the last."""
    states: FloatArray
    """The pairs at the recorded rounds, of shape (rounds, observers, 2)."""
    last_round_outside: int
    """The last round at which an estimate was undefined or not within γ of the pooled estimate, or −1."""

    @property
    def round_count(self) -> int:
        """The number of rounds that were run."""
        return int(self.rounds[-1])

    @property
    def rounds_to_tolerance(self) -> int | None:
        """The round from which every estimate stays within γ of the pooled estimate, or None."""
        first_round_inside = self.last_round_outside + 1
        latest_allowed_round = self.round_count
        if self.is_oscillating:
            # An oscillation can end inside the tolerance by coincidence, so both phases must be inside.
            latest_allowed_round -= 1
        if first_round_inside > latest_allowed_round:
            return None
        return first_round_inside

    @cached_property
    def means(self) -> FloatArray:
        """The means of ξ, of shape (rounds, observers)."""
        return compute_sample_means(self.states)

    @cached_property
    def estimates(self) -> FloatArray:
        """The estimates, of shape (rounds, observers)."""
        return self.to_estimates(self.means)

    def compute_frame_estimates(self, frame: int) -> FloatArray:
        """Return `estimates[frame]` without computing the other frames."""
        return self.to_estimates(compute_sample_means(self.states[frame]))

    def to_estimates(self, means: FloatArray) -> FloatArray:
        """Convert means of ξ to estimates. A rule that uses beliefs takes the most likely hypothesis."""
        if self.rule.uses_beliefs:
            means = self.signal.hypotheses.find_mle_mean(means)
        return self.signal.to_estimate(means)

    @property
    def is_target_truth(self) -> bool:
        """Whether errors are measured from the truth. Otherwise they are measured from the rule's limit."""
        return self.rule.is_streaming and self.signal.has_truth

    @property
    def target_mean(self) -> float:
        """The mean of ξ from which errors are measured."""
        if self.is_target_truth:
            return self.signal.true_mean
        return compute_consensus_limit(self.config, self.signal)

    @property
    def is_oscillating(self) -> bool:
        """Whether the estimates oscillate forever. A streaming rule's growing counts damp any oscillation."""
        return self.config.mixing.is_oscillating and not self.rule.is_streaming

    @cached_property
    def max_errors(self) -> FloatArray:
        """The largest distance of an observer's mean from `target_mean` in each frame, in units of ξ."""
        return np.asarray(np.abs(self.means - self.target_mean).max(axis=1))

    def compute_belief(self, frame: int, observer: int) -> FloatArray:
        """Return the probability that `observer` assigns to each of the signal's hypotheses in `frame`."""
        log_scale = self.rounds[frame] * math.log(self.config.growth_factor)
        return self.signal.hypotheses.compute_belief(self.states[frame, observer], log_scale)


class _RuleRecorder:
    """Runs one rule a block of rounds at a time, and collects its states at the checkpoints."""

    def __init__(
        self, rule: GossipRule, graph: Graph, signal: Signal, checkpoints: IntArray, planned_rounds: int
    ) -> None:
        self._rule = rule
        self._signal = signal
        self._checkpoints = checkpoints
        self._config = rule.build_config(graph, signal)
        self._target_interval = signal.compute_target_interval(rule.uses_beliefs)
        self._recurrence = Recurrence(graph, self._config, planned_rounds)
        self._state_blocks = [self._config.initial_state[None]]

    def advance_block(self, round_count: int, arrivals: ArrivalBlock | None) -> None:
        _report_rule_progress(self._rule, self._recurrence, int(self._checkpoints[-1]))
        added_pairs = _transform_arrivals(self._rule, arrivals)
        self._state_blocks.append(
            self._recurrence.advance_rounds(
                round_count, self._target_interval, added_pairs, self._checkpoints
            )
        )

    def build_run(self) -> GossipRun:
        # The recurrence checks the target interval only from round 1 on.
        last_round_outside = self._recurrence.last_round_outside
        low, high = self._target_interval
        initial_means = compute_sample_means(self._config.initial_state)
        if not ((low <= initial_means) & (initial_means <= high)).all():
            last_round_outside = max(last_round_outside, 0)
        return GossipRun(
            rule=self._rule,
            config=self._config,
            signal=self._signal,
            rounds=np.append(0, self._checkpoints),
            states=np.concatenate(self._state_blocks),
            last_round_outside=last_round_outside,
        )


def simulate_gossip(
    rule: GossipRule, graph: Graph, signal: Signal, round_count: int, max_frames: int = MAX_GOSSIP_FRAMES
) -> GossipRun:
    """Run one rule. See `simulate_gossip_rules`."""
    return simulate_gossip_rules([rule], graph, signal, round_count, max_frames)[0]


def simulate_gossip_rules(
    rules: Sequence[GossipRule], graph: Graph, signal: Signal, round_count: int, max_frames: int
) -> list[GossipRun]:
    """Run each of `rules` for `round_count` rounds, and record round 0 and up to `max_frames` later rounds.

    The rules advance together so that the streaming ones share the arrivals, which take longer to generate
    than the rounds take to run. Raise InputError if `signal` has too few samples for one of the rules.
    """
    for rule in rules:
        rule.validate_inputs(signal, round_count)
    checkpoints = make_log_spaced_rounds(round_count, max_frames)
    planned_rounds = round_count * len(rules)
    recorders = [_RuleRecorder(rule, graph, signal, checkpoints, planned_rounds) for rule in rules]
    for block_round_count, arrivals in _iter_round_blocks(rules, graph, signal, round_count):
        for recorder in recorders:
            recorder.advance_block(block_round_count, arrivals)
    return [recorder.build_run() for recorder in recorders]


def make_log_spaced_rounds(last_round: int, max_count: int) -> IntArray:
    """Return up to `max_count` ascending, logarithmically spaced rounds from 1 to `last_round`.

    With a `max_count` of 1, the only round is `last_round`.
    """
    return get_unique_values(np.geomspace(last_round, 1, max_count).round().astype(np.int64))


def iter_gossip_states(
    recurrence: Recurrence,
    rule: GossipRule,
    graph: Graph,
    signal: Signal,
    checkpoints: IntArray,
    resample_rng: Generator | None = None,
) -> Iterator[FloatArray]:
    """Run `recurrence` from round 0, and yield its state, of shape (observers, 2), at each checkpoint.

    `checkpoints` ascend, and the last one ends the run. With `resample_rng`, a streaming rule receives new
    samples from the true distribution instead of the signal's own.
    """
    round_count = int(checkpoints[-1])
    for block_round_count, arrivals in _iter_round_blocks([rule], graph, signal, round_count, resample_rng):
        # The caller of a trial reports progress at its start, so a short trial reports nothing here.
        if resample_rng is None or recurrence.current_round > 0:
            _report_rule_progress(rule, recurrence, round_count)
        added_pairs = _transform_arrivals(rule, arrivals)
        yield from recurrence.advance_rounds(block_round_count, arrivals=added_pairs, checkpoints=checkpoints)


def compute_sample_means(pairs: FloatArray) -> FloatArray:
    """Return Σξ / count of each pair.

    The mean is NaN where the count is not positive: there is no sample, or momentum has caused an overshoot.
    """
    counts = pairs[..., 1]
    return np.asarray(pairs[..., 0] / np.where(counts > 0, counts, np.nan))


def _iter_round_blocks(
    rules: Sequence[GossipRule],
    graph: Graph,
    signal: Signal,
    round_count: int,
    resample_rng: Generator | None = None,
) -> Iterator[tuple[int, ArrivalBlock | None]]:
    """Split a run into blocks. Yield each one's number of rounds, and its arrivals if any rule streams."""
    block_size = min(_MAX_MESSAGES_PER_BLOCK // graph.edge_count, _MAX_PAIRS_PER_BLOCK // graph.node_count)
    block_size = max(1, block_size)
    if not any(rule.is_streaming for rule in rules):
        for start_round in range(0, round_count, block_size):
            yield min(block_size, round_count - start_round), None
        return
    if resample_rng is None:
        arrival_blocks = signal.iter_arrivals(round_count, block_size)
    else:
        arrival_blocks = signal.sample_arrivals(round_count, block_size, resample_rng)
    for arrivals in arrival_blocks:
        yield len(arrivals.pairs), arrivals


def _transform_arrivals(rule: GossipRule, arrivals: ArrivalBlock | None) -> FloatArray | None:
    """Return the pairs that `rule` adds to its states, or None if it does not stream."""
    if rule.transform_arrivals is None or arrivals is None:
        return None
    return rule.transform_arrivals(arrivals)


def _report_rule_progress(rule: GossipRule, recurrence: Recurrence, round_count: int) -> None:
    report_progress(f"gossiping by {rule.name}", recurrence.current_round / round_count)
