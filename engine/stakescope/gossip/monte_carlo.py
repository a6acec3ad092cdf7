"""Monte Carlo trials of one gossip rule: the mean and variance of each observer's mean of ξ."""

from dataclasses import dataclass, replace

import numpy as np

from stakescope.arrays import FloatArray, IntArray
from stakescope.gossip.graphs import Graph
from stakescope.gossip.recurrence import Recurrence
from stakescope.gossip.simulation import GossipRun, compute_sample_means, iter_gossip_states
from stakescope.numerics.sampling import RandomStream
from stakescope.runtime.progress import report_progress


@dataclass(frozen=True, eq=False)
class GossipTrials:
    """The statistics of `run_count` trials.

    `mean` and `variance` have the shape (rounds, observers). Each entry is over the trials in which that
    observer has an estimate at that round, and is NaN if there are fewer than two.
    """

    run_count: int
    rounds: IntArray
    mean: FloatArray
    variance: FloatArray


def run_gossip_trials(gossip: GossipRun, graph: Graph, trial_count: int, rounds: IntArray) -> GossipTrials:
    """Repeat a run on new samples from the true distribution.

    Args:
        gossip: The run to repeat. Its signal must have a known truth.
        graph: The graph of that run.
        trial_count: The number of repetitions.
        rounds: The rounds to record, ascending. The last one must be the last round of `gossip`.

    Returns:
        The sample mean, in units of ξ, and the unbiased sample variance, in units of ξ².
    """
    true_mean = gossip.signal.true_mean
    valid_counts, deviation_sums, square_sums = np.zeros((3, len(rounds), graph.node_count))
    for trial_index in range(trial_count):
        report_progress("repeating the run", trial_index / trial_count)
        deviations = _simulate_trial(gossip, graph, rounds, trial_index) - true_mean
        is_missing = np.isnan(deviations)
        deviations[is_missing] = 0.0
        valid_counts += ~is_missing
        deviation_sums += deviations
        square_sums += deviations**2
    valid_counts[valid_counts < 2] = np.nan
    bias = deviation_sums / valid_counts
    variance = np.maximum(square_sums - deviation_sums * bias, 0) / (valid_counts - 1)
    return GossipTrials(run_count=trial_count, rounds=rounds, mean=true_mean + bias, variance=variance)


def _simulate_trial(gossip: GossipRun, graph: Graph, rounds: IntArray, trial_index: int) -> FloatArray:
    """Return each observer's mean of ξ in one trial, as an array of shape (rounds, observers)."""
    signal = gossip.signal
    rng = np.random.default_rng([signal.options.lottery.seed, RandomStream.TRIALS, trial_index])
    sample_counts = signal.sample_counts.astype(np.int64)
    sample_sums = signal.hypotheses.family.sample_sum(rng, signal.true_mean, sample_counts)

    # Every rule starts from each observer's pair times a scale factor. A trial keeps the sample counts, so it
    # keeps the scale factors too.
    initial_counts = gossip.config.initial_state[:, 1]
    scale_factors = initial_counts / np.maximum(sample_counts, 1)
    initial_state = np.column_stack([sample_sums * scale_factors, initial_counts])

    recurrence = Recurrence(graph, replace(gossip.config, initial_state=initial_state))
    states = iter_gossip_states(recurrence, gossip.rule, graph, signal, rounds, resample_rng=rng)
    return compute_sample_means(np.array(list(states)))
