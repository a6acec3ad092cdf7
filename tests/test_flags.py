"""An explicit parameter either changes the output, or is rejected with a reason."""

import dataclasses
import hashlib
import re
import shlex
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import stakescope
from stakescope.charts.figure import draw_figure
from stakescope.charts.specification import Axis, Chart, Series
from stakescope.config.value_types import BooleanType, ChoiceType, NumberType
from stakescope.errors import InputError
from stakescope.output.report import Selection
from stakescope.output.serialization import LazyRecords, to_json_value
from stakescope.registry import STUDIES, STUDIES_BY_VIEW, get_all_parameters
from stakescope.studies.base import reject_unused_parameters
from stakescope.studies.infer.win_records import infer_from_best_source
from stakescope_tui.app_scenario import get_app_defaults, get_app_parameter
from stakescope_tui.cli.flags import parse_arguments

# For each parameter, a value that no context below has. Without an entry, `get_test_value` derives one from
# the choices of a ChoiceType, or from the default of a NumberType.
VALUES = {
    "seed": "5",
    "threshold": "5%",
    "active_slots": "0.1",
    "slots": "9000",
    "epochs": "2",
    "observed": "0.5",
    "nodes": "30",
    "shape": "1.7",
    "stakes": "other.csv",
    "id_column": "owner",
    "stake_column": "pledge",
    "wins_column": "tally",
    "records": "second",
    "decimal": "comma",
    "total_stake": "9e7",
    "watch": "n7",
    "watch_rank": "8",
    "watch_stake": "9%",
    "top": "2",
    "near": "1",
    "checkpoints": "3",
    "stake": "3%",
    "trials": "40",
    "level": "0.3",
    "observed_slots": "30000",
    "total_wins": "5000",
    "file": "other.csv",
    "wins": "7",
    "expected": "11",
    "coverage": "0.5",
    "observers": "5",
    "truth": "0.7",
    "samples": "30",
    "rounds": "7",
    "preset": "logos",
    "slot_seconds": "20",
    "duration": "3h",
    "graph": "edges.txt",
    "data": "seen.csv",
    "known_truth": "0.3",
    "gossip_trials": "3",
    "gossip_checkpoints": "2",
    "weights": "plain",
    "kept": "0.6",
    "hostile_nodes": "0.4",
    "hostile_stake": "0.3",
    "peers": "2",
    "hops": "2",
    "cover_rate": "0.01",
    "paths": "3",
    "largest": "4",
}
SMALL_POPULATION = {"nodes": "20"}
SHORT_EPOCH = {"slots": "5000"}
POPULATIONS = [
    SMALL_POPULATION,
    SMALL_POPULATION | {"distribution": "equal"},
    {"stakes": "stakes.csv"},
    {"stakes": "wins.csv"},
]
# For each command, sets of flags among which every parameter is tried.
CONTEXTS = {
    "epoch": [
        *(
            population | {"top": "0", "near": "6"} for population in POPULATIONS
        ),  # watching a node twice adds nothing
        SMALL_POPULATION | {"top": "0", "all_nodes": "true"},
        SMALL_POPULATION | {"top": "0", "threshold": "0"},
    ],
    "accuracy": [
        {"trials": "20"},
        {"trials": "0"},
        {"trials": "0", "against": "slots", "stake": "1%"},
        {"trials": "0", "stake": "5M", "total_stake": "2B"},
    ],
    "nodes": POPULATIONS,
    "exposure": [
        *(population | SHORT_EPOCH for population in POPULATIONS[:3]),
        SMALL_POPULATION | SHORT_EPOCH | {"sweep": "observed"},
    ],
    "observers": [
        SMALL_POPULATION,
        {"stakes": "stakes.csv"},
        {"signal": "gaussian"},
        SMALL_POPULATION | {"watch_rank": "2"},
        {"graph": "edges.txt", "data": "seen.csv", "rounds": "20"},
    ],
    "infer": [
        {"wins": "3", "expected": "9"},
        {"wins": "3", "observed_slots": "9000"},
        {"wins": "3", "expected": "9", "total_wins": "900"},
        {"file": "wins.csv", "total_wins": "sum"},
        {"stakes": "wins.csv", "total_wins": "sum"},
        {"file": "blocks.csv", "observed_slots": "40000"},
        {"wins": "3 9 5", "stake": "5M", "total_stake": "2B"},
        {"stake": "1%"},
        {"file": "history.csv"},
    ],
}
DEFAULT_CONTEXTS = [*POPULATIONS, POPULATIONS[0] | {"hostile_stake": "0.02", "threshold": "0.2%"}]
CONTEXTS["threshold"] = [
    context | {"tolerance": "0.9"} for context in ({"stakes": "stakes.csv"}, {"nodes": "5"})
]
for command in ("epoch", "accuracy", "nodes", "exposure", "observers"):
    CONTEXTS[command].append(CONTEXTS[command][0] | {"hostile_stake": "0.02", "threshold": "0.2%"})
