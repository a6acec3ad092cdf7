"""The epoch study: its estimators, populations and selection of watched nodes."""

import numpy as np
import pytest

import stakescope
from stakescope.config.options import PopulationOptions
from stakescope.errors import InputError
from stakescope.model.estimators import CLAMPED
from stakescope.model.lottery import (
    compute_win_probability,
    estimate_stake_mle,
    is_declared,
    is_within_tolerance,
)
from stakescope.readers.populations import load_population
from stakescope.studies.epoch.compute import run_epoch
from stakescope.studies.epoch.options import EpochOptions


def compute_epoch_result(**scenario):
    return next(run_epoch(EpochOptions.from_scenario(scenario)))


def test_estimators_handle_boundary_values():
    wins = np.array([0, 0, 5, 4, 2])
    observed_slots = np.array([0, 9, 5, 5, 432_000])
    naive_estimates = estimate_stake_mle(wins, observed_slots, 0.05)
    np.testing.assert_allclose(naive_estimates, [np.nan, 0, 1, 1, 9.025818e-5], rtol=1e-6)
    np.testing.assert_array_equal(CLAMPED.estimate_stake(naive_estimates, 1e-4), [np.nan, 1e-4, 1, 1, 1e-4])
    assert np.isnan(CLAMPED.estimate_stake(np.array(0.5), 1e-4, 9e-5))
    assert compute_win_probability(1e-11, 0.05) == pytest.approx(5.129329438753e-13, rel=1e-11, abs=0)
    assert is_within_tolerance(1e-4, 1e-4 / 0.9, 0.1)


def test_lomax_population_has_undeclared_nodes_unlike_pareto():
    lomax = load_population(PopulationOptions(nodes=2000, distribution="lomax"))
    pareto = load_population(PopulationOptions(nodes=2000, distribution="pareto"))
    assert lomax.stakes.sum() == pytest.approx(1)
    assert 1 - lomax.count_declared(1e-4) / 2000 == pytest.approx(0.27, abs=0.03)
    assert pareto.stakes.min() > 2.7e-4


def test_stake_equal_to_threshold_is_declared_despite_rounding():
    population = load_population(PopulationOptions(nodes=49, distribution="equal"))
    assert population.count_declared(1 / 49) == 49
    assert is_declared(0.3, 0.1 + 0.2)
    assert not is_declared(0.3, 0.3000001)


def test_lognormal_shape_is_standard_deviation_of_log_stakes():
    population = load_population(PopulationOptions(distribution="lognormal", shape=2))
    assert np.log(population.stakes).std() == pytest.approx(2, rel=0.05)


def test_population_sort_is_stable():
    population = load_population(PopulationOptions(stakes=[1, 2] * 50))
    assert population.row_indices.tolist() == [*range(1, 100, 2), *range(0, 100, 2)]


def test_checkpoint_count_is_capped_at_slot_count():
    trajectories = compute_epoch_result(slots=3).simulate_checkpoints(np.array([0]), 10)
    assert trajectories.slots.tolist() == [1, 2, 3]


def test_groups_contain_largest_and_smallest_declared_nodes():
    result = compute_epoch_result()
    stakes = result.population.stakes
    last_near_node = result.groups["near"][-1]
    assert result.groups["top"] == [0, 1, 2, 3, 4]
    assert stakes[last_near_node] >= 1e-4 > stakes[last_near_node + 1]


def test_near_group_without_threshold_ends_at_two_expected_wins_per_epoch():
    result = compute_epoch_result(threshold=0.0, epochs=3)
    last_near_node = result.groups["near"][-1]
    expected_wins = 432_000 * compute_win_probability(result.population.stakes, 0.05)
    assert expected_wins[last_near_node] >= 2 > expected_wins[last_near_node + 1]


def test_default_seed_gives_released_win_counts():
    result = compute_epoch_result()
    final_wins = result.simulate_checkpoints(result.watched_nodes, 1).wins[:, 0]
    assert final_wins.tolist() == [311, 308, 271, 231, 169, 0, 3, 1, 3, 2]


def test_nodes_are_selected_by_id_prefix_rank_and_stake(write):
    path = write("id,stake\nalpha,50\nalphabet,30\nBeta,15\ngamma,5\n")
    result = compute_epoch_result(
        stakes=path, top=0, near=0, watch=("alpha", "be"), watch_rank=(2,), watch_stake=(0.04,)
    )
    assert result.groups == {"watched": [0, 2, 1, 3]}
    with pytest.raises(InputError, match="2 node ids start with 'al'"):
        compute_epoch_result(stakes=path, watch=("al",))


@pytest.mark.parametrize(
    ("keywords", "expected_message"),
    [
        ({"threshold": 0.5}, "above every stake"),
        ({"top": 15, "near": 15}, "20 watched nodes"),
        ({"top": 0, "near": 0}, "no node is watched"),
        ({"watch_rank": (2001,)}, "no rank 2,001"),
    ],
)
def test_invalid_node_selection_raises_input_error(keywords, expected_message):
    with pytest.raises(InputError, match=expected_message):
        stakescope.epoch(**keywords)
