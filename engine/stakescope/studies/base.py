"""The interface between a study's package and the commands, views and API functions that run it."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from stakescope.config.attacker import get_adversary_parameter
from stakescope.config.base_options import BaseOptions, get_parameters
from stakescope.config.parameters import Parameter, Scenario
from stakescope.config.presets import PRESET_KEYS, PRESET_PARAMETER, find_matching_preset
from stakescope.config.study_options import SimulationOptions, StudyOptions
from stakescope.errors import InputError, make_parameter_placeholder
lazy from stakescope.output.overview import Overview
lazy from stakescope.output.redundant_columns import omit_redundant_columns
lazy from stakescope.output.report import Report, Selection
lazy from stakescope.readers.amounts import convert_amounts_to_shares
lazy from stakescope.studies.presentation import PlaceholderContext, Presentation
lazy from stakescope.studies.shared.amount_report import add_amounts, add_duration
lazy from stakescope.studies.shared.attack import resolve_observed_share
lazy from stakescope.studies.shared.attack_report import add_attack_summary

SHARED_PARAMETERS = {"preset": PRESET_PARAMETER} | get_parameters(SimulationOptions)
"""The parameters that nearly every study takes."""

# Aliases are evaluated lazily. In a field's annotation, `dataclass` would import these types, and so NumPy.
type ReportBuilder[ResultT, DisplayT] = Callable[[ResultT, DisplayT], Report]
type PresentationLoader[OptionsT, ResultT] = Callable[[], Presentation[OptionsT, ResultT]]


@dataclass(frozen=True, kw_only=True)
class StudyImplementation[OptionsT: StudyOptions, DisplayT: BaseOptions, ResultT]:
    """The parts that a study's package exports as `IMPLEMENTATION`."""

    options_class: type[OptionsT]
    """The parameters that determine the result."""
    display_options_class: type[DisplayT]
    """The parameters that change only the rows or the charts."""
    run: Callable[[OptionsT], Iterator[ResultT]]
    """Yields increasingly complete results. Its options hold shares, not amounts, and the observed share."""
    build_report: ReportBuilder[ResultT, DisplayT]
    load_presentation: PresentationLoader[OptionsT, ResultT] | None = None
    """Imports the presentation on first use, since CSV and JSON do not need it. Required with a view."""


