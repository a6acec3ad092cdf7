"""Saving the scenario and exporting the current view from inside the app."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from textual.app import App

from stakescope.config.parameters import Scenario
from stakescope.config.scenario_files import format_scenario_file
from stakescope.errors import InputError, make_parameter_placeholder
from stakescope.output.writers import write_report
from stakescope.registry import get_all_parameters
from stakescope.runtime.progress import report_progress
from stakescope_tui.app.file_job import FileJob
from stakescope_tui.app.view_position import get_view_position
from stakescope_tui.file_kinds import FileKind
from stakescope_tui.files import (
    ANIMATION_SUFFIX,
    FIGURE_SUFFIXES,
    save_animation,
    save_figure,
    validate_output_path,
    write_atomically,
)
from stakescope_tui.parameter_formatting import format_as_flag
from stakescope_tui.pinning import merge_pins
from stakescope_tui.views.base import View
from stakescope_tui.widgets.dialogs import ConfirmDialog, ExportPrompt, FieldError, PathPrompt
from stakescope_tui.widgets.messages import StatusMessage
lazy from stakescope_tui.lessons.slides import build_animated_report, draw_slide

type FileWriter = Callable[[Path], str | None]


def save_scenario(
    app: App[Any], file_job: FileJob, scenario: Scenario, view: View[Any], pins: Sequence[Scenario]
) -> None:
    """Prompt for a path, and write `scenario`, `pins` and the position in `view` to it."""
    position = get_view_position(view)

    def write_scenario(path: Path) -> None:
        values = merge_pins(scenario, pins)
        with write_atomically(path) as file:
            file.write(format_scenario_file(values, path, get_all_parameters(), view.view_name, position))

    def submit_path(path_text: str) -> None:
        path = validate_output_path(path_text, (".toml",), [scenario, *pins], kind=FileKind.SCENARIO)
        _confirm_and_write(prompt, file_job, path, write_scenario)

    prompt = PathPrompt(
        title="Save the scenario",
        description="A TOML file, to open with l or --scenario.",
        initial_path="scenario.toml",
        on_submit=submit_path,
    )
    app.push_screen(prompt)


def export_view(
    app: App[Any], file_job: FileJob, view: View[Any], pins: Sequence[Scenario], field_name: str = ""
) -> None:
    """Prompt for a path, and write the view's rows or its visible charts, depending on the suffix.

    The focus starts at the row parameter `field_name`, or else at the path.
    """
    study = view.study
    state = view.view_state
    if state is None or not view.is_complete:
        app.post_message(StatusMessage("Nothing was exported: this result is not complete."))
        return
    # These are read now because playback continues while the prompt is open.
    charts = view.get_visible_charts(state.result)
    playback_position = view.snapshot_position
    headline = view.get_headline(state.result)

    def write_rows(path: Path) -> None:
        report = study.build_result_report(state.result, prompt.scenario)
        parameters = study.serialize_parameters(prompt.scenario)
        output_format = path.suffix.lower().removeprefix(".")
        with write_atomically(path) as file:
            write_report(report, parameters, output_format, format_as_flag, file)

    def write_charts(path: Path) -> str | None:
        report_progress("drawing")
        return save_figure(draw_slide(view.view_name, state, charts, playback_position, headline), path)

    def write_animation(path: Path) -> str | None:
        return save_animation(build_animated_report(view.view_name, state), path, requests=charts)

    def submit_path(path_text: str) -> None:
        suffixes = [".csv", ".json", *FIGURE_SUFFIXES]
        if state.report.animation:
            suffixes.append(ANIMATION_SUFFIX)
        path = validate_output_path(path_text, suffixes, [state.scenario, *pins])
        for name, (_, reason) in prompt.form.invalid_inputs.items():
            raise FieldError(f"{make_parameter_placeholder(name)}: {reason}", name)
        if path.suffix.lower() in FIGURE_SUFFIXES:
            _confirm_and_write(prompt, file_job, path, write_charts)
        elif path.suffix.lower() == ANIMATION_SUFFIX:
            animated_names = [*view.presentation.revealed_chart_names, *view.presentation.redrawn_chart_names]
            if not any(name in animated_names for name, _ in charts):
                raise InputError("nothing plays on this page; go to one that does, or choose a still picture")
            _confirm_and_write(prompt, file_job, path, write_animation)
        else:
            _confirm_and_write(prompt, file_job, path, write_rows)

    prompt = ExportPrompt(
        initial_path=f"{view.view_name}.csv",
        on_submit=submit_path,
        scenario=state.scenario,
        row_parameters=[parameter for parameter in study.parameters.values() if parameter.effect == "rows"],
    )
    app.push_screen(prompt)
    if field_name:
        prompt.call_after_refresh(prompt.focus_field, field_name)


def _confirm_and_write(prompt: PathPrompt, file_job: FileJob, path: Path, write_file: FileWriter) -> None:
    """Close `prompt` and start the write. If `path` exists, ask first; declining keeps `prompt` open."""

    def write_if_confirmed(confirmed: bool | None) -> None:
        if confirmed:
            prompt.close()
            file_job.start_write(path, write_file)

    if os.path.lexists(path):
        prompt.app.push_screen(ConfirmDialog(f"{path} exists. Replace it?"), write_if_confirmed)
    else:
        write_if_confirmed(True)
