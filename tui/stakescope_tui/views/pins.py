"""A view's pins: their results, and the table that compares them with the current result."""

from collections.abc import Callable, Mapping, Sequence

from stakescope.config.grid import find_differing_parameters
from stakescope.config.parameters import Scenario
from stakescope.config.presets import PRESET_KEYS, expand_preset
from stakescope.config.study_options import StudyOptions
from stakescope.errors import InputError, resolve_placeholders
from stakescope.output.formatting import MISSING_VALUE_TEXT, truncate_text
from stakescope.output.report import Selection
from stakescope.output.run_labels import format_value_labels, get_parameter_title
from stakescope.studies.base import AnyStudy, intersect_unused_parameters
from stakescope_tui.parameter_formatting import format_as_field
from stakescope_tui.pinning import apply_display_settings
from stakescope_tui.rendering.pin_table import render_pin_table
from stakescope_tui.rendering.spans import Line
from stakescope_tui.views.view_state import PIN_COLORS, PinnedRun, ViewState


class PinnedRuns[ResultT]:
    """The pinned scenarios of one view, with a cache of their results."""

    def __init__(self, study: AnyStudy, compute_result: Callable[[StudyOptions], ResultT]) -> None:
        self.scenarios: Sequence[Scenario] = ()
        self._study = study
        self._compute_result = compute_result
        self._cached_results: dict[StudyOptions, ResultT] = {}
        """Kept here so that they survive a cancelled job. Workers read it, so it is never mutated."""

    def resolve_scenarios(self, scenario: Scenario) -> list[Scenario]:
        """Return the pinned scenarios with the display settings of `scenario`."""
        return [apply_display_settings(pin, scenario) for pin in self.scenarios]

    def cache_result(self, options: StudyOptions, result: ResultT) -> None:
        """Store a final result, so that a pin with these `options` does not compute it again."""
        self._cached_results = self._cached_results | {options: result}

    def compute_runs(self, scenarios: Sequence[Scenario]) -> list[PinnedRun[ResultT]]:
        """Return a run for each scenario, and evict all other results from the cache. Runs in the worker."""
        pins = [self._compute_run(scenario) for scenario in scenarios]
        self._cached_results = {pin.options: pin.result for pin in pins if pin.result is not None}
        return pins

    def _compute_run(self, scenario: Scenario) -> PinnedRun[ResultT]:
        options = self._study.options_class.from_scenario(scenario)
        try:
            result = self._cached_results.get(options)
            if result is None:
                result = self._compute_result(options)
                self.cache_result(options, result)
            report = self._study.build_result_report(result, scenario)
        except InputError as error:
            return PinnedRun(scenario, options, error=error.message)
        return PinnedRun(scenario, options, result, report)

    def render_comparison(
        self, state: ViewState[ResultT], selection: Selection, width: int, max_rows: int
    ) -> list[Line]:
        """Return the table of differing settings and key metrics, followed by a line for each failed pin."""
        headers = [("now", "text")]
        error_lines: list[Line] = []
        for number, (pin, color) in enumerate(zip(state.pins, PIN_COLORS, strict=False), 1):
            headers.append((f"─ pin {number}", color))
            if pin.error:
                message = f"✗ Pin {number}: {resolve_placeholders(pin.error, format_as_field)}"
                error_lines.append([(truncate_text(message, width), "bad")])
        settings = format_differing_settings(self._study, [state.scenario, *state.pin_scenarios])
        metrics = self._format_metric_rows(state, selection)
        return render_pin_table(headers, settings, metrics, width, max_rows - len(error_lines)) + error_lines

    def _format_metric_rows(self, state: ViewState[ResultT], selection: Selection) -> dict[str, list[str]]:
        """Return each key metric of the current result by title, with a cell for it and for each pin."""
        format_key_metrics = self._study.presentation.format_key_metrics
        columns: list[Mapping[str, str]] = [format_key_metrics(state.result, state.report, selection)]
        for pin in state.pins:
            if pin.report:
                columns.append(format_key_metrics(pin.result, pin.report, selection))
            else:
                columns.append({})
        return {title: [column.get(title, MISSING_VALUE_TEXT) for column in columns] for title in columns[0]}


def format_differing_settings(study: AnyStudy, scenarios: Sequence[Scenario]) -> dict[str, list[str]]:
    """Return a row by title for each parameter that `study` uses and that differs between `scenarios`.

    A row has one cell for each scenario. One "preset" row replaces several rows that the presets imply.
    """
    scenarios = [study.resolve_adversary(scenario) for scenario in scenarios]
    unused_by_scenario = [study.get_unused_parameters(scenario) for scenario in scenarios]
    always_unused = intersect_unused_parameters(unused_by_scenario)
    names = [name for name in find_differing_parameters(scenarios) if name not in always_unused]
    rows = {}

    presets = [study.find_preset(scenario) for scenario in scenarios]
    implied_names = _find_names_implied_by_presets(presets, scenarios)
    if len(implied_names.intersection(names)) > 1:
        rows["preset"] = presets
        names = [name for name in names if name not in implied_names]

    for name in names:
        parameter = study.parameters[name]
        labels = format_value_labels(parameter, [scenario[name] for scenario in scenarios])
        cells = []
        for scenario, unused_parameters in zip(scenarios, unused_by_scenario, strict=True):
            if name in unused_parameters:
                cells.append(MISSING_VALUE_TEXT)
            elif scenario[name] == ():
                cells.append(parameter.get_unset_text(scenario))
            else:
                cells.append(labels[scenario[name]])
        rows[get_parameter_title(parameter)] = cells

    if not rows:
        rows["differs here"] = [""] + ["nothing"] * (len(scenarios) - 1)
    return rows


def _find_names_implied_by_presets(presets: Sequence[str], scenarios: Sequence[Scenario]) -> set[str]:
    """Return the parameters that have the preset's value in every scenario."""
    if "custom" in presets:
        return set()
    names = set(PRESET_KEYS)
    for preset, scenario in zip(presets, scenarios, strict=True):
        preset_values = expand_preset({"preset": preset})
        names = {name for name in names if preset_values[name] == scenario[name]}
    return names
