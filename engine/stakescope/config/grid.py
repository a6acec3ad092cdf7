"""Expands a scenario in which some parameters have several values into a grid of runs."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

from stakescope.config import limits
from stakescope.config.parameters import Parameter, Scenario, SweepValues
from stakescope.config.presets import PRESET_KEYS, expand_preset
from stakescope.config.value_types import BooleanType, NumberType, ValueType

PINS_KEY = "pins"
"""The scenario key of additional runs outside the sweeps. Each pin holds only the values that differ."""
VIEW_POSITION_KEY = "view_position"
"""The key under which a loaded scenario file has its `ViewPosition`."""


@dataclass(frozen=True, eq=False)
class Run:
    """One point of a grid. Runs compare and hash by identity."""

    varied_values: frozendict[str, Any]
    """Its value of each parameter that the grid varies."""
    scenario: frozendict[str, Any]
    """All its values, with no sweep, pin or unexpanded preset."""


class ViewPosition(NamedTuple):
    """The page and the selection with which the app opens a view."""

    page_number: int | None = None
    """The page, counted from 1."""
    node_ids: tuple[str, ...] = ()
    cursor: float | None = None
    """The value on the x axis at the cursor."""
    chart_name: str | None = None
    """The chart to show alone. It takes precedence over `page_number`."""
    playhead: float | None = None
    """Where playback is paused, from 0 to 1, or None to play from the start."""


VIEW_POSITION_PARAMETERS = (
    Parameter("view_page", None, "", NumberType(1, 9, is_integer=True), "The page to open, counted from 1."),
    Parameter("view_node", (), "", ValueType(), "The id of a node to select."),
    Parameter("view_cursor", None, "", NumberType(0, 1e40), "The value at the cursor."),
    Parameter("view_chart", None, "", ValueType(), "A chart to show alone, by its name in a lesson."),
    Parameter("view_playhead", None, "", NumberType(0, 1, is_share=True), "Where to pause playback, 0 to 1."),
)
"""The app's flags and a scenario file's keys that make up a `ViewPosition`, in the order of its fields."""


@dataclass(frozen=True)
class Grid:
    """The runs to compare. A scenario without sweeps or pins is a grid of one run."""

    varied_parameters: dict[str, Parameter]
    runs: list[Run]
    view_name: str | None = None
    """The view in which the app opens it, if a scenario file names one."""
    view_position: ViewPosition | None = None
    """The position in that view, if the file has one."""

    def get_values(self, name: str) -> list[Any]:
        """Return the distinct values of the varied parameter `name`, in run order."""
        return list(dict.fromkeys(run.varied_values[name] for run in self.runs))

    def drop_parameters(self, names: Collection[str]) -> Grid:
        """Return a grid that does not vary `names`. Of the runs that then coincide, the first is kept."""
        varied_parameters = {
            name: parameter for name, parameter in self.varied_parameters.items() if name not in names
        }
        runs_by_values: dict[frozendict[str, Any], Run] = {}
        for run in self.runs:
            varied_values = frozendict({name: run.varied_values[name] for name in varied_parameters})
            runs_by_values.setdefault(varied_values, Run(varied_values, run.scenario))
        return Grid(varied_parameters, list(runs_by_values.values()))

    def deduplicate_runs(self) -> Grid:
        """Return a grid with only the first of the runs that have equal varied values."""
        return self.drop_parameters(())


def iter_combinations(scenario: Scenario) -> Iterator[dict[str, Any]]:
    """Yield a scenario for each combination of the sweeps' values. The last sweep changes fastest."""
    sweeps = _get_sweeps(scenario)
    for combination in product(*sweeps.values()):
        yield {**scenario, **dict(zip(sweeps, combination, strict=True))}


def build_grid(
    explicit_values: Scenario, saved_values: Scenario, parameters: Mapping[str, Parameter]
) -> Grid:
    """Return the runs of a scenario file's `saved_values`, overridden by `explicit_values`.

    Within each of the two, individual values override a preset. Raise InputError if there are too many runs.
    """
    excluded_keys = get_overridden_parameters(explicit_values, parameters) | {PINS_KEY, VIEW_POSITION_KEY}
    base_values = _exclude_keys(saved_values, excluded_keys)
    pins = [_exclude_keys(pin, excluded_keys) for pin in saved_values.get(PINS_KEY, ())]
    saved_scenarios = [base_values, *(base_values | pin for pin in pins)]
    run_count = sum(map(_count_combinations, saved_scenarios)) * _count_combinations(explicit_values)
    limits.RUNS.check_value(run_count, "compare fewer values")

    varied_names = list(_get_sweeps(base_values))
    for pin in pins:
        varied_names.extend(pin)
    varied_names.extend(_get_sweeps(explicit_values))
    varied_parameters = {name: parameters[name] for name in varied_names}

    runs = []
    for saved_scenario in saved_scenarios:
        for saved, explicit in product(iter_combinations(saved_scenario), iter_combinations(explicit_values)):
            runs.append(_build_run(saved, explicit, varied_parameters))
    grid = Grid(varied_parameters, runs).deduplicate_runs()
    return replace(grid, view_position=saved_values.get(VIEW_POSITION_KEY))


def get_overridden_parameters(names: Collection[str], parameters: Mapping[str, Parameter]) -> set[str]:
    """Return the saved keys that giving `names` overrides: those names, and the keys that they replace."""
    overridden_names = set(names)
    for name in names:
        overridden_names.update(parameters[name].replaces)
    if "preset" in names:
        overridden_names.update(PRESET_KEYS)
    return overridden_names


def find_differing_parameters(scenarios: Sequence[Scenario]) -> list[str]:
    """Return the keys whose values differ among `scenarios`, which must all have the same keys."""
    first = scenarios[0]
    return [name for name in first if any(scenario[name] != first[name] for scenario in scenarios)]


def merge_into_sweep(
    scenarios: Sequence[Scenario], parameters: Mapping[str, Parameter]
) -> dict[str, Any] | None:
    """Return a scenario whose combinations are exactly the distinct `scenarios`, or None if there is none.

    Its first combination is `scenarios[0]`. Lists and booleans cannot be swept by repeating a flag.
    """
    sweeps = {}
    for name in find_differing_parameters(scenarios):
        parameter = parameters[name]
        if parameter.is_list or isinstance(parameter.value_type, BooleanType):
            return None
        sweeps[name] = SweepValues(dict.fromkeys(scenario[name] for scenario in scenarios))
    if _count_combinations(sweeps) != len(scenarios):
        return None
    return {**scenarios[0], **sweeps}


def get_sweep_values(value: Any) -> Iterable[Any]:
    """Return the values of a sweep, or a list of just `value` if it is not a sweep."""
    if isinstance(value, SweepValues):
        return value
    return [value]


def _build_run(saved: dict[str, Any], explicit: dict[str, Any], varied: Mapping[str, Parameter]) -> Run:
    scenario = expand_preset(saved) | expand_preset(explicit)
    values_with_preset = scenario | saved | explicit
    varied_values = {name: values_with_preset.get(name, varied[name].default) for name in varied}
    return Run(frozendict(varied_values), frozendict(scenario))


def _exclude_keys(scenario: Scenario, keys: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in scenario.items() if name not in keys}


def _get_sweeps(scenario: Scenario) -> dict[str, SweepValues]:
    return {name: value for name, value in scenario.items() if isinstance(value, SweepValues)}


def _count_combinations(scenario: Scenario) -> int:
    return math.prod(len(sweep) for sweep in _get_sweeps(scenario).values())
