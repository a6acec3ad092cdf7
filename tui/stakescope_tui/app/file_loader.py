"""Opening a data file, a scenario or a lesson in the app. Nothing changes until the read succeeds."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from textual.app import App

from stakescope.config.options import FILE_PARAMETER_DEFAULTS, PopulationOptions
from stakescope.config.parameters import Scenario
from stakescope.config.study_options import StudyOptions
from stakescope.errors import InputError, quote_value
from stakescope.readers.amounts import convert_amounts_to_shares
from stakescope.readers.populations import load_population
from stakescope.readers.preview import FilePreview
from stakescope.registry import STUDIES_BY_VIEW, get_all_parameters
from stakescope.scenario_loading import load_grid
from stakescope_tui.app.file_dialog import FILE_DIALOG_PARAMETERS, FileDialog, load_preview
from stakescope_tui.files import expand_user_path
from stakescope_tui.lessons.files import is_lesson_file, load_lesson
from stakescope_tui.lessons.panel import StartLesson
from stakescope_tui.lessons.steps import Lesson
from stakescope_tui.pinning import build_app_scenarios
from stakescope_tui.views.jobs import Job
from stakescope_tui.widgets.dialogs import PathPrompt
from stakescope_tui.widgets.messages import ShowView, UpdateScenario

_CLEARED_BLOCK_COUNTS: Scenario = {"wins": (), "expected": (), "file": None}
_MAX_QUOTED_PATH_LENGTH = 200
_PROMPT_DESCRIPTION = (
    "Stakes, blocks or observers' data (CSV, text, JSON or .xlsx), a graph, a scenario or a lesson (.toml)."
)

type _ScenarioFile = tuple[list[Scenario], ShowView | None]
"""A scenario followed by its pins, and the view that the file requests."""


class FileLoader:
    """Prompts for a file, reads it in `file_job`, and posts the resulting change to `app`."""

    def __init__(self, app: App[Any], file_job: Job) -> None:
        self._app = app
        self._file_job = file_job
        self._unopened_path = ""
        """The last path that failed or was cancelled. The next prompt starts with it."""

    def prompt_for_file(self, scenario: Scenario, is_luck_view: bool) -> None:
        def submit_path(path: str) -> None:
            if not os.path.isfile(expand_user_path(path)):
                raise InputError(f"there is no file {quote_value(path, _MAX_QUOTED_PATH_LENGTH)}")
            prompt.close()
            self._unopened_path = path
            if path.lower().endswith(".toml"):
                self._open_toml_file(path, scenario)
            else:
                self._open_data_file(path, scenario, is_luck_view)

        prompt = PathPrompt("Open", _PROMPT_DESCRIPTION, self._unopened_path, submit_path)
        self._app.push_screen(prompt)

    def _open_data_file(self, path: str, scenario: Scenario, is_luck_view: bool) -> None:
        """Show the file dialog. A file that is already open starts with its current reader settings."""
        is_open = path in (scenario["stakes"], scenario["file"])
        initial_values = scenario if is_open else FILE_PARAMETER_DEFAULTS
        initial_settings = {name: initial_values[name] for name in FILE_DIALOG_PARAMETERS}

        def show_dialog(preview: FilePreview) -> None:
            dialog = FileDialog(path, initial_settings, preview)
            self._app.push_screen(dialog, lambda settings: apply_settings(settings, dialog.preview))

        def apply_settings(settings: Scenario | None, preview: FilePreview) -> None:
            if settings is None:
                return
            if preview.file_kind != "nodes":
                self._post_update(partial(_build_observer_file_values, preview.file_kind, path, settings))
                self._show_view("observers")
                return
            if preview.counts:
                self._post_update(partial(_build_block_file_values, path, settings))
                self._show_view("luck")
                return
            values = {"stakes": path, **settings}
            if is_luck_view and preview.population and preview.population.has_wins:
                # The Luck view then evaluates this file's wins instead of earlier block counts.
                values |= _CLEARED_BLOCK_COUNTS
            self._post_update(lambda _: values, clears_watched_nodes=bool(scenario["watch"]) and not is_open)

        self._file_job.start(lambda: load_preview(path, initial_settings), show_dialog)

    def _open_toml_file(self, path: str, scenario: Scenario) -> None:
        def apply_content(content: Lesson | _ScenarioFile) -> None:
            if isinstance(content, Lesson):
                self._unopened_path = ""
                self._app.post_message(StartLesson(content))
                return
            (loaded_scenario, *pins), view_request = content
            self._post_update(
                partial(_merge_concurrent_edits, loaded_scenario, scenario),
                clears_watched_nodes=bool(scenario["watch"]) and not loaded_scenario["watch"],
                pins=pins,
            )
            if view_request:
                self._app.post_message(view_request)

        self._file_job.start(lambda: [_load_toml_file(path, scenario)], apply_content)

    def _show_view(self, view_name: str) -> None:
        self._app.post_message(ShowView(view_name))

    def _post_update(
        self,
        get_values: Callable[[Scenario], Scenario],
        clears_watched_nodes: bool = False,
        pins: Sequence[Scenario] = (),
    ) -> None:
        self._unopened_path = ""
        status_text = ""
        if clears_watched_nodes:
            status_text = "The nodes that you watched belonged to the last population."
        self._app.post_message(UpdateScenario(get_values, status_text, pins))


def _load_toml_file(path: str, current_scenario: Scenario) -> Lesson | _ScenarioFile:
    """Read a lesson or a scenario file. Raise InputError if it or a scenario's stake file is invalid."""
    if is_lesson_file(expand_user_path(path)):
        return load_lesson(expand_user_path(path))
    defaults = {name: get_all_parameters()[name].default for name in current_scenario}
    grid = load_grid({}, path)
    scenarios = build_app_scenarios(defaults | run.scenario for run in grid.runs)
    for scenario in reversed(scenarios):
        load_population(PopulationOptions.from_scenario(scenario))
    if grid.view_name is None:
        return scenarios, None
    return scenarios, ShowView(grid.view_name, grid.view_position)


