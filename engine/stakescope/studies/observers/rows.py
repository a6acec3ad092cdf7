"""The output rows of the observers study: one per observer, at the last round or at each checkpoint."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from stakescope.gossip.simulation import compute_sample_means
from stakescope.numerics.lottery_simulation import make_even_checkpoints
from stakescope.output.report import RowBlock, to_nullable_integers
from stakescope.studies.observers.compute import ObserversResult

_MAX_ROWS_PER_BLOCK = 50_000
_INTEGER_ID_PATTERN = re.compile("0|[1-9][0-9]{0,14}")  # 15 digits are exact in a float too
_ROUNDING_ERROR_PER_STEP = 4 * np.finfo(float).eps


def iter_observer_blocks(result: ObserversResult, checkpoint_count: int) -> Iterator[RowBlock]:
    """Yield the rows at `checkpoint_count` evenly spaced rounds or, if that is 0, at the last round."""
    if checkpoint_count:
        yield from _iter_checkpoint_blocks(result, checkpoint_count)
        return
    yield {
        **_build_observer_columns(result),
        "estimate": result.gossip.compute_frame_estimates(-1),
        **_build_trial_columns(result, frames=slice(-1, None)),
    }


def round_errors_for_display(result: ObserversResult, block: RowBlock) -> RowBlock:
    """Return `block` with 0 in place of each `error` that floating-point rounding alone could cause.

    Rounding error is relative to the largest value that is mixed. It accumulates over the rounds, and over
    the observers in one sum.
    """
    if "error" not in block:
        return block
    max_abs_mean = np.fmax.reduce(np.abs(compute_sample_means(result.signal.totals)))
    step_count = result.gossip.round_count + result.graph.node_count
    tolerance = _ROUNDING_ERROR_PER_STEP * step_count * max_abs_mean
    errors = np.asarray(block["error"])
    return {**block, "error": np.where(errors <= tolerance, 0.0, errors)}


def _iter_checkpoint_blocks(result: ObserversResult, checkpoint_count: int) -> Iterator[RowBlock]:
    """Replay the run and any trials, because `result` holds only logarithmically spaced rounds."""
    gossip = result.gossip
    observer_count = result.graph.node_count
    rounds = make_even_checkpoints(gossip.round_count, checkpoint_count)
    bounds = gossip.rule.compute_bound(gossip.config, result.signal, rounds)
    if bounds is None:
        bounds = np.full(len(rounds), np.nan)
    if result.trials is not None:
        result = result.add_trials(rounds)

    means_by_round = result.iter_means(rounds)
    rounds_per_block = _MAX_ROWS_PER_BLOCK // observer_count
    for start_index in range(0, len(rounds), rounds_per_block):
        frames = slice(start_index, start_index + rounds_per_block)
        means = np.array(list(islice(means_by_round, rounds_per_block)))
        yield {
            "round": np.repeat(rounds[frames], observer_count),
            **_build_observer_columns(result, repeat_count=len(means)),
            "estimate": gossip.to_estimates(means).ravel(),
            "error": np.abs(means - gossip.target_mean).ravel(),
            "bound": np.repeat(bounds[frames], observer_count),
            **_build_trial_columns(result, frames),
        }


def _build_observer_columns(result: ObserversResult, repeat_count: int = 1) -> RowBlock:
    """Return the columns that do not depend on the round, with all observers listed `repeat_count` times."""
    ids = result.network.ids
    sample_sums, sample_counts = np.tile(result.signal.totals.T, repeat_count)
    columns: dict[str, Any] = {
        "observer": ids * repeat_count,
        "degree": np.tile(result.graph.degrees, repeat_count),
        "observed": to_nullable_integers(sample_counts),
        "wins": sample_sums,
        "alone": np.tile(result.local_estimates, repeat_count),
    }
    if all(_INTEGER_ID_PATTERN.fullmatch(observer_id) for observer_id in ids):
        columns["observer"] = np.array(columns["observer"], np.int64)
    if result.signal.hypotheses.family.is_discrete:
        columns["wins"] = to_nullable_integers(sample_sums)
    return columns


def _build_trial_columns(result: ObserversResult, frames: slice) -> RowBlock:
    """Return the trials' statistics at `result.trials.rounds[frames]`, or no columns without trials."""
    trials = result.trials
    if trials is None:
        return {}
    mean = trials.mean[frames].ravel()
    theorem_variance = np.full(len(mean), np.nan)
    if result.theorem_variance is not None:
        theorem_variance = result.theorem_variance[frames].ravel()
    return {"mean": mean, "variance": trials.variance[frames].ravel(), "theorem_variance": theorem_variance}
