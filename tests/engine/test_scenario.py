"""Parameter parsing, options classes, presets and scenario files."""

import os
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stakescope.config.base_options import get_parameters
from stakescope.config.options import LotteryOptions, PopulationOptions
from stakescope.config.presets import PRESETS, expand_preset, find_matching_preset
from stakescope.config.scenario_files import format_scenario_file
from stakescope.config.value_types import format_exact_number
from stakescope.errors import InputError
from stakescope.registry import get_all_parameters
from stakescope.scenario_loading import load_grid, load_scenario
from stakescope_tui.app_scenario import get_app_defaults
from tests.strategies import scenarios

PARAMETERS = get_all_parameters()

# A file as the first release wrote it. Every later release must load all its values.
VERSION_1 = """
version = 1
observed = 0.1
threshold = 3.3e-05
tolerance = 0.2
active_slots = 0.03333333333333333
slots = 648000
epochs = 3
seed = 9
nodes = 500
distribution = "pareto"
shape = 3.0
stakes = "data/pools.csv"
id_column = "Pool"
stake_column = "Stake"
decimal = "comma"
top = 2
near = 3
watch = ["pool1"]
watch_rank = [7]
watch_stake = [0.001]
axis = "absolute"
all_nodes = true
checkpoints = 4
stake = [0.01, 0.02]
trials = 10
quantity = "win-probability"
against = "slots"
measure = "floor"
histogram = "linear"
observed_slots = 1000
total_wins = "sum"
total_stake = 5.0
wins = 3
expected = 9.0
coverage = 0.9
level = 0.7
sweep = "epochs"
rule = "fast"
observers = 9
topology = "star"
shares = "skewed"
rounds = 50
signal = "poisson"
truth = 2.0
samples = 30
"""


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("threshold", "1e-4", 1e-4),
        ("threshold", "0", 0),
        ("active_slots", "1/30", 1 / 30),
        ("observed", " 5 % ", 0.05),
        ("observed", "0,05", 0.05),
        ("slots", "432_000", 432_000),
        ("slots", "432,000", 432_000),
        ("slots", "1E9", 10**9),
        ("topology", "Small World", "small-world"),
        ("stake", "1%, 2e-3 1/4", (0.01, 0.002, 0.25)),
        ("watch", 'a, "b, c"', ("a", "b, c")),
        ("rounds", "", None),
        ("truth", "−2", -2),
        ("observed", "1e-9", 1e-9),
        ("all_nodes", "Yes", True),
        ("all_nodes", "no", False),
    ],
)
def test_parse_line_accepts_common_notations(name, text, value):
    assert PARAMETERS[name].parse_line(text) == value


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("observed", "2", "from 1e-9 to 1"),
        ("observed", "nan", "must be a number"),
        ("observed", "1/0", "divide by zero"),
        ("slots", "1.5", "whole"),
        ("slots", "1e999", "from 1 to 1,000,000,000"),
        ("slots", "432.000", "thousands or decimals"),
        ("truth", "1,500", "thousands or decimals"),
        ("rule", "best", "one of mle"),
        ("seed", "", "empty"),
    ],
)
def test_parse_line_error_names_the_cause(name, text, cause):
    with pytest.raises(InputError, match=cause):
        PARAMETERS[name].parse_line(text)


@given(st.text() | st.text('0123456789.,e-+/%_ "', max_size=12))
def test_arbitrary_text_round_trips_or_raises_input_error(text):
    for parameter in PARAMETERS.values():
        try:
            value = parameter.parse_line(text)
        except InputError as error:
            assert str(error)
            assert "\n" not in str(error)
        else:
            assert parameter.parse_line(parameter.format_line(value)) == value


@given(st.floats(1e-15, 1))
def test_formatted_number_parses_back_exactly(value):
    assert PARAMETERS["threshold"].parse_line(format_exact_number(value)) == value


def test_explicit_values_override_a_preset():
    scenario = expand_preset({"slots": 5, "preset": "logos"})
    assert scenario["slots"] == 5
    assert scenario["active_slots"] == 1 / 30
    assert find_matching_preset(scenario) == "custom"
    assert scenario["threshold"] == 3.3e-5
    assert find_matching_preset(expand_preset({"preset": "cardano"})) == "cardano"


