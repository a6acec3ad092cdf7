"""Validates the app's flags before it starts, and converts them into its scenario, pins and lesson."""

from collections.abc import Collection

from stakescope.config.grid import VIEW_POSITION_PARAMETERS, ViewPosition
from stakescope.config.parameters import Scenario
from stakescope.errors import InputError, make_parameter_placeholder
from stakescope.registry import STUDIES_BY_VIEW
from stakescope.studies.base import intersect_unused_parameters, reject_unused_parameters
from stakescope_tui.app_scenario import get_app_defaults, get_unused_app_parameters, select_initial_view
from stakescope_tui.cli.flags import ParsedArguments, parse_pin_arguments
from stakescope_tui.pinning import build_app_scenarios
lazy from stakescope.readers.populations import load_population
lazy from stakescope.studies.infer.options import InferOptions
lazy from stakescope.studies.infer.win_records import infer_from_best_source
lazy from stakescope.studies.nodes.options import NodesOptions
lazy from stakescope_tui.lessons.files import BUILTIN_LESSONS, find_lesson, load_lesson
lazy from stakescope_tui.lessons.steps import Lesson, Step
lazy from stakescope_tui.lessons.validation import validate_screen


def resolve_initial_scenarios(arguments: ParsedArguments) -> list[Scenario]:
    """Return the app's scenario followed by its pins. Raise InputError for a flag that has no effect."""
    command_lines = [arguments, *map(parse_pin_arguments, arguments.options["pin"])]
    run_scenarios: list[Scenario] = []
    for command_line in command_lines:
        run_scenarios += [run.scenario for run in command_line.grid.runs]
    scenarios = build_app_scenarios(run_scenarios)
    for command_line in command_lines:
        _reject_display_sweeps(command_line)
        _reject_unused_flags(command_line)
    return scenarios


def resolve_initial_view(arguments: ParsedArguments, scenario: Scenario) -> tuple[str, ViewPosition | None]:
    """Return the first view and the position in it. Any position flag replaces a scenario file's position."""
    options = arguments.options
    view_name = options["view"] or arguments.grid.view_name or select_initial_view(scenario)
    position = ViewPosition(*(options[parameter.name] for parameter in VIEW_POSITION_PARAMETERS))
    if position == ViewPosition():
        if view_name == arguments.grid.view_name:
            return view_name, arguments.grid.view_position
        return view_name, None
    if options["lesson"] or options["tour"]:
        raise InputError("the --view-… flags would have no effect: a lesson sets its own screens")
    try:
        validate_screen(Step.from_position(view_name, scenario, position))
    except InputError as error:  # Its message starts with the step's key.
        raise InputError("--view-" + error.message.replace("play_to", "playhead", 1)) from None
    return view_name, position


def load_initial_lesson(arguments: ParsedArguments) -> Lesson | None:
    """Return the lesson that --lesson or --tour selects, if any."""
    lesson_name = arguments.options["lesson"]
    starts_tour = arguments.options["tour"]
    if lesson_name and starts_tour:
        raise InputError("--tour and --lesson each start a lesson; give one of them")
    if lesson_name:
        return load_lesson(find_lesson(lesson_name))
    if starts_tour:
        return load_lesson(BUILTIN_LESSONS["tour"])
    return None


def _reject_display_sweeps(arguments: ParsedArguments) -> None:
    """Raise InputError for a repeated display flag, since pins use the display options of the scenario."""
    for name, parameter in arguments.grid.varied_parameters.items():
        if parameter.effect != "result" and name in arguments.explicit_values:
            placeholder = make_parameter_placeholder(name)
            raise InputError(f"the app shows every run with one {placeholder}; give it once")


def _reject_unused_flags(arguments: ParsedArguments) -> None:
    unused_by_run = [
        _find_unused_parameters(get_app_defaults() | run.scenario, arguments.explicit_values)
        for run in arguments.grid.runs
    ]
    reject_unused_parameters(arguments.explicit_values, intersect_unused_parameters(unused_by_run))


def _find_unused_parameters(scenario: Scenario, explicit_names: Collection[str]) -> dict[str, str]:
    """Return the reason for each parameter that no view uses, given the content of the input files.

    Reading the files here also rejects an invalid one before the app takes over the terminal.
    """
    unused = get_unused_app_parameters(scenario)
    if scenario["stakes"]:
        options = NodesOptions.from_scenario(scenario)
        population = load_population(options.population)
        if select_initial_view(scenario) != "luck":
            unused = options.get_unused_for_population(population) | unused

    luck_study = STUDIES_BY_VIEW["luck"]
    luck_only_names = set(explicit_names) - unused.keys()
    for study in STUDIES_BY_VIEW.values():
        if study is not luck_study:
            luck_only_names -= study.parameters.keys()
    if luck_only_names:
        result = infer_from_best_source(InferOptions.from_scenario(scenario))
        report = luck_study.build_result_report(result, scenario)
        for name, reason in report.unused_parameters.items():
            if name in luck_only_names:
                unused[name] = reason
    return unused
