"""The distribution and the reproducibility of sampled lottery counts."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from stakescope.config.options import LotteryOptions
from stakescope.numerics.lottery_simulation import (
    make_dyadic_checkpoints,
    make_even_checkpoints,
    sample_lottery_counts,
)
from stakescope.numerics.sampling import (
    SAMPLE_REJECTED,
    SAMPLE_UNDECIDED,
    RandomStream,
    derive_key,
    make_root_key,
    sample_hypergeometric_split,
    sample_hypergeometric_split_fast,
    sample_uniform,
)
from stakescope.runtime.jit import Kernel
from tests.reference import compute_fit_p_value, compute_reference_win_probability
from tests.strategies import log_uniform_floats, log_uniform_integers, shares


def sample_runs(lottery, stake, checkpoints, run_count=20_000):
    """Return (observed, wins) for `run_count` independent nodes that all hold `stake`."""
    return sample_lottery_counts(
        lottery, np.arange(run_count), np.full(run_count, stake), np.array(checkpoints)
    )


def assert_binomial_process(counts, checkpoints, probability):
    for column, checkpoint in enumerate(checkpoints):
        assert compute_fit_p_value(counts[:, column], stats.binom(checkpoint, probability)) > 1e-4
    increment_distribution = stats.binom(checkpoints[2] - checkpoints[0], probability)
    assert compute_fit_p_value(counts[:, 2] - counts[:, 0], increment_distribution) > 1e-4
    assert abs(np.corrcoef(counts[:, 0], counts[:, 3] - counts[:, 0])[0, 1]) < 0.03


@pytest.mark.parametrize(
    ("slots", "epochs", "observed_share", "active_slots", "stake"),
    [
        (432_000, 1, 1.0, 0.05, 1e-4),
        (432_000, 1, 0.1, 0.05, 1e-2),
        (10**9, 1, 0.5, 0.05, 0.3),
        (10**9, 1, 1e-6, 0.9, 0.5),
        (1001, 7, 0.97, 0.999, 0.6),
        (12, 1, 0.3, 0.5, 0.9),
        (41, 1, 0.5, 0.5, 1.0),
    ],
)
def test_counts_and_increments_are_binomial(slots, epochs, observed_share, active_slots, stake):
    lottery = LotteryOptions(slots=slots, epochs=epochs, observed=observed_share, active_slots=active_slots)
    total_slots = slots * epochs
    checkpoints = [total_slots // 7 + 1, total_slots // 2, total_slots - 3, total_slots]
    observed, wins = sample_runs(lottery, stake, checkpoints)
    win_probability = compute_reference_win_probability(stake, active_slots)
    assert_binomial_process(wins, checkpoints, observed_share * win_probability)
    if observed_share < 1:
        assert_binomial_process(observed, checkpoints, observed_share)


def test_joint_distribution_matches_per_slot_simulation():
    lottery = LotteryOptions(slots=150, observed=0.6, active_slots=0.8)
    stake = 0.4
    run_count = 30_000
    generator = np.random.default_rng(0)
    is_observed = generator.random((run_count, 150)) < 0.6
    is_win = is_observed & (
        generator.random((run_count, 150)) < compute_reference_win_probability(stake, 0.8)
    )

    def count_categories(observed, wins):
        features = (
            observed[:, 0] > 24,
            wins[:, 0] > 11,
            observed[:, 1] > 90,
            wins[:, 1] > 42,
            wins[:, 1] % 2,
        )
        categories = sum(feature.astype(int) << bit for bit, feature in enumerate(features))
        return np.bincount(categories, minlength=32)

    expected = count_categories(is_observed.cumsum(axis=1)[:, [39, 149]], is_win.cumsum(axis=1)[:, [39, 149]])
    actual = count_categories(*sample_runs(lottery, stake, [40, 150], run_count))
    assert stats.chi2_contingency([expected, actual]).pvalue > 1e-3


@given(
    slots=log_uniform_integers(1, 10**8),
    epochs=st.integers(1, 10),
    observed_share=shares,
    stake=log_uniform_floats(1e-11, 1.0),
    seed=st.integers(0, 2**63 - 1),
    data=st.data(),
)
def test_counts_do_not_depend_on_other_nodes_or_checkpoints(slots, epochs, observed_share, stake, seed, data):
    lottery = LotteryOptions(slots=slots, epochs=epochs, observed=observed_share, seed=seed, active_slots=0.5)
    checkpoint_set = data.draw(st.sets(st.integers(0, slots * epochs), min_size=1, max_size=12))
    checkpoints = np.array(sorted(checkpoint_set))
    observed, wins = sample_lottery_counts(
        lottery, np.array([3, 8, 5]), np.array([0.1, stake, 0.2]), checkpoints
    )
    for column, checkpoint in enumerate(checkpoints):
        single_observed, single_wins = sample_lottery_counts(
            lottery, np.array([8]), np.array([stake]), np.array([checkpoint])
        )
        assert single_observed[0, 0] == observed[1, column]
        assert single_wins[0, 0] == wins[1, column]

    win_increments = np.diff(wins[1], prepend=0)
    observed_increments = np.diff(observed[1], prepend=0)
    assert (win_increments >= 0).all()
    assert (win_increments <= observed_increments).all()
    assert (observed_increments <= np.diff(checkpoints, prepend=0)).all()


def test_different_seeds_give_uncorrelated_counts():
    _, first_wins = sample_runs(LotteryOptions(seed=1), 0.01, [432_000], 2000)
    _, second_wins = sample_runs(LotteryOptions(seed=2), 0.01, [432_000], 2000)
    assert abs(np.corrcoef(first_wins[:, 0], second_wins[:, 0])[0, 1]) < 0.1


def sample_reference_prefix_count(key, size, successes, checkpoint):
    """Sample one split at a time, then one success at a time. Released seeds depend on this definition."""
    tree_index = 1
    prior_successes = 0
    while (rare_total := min(successes, size - successes)) > 16:
        for attempt in itertools.count():
            left_successes = sample_hypergeometric_split(
                derive_key(key, tree_index), attempt, size, successes
            )
            if left_successes != SAMPLE_REJECTED:
                break
        left_size = size // 2
        if checkpoint < left_size:
            tree_index = 2 * tree_index
            size = left_size
            successes = left_successes
        else:
            tree_index = 2 * tree_index + 1
            size -= left_size
            successes -= left_successes
            checkpoint -= left_size
            prior_successes += left_successes

    positions = []
    for index in range(rare_total):
        position = int(sample_uniform(derive_key(key, tree_index), index) * (size - index))
        for occupied_position in sorted(positions):
            if occupied_position <= position:
                position += 1
        positions.append(position)
    rare_count = sum(position < checkpoint for position in positions)
    if rare_total == successes:
        return prior_successes + rare_count
    return prior_successes + checkpoint - rare_count


@given(log_uniform_integers(1, 10**9), shares, st.integers(0, 2**63 - 1), st.sampled_from([1, 9, 700]))
def test_counts_match_sequential_reference(slots, observed_share, seed, checkpoint_count):
    lottery = LotteryOptions(slots=slots, observed=observed_share, seed=seed)
    checkpoints = make_even_checkpoints(slots, checkpoint_count)
    (observed,), _ = sample_lottery_counts(lottery, np.array([4]), np.ones(1), checkpoints)
    # The path is node 4, then its observation stream, then the split tree of the first block.
    key = make_root_key(seed, RandomStream.LOTTERY, 4, 0, 1)
    with np.errstate(over="ignore"):
        for index in range(0, len(checkpoints), len(checkpoints) // 9 + 1):
            expected = sample_reference_prefix_count(key, slots, int(observed[-1]), int(checkpoints[index]))
            assert observed[index] == expected


@Kernel
def sample_exact_and_fast_splits(sizes: np.ndarray, successes: np.ndarray, out: np.ndarray) -> None:
    for index in range(len(sizes)):
        out[0, index] = sample_hypergeometric_split(np.uint64(7), index, sizes[index], successes[index])
        out[1, index] = sample_hypergeometric_split_fast(np.uint64(7), index, sizes[index], successes[index])


def test_fast_split_matches_exact_split_and_is_rarely_undecided():
    generator = np.random.default_rng(0)
    sizes = (34 * (1e9 / 34) ** generator.random(2_000_000) ** 2).astype(int)
    rare_totals = (17 * (sizes / 34) ** generator.random(len(sizes))).astype(int)
    successes = np.where(rare_totals % 3, rare_totals, sizes - rare_totals)
    results = np.empty((2, len(sizes)), int)
    sample_exact_and_fast_splits(sizes, successes, results)
    exact, fast = results
    is_decided = fast != SAMPLE_UNDECIDED
    assert (exact[is_decided] == fast[is_decided]).all()
    assert is_decided.mean() > 0.9


@given(log_uniform_integers(1, 10**7), st.integers(1, 100), st.floats(0.01, 1))
def test_dyadic_checkpoints_are_evenly_spaced_up_to_total(epoch_slots, epochs, fraction):
    total_slots = max(1, int(epoch_slots * epochs * fraction))
    spacings = np.diff(make_dyadic_checkpoints(epoch_slots, total_slots, 512), prepend=0)
    assert spacings.sum() == total_slots
    assert spacings.min() > 0
    assert min(total_slots, 256) <= len(spacings) <= 513
    assert spacings.max() - spacings[:-1].min(initial=spacings.max()) <= 1


def test_dyadic_checkpoints_are_on_split_boundaries():
    assert make_dyadic_checkpoints(11, 11, 4).tolist() == [2, 5, 8, 11]
    assert make_dyadic_checkpoints(11, 33, 6).tolist() == [5, 11, 16, 22, 27, 33]
