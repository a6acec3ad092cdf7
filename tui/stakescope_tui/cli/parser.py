"""The command line's own flags, and the argparse parser that also produces `--help`.

The parser only collects the raw strings of each flag. `flags.parse_arguments` validates them.
"""

import argparse
import re
import textwrap
from collections.abc import Collection, Iterable
from functools import cache
from typing import Any, NoReturn

from stakescope.config.figure_parameters import BARE_PARAMETER, FIGURE_SIZE_PARAMETER
from stakescope.config.grid import VIEW_POSITION_PARAMETERS
from stakescope.config.options import PANEL_PARAMETER
from stakescope.config.parameters import Parameter
from stakescope.config.value_types import (
    BooleanType,
    ChoiceType,
    NumberType,
    PathType,
    ValueType,
    format_suggestion,
)
from stakescope.errors import InputError, quote_value
from stakescope.registry import STUDIES, STUDIES_BY_VIEW
from stakescope.scenario_loading import SCENARIO_PARAMETER, VIEW_PARAMETER
from stakescope.studies.base import SHARED_PARAMETERS, AnyStudy
from stakescope_tui.app_scenario import get_app_defaults, get_app_parameter
from stakescope_tui.cli.help_text import format_examples, get_value_name
from stakescope_tui.terminal.glyphs import GLYPH_SETS

HANDOUT_COMMAND = "handout"
COMPLETION_COMMAND = "completion"
TOP_LEVEL_PREFIX = "top_level"
"""Prefixes the `dest` of flags before the command's name, which a subparser would otherwise overwrite."""

COMMAND_DESCRIPTIONS = {
    **{name: study.description for name, study in STUDIES.items()},
    HANDOUT_COMMAND: "Turn a lesson into a Markdown page or slides, with each step's text and figure.",
    COMPLETION_COMMAND: "Print a script that makes Tab complete commands, flags and their values.",
}
SHELLS = ("bash", "zsh", "fish")

_APP_EPILOG = "The app also takes each view's flags: see `stakescope COMMAND --help`."
_SCENARIO_GROUP_TITLE = (
    "scenario (numbers may be typed as 1e-4, 1/30, 5% or 432_000; repeat a flag to compare its values)"
)


def _declare_flag(
    name: str, value_type: ValueType, help: str, default: Any = None, positional: bool = False
) -> Parameter:
    """Return a parameter that belongs to the command line, and is not part of a scenario."""
    return Parameter(name, default, label="", value_type=value_type, help=help, positional=positional)


def _declare_boolean_flag(name: str, help: str) -> Parameter:
    return _declare_flag(name, BooleanType(), help, default=False)


OUTPUT_FLAGS = (
    _declare_flag(
        "format", ChoiceType("table", "csv", "json", "markdown"), "How to print the result.", default="table"
    ),
    _declare_boolean_flag("summary", "Print the summary's numbers as the rows, one row a run."),
    _declare_boolean_flag("explain", "Also print each figure's definition and working, and the assumptions."),
    _declare_flag("columns", ValueType(), "Print only these columns, in this order: stake,confidence."),
    _declare_flag(
        "figure", PathType(), "Also draw the charts, as .png, .svg or .pdf; for epoch and observers, or .gif."
    ),
    PANEL_PARAMETER,
    FIGURE_SIZE_PARAMETER,
    BARE_PARAMETER,
    _declare_boolean_flag("overwrite", "Replace that file without asking."),
)
APP_FLAGS = (
    VIEW_PARAMETER,
    *VIEW_POSITION_PARAMETERS,
    _declare_flag(
        "pin", ValueType(), "A run to pin, as its own flags in one word: --pin='--epochs 10'.", default=()
    ),
    _declare_boolean_flag("tour", "Start the guided tour."),
    _declare_flag("lesson", PathType(), "Start a lesson: a file, or tour, minimum, luck or observers."),
    _declare_flag("glyphs", ChoiceType(*GLYPH_SETS), "Default: braille, or ascii without UTF-8."),
    _declare_flag("theme", ChoiceType("dark", "light", "terminal"), "Default: what suits the terminal."),
    _declare_flag("fps", NumberType(0.2, 60), "The most updates a second.", default=15),
    _declare_boolean_flag("version", "Print the version."),
)
HANDOUT_FLAGS = (
    _declare_flag(
        "file", PathType(), "The lesson's file, or tour, minimum, luck or observers.", positional=True
    ),
    _declare_flag("output", PathType(), "The page, with figures beside it. Default: the lesson's, as .md."),
    _declare_flag(
        "figures", ChoiceType("png", "svg", "pdf"), "The kind of the page's figures. Default: png."
    ),
    _declare_flag("slides", PathType(), "Write 16:9 slides to this .pdf; with --output, the page as well."),
    _declare_boolean_flag("student", "Put the answers to the questions at the end."),
    _declare_boolean_flag("overwrite", "Replace these files without asking."),
)
FLAGS_BY_UTILITY_COMMAND = {
    HANDOUT_COMMAND: HANDOUT_FLAGS,
    COMPLETION_COMMAND: (_declare_flag("shell", ChoiceType(*SHELLS), "bash, zsh or fish.", positional=True),),
}
"""The flags of the commands that run no study."""


