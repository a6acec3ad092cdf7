"""Builds a grid of runs from explicit values and a scenario file."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from stakescope.config.grid import Grid, Run, build_grid
from stakescope.config.options import ADVERSARY_PARAMETERS
from stakescope.config.parameters import Parameter, Scenario
from stakescope.config.value_types import ChoiceType, PathType
from stakescope.registry import STUDIES_BY_VIEW, get_all_parameters
from stakescope.studies.base import SHARED_PARAMETERS, AnyStudy
lazy from stakescope.config.scenario_files import load_scenario_file

SCENARIO_PARAMETER = Parameter(
    name="scenario",
    default=None,
    label="",
    value_type=PathType(),
    help="A saved scenario; flags override it.",
)
VIEW_PARAMETER = Parameter(
    name="view",
    default=None,
    label="",
    value_type=ChoiceType(*STUDIES_BY_VIEW),
    help="The first view. Default: the scenario file's, or else epoch, or luck for real wins.",
)


def get_known_parameters(study: AnyStudy, names: Collection[str]) -> Mapping[str, Parameter]:
    """Return the parameters of `study`, and those of all other studies only if `names` needs them."""
    study_parameters = {**SHARED_PARAMETERS, **study.parameters}
    if study_parameters.keys() >= set(names):
        return study_parameters
    return {**get_all_parameters(), **study_parameters}


def load_scenario(path: str) -> frozendict[str, Any]:
    """Return the values in the scenario file at `path`, which may set any study's parameters and `view`."""
    return load_scenario_file(Path(os.path.expanduser(path)), get_all_parameters(), VIEW_PARAMETER)


def load_grid(explicit_values: Scenario, path: str | None = None, study: AnyStudy | None = None) -> Grid:
    """Return the runs of the scenario file at `path`, if any, overridden by `explicit_values`.

    `study` is the study that will run them, or None for the app.
    """
    parameters: Mapping[str, Parameter]
    if study is None:
        parameters = get_all_parameters()
    elif path is None:
        parameters = get_known_parameters(study, explicit_values)
    else:
        parameters = {**get_all_parameters(), **study.parameters}
    saved_values: dict[str, Any] = {}
    if path is not None:
        saved_values = dict(load_scenario(path))
    view_name = saved_values.pop(VIEW_PARAMETER.name, None)
    grid = build_grid(explicit_values, saved_values, parameters)
    if study is not None:
        runs = [_label_with_adversary(run, study) for run in grid.runs]
        grid = replace(grid, runs=runs).deduplicate_runs()
    return replace(grid, view_name=view_name)


def _label_with_adversary(run: Run, study: AnyStudy) -> Run:
    """Return `run` with varied values that show the adversary that `study` uses, its default included."""
    scenario = study.resolve_adversary(run.scenario)
    adversary_values = {
        name: scenario.get(name) for name in ADVERSARY_PARAMETERS.values() if name in run.varied_values
    }
    return Run(run.varied_values | adversary_values, run.scenario)
