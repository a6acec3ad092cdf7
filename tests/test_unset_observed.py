"""An `observed` of 100% is a value like any other; only a missing one selects the default adversary."""

import json
import shlex

import pytest

import stakescope
from stakescope.config.scenario_files import format_scenario_file
from stakescope.registry import get_all_parameters
from stakescope.scenario_loading import load_grid
from stakescope_tui.app_scenario import get_app_defaults
from stakescope_tui.cli.flags import parse_arguments
from stakescope_tui.parameter_formatting import format_command_line
from stakescope_tui.pinning import build_app_scenarios, merge_pins
from tests.app_driver import run_app


def get_shares_observed(summary):
    return [run["observed"] for run in summary["runs"]]


def test_full_observation_is_not_the_default_attacker(run, write):
    output = json.loads(run("threshold --observed 100% --observed 10% --format json")[1])
    full, partial = output["summary"]["runs"]
    assert (full["observed"], full["hostile_share"], full["attack"]) == (1, None, None)
    assert full["exposed_nodes"] > partial["exposed_nodes"]
    assert full["slots_to_infer"] == stakescope.exposure().rows["slots_to_infer"][0]
    assert get_shares_observed(stakescope.threshold(observed=[1, 0.1], nodes=20).summary) == [1, 0.1]
    for text in ("observed = [1.0, 0.1]", "version = 2\nobserved = [1.0, 0.1]"):
        summary = stakescope.threshold(scenario=write(text, "s.toml"), nodes=20).summary
        assert get_shares_observed(summary) == [1, 0.1]


def test_json_records_the_adversary_that_was_used(run):
    for line, expected in (
        ("threshold", (None, 0.1)),
        ("threshold --observed 1", (1, None)),
        ("epoch", (1, None)),
        ("epoch --hostile-stake 20%", (None, 0.2)),
    ):
        scenario = json.loads(run(f"{line} --nodes 20 --format json")[1])["scenario"]
        assert (scenario["observed"], scenario["hostile_stake"]) == expected


def test_full_observation_with_an_attacker_is_rejected(write):
    with pytest.raises(stakescope.InputError, match="give one of them"):
        stakescope.exposure(scenario=write("observed = 1.0\nhostile_nodes = 0.1", "s.toml"))


def test_stated_and_unstated_observation_survive_saving_and_copying(tmp_path):
    unstated = get_app_defaults()
    scenarios = [unstated | {"observed": 1.0}, unstated]
    path = tmp_path / "saved.toml"
    path.write_text(format_scenario_file(merge_pins(scenarios[0], scenarios[1:]), path, get_all_parameters()))
    assert build_app_scenarios(run.scenario for run in load_grid({}, str(path)).runs) == scenarios
    parsed = parse_arguments(shlex.split(format_command_line(scenarios[0], "threshold", scenarios[1:]))[1:])
    assert build_app_scenarios(run.scenario for run in parsed.grid.runs) == scenarios


async def test_the_threshold_view_shows_full_observation():
    async with run_app({"nodes": 50}, (140, 42), view="threshold") as driver:
        assert "Hostile stake S 10%" in driver.unwrapped_text
        await driver.press("o", "o", "o")
        assert "The adversary observes 100% of slots" in driver.unwrapped_text
        assert "Observed q 100%" in driver.unwrapped_text
        assert driver.app.view.result.current_point.observed == 1
