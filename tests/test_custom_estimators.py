"""A caller's own estimators in `accuracy`: exact sums, trials, charts and errors."""

import numpy as np
import pytest

import stakescope
from stakescope import InputError
from stakescope.config.options import LotteryOptions
from stakescope.numerics.custom_estimators import compute_custom_metrics
from tests.reference import (
    compute_reference_estimate,
    compute_reference_win_probability,
    enumerate_outcomes,
    is_within_reference_tolerance,
)

METRIC_COLUMNS = ("mean", "variance", "mse", "confidence")


def estimate_naive(wins, observed_slots):
    return compute_reference_estimate(wins, observed_slots, 0.05)


def estimate_clamped(wins, observed_slots):
    return np.maximum(estimate_naive(wins, observed_slots), 1e-4)


def estimate_jagged(wins, observed_slots):
    """Rise and fall with the parity of both counts, and be negative without a win."""
    return estimate_naive(wins, observed_slots) * (1 + 0.15 * (-1) ** (wins + observed_slots)) - 1e-5


def select_rows(result, estimator, method):
    is_selected = (result.rows["estimator"] == estimator) & (result.rows["method"] == method)
    return {name: column[is_selected] for name, column in result.rows.items()}


@pytest.mark.parametrize("quantity", ["stake", "win-probability"])
@pytest.mark.parametrize(
    ("active_slots", "observed", "slots"),
    [
        (0.05, 1, 432_000),
        (0.05, 0.1, 30_000),
        (0.05, 1e-6, 1000),
        (0.75, 0.5, 700),
        (1 - 1e-9, 0.9, 300),
        (0.5, 0.5, 1),
    ],
)
def test_exact_metrics_match_the_double_sum(active_slots, observed, slots, quantity):
    lottery = LotteryOptions(active_slots=active_slots, observed=observed, slots=slots)
    stakes = np.array([1e-15, 1e-7, 1e-4, 1.03e-4, 1.1e-4, 0.01, 0.3, 0.31, 0.9, 1.0])

    def estimate(wins, observed_slots):
        naive = compute_reference_estimate(wins, observed_slots, active_slots)
        return naive * (1 + 0.15 * (-1) ** (wins + observed_slots))

    metrics = compute_custom_metrics({"f": estimate}, lottery, stakes, np.full(10, float(slots)), quantity)[
        "f"
    ]
    for index, stake in enumerate(stakes):
        observed_slots, wins, weights = enumerate_outcomes(lottery, stake, slots)
        estimates = estimate(wins, observed_slots)
        true_value = stake
        if quantity != "stake":
            estimates = compute_reference_win_probability(estimates, active_slots)
            true_value = compute_reference_win_probability(stake, active_slots)
        mean = (weights * estimates).sum()
        assert metrics.mean[index] == pytest.approx(mean, rel=1e-9, abs=0)
        variance = (weights * (estimates - mean) ** 2).sum()
        assert metrics.variance[index] == pytest.approx(variance, rel=1e-7, abs=1e-25 * mean**2)
        assert metrics.mse[index] == pytest.approx(
            (weights * (estimates - true_value) ** 2).sum(), rel=1e-7, abs=0
        )
        confidence = (weights * is_within_reference_tolerance(estimates, true_value, 0.1)).sum()
        assert metrics.confidence[index] == pytest.approx(confidence, abs=1e-10)


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"observed": 0.02, "trials": 600_000, "stake": 2e-4},
        {"against": "slots"},
        {"quantity": "win-probability"},
    ],
    ids=str,
)
def test_copy_of_the_clamp_gets_the_clamps_numbers_in_sums_and_trials(keywords):
    result = stakescope.accuracy(estimators={"copy": estimate_clamped}, **keywords)
    for method in ("exact", "simulated"):
        copy = select_rows(result, "copy", method)
        clamped = select_rows(result, "clamped", method)
        for name in (*METRIC_COLUMNS, "floor_chance"):
            assert copy[name] == pytest.approx(
                clamped[name], rel=1e-6, abs=1e-13 if name == "confidence" else 1e-17
            )
    assert result.summary["confidence_copy"] == pytest.approx(result.summary["confidence_clamped"])
    assert result.summary["mse_ratio_copy"] == pytest.approx(result.summary["mse_ratio"])
    without = stakescope.accuracy(**keywords)
    assert result.rows["mse"][result.rows["estimator"] != "copy"].tolist() == without.rows["mse"].tolist()


