"""The accuracy study shows rounding residue as 0 to people, and keeps it in CSV and JSON."""

import csv
import io
import json

import numpy as np
import pytest

import stakescope
from stakescope.errors import format_as_keyword
from stakescope.output.report import Selection
from stakescope.output.writers import write_report
from stakescope.registry import STUDIES
from tests.app_driver import run_app

STUDY = STUDIES["accuracy"]
UNBIASED_SCENARIO = frozendict(quantity="win-probability", threshold=0.0, trials=0)
# About four slots are observed, so every trial has no win and gives the same estimate.
NO_WIN_SCENARIO = frozendict(observed=1e-5, stake=(0.000123, 0.01), trials=100)


def compute_result(**scenario):
    return STUDY.compute_result(STUDY.options_class.from_scenario(scenario))


def render_report(scenario, output_format):
    output = io.StringIO()
    write_report(STUDY.build_report(scenario), {}, output_format, format_as_keyword, output)
    return output.getvalue()


def extract_simulated_cells(table):
    """Return the mean, the variance and the MSE's standard error of each simulated naive row."""
    cells = []
    for line in table.replace("|", " ").splitlines():
        words = line.split()
        if "naive" in words and "simulated" in words:
            mean, variance, _mse, _confidence, mse_se, *_ = words[words.index("simulated") + 1 :]
            cells += [mean, variance, mse_se]
    return cells


@pytest.mark.parametrize("against", ["stake", "slots"])
@pytest.mark.parametrize("observed", [1.0, 0.3, 0.001])
def test_unbiased_estimator_is_charted_with_zero_bias(against, observed):
    report = STUDY.build_report(
        {**UNBIASED_SCENARIO, "measure": "bias", "against": against, "observed": observed}
    )
    for name in ("measure near", "measure wide"):
        (series,) = report.chart_builders[name](Selection()).series
        assert not series.y.any()


async def test_view_shows_zero_bias_for_unbiased_estimator():
    async with run_app(dict(UNBIASED_SCENARIO), (80, 24), view="accuracy") as driver:
        await driver.press("g", "g")
        rows = [line.split() for line in driver.text.splitlines()]
    biases = {row[0]: row[2] for row in rows if row and row[0] in ("naive", "clamped")}
    assert biases == {"naive": "0", "clamped": "0"}


def test_small_real_bias_is_kept():
    slots = 10**9
    points = compute_result(slots=slots, stake=(0.01,), trials=0).points
    # To first order, the bias of −log(1 − k/m) / rate is the odds of a win over 2·m·rate.
    rate = -np.log1p(-0.05)
    expected_bias = np.expm1(0.01 * rate) / (2 * slots * rate)
    assert points.metrics["naive"].bias[0] == pytest.approx(expected_bias, rel=0.01, abs=0)


@pytest.mark.parametrize("output_format", ["table", "markdown"])
def test_identical_trials_show_zero_spread(output_format, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    assert extract_simulated_cells(render_report(NO_WIN_SCENARIO, output_format)) == ["0"] * 6


def test_identical_trials_show_zero_spread_in_a_sweep():
    result = stakescope.accuracy(observed=1e-5, stake=0.000123, trials=100, tolerance=[0.1, 0.2])
    assert extract_simulated_cells(repr(result)) == ["0"] * 6
    assert result.rows["variance"][1] > 0


def test_identical_trials_are_charted_with_zero_variance():
    report = STUDY.build_report({**NO_WIN_SCENARIO, "measure": "variance"})
    chart = report.chart_builders["measure wide"](Selection())
    (marks,) = (series for series in chart.series if series.marker == "+")
    assert marks.y.tolist() == [0, 0]


def test_csv_and_json_keep_rounding_residue():
    raw_variance = compute_result(**NO_WIN_SCENARIO).simulated["naive"].variance[0]
    assert 0 < raw_variance < 1e-20
    csv_rows = list(csv.DictReader(io.StringIO(render_report(NO_WIN_SCENARIO, "csv"))))
    json_rows = json.loads(render_report(NO_WIN_SCENARIO, "json"))["rows"]
    assert float(csv_rows[1]["variance"]) == json_rows[1]["variance"] == raw_variance