def test_slots_times_epochs_is_limited():
    assert LotteryOptions(slots=10**8, epochs=10).total_slots == 10**9
    with pytest.raises(InputError, match="1,000,000,000 slots"):
        LotteryOptions(epochs=10_000)


@given(scenarios)
def test_saved_scenario_round_trips(tmp_path, scenario):
    path = tmp_path / "saved.toml"
    path.write_text(format_scenario_file(scenario, path, PARAMETERS))
    assert get_app_defaults() | load_scenario(path) == scenario


def test_version_1_file_loads_every_value(tmp_path):
    (tmp_path / "old.toml").write_text(VERSION_1)
    scenario = load_scenario(tmp_path / "old.toml")
    stored = tomllib.loads(VERSION_1) | {"stakes": str(tmp_path / "data/pools.csv")}
    del stored["version"]
    for name, value in stored.items():
        recorded = PARAMETERS[name].serialize_value(scenario[name])
        if isinstance(value, list):
            value = tuple(value)
        assert recorded == value


def test_stake_file_path_is_stored_relative_to_the_scenario(tmp_path):
    text = format_scenario_file(
        {"stakes": str(tmp_path / "pools.csv")}, tmp_path / "talks" / "one.toml", PARAMETERS
    )
    assert 'stakes = "../pools.csv"' in text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("treshold = 1e-4", "did you mean threshold"),
        ("version = 3", "reads versions 1 and 2"),
        ("observed = 3", "observed '3': must be"),
        ("observed = [[1]]", "plain value"),
        ("stakes = [1, 2]", "a file's name"),
        ("seed = 1\nSeed = 2", "set twice"),
        ("observed = ", "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
    ],
)
def test_invalid_scenario_file_error_names_the_cause(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_scenario(tmp_path / "bad.toml")


@pytest.mark.parametrize("name", ["-", "/dev/stdin", "/dev/fd/63", "/proc/self/fd/11", "fifo"])
def test_stakes_from_a_pipe_cannot_be_saved(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("fifo")
    with pytest.raises(InputError, match="pipe"):
        format_scenario_file({"stakes": name}, tmp_path / "saved.toml", PARAMETERS)


def test_options_validate_and_compare_by_value():
    assert LotteryOptions(observed="10%") == LotteryOptions(observed=0.1) != LotteryOptions()
    for invalid_values in ({"observed": 10}, {"slots": 1.5}, {"seed": None}, {"observed": [1]}):
        with pytest.raises(InputError, match=next(iter(invalid_values))):
            LotteryOptions(**invalid_values)


def test_symlinked_scenario_resolves_paths_and_accepts_flag_style_keys(tmp_path):
    (tmp_path / "talks").mkdir()
    (tmp_path / "talks/one.toml").write_text('stakes = "pools.csv"\nActive-Slots = 0.1')
    (tmp_path / "link.toml").symlink_to("talks/one.toml")
    scenario = load_scenario(tmp_path / "link.toml")
    assert scenario == {"stakes": str(tmp_path.resolve() / "talks/pools.csv"), "active_slots": 0.1}


def test_options_differ_after_their_file_changes(write):
    original = PopulationOptions(stakes=write("1\n2\n"))
    assert (
        original == PopulationOptions(stakes=original.stakes) != PopulationOptions(stakes=write("1\n2\n3\n"))
    )


@pytest.mark.parametrize(
    ("name", "text", "values"),
    [
        ("expected", "9, 5", (9, 5)),
        ("wins", "9,5", (9, 5)),
        ("wins", "1,034", (1034,)),
    ],
)
def test_history_parses_equally_in_form_and_flag(name, text, values):
    parameter = get_all_parameters()[name]
    assert parameter.parse_line(text) == parameter.parse_value([text]) == values


def test_stored_scenarios_are_immutable(write):
    path = write("seed = [1, 2]\n[[pins]]\nnodes = 5", "saved.toml")
    saved = load_scenario(path)
    run = load_grid({}, path).runs[0]
    scenarios = [PRESETS["paper"], get_app_defaults(), saved, *saved["pins"], run.scenario, run.varied_values]
    for mapping in (*scenarios, PRESETS, get_all_parameters(), get_parameters(LotteryOptions)):
        with pytest.raises(TypeError, match="does not support item assignment"):
            mapping["seed"] = 3
