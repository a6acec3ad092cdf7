"""Scenario and lesson files in format version 1 give the same numbers as in release 0.2.0."""

from dataclasses import replace
from pathlib import Path

import pytest

import stakescope
from stakescope_tui.lessons.files import load_lesson, serialize_with_step
from stakescope_tui.lessons.templates import render_template

DEFAULT_ATTACKER_SHARE = pytest.approx(0.0585, abs=5e-5)
ONE_PATH_SHARE = pytest.approx(0.0003439)


@pytest.fixture
def write_version_1(write):
    return lambda text: write(f"version = 1\n{text}", "old.toml")


def test_saved_observed_of_one_is_unset(write_version_1):
    path = write_version_1('observed = 1.0\nhonest_nodes = "one"\npeers = 4\nhops = 3\npaths = 1')
    assert stakescope.threshold(scenario=path).summary["observed"] == DEFAULT_ATTACKER_SHARE
    assert stakescope.exposure(scenario=path).rows["slots_to_infer"].tolist() == [156_010]


def test_saved_sweep_keeps_its_runs_and_labels_their_adversary(write_version_1):
    path = write_version_1("observed = [1.0, 0.1]")
    runs = stakescope.threshold(scenario=path).summary["runs"]
    assert [run["observed"] for run in runs] == [DEFAULT_ATTACKER_SHARE, 0.1]
    assert [run["with_observed"] for run in runs] == [None, 0.1]
    assert stakescope.exposure(scenario=path).rows["with_observed"].tolist() == [1, 0.1]


def test_typed_100_percent_is_full_observation(write_version_1):
    path = write_version_1('observed = "100%"\nnodes = 20')
    assert stakescope.threshold(scenario=path).summary["observed"] == 1


@pytest.mark.parametrize("observed", ["1.0", "1", '"100%"'])
def test_attacker_overrides_observed_of_one(write_version_1, observed):
    path = write_version_1(f"observed = {observed}\nhostile_nodes = 0.1")
    assert stakescope.epoch(scenario=path).summary["observed"] == ONE_PATH_SHARE
    path = write_version_1(f"observed = {observed}\n[[pins]]\nhostile_nodes = 0.1")
    assert stakescope.epoch(scenario=path).summary["runs"][1]["observed"] == ONE_PATH_SHARE


def test_logos_preset_keeps_one_path_and_no_fallback(write_version_1):
    path = write_version_1('preset = "logos"\nhostile_nodes = "10%"\nstake = "0.1%"')
    result = stakescope.exposure(scenario=path)
    assert (result.summary["observed"], result.summary["attack"]) == (ONE_PATH_SHARE, "observe")
    assert round(result.rows["slots_to_infer"][0] / 31_557_600) == 203
    assert stakescope.exposure(scenario=path, preset="logos").summary["attack"] == "drop"


@pytest.mark.parametrize(
    "presets", ['preset = ["logos", "mina"]', 'preset = "mina"\n[[pins]]\npreset = "logos"']
)
@pytest.mark.parametrize(("paths", "expected"), [("", 0.0003439), ("paths = 3", 0.00103067)])
def test_compared_presets_keep_the_files_paths(write_version_1, presets, paths, expected):
    path = write_version_1(f"hostile_nodes = 0.1\n{paths}\n{presets}")
    runs = stakescope.epoch(scenario=path).summary["runs"]
    assert [run["observed"] for run in runs] == pytest.approx([expected] * 2, rel=1e-5)


def test_saved_shares_of_one_are_not_ambiguous(write_version_1):
    path = write_version_1("observed = 1.0\nhostile_nodes = 1.0\nstake = [32.0, 1.0]\ntotal_stake = 10000.0")
    result = stakescope.exposure(scenario=path)
    assert result.rows["stake"].tolist() == [0.0032, 1]
    assert result.summary["observed"] == 1


LESSON = """
view = "threshold"
paths = 3
observed = "10%"
[[steps]]
title = "One preset"
preset = "logos"
observed = 1.0
[[steps]]
title = "Two presets"
preset = ["logos", "mina"]
hostile_nodes = 0.1
"""


def test_lesson_renders_unset_observed_as_100_percent(write_version_1):
    path = write_version_1('[[steps]]\nview = "luck"\ntext = "{observed}"\nobserved = 1.0')
    (step,) = load_lesson(Path(path)).steps
    assert render_template(step.text, step.view, step.scenario, None) == "100%"


def test_lesson_presets_keep_shared_paths(write_version_1):
    first, second = load_lesson(Path(write_version_1(LESSON))).steps
    assert (first.scenario["slots"], first.scenario["observed"]) == (648_000, None)
    for scenario in (first.scenario, second.scenario, *second.pins):
        assert (scenario["paths"], scenario["fallback"]) == (3, "off")


@pytest.mark.parametrize("values", [{"observed": 1.0}, {"observed": None, "fallback": "on", "paths": 2}])
def test_step_added_to_version_1_lesson_keeps_its_values(write_version_1, values):
    path = Path(write_version_1(LESSON))
    steps = load_lesson(path).steps
    step = replace(steps[0], scenario={**steps[0].scenario, **values})
    path.write_text(serialize_with_step(path, step))
    *earlier_steps, added_step = load_lesson(path).steps
    assert earlier_steps == steps
    assert {name: added_step.scenario[name] for name in values} == values
