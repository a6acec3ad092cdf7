"""Simulated accuracy metrics, compared with the exact ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stakescope.config.options import LotteryOptions
from stakescope.model.estimators import ESTIMATORS
from stakescope.numerics.alias_tables import build_alias_table
from stakescope.numerics.exact import broadcast_points, compute_exact_metrics, compute_floor_probability
from stakescope.numerics.monte_carlo import simulate_accuracy
from stakescope.registry import STUDIES
from stakescope.studies.accuracy.compute import iter_with_previews
from stakescope.studies.accuracy.options import AccuracyOptions


def simulate_final_metrics(lottery, trial_count, stakes, quantity="stake"):
    points = broadcast_points(np.array(stakes), lottery.total_slots)
    return list(simulate_accuracy(lottery, trial_count, *points, quantity))[-1]


@pytest.mark.parametrize(
    ("parameters", "stake", "quantity"),
    [
        ({}, 1e-4, "stake"),
        ({"threshold": 0}, 5e-5, "stake"),
        ({"observed": 0.1}, 1e-2, "stake"),
        ({"observed": 0.01}, 1.05e-4, "win-probability"),
        ({"observed": 0.2, "active_slots": 0.5, "slots": 20, "threshold": 0.25}, 0.3, "stake"),
        ({"observed": 1e-6, "active_slots": 0.9, "slots": 12, "tolerance": 0.9}, 0.6, "stake"),
        ({"observed": 0.5, "slots": 10**9, "tolerance": 0.001, "threshold": 0.1}, 0.1, "stake"),
        ({"observed": 0.5, "active_slots": 0.99, "slots": 5000, "tolerance": 0.02}, 0.5, "stake"),
    ],
)
def test_simulated_metrics_match_exact_metrics(parameters, stake, quantity):
    lottery = LotteryOptions(**parameters)
    simulated = simulate_final_metrics(lottery, 1_500_000, [stake], quantity)
    exact = compute_exact_metrics(lottery, stake, lottery.slots, quantity)
    floor_probability = compute_floor_probability(lottery, stake, lottery.slots)
    for name in ESTIMATORS:
        actual = simulated[name]
        expected = exact[name]
        assert actual.trial_count == 1_500_000
        assert abs(actual.mse - expected.mse) <= 4.5 * actual.mse_se
        assert abs(actual.confidence - expected.confidence) <= 4.5 * actual.confidence_se + 1e-9
        assert abs(actual.mean - expected.mean) <= 4.5 * np.sqrt(expected.variance / actual.trial_count)
        assert abs(actual.variance - expected.variance) <= 9 * actual.mse_se + expected.variance * 0.02
        assert actual.floor_probability == pytest.approx(floor_probability, abs=0.002)


def test_standard_errors_match_deviation_over_seeds():
    results = []
    for seed in range(150):
        results.append(simulate_final_metrics(LotteryOptions(seed=seed, observed=0.1), 1000, [5e-3])["naive"])
    for field in ("mse", "confidence"):
        reported_error = np.mean([getattr(metrics, f"{field}_se")[0] for metrics in results])
        measured_error = np.std([getattr(metrics, field)[0] for metrics in results])
        assert measured_error / reported_error == pytest.approx(1, abs=0.2)


def test_points_have_separate_streams_and_no_clamped_metrics_below_threshold():
    metrics = simulate_final_metrics(LotteryOptions(), 1000, [5e-5, 0.01, 0.01 + 1e-12])
    assert abs(metrics["naive"].mean[1] - metrics["naive"].mean[2]) > 1e-8
    assert np.isnan(metrics["clamped"].mse).tolist() == [True, False, False]


def test_point_does_not_depend_on_thread_count_or_other_points(monkeypatch):
    lottery = LotteryOptions(observed=0.1)
    two_point_metrics = simulate_final_metrics(lottery, 5_000_000, [1e-4, 1e-2])
    monkeypatch.setattr("stakescope.runtime.threads.CPU_COUNT", 1)
    for name, metrics in simulate_final_metrics(lottery, 5_000_000, [1e-2]).items():
        assert metrics.mse[0] == two_point_metrics[name].mse[1]


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30).filter(lambda weights: sum(weights) > 1e-6))
def test_alias_table_preserves_weights(weights):
    size = len(weights)
    keep_probabilities = np.array(weights)
    aliases = np.empty(size, np.int64)
    build_alias_table(keep_probabilities, aliases, np.empty_like(aliases))
    keep_probabilities = np.minimum(keep_probabilities, 1)
    probabilities = (keep_probabilities + np.bincount(aliases, 1 - keep_probabilities, size)) / size
    np.testing.assert_allclose(probabilities, np.array(weights) / sum(weights), atol=1e-12)


def test_default_seed_reproduces_released_mean_with_tied_weights():
    lottery = LotteryOptions(slots=50, active_slots=0.5, observed=0.5)
    metrics = simulate_final_metrics(lottery, 10_000, [1.0])["naive"]
    assert metrics.mean[0] == pytest.approx(0.8971810764088609, rel=1e-9)


def test_preview_equals_run_with_fewer_trials():
    study = STUDIES["accuracy"]
    options = AccuracyOptions.from_scenario({"stake": (0.01,), "trials": 100})
    results = list(iter_with_previews(study.iter_results(options)))
    assert [result.trial_count for result in results] == [0, 16, 64, 100]
    expected = study.compute_result(AccuracyOptions.from_scenario({"stake": (0.01,), "trials": 64}))
    assert results[2].simulated["naive"].mse == expected.simulated["naive"].mse
