"""Rejects bare numbers that would be read as shares, although a count or an amount is as likely.

Whether a number is ambiguous depends on how it was written and on the other values. Each front end therefore
checks its raw input here, and code that writes a scenario formats the affected shares as percentages.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from stakescope.config.parameters import Parameter, Scenario
from stakescope.config.value_types import AmountType, format_exact_number, format_scaled_decimal
from stakescope.errors import InputError, make_parameter_placeholder

_MAX_AMOUNT_RATIO = 1000
"""A bare number within this factor of a typed amount is a plausible amount too."""
_BARE_NUMBER_PATTERNS = (
    r"(?<![\w./])\d*\.?\d+(?:[eE]-?\d+)?(?![\w.]|,\d+\s*%|\s*[%/:])",
    r"(?<![\w./])\d+,\d+(?![\w.]|\s*[%/])",  # with a decimal comma
)


def reject_ambiguous_numbers(
    raw_values: Mapping[str, Any], scenario: Scenario, parameters: Mapping[str, Parameter]
) -> None:
    """Raise InputError for an ambiguous number in `raw_values`, whose parsed values are in `scenario`."""
    for name, raw_value in raw_values.items():
        if name == "hostile_nodes" and "1" in (str(item).strip() for item in _get_elements(raw_value)):
            raise InputError(
                f"{make_parameter_placeholder(name, '1')} is ambiguous: one node, or all of them; "
                "give a share, such as 1% or 100%"
            )
        if name not in parameters or not _is_stake(parameters[name]):
            continue
        for share in _find_bare_numbers(raw_value):
            if share in _get_elements(scenario.get(name)) and _is_plausible_amount(
                share, scenario, parameters
            ):
                number = format_exact_number(share)
                raise InputError(
                    f"{make_parameter_placeholder(name, number)} is ambiguous: a share, or an amount; "
                    f"give {format_exact_percentage(share)} for the share, or {number}/TOTAL for the amount"
                )


def needs_percent_sign(
    name: str, value: Any, scenario: Scenario, parameters: Mapping[str, Parameter]
) -> bool:
    """Return whether `value` would be rejected as ambiguous if written as a bare number in `scenario`."""
    if not isinstance(value, int | float):
        return False
    if name == "hostile_nodes":
        return value == 1
    return _is_stake(parameters[name]) and _is_plausible_amount(value, scenario, parameters)


def format_exact_percentage(share: float) -> str:
    """Return a percentage that parses back to exactly `share`."""
    return f"{format_scaled_decimal(share, exponent=2)}%"


def _is_stake(parameter: Parameter) -> bool:
    return isinstance(parameter.value_type, AmountType) and parameter.value_type.is_share


def _is_plausible_amount(share: float, scenario: Scenario, parameters: Mapping[str, Parameter]) -> bool:
    """Return whether `share` could have been meant as an amount, given the other values in `scenario`."""
    if not 0 < share <= 1:
        return False
    amounts = []
    for name, values in scenario.items():
        if name in parameters and _is_stake(parameters[name]):
            amounts += [value for value in _get_elements(values) if value and value > 1]
    if share == 1:
        return bool(amounts or scenario.get("total_stake") or scenario.get("stakes"))
    return any(amount <= share * _MAX_AMOUNT_RATIO for amount in amounts)


def _find_bare_numbers(raw_value: Any) -> list[float]:
    """Return the numbers in `raw_value` that have no percent sign, divisor or magnitude suffix."""
    numbers = []
    for item in _get_elements(raw_value):
        for pattern in _BARE_NUMBER_PATTERNS:
            for text in re.findall(pattern, str(item), re.ASCII):
                numbers.append(float(text.replace(",", ".")))
    return numbers


def _get_elements(value: Any) -> list[Any]:
    """Return the elements of a container, or a list of just `value` if it is a scalar."""
    if isinstance(value, Mapping):  # a history by epoch
        return list(value.values())
    if isinstance(value, Iterable) and not isinstance(value, str) and getattr(value, "ndim", 1) > 0:
        return list(value)
    return [value]