class _ArgumentParser(argparse.ArgumentParser):
    """A parser that raises InputError instead of exiting, and omits flags that were not given."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            allow_abbrev=False,
            argument_default=argparse.SUPPRESS,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            **options,
        )

    def error(self, message: str) -> NoReturn:
        if match := re.search("invalid choice: '(.*?)'", message):
            message = _describe_unknown_command(match[1])
        raise InputError(message)


def _describe_unknown_command(name: str) -> str:
    if name in STUDIES_BY_VIEW:
        hint = f"; use `stakescope {STUDIES_BY_VIEW[name].name}`, or --view {name} for the app"
    else:
        hint = (
            format_suggestion(name, COMMAND_DESCRIPTIONS)
            or f"; the commands are {', '.join(COMMAND_DESCRIPTIONS)}"
        )
    return f"unknown command {quote_value(name)}{hint}"


def get_argument_name(parameter: Parameter) -> str:
    """Return the name of `parameter` in the parser's namespace and in error messages."""
    if parameter.positional:
        return parameter.name.upper()
    return parameter.flag


def get_app_scenario_parameters() -> list[Parameter]:
    """Return the scenario parameters that the app accepts as flags. This imports every study."""
    return [SHARED_PARAMETERS["preset"], *map(get_app_parameter, get_app_defaults())]


@cache
def build_parser(first_argument: str) -> argparse.ArgumentParser:
    """Return a parser for a command line that starts with `first_argument`.

    If that is a command or --help, no other study is imported, which keeps start-up fast.
    """
    starts_with_command = first_argument in COMMAND_DESCRIPTIONS
    needs_all_studies = not starts_with_command and first_argument not in ("-h", "--help")
    parser = _ArgumentParser(
        prog="stakescope",
        usage="stakescope [COMMAND] [OPTIONS]",
        description="See how much stake a leader lottery leaks. With no command, the app opens.",
        epilog=f"{_APP_EPILOG}\n\n{format_examples(None)}",
    )
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", prog="stakescope", title="commands")
    _add_group(parser, "the app", APP_FLAGS, TOP_LEVEL_PREFIX)
    scenario_parameters = list(SHARED_PARAMETERS.values())
    if needs_all_studies:
        scenario_parameters = get_app_scenario_parameters()
    _add_group(parser, _SCENARIO_GROUP_TITLE, [SCENARIO_PARAMETER, *scenario_parameters], TOP_LEVEL_PREFIX)
    if needs_all_studies:
        _add_group(parser, "output", OUTPUT_FLAGS, TOP_LEVEL_PREFIX)

    for name, description in COMMAND_DESCRIPTIONS.items():
        if starts_with_command and name != first_argument:
            continue
        command_parser = subparsers.add_parser(
            name, help=description, description=textwrap.fill(description), epilog=format_examples(name)
        )
        if name in FLAGS_BY_UTILITY_COMMAND:
            parameters: Iterable[Parameter] = FLAGS_BY_UTILITY_COMMAND[name]
            _add_group(command_parser, name, parameters)
        elif needs_all_studies or name == first_argument:
            parameters = STUDIES[name].parameters.values()
            _add_study_groups(command_parser, STUDIES[name])
        else:
            continue
        positional_names = [get_argument_name(parameter) for parameter in parameters if parameter.positional]
        if name in STUDIES:  # A study's file is optional.
            positional_names = [f"[{positional_name}]" for positional_name in positional_names]
        command_parser.usage = " ".join(["stakescope", name, *positional_names, "[OPTIONS]"])
    return parser


def _add_study_groups(parser: argparse.ArgumentParser, study: AnyStudy) -> None:
    shared_parameters = [SCENARIO_PARAMETER]
    study_parameters = []
    for name, parameter in study.parameters.items():
        if name in SHARED_PARAMETERS:
            shared_parameters.append(parameter)
        else:
            study_parameters.append(parameter)
    _add_group(parser, "output", OUTPUT_FLAGS)
    _add_group(parser, study.name, study_parameters)
    _add_group(parser, _SCENARIO_GROUP_TITLE, shared_parameters, hidden_names=study.rejected_parameters)


def _add_group(
    parser: argparse.ArgumentParser,
    title: str,
    parameters: Iterable[Parameter],
    dest_prefix: str = "",
    hidden_names: Collection[str] = (),
) -> None:
    """Add a group of arguments. Each collects a list of strings, so that repetitions can be detected."""
    group = parser.add_argument_group(title)
    for parameter in parameters:
        help_text = _format_help(parameter)
        if parameter.name in hidden_names:
            help_text = argparse.SUPPRESS
        dest = dest_prefix + get_argument_name(parameter)
        if parameter.positional:
            group.add_argument(dest, nargs="*", default=[], help=help_text)
        elif isinstance(parameter.value_type, BooleanType):
            group.add_argument(parameter.flag, dest=dest, action="append_const", const="true", help=help_text)
        else:
            metavar = get_value_name(parameter)
            group.add_argument(parameter.flag, dest=dest, action="append", metavar=metavar, help=help_text)


def _format_help(parameter: Parameter) -> str:
    text = parameter.help
    if parameter.symbol:
        text = f"{parameter.symbol}: {text}"
    if parameter.is_list:
        text += " May be repeated."
    elif parameter.default is not None and parameter.default is not False:
        text += f" Default: {parameter.format_line(parameter.default)}."
    return text.replace("%", "%%")  # argparse treats the text as a format string