CONTEXTS["accuracy"].append(CONTEXTS["accuracy"][-1] | {"trials": "0", "stakes": "stakes.csv"})
CASES = [
    pytest.param(command, context, id=f"{command} {' '.join(map('='.join, context.items()))}")
    for command in STUDIES
    for context in CONTEXTS.get(command, DEFAULT_CONTEXTS)
]
API_CASES = [case for case in CASES if case.values[0] in stakescope.__all__]


@pytest.fixture(autouse=True)
def _write_input_files(tmp_path, monkeypatch):
    """Write the input files. Their numbers have a decimal point, so that `--decimal comma` has an effect."""
    monkeypatch.chdir(tmp_path)

    def write_table(name, columns, power):
        rows = [
            {"id": f"n{index}", "owner": f"o{index}", "stake": index**power + 0.5}
            | {"pledge": 99 - index, "blocks": float(index**power), "tally": 90 + index}
            for index in range(1, 17)
        ]
        lines = [columns, *([str(row[column]) for column in columns] for row in rows)]
        Path(name).write_text("\n".join(map(";".join, lines)))

    write_table("stakes.csv", ["id", "owner", "stake", "pledge"], 2)
    write_table("wins.csv", ["id", "owner", "stake", "pledge", "blocks", "tally"], 2)
    write_table("other.csv", ["id", "owner", "stake", "pledge", "blocks", "tally"], 1)
    write_table("blocks.csv", ["id", "owner", "blocks", "tally"], 2)
    Path("history.csv").write_text("epoch;share;blocks;tally\n1;0.001;20;3\n2;0.002;31;4\n")
    Path("edges.txt").write_text("a b\nb c\nc d\nd a\n")
    Path("seen.csv").write_text("observer;observed;wins\na;900;3.0\nb;5000;2.0\nc;700;1.0\nd;800;0.0\n")


def get_test_value(parameter, context):
    """Return text for `parameter` that differs from its default and from its value in `context`."""
    if parameter.name in VALUES:
        return VALUES[parameter.name]
    if isinstance(parameter.value_type, NumberType) and isinstance(parameter.default, int | float):
        number_type = parameter.value_type
        if parameter.default == number_type.maximum:
            return number_type.format_value(number_type.minimum)
        return number_type.format_value(min(2 * parameter.default or 1, number_type.maximum))
    assert isinstance(parameter.value_type, ChoiceType), (
        f"give {parameter.name} a value in VALUES, in {__file__}"
    )
    default_text = parameter.value_type.format_value(parameter.default)
    context_text = context.get(parameter.name)
    for choice in reversed(parameter.value_type.choices):
        if choice not in (default_text, context_text):
            return choice
    return context_text


def build_arguments(values, in_app=False):
    """Return the command line arguments that set `values`, which are text."""
    arguments = []
    for name, value in values.items():
        parameter = get_app_parameter(name) if in_app else get_all_parameters()[name]
        if parameter.positional:
            arguments.append(value)
        elif isinstance(parameter.value_type, BooleanType):
            arguments.append(parameter.flag)
        else:
            arguments += [parameter.flag, value]
    return arguments


