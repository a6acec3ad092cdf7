"""Run the infer study: load win counts from a file or from the options, and estimate stakes from them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from stakescope.arrays import FloatArray
from stakescope.config.options import ReaderOptions
from stakescope.errors import InputError, make_parameter_placeholder
from stakescope.model.lottery import BOUNDARY_TOLERANCE, invert_win_probability
from stakescope.model.population import Population
from stakescope.readers.joins import read_counts_with_stakes
from stakescope.readers.observation_windows import (
    COMPLETENESS_THRESHOLD,
    compute_listed_share,
    get_window_source,
)
from stakescope.readers.win_counts import WinCounts, read_win_counts
from stakescope.studies.infer.estimation import attach_stakes, estimate_stakes, infer_from_counts
from stakescope.studies.infer.inline_values import (
    add_inline_values,
    build_inline_counts,
    can_take_inline_values,
)
from stakescope.studies.infer.options import InferOptions
from stakescope.studies.infer.result import InferResult as InferResult


def run_infer(options: InferOptions) -> Iterator[InferResult]:
    """Yield one result, from the file `options.blocks_path` or else from the inline values."""
    if options.blocks_path:
        yield _infer_from_block_file(options, options.blocks_path)
    else:
        yield _infer_from_inline_values(options)


def infer_from_stake_file(options: InferOptions, population: Population) -> InferResult:
    """Return the result for the wins column of the stake file that `population` was loaded from.

    If the file lists the whole chain's stake, its wins are by default taken as the whole chain's too.
    """
    counts = _read_stake_file_counts(
        population, options.population.stakes_path, options.population.reader, options.win_counts.wins_column
    )
    has_explicit_window = get_window_source(counts, options.win_counts) not in (None, "epoch")
    if not has_explicit_window and compute_listed_share(counts) >= COMPLETENESS_THRESHOLD:
        options = options.replace_values(total_wins="sum")
    return estimate_stakes(counts, options)


def _infer_from_block_file(options: InferOptions, path: str) -> InferResult:
    unmatched_counts: dict[str, int] = {}
    if options.file and options.population.stakes:
        counts, unmatched_counts = read_counts_with_stakes(path, options.population, options.win_counts)
    else:
        counts = _read_block_file_counts(
            path, options.file_fingerprint, options.population.reader, options.win_counts.wins_column
        )
    if counts.truncation_reason and not options.whole_history:
        raise InputError(
            f"{counts.source_name} may be only the first page, as {counts.truncation_reason}; append the "
            f"other pages, or give {make_parameter_placeholder('whole_history')} if that is the latest"
        )
    if can_take_inline_values(counts):
        counts = add_inline_values(counts, options)
    if counts.has_all_blocks and not get_window_source(counts, options.win_counts):
        options = options.replace_values(total_wins="sum")
    return replace(infer_from_counts(counts, options), unmatched_counts=unmatched_counts)


@lru_cache(maxsize=1)
def _read_block_file_counts(
    path: str, _fingerprint: object, reader_options: ReaderOptions, wins_column: str | None
) -> WinCounts:
    """Read `path`. `_fingerprint` is part of the cache key, so a modified file is read again."""
    return read_win_counts(path, reader_options, wins_column)


@lru_cache(maxsize=1)
def _read_stake_file_counts(
    _population: Population, path: str, reader_options: ReaderOptions, wins_column: str | None
) -> WinCounts:
    """Read `path`. `_population` is part of the cache key, so the wins are read again when the stakes are."""
    return read_win_counts(path, reader_options, wins_column, ("stake", "wins"))


def _infer_from_inline_values(options: InferOptions) -> InferResult:
    """Return the result for one node, from its wins, expected wins or stake, and the slots observed."""
    _require_inline_values(options)
    result = infer_from_counts(build_inline_counts(options), options)
    if options.forecast_epochs != 1:
        assert result.stake is not None
        horizon_slots = (result.observed * options.forecast_epochs).round().clip(1)
        return attach_stakes(replace(result, observed=horizon_slots), result.stake)
    if options.expected and options.has_explicit_window:
        return attach_stakes(result, _derive_stakes_from_expected_wins(result))
    return result


def _require_inline_values(options: InferOptions) -> None:
    """Raise InputError if the options allow neither an estimate, nor a luck test, nor a forecast."""
    if options.inline_stakes or options.expected or (options.wins and options.has_explicit_window):
        return
    alternatives = (
        f"{make_parameter_placeholder('expected')}, {make_parameter_placeholder('stake')} or "
        f"{make_parameter_placeholder('observed_slots')}"
    )
    if options.wins:
        raise InputError(f"there is nothing to judge these wins by; give {alternatives}")
    raise InputError(
        f"give a file of block counts, or {make_parameter_placeholder('wins')} with {alternatives}"
    )


def _derive_stakes_from_expected_wins(result: InferResult) -> FloatArray:
    """Return the stake that has each row's expected wins. Raise InputError if one would exceed 100%."""
    active_slots = result.options.lottery.active_slots
    expected = result.counts.values_by_role["expected"]
    max_expected = result.observed * active_slots
    is_excess = expected > max_expected * (1 + BOUNDARY_TOLERANCE)
    if is_excess.any():
        row = int(is_excess.argmax())
        raise InputError(
            f"{make_parameter_placeholder('expected')} is more than the {max_expected[row]:g} wins that all "
            f"the stake expects in {result.observed[row]:,.0f} slots; check it, the slots and "
            f"{make_parameter_placeholder('active_slots')}"
        )
    return invert_win_probability(expected / result.observed, active_slots)
