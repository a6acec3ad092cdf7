"""List parameters follow one rule as flags, form fields, scenario keys and Python keywords."""

import json
import pickle
import shlex

import numpy as np
import pandas
import pytest

import stakescope
from stakescope.config.scenario_files import format_scenario_file
from stakescope.errors import InputError
from stakescope.registry import get_all_parameters
from stakescope.scenario_loading import load_scenario
from stakescope_tui.app_scenario import get_app_defaults
from stakescope_tui.cli.flags import parse_arguments
from stakescope_tui.parameter_formatting import format_command_line

PARAMETERS = get_all_parameters()


@pytest.fixture(params=["flag", "form", "file", "python"])
def parse_text(request, write):
    def parse_text(name, text):
        parameter = PARAMETERS[name]
        if request.param == "flag":
            return parse_arguments([parameter.flag, text]).explicit_values[name]
        if request.param == "form":
            return parameter.parse_line(text)
        if request.param == "file":
            return load_scenario(write(f"{name} = {json.dumps(text)}", "scenario.toml"))[name]
        return parameter.parse_value_or_sweep(text)

    return parse_text


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("wins", "20,45", (20, 45)),
        ("wins", "187 187 187", (187, 187, 187)),
        ("wins", "1,000 2,050", (1000, 2050)),
        ("expected", "20, 45", (20, 45)),
        ("expected", "20,45,30", (20, 45, 30)),
        ("expected", "9.5,8.5; 7", (9.5, 8.5, 7)),
        ("expected", "0,05", (0.05,)),
        ("stake", "2 % 5 M 1 / 4", (0.02, 5e6, 0.25)),
        ("stake", "1%,2%", (0.01, 0.02)),
        ("stake", "5,000,000", (5e6,)),
        ("stake", "5 000 000", (5e6,)),
        ("watch_stake", "0,5%", (0.005,)),
        ("watch_rank", "2,14", (2, 14)),
        ("watch", "n2,n1450", ("n2", "n1450")),
        ("watch", '"Oak, Inc", big pool', ("Oak, Inc", "big pool")),
    ],
)
def test_text_gives_the_same_list_everywhere(parse_text, name, text, expected):
    assert parse_text(name, text) == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("expected", "20,45", "write 20.45 or '20 45'"),
        ("expected", "9,5 10,5", "write 9.5 or '9 5'"),
        ("wins", "187,190", "write 187190 or '187 190'"),
        ("stake", "2,5M", "write 2.5M or '2 5M'"),
        ("watch_stake", "1,5%", "write 1.5% or '1 5%'"),
        ("watch_rank", "1,450", "write 1450 or '1 450'"),
        ("stake", "2M 5 000 000", "'000' looks like part of a number"),
        ("stake", "0 0", "at least one value above 0"),
        ("wins", "501:7 3", "an epoch for only some values"),
        ("wins", "501:7 501:3", "epoch 501 2 times"),
    ],
)
def test_ambiguous_text_is_rejected_everywhere(parse_text, name, text, message):
    with pytest.raises(InputError, match=message):
        parse_text(name, text)


@pytest.mark.parametrize(
    "wins",
    [
        {501: 7, 502: 3},
        {"501": 7, "502": "3"},
        "501:7 502:3",
        pandas.Series({501: 7, 502: 3}),
        pandas.DataFrame({"epoch": [502, 501], "blocks": [3, 7]}).set_index("epoch")["blocks"],
    ],
)
def test_mapping_keys_are_epochs(wins):
    result = stakescope.infer(wins=wins, expected=9)
    assert result.summary["wins"] == 10
    assert result.summary["luck"][0]["expected"] == 18
    assert dict(zip(result.rows["epoch"], result.rows["wins"], strict=True)) == {501: 7, 502: 3}


def test_mappings_are_matched_by_epoch():
    result = stakescope.infer(wins={502: 0, 501: 19}, stake={501: "20M", 502: "40M"}, total_stake="20B")
    assert result.rows["stake"].tolist() == [0.002, 0.001]
    assert result.summary["luck"][0]["since"] == 502
    assert pickle.loads(pickle.dumps(result)).summary == result.summary
    assert stakescope.infer(wins=[7, 3], expected={9: 4, 8: 6}).rows["expected"].tolist() == [6, 4]


@pytest.mark.parametrize(
    "wins",
    [
        pandas.Series([7, 3]),
        pandas.Series([7, 3], pandas.date_range("2026-01-01", periods=2)),
        np.array([7.0, 3.0]),
        {501: 7, 502: 3}.values(),
    ],
)
def test_containers_without_epochs_give_the_order(wins):
    rows = stakescope.infer(wins=wins, expected=np.array(9)).rows
    assert (rows["epoch"].tolist(), rows["wins"].tolist()) == ([1, 2], [7, 3])


@pytest.mark.parametrize(
    ("command", "keywords", "message"),
    [
        ("infer", {"wins": {7, 3}, "expected": 9}, "wins is a set"),
        ("infer", {"wins": b"7 3", "expected": 9}, "wins is bytes"),
        ("infer", {"wins": pandas.DataFrame({501: [7], 502: [3]}), "expected": 9}, "2 dimensions"),
        ("infer", {"wins": pandas.Series([7, 3])[::-1], "expected": 9}, "index that may not be epochs"),
        ("infer", {"wins": {"oak": 7}, "expected": 9}, "'oak' is not an epoch number"),
        ("infer", {"wins": {1: 7, 2: 3}, "expected": {2: 9, 3: 9}}, "epoch 1 is in only one"),
        ("infer", {"wins": {2: 7, 1: 3}, "expected": [4, 9]}, "order of expected is ambiguous"),
        ("exposure", {"stake": {0.01: 0.02}}, "stake is a mapping"),
        ("epoch", {"watch_rank": {2: 5}}, "watch_rank is a mapping"),
        ("epoch", {"epochs": bytearray(b"2")}, "epochs is bytes"),
        ("nodes", {"stakes": b"pools.csv"}, "stakes is bytes"),
    ],
)
def test_containers_that_would_be_misread_are_rejected(command, keywords, message):
    with pytest.raises(InputError, match=message):
        getattr(stakescope, command)(**keywords)


def test_set_is_sorted_where_order_does_not_matter():
    assert PARAMETERS["watch"].parse_value_or_sweep({"n7", "n2", "n5"}) == ("n2", "n5", "n7")


@pytest.mark.parametrize(("name", "value"), [("wins", {502: 3, 501: 7}), ("watch", ["Oak, Inc", 'a "b"'])])
def test_list_survives_the_form_a_saved_file_and_the_command_line(name, value, tmp_path):
    parameter = PARAMETERS[name]
    path = tmp_path / "scenario.toml"
    values = parameter.parse_value_or_sweep(value)
    assert parameter.parse_line(parameter.format_line(values)) == values
    path.write_text(format_scenario_file({name: values}, path, PARAMETERS))
    assert load_scenario(str(path))[name] == values
    arguments = shlex.split(format_command_line(get_app_defaults() | {name: values}, "epoch"))
    assert parse_arguments(arguments[1:]).explicit_values[name] == values


def test_json_output_records_the_epochs(run):
    output = json.loads(run("infer --wins 501:7 --wins 502:3 --expected 9 --format json")[1])
    assert output["scenario"]["wins"] == "501:7 502:3"