def _merge_concurrent_edits(loaded: Scenario, before_load: Scenario, current: Scenario) -> Scenario:
    """Return `loaded` with the edits made during the load, except those about another stake file."""
    edits = {name: value for name, value in current.items() if value != before_load.get(name)}
    if loaded["stakes"] != current["stakes"]:
        for name in ("stakes", *FILE_PARAMETER_DEFAULTS):
            edits.pop(name, None)
    return {**loaded, **edits}


def _build_observer_file_values(parameter: str, path: str, settings: Scenario, current: Scenario) -> Scenario:
    """Return the values that open `path` as the observers' "graph" or "data".

    An open stake file keeps the reader settings, which then do not apply to the data.
    """
    if parameter == "data" and not current["stakes"] and settings["decimal"] != "auto":
        return {parameter: path, "decimal": settings["decimal"]}
    return {parameter: path}


def _build_block_file_values(path: str, settings: Scenario, current: Scenario) -> Scenario:
    """Return the values that open `path` as a file of block counts.

    The block file and the stake file share their reader settings, so the stake file stays open only if
    `settings` equal the current ones.
    """
    keeps_stake_file = all(current[name] == value for name, value in settings.items())
    values: dict[str, Any] = {"stakes": current["stakes"]}
    if not keeps_stake_file:
        values = {**_convert_scenario_amounts(current), "stakes": None}
    values |= _CLEARED_BLOCK_COUNTS
    if path != current["file"]:
        values |= {"observed_slots": None, "total_wins": None}
    return {**values, **settings, "file": path}


def _convert_scenario_amounts(scenario: Scenario) -> Scenario:
    """Return the stake amounts of `scenario` as shares, which stay valid once the total stake is unset.

    A study whose amounts cannot be converted gets its default values.
    """
    shares: dict[str, Any] = {}
    for study in STUDIES_BY_VIEW.values():
        options = study.options_class.from_scenario(scenario)
        if not isinstance(options, StudyOptions):
            continue
        for name in options.amounts_by_parameter:
            try:
                shares[name] = convert_amounts_to_shares(options).to_scenario()[name]
            except InputError:
                shares[name] = study.parameters[name].default
    return shares