def to_comparable(value):
    """Convert `value` to built-in types whose `repr` is complete. An array becomes its hash."""
    if isinstance(value, LazyRecords):
        return list(value)
    if dataclasses.is_dataclass(value):
        return to_comparable(vars(value))
    if isinstance(value, dict):
        return {key: to_comparable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_comparable(item) for item in value]
    if isinstance(value, np.ndarray):
        return hashlib.sha256(repr(value.tolist()).encode()).hexdigest()
    return value


def snapshot_report(report, with_charts):
    """Return all visible output as text, except the caption and JSON's scenario, which repeat the input."""
    charts = []
    if with_charts:
        charts = [report.chart_builders[name](Selection()) for name in report.figure_chart_names]
    return repr(to_comparable([report.summary, report.sentences, list(report.iter_blocks()), charts]))


def snapshot_study(study, scenario, explicit_names=(), with_charts=False):
    return snapshot_report(study.build_report(scenario, explicit_names), with_charts)


def snapshot_command(command, values, with_charts=False):
    parsed = parse_arguments([command, *build_arguments(values)])
    return snapshot_study(parsed.study, parsed.scenario, parsed.explicit_values, with_charts)


def iter_variations(parameters, context):
    """Yield each parameter's name, and `context` with only that parameter changed."""
    for name, parameter in parameters.items():
        value = get_test_value(parameter, context)
        if value != context.get(name):
            yield name, context | {name: value}


@pytest.mark.parametrize(("command", "context"), CASES)
def test_flag_changes_output_or_is_rejected(command, context, run):
    study = STUDIES[command]
    ignored_names = []
    get_baseline = cache(lambda with_charts: snapshot_command(command, context, with_charts))
    get_baseline(False)
    for name, values in iter_variations(study.parameters, context):
        # A chart option must change the charts. Any other parameter must change the printed output.
        is_chart_option = study.parameters[name].effect == "picture"
        try:
            if snapshot_command(command, values, is_chart_option) == get_baseline(is_chart_option):
                ignored_names.append(name)
        except InputError:
            continue
        if is_chart_option:
            status, _, error = run(shlex.join([command, *build_arguments(values)]))
            assert status == 2
            assert "add --figure" in error
    assert ignored_names == []


@pytest.mark.parametrize(("command", "context"), CASES)
def test_unused_parameter_changes_neither_output_nor_caption(command, context):
    """A scenario file may hold an unused parameter, so it must be harmless."""
    study = STUDIES[command]
    scenario = parse_arguments([command, *build_arguments(context)]).scenario
    report = study.build_report(scenario)
    baseline = snapshot_study(study, scenario)
    for name in study.get_unused_parameters(scenario).keys() | report.unused_parameters.keys():
        parameter = study.parameters[name]
        value = parameter.parse_value(get_test_value(parameter, context))
        if name == "observed" and "hostile_stake" in context:
            continue  # not even a scenario file may hold both
        changed = scenario | {name: value}
        if name not in study.get_unused_parameters(changed):
            continue
        assert snapshot_study(study, changed) == baseline, name
        assert study.build_report(changed).caption == report.caption, name
        assert not re.search(f"(^|, ){parameter.label.lower()} [^a-z]", report.caption)


@pytest.mark.parametrize(("command", "context"), API_CASES)
def test_keyword_behaves_like_its_flag(command, context):
    study = STUDIES[command]
    function = getattr(stakescope, command)
    for name, values in iter_variations(get_all_parameters(), context):
        if name not in study.parameters:
            with pytest.raises(InputError, match=f"^{name} would have no effect"):
                function(**values)
            continue
        try:
            parsed = parse_arguments([command, *build_arguments(values)])
            summary = to_json_value(study.build_report(parsed.scenario, parsed.explicit_values).summary)
        except InputError as error:
            with pytest.raises(InputError, match=re.escape(str(error))):
                function(**values)
        else:
            assert function(**values).summary == summary, name