@dataclass(frozen=True)
class Study[OptionsT: StudyOptions, ResultT]:
    """One entry of the registry."""

    name: str
    """The name of the command and of the API function."""
    description: str
    load: Callable[[], StudyImplementation[OptionsT, Any, ResultT]]
    """Imports the package on first use, so that a command loads only its own study."""
    view_name: str | None = None
    """The `view_name` of the study's view class, or None if the app does not show the study."""
    rejected_parameters: tuple[str, ...] = ()
    """Parameters that the options hold only to reject them with a reason. `--help` omits them."""

    @property
    def options_class(self) -> type[OptionsT]:
        return self.load().options_class

    @property
    def parameters(self) -> dict[str, Parameter]:
        """All of the study's parameters by name, including the preset and the display parameters."""
        display_parameters = get_parameters(self.load().display_options_class)
        return {"preset": PRESET_PARAMETER} | get_parameters(self.options_class) | display_parameters

    @property
    def presentation(self) -> Presentation[OptionsT, ResultT]:
        load_presentation = self.load().load_presentation
        if load_presentation is None:
            raise TypeError(f"the IMPLEMENTATION of study {self.name!r} does not set load_presentation")
        return load_presentation()

    def iter_results(self, options: OptionsT) -> Iterator[ResultT]:
        """Yield increasingly complete results. `options` may hold amounts and an attacker."""
        yield from self.load().run(resolve_observed_share(convert_amounts_to_shares(options)))

    def compute_result(self, options: OptionsT) -> ResultT:
        """Run the study to completion and return its final result."""
        return deque(self.iter_results(options), maxlen=1)[0]

    def iter_presented_results(self, options: OptionsT) -> Iterator[ResultT]:
        """Yield the results that the app and lessons show: the presentation's, or else `iter_results`."""
        if self.presentation.compute_result:
            yield self.presentation.compute_result(options)
        else:
            yield from self.iter_results(options)

    def build_result_report(self, result: ResultT, scenario: Scenario) -> Report:
        """Return the report of `result`, with the conversions of amounts, duration and attacker."""
        implementation = self.load()
        options = self.options_class.from_scenario(scenario)
        display_options = implementation.display_options_class.from_scenario(scenario)
        report = implementation.build_report(result, display_options)
        report = replace(report, slot_seconds=options.lottery.slot_seconds)
        report = add_amounts(report, options)
        report = add_duration(report, options)
        report = add_attack_summary(report, options)
        report = omit_redundant_columns(report)
        if report.build_overview or not self.view_name:
            return report
        return replace(report, build_overview=partial(self._build_command_overview, result, report))

    def _build_command_overview(self, result: ResultT, report: Report) -> Overview:
        """Return the command's overview, with nothing selected, at the end of any playback."""
        presentation = self.presentation
        build_overview = presentation.build_command_overview or presentation.pages[0].build_overview
        if build_overview is None:
            return Overview(report.sentences[0], warnings=report.sentences[1:])
        context = PlaceholderContext(
            result=result, report=report, selection=Selection(), playhead=1.0, visible_chart_names=()
        )
        return build_overview(context)

    def resolve_adversary(self, scenario: Scenario) -> Scenario:
        """Return `scenario`, with this study's default adversary if it states none."""
        return self.options_class.resolve_adversary(scenario)

    def find_preset(self, scenario: Scenario) -> str:
        """Return the preset that `scenario` matches in the values that this study uses, or "custom"."""
        has_attacker = get_adversary_parameter(self.resolve_adversary(scenario)) != "observed"
        return find_matching_preset(scenario, uses_blend=has_attacker and "paths" in self.parameters)

    def serialize_parameters(self, scenario: Scenario) -> dict[str, Any]:
        """Return the values of `scenario` that JSON output records, keyed by flag name."""
        scenario = self.resolve_adversary(scenario)
        values = {}
        for parameter in (SHARED_PARAMETERS | self.parameters).values():
            key = parameter.flag_name or parameter.name
            values[key] = parameter.serialize_value(scenario.get(parameter.name, parameter.default))
        return values | {"preset": self.find_preset(values)}

    def get_unused_parameters(self, scenario: Scenario) -> dict[str, str]:
        """Return the reason for each parameter that has no effect on this study in `scenario`."""
        parameters = self.parameters
        reasons = dict.fromkeys(scenario.keys() - parameters.keys(), f"{self.name} does not use it")
        for parameter in parameters.values():
            if parameter.flag_name in reasons:
                reasons[parameter.flag_name] = f"for {self.name}, the key is {parameter.name}"
        return reasons | self.options_class.from_scenario(scenario).get_unused_parameters()

    def build_report(self, scenario: Scenario, given: Collection[str] = ()) -> Report:
        """Run the study and return its report. Raise InputError if a parameter in `given` has no effect."""
        unused_parameters = self.get_unused_parameters(scenario)
        reject_unused_parameters(given, unused_parameters)
        result = self.compute_result(self.options_class.from_scenario(scenario))
        report = self.build_result_report(result, scenario)
        reject_unused_parameters(given, unused_parameters | report.unused_parameters)
        return report


type AnyStudy = Study[Any, Any]


def intersect_unused_parameters(reasons_by_run: Iterable[dict[str, str]]) -> dict[str, str]:
    """Return the parameters that are unused in every run, with the first run's reasons."""
    first_reasons, *other_reasons = reasons_by_run
    return {
        name: reason
        for name, reason in first_reasons.items()
        if all(name in reasons for reasons in other_reasons)
    }


def reject_unused_parameters(explicit_names: Collection[str], unused_parameters: dict[str, str]) -> None:
    """Raise InputError if a name in `explicit_names` is unused, or is a preset that sets no used value."""
    for name in explicit_names:
        if name in unused_parameters:
            reason = unused_parameters[name]
            raise InputError(f"{make_parameter_placeholder(name)} would have no effect: {reason}")
    has_preset = "preset" in explicit_names
    if has_preset and all(name in unused_parameters or name in explicit_names for name in PRESET_KEYS):
        raise InputError(
            f"{make_parameter_placeholder('preset')} would have no effect: none of its values is used"
        )