def test_trials_of_a_non_monotone_estimator_agree_with_its_sums():
    result = stakescope.accuracy(
        estimators={"jagged": estimate_jagged}, observed=0.02, stake=[1e-6, 0.003, 0.1], trials=200_000
    )
    exact = select_rows(result, "jagged", "exact")
    simulated = select_rows(result, "jagged", "simulated")
    assert simulated["mean"][0] < 0
    assert (np.abs(simulated["mse"] - exact["mse"]) < 4.5 * simulated["mse_se"]).all()
    assert (
        np.abs(simulated["confidence"] - exact["confidence"]) <= 4.5 * simulated["confidence_se"] + 3e-5
    ).all()
    assert f"{result.summary['mse_ratio_jagged']:.0%} of naive's" in result.sentences[0]


def test_charts_plot_the_estimators_exact_values():
    estimators = {"jagged": estimate_jagged}
    (axes,) = stakescope.accuracy(estimators=estimators, trials=9, measure="ratio").figure(2).axes
    (line,) = (line for line in axes.lines if line.get_label() == "jagged")
    point = stakescope.accuracy(estimators=estimators, trials=0, stake=line.get_xdata()[-1]).rows["mse"]
    assert 1 < line.get_ydata()[-1] == pytest.approx(point[2] / point[0])
    assert line.get_ydata().max() <= axes.get_ylim()[1]
    comparison = stakescope.accuracy(estimators=estimators, trials=0, epochs=[1, 2]).figure(3)
    assert "jagged" in comparison.get_suptitle()
    assert "(jagged)" in comparison.subfigs[0].get_suptitle()


def test_function_may_modify_its_arguments():
    def estimate_in_place(wins, observed_slots):
        wins += 1
        return wins / observed_slots

    result = stakescope.accuracy(estimators={"a": estimate_in_place, "b": estimate_clamped}, stake=1e-4)
    for method in ("exact", "simulated"):
        assert select_rows(result, "b", method)["mse"] == pytest.approx(
            select_rows(result, "clamped", method)["mse"]
        )


@pytest.mark.parametrize(
    ("estimators", "message"),
    [
        ({"mine": lambda wins, slots: 1 // 0}, "^estimator 'mine' raised ZeroDivisionError: "),
        ({"mine": lambda wins: wins}, "^estimator 'mine' raised TypeError: "),
        ({"mine": lambda wins, slots: max(wins, 1)}, "^estimator 'mine' "),
        ({"mine": lambda wins, slots: 0.1}, r"^estimator 'mine' returned shape \(\) for"),
        ({"mine": lambda wins, slots: wins[:, None]}, "^estimator 'mine' returned shape"),
        ({"mine": lambda wins, slots: None}, "^estimator 'mine' must return an array of real numbers"),
        ({"mine": lambda wins, slots: wins * 1j}, "^estimator 'mine' must return an array of real numbers"),
        ({"mine": lambda wins, slots: 1 / wins}, "'mine' returned inf for wins=0, observed_slots=432000;"),
        ({"mine": 3}, "^estimator 'mine' must be a function"),
        ({"Clamped": estimate_naive}, "built-in"),
        ({"a\x1b[31m": estimate_naive}, "printable characters"),
        ([estimate_naive], "^estimators must map names to functions"),
    ],
)
def test_invalid_estimator_is_named_in_the_error(estimators, message):
    with pytest.raises(InputError, match=message) as caught:
        stakescope.accuracy(estimators=estimators)
    assert str(caught.value).isprintable()


@pytest.mark.parametrize("keywords", [{"observed": 0.5, "epochs": 2000}, {"trials": 10**9}])
def test_oversized_job_is_refused_before_the_function_is_called(keywords):
    calls = []
    with pytest.raises(InputError, match="past the limit of 2,000,000,000 outcomes or trials"):
        stakescope.accuracy(estimators={"mine": lambda *counts: calls.append(counts)}, **keywords)
    assert not calls


def test_oversized_curves_are_refused_before_any_is_summed():
    calls = []

    def record_call(wins, observed_slots):
        calls.append(len(wins))
        return wins / observed_slots

    result = stakescope.accuracy(
        estimators={"mine": record_call}, observed=0.5, epochs=3, stake=1.0, trials=0
    )
    calls.clear()
    with pytest.raises(InputError, match="past the limit"):
        result.figure()
    assert not calls