@pytest.mark.parametrize("command", STUDIES)
def test_help_lists_exactly_the_usable_flags(command, capsys):
    study = STUDIES[command]
    usable_flags = set()
    for context in CONTEXTS.get(command, DEFAULT_CONTEXTS):
        for name, values in iter_variations(study.parameters, context):
            try:
                parsed = parse_arguments([command, *build_arguments(values)])
                reject_unused_parameters([name], study.get_unused_parameters(parsed.scenario))
            except InputError:
                continue
            usable_flags.add(study.parameters[name].flag)
        usable_flags |= {study.parameters[name].flag for name in context}
    with pytest.raises(SystemExit):
        parse_arguments([command, "--help"])
    output_flags = {"--format", "--summary", "--explain", "--figure", "--panel", "--overwrite", "--scenario"}
    output_flags |= {"--columns", "--figure-size", "--bare"}
    listed_flags = set(re.findall(r"^  (--[\w-]+)", capsys.readouterr().out, re.M))
    assert listed_flags - output_flags == usable_flags - {"--file"}


@pytest.mark.parametrize("context", [*POPULATIONS, {"nodes": "20", "signal": "gaussian"}], ids=str)
def test_app_flag_changes_a_view_or_is_rejected(context, run):
    def snapshot_view(view, scenario, with_charts):
        study = STUDIES_BY_VIEW[view]
        if view == "luck":
            result = infer_from_best_source(study.options_class.from_scenario(scenario))
            return snapshot_report(study.build_result_report(result, scenario), with_charts)
        return snapshot_study(study, scenario, with_charts=with_charts)

    context = context | SHORT_EPOCH | {"trials": "20"}
    ignored_names = []
    base_scenario = get_app_defaults() | parse_arguments(build_arguments(context, in_app=True)).scenario
    get_baseline = cache(lambda view, with_charts: snapshot_view(view, base_scenario, with_charts))
    parameters = {name: get_all_parameters()[name] for name in ("preset", *base_scenario)}
    for name, values in iter_variations(parameters, context):
        # Flags are validated before the terminal is required, so that error means that they were accepted.
        if "needs a terminal" not in run(shlex.join(build_arguments(values, in_app=True)))[2]:
            continue
        scenario = get_app_defaults() | parse_arguments(build_arguments(values, in_app=True)).scenario
        with_charts = get_all_parameters()[name].effect == "picture"
        affected_views = [view for view, study in STUDIES_BY_VIEW.items() if name in study.parameters]
        try:
            if all(
                snapshot_view(view, scenario, with_charts) == get_baseline(view, with_charts)
                for view in affected_views
            ):
                ignored_names.append(name)
        except InputError:
            continue  # the view shows the error
    assert ignored_names == []


@pytest.mark.parametrize("command", [*STUDIES, None])
def test_duplicate_value_extends_a_list_or_is_rejected(command):
    if command:
        prefix = [command]
        names = STUDIES[command].parameters
    else:
        prefix = []
        names = get_app_defaults()
    for name in names:
        parameter = get_all_parameters()[name]
        arguments = build_arguments({name: get_test_value(parameter, {})}, in_app=not command)
        if parameter.is_list:
            assert len(parse_arguments(prefix + arguments + arguments).explicit_values[name]) == 2
        else:
            with pytest.raises(InputError, match="given 2 times"):
                parse_arguments(prefix + arguments + arguments)


@pytest.mark.parametrize(
    "line",
    ["--seed 1 epoch --seed 1", "epoch --format csv --format=json", "--fps 1 --fps 2", "--tour --tour"],
)
def test_duplicate_option_or_top_level_flag_is_rejected(line):
    with pytest.raises(InputError, match="given 2 times"):
        parse_arguments(line.split())


def test_legend_includes_id_with_leading_underscore():
    line = np.arange(2.0)
    chart = Chart(
        "", Axis(0, 1), Axis(0, 1), [Series(line, line, "naive", label) for label in ("_pool", "", "b")]
    )
    report = dataclasses.replace(
        STUDIES["epoch"].build_report({}), chart_builders={"one": lambda _: chart}, figure_chart_names=["one"]
    )
    assert [text.get_text() for text in draw_figure(report).axes[0].get_legend().texts] == ["_pool", "b"]
