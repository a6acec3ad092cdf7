"""Generates the shell completion scripts with shtab. They are static, so Tab starts no Python process."""

import argparse
from typing import Any

import shtab

from stakescope.config.parameters import Parameter
from stakescope.config.value_types import BooleanType, ChoiceType, PathType
from stakescope.errors import InputError
from stakescope.registry import STUDIES
from stakescope_tui.cli.flags import get_command_parameters
from stakescope_tui.cli.help_text import get_value_name
from stakescope_tui.cli.parser import COMMAND_DESCRIPTIONS, SHELLS


def format_completion_script(shell: str | None) -> str:
    """Return the script for `shell`. Raise InputError if that is None."""
    if shell is None:
        raise InputError(f"name a shell: stakescope completion {'|'.join(SHELLS)}")
    # The real parser collects plain strings, so it does not know which flags take choices or paths.
    parser = argparse.ArgumentParser(prog="stakescope")
    _add_arguments(parser, None)
    subparsers = parser.add_subparsers()
    for command, description in COMMAND_DESCRIPTIONS.items():
        _add_arguments(subparsers.add_parser(command, help=description, description=description), command)
    return shtab.complete(parser, shell)


def _add_arguments(parser: argparse.ArgumentParser, command: str | None) -> None:
    option_parameters, scenario_parameters = get_command_parameters(command)
    rejected_names = STUDIES[command].rejected_parameters if command in STUDIES else ()
    for parameter in (*option_parameters, *scenario_parameters):
        if parameter.name not in rejected_names:
            _add_argument(parser, parameter)


def _add_argument(parser: argparse.ArgumentParser, parameter: Parameter) -> None:
    value_type = parameter.value_type
    first_sentence = parameter.help.partition(". ")[0].removesuffix(".")
    options: dict[str, Any] = {"help": first_sentence.replace("%", "%%")}
    if isinstance(value_type, BooleanType):
        parser.add_argument(parameter.flag, action="store_true", **options)
        return
    options["metavar"] = get_value_name(parameter)
    if isinstance(value_type, ChoiceType):
        options["choices"] = value_type.choices
    if parameter.positional:
        action = parser.add_argument(parameter.name, **options)
    else:
        action = parser.add_argument(parameter.flag, action="append", **options)
    if isinstance(value_type, PathType):
        action.complete = shtab.FILE  # type: ignore[attr-defined]  # shtab's documented interface
