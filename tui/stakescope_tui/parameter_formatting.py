"""Formats a parameter as a flag or a form field, and a whole scenario as a command line."""

import shlex
from collections.abc import Sequence
from typing import Any

from stakescope.config.ambiguity import format_exact_percentage, needs_percent_sign
from stakescope.config.grid import (
    PINS_KEY,
    VIEW_POSITION_PARAMETERS,
    ViewPosition,
    get_sweep_values,
    iter_combinations,
)
from stakescope.config.parameters import Parameter, Scenario
from stakescope.config.presets import PRESETS, find_matching_preset
from stakescope.config.value_types import BooleanType
from stakescope.registry import get_all_parameters
from stakescope.studies.base import intersect_unused_parameters
from stakescope_tui.app_scenario import (
    get_app_defaults,
    get_app_parameter,
    get_unused_app_parameters,
    select_initial_view,
)
from stakescope_tui.pinning import merge_pins


def format_as_flag(name: str, value: str) -> str:
    """The ParameterFormatter of the command line."""
    parameter = get_all_parameters()[name]
    if parameter.positional:
        return "FILE"
    if value and name.endswith(("_column", "records")):  # The value is a name from the user's file.
        value = shlex.quote(value)
    return f"{parameter.flag} {value}".rstrip()


def format_as_field(name: str, value: str) -> str:
    """The ParameterFormatter of the app, which uses the labels of the form."""
    label = f"“{get_all_parameters()[name].label}”"
    if not value:
        return label
    return f"{label} set to {value}"


def format_command_line(
    scenario: Scenario, view: str, pins: Sequence[Scenario] = (), position: ViewPosition | None = None
) -> str:
    """Return the shortest shell command that opens `view` at `position`, with `scenario` and `pins`."""
    arguments = ["stakescope"]
    if view != select_initial_view(scenario):
        arguments += ["--view", view]
    if position:
        arguments += _build_position_arguments(position)
    merged_scenario = merge_pins(scenario, pins)
    pin_differences = merged_scenario.pop(PINS_KEY, ())
    arguments += _build_arguments(merged_scenario)
    for differences in pin_differences:
        pin_arguments = _build_arguments({**merged_scenario, **differences})
        arguments.append(f"--pin={shlex.join(pin_arguments)}")
    return " ".join(map(_quote_argument, arguments))


def _build_position_arguments(position: ViewPosition) -> list[str]:
    arguments = []
    for parameter, value in zip(VIEW_POSITION_PARAMETERS, position, strict=True):
        for item in value if isinstance(value, tuple) else [value]:
            if item is not None:
                arguments += _build_flag_arguments(parameter, str(item))
    return arguments


def _build_flag_arguments(parameter: Parameter, text: str) -> list[str]:
    if isinstance(parameter.value_type, BooleanType):
        return [parameter.flag]
    if text.startswith("-"):  # as a separate argument, it would be read as a flag
        return [f"{parameter.flag}={text}"]
    return [parameter.flag, text]


def _build_arguments(scenario: Scenario) -> list[str]:
    """Return the flags for the values of `scenario` that have an effect and differ from their defaults."""
    arguments = []
    preset = find_matching_preset(scenario)
    if preset not in ("paper", "custom"):
        arguments += ["--preset", preset]
    defaults = get_app_defaults() | PRESETS.get(preset, frozendict())
    unused = intersect_unused_parameters(map(get_unused_app_parameters, iter_combinations(scenario)))
    for name, value in scenario.items():
        if name in unused or value == defaults[name]:
            continue
        parameter = get_app_parameter(name)
        for text in _format_flag_values(parameter, value, scenario):
            arguments += _build_flag_arguments(parameter, text)
    return arguments


def _format_flag_values(parameter: Parameter, value: Any, scenario: Scenario) -> list[str]:
    """Return the text for each repetition of the flag, with percentages for otherwise ambiguous shares."""
    format_value = parameter.value_type.format_value
    if parameter.is_list:
        items = list(value)
        texts = parameter.format_flag_values(value)
    else:
        items = list(get_sweep_values(value))
        texts = ["" if item is None else format_value(item) for item in items]
    for index, item in enumerate(items):
        if needs_percent_sign(parameter.name, item, scenario, get_all_parameters()):
            epoch_prefix = texts[index].removesuffix(format_value(item))
            texts[index] = epoch_prefix + format_exact_percentage(item)
    return texts


def _quote_argument(argument: str) -> str:
    """Quote `argument` for a shell. One with unprintable characters is written as $'…' byte escapes."""
    if argument.isprintable():
        return shlex.quote(argument)
    escapes = "".join(f"\\x{byte:02x}" for byte in argument.encode(errors="surrogateescape"))
    return f"$'{escapes}'"
