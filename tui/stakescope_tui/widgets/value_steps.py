"""The round values that a form field steps through with the arrow keys or the mouse."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache
from typing import Any

from stakescope.config.value_types import ChoiceType, NumberType, ValueType

_MAX_INTEGER_FOR_UNIT_STEPS = 20
_MAX_RANGE_VALUE = 10**18  # A longer range would overflow `len`.
_STEP_EXPONENTS = range(-15, 41)
_STEP_DIGITS = (1, 2, 3, 5)
_MIN_SIGNED_MAGNITUDE = 0.01
_AMOUNT_TYPE = NumberType(2, 1e40)
"""The range of a share field while it holds an amount of tokens."""
_INITIAL_SHARE = 0.01
_INITIAL_COUNT = 10


@cache
def get_step_values(number_type: NumberType) -> Sequence[float]:
    """Return the ascending steps in the range of `number_type`.

    The steps are 1, 2, 3, 5, 10, 20 and so on. A share also has every multiple of 10%, and an identifier or
    a small count has every integer.
    """
    is_small_count = number_type.is_integer and number_type.maximum <= _MAX_INTEGER_FOR_UNIT_STEPS
    if number_type.is_identifier or is_small_count:
        return range(int(number_type.minimum), min(int(number_type.maximum), _MAX_RANGE_VALUE) + 1)

    candidates = [float(f"{digit}e{exponent}") for exponent in _STEP_EXPONENTS for digit in _STEP_DIGITS]
    maximum = number_type.maximum
    if number_type.is_share:
        candidates += [tenths / 10 for tenths in range(1, 10)]
        if maximum < 1:
            candidates += [0.95, 0.99]
        maximum = min(maximum, 1)
    if number_type.minimum < 0:
        candidates = [value for value in candidates if value >= _MIN_SIGNED_MAGNITUDE]
        candidates += [-value for value in candidates]

    steps = set()
    for value in (0.0, *candidates):
        if number_type.minimum <= value <= maximum or value == number_type.special_value:
            steps.add(value)
    if number_type.is_integer:
        return sorted(int(step) for step in steps if step.is_integer())
    return sorted(steps)


def step_value(value_type: ValueType, value: Any, direction: int) -> Any:
    """Return the step after `value` in `direction` (1 or -1). Choices wrap, and numbers stop at the ends."""
    if isinstance(value_type, ChoiceType):
        choices = value_type.choices
        current_choice = value_type.format_value(value)
        index = 0
        if current_choice in choices:
            index = (choices.index(current_choice) + direction) % len(choices)
        return value_type.parse_text(choices[index])

    assert isinstance(value_type, NumberType)
    if not isinstance(value, int | float):
        return _INITIAL_SHARE if value_type.is_share else _INITIAL_COUNT
    if value_type.is_share and value > 1:
        value_type = _AMOUNT_TYPE
    steps = get_step_values(value_type)
    index = bisect_right(steps, value) if direction > 0 else bisect_left(steps, value) - 1
    if 0 <= index < len(steps):
        return steps[index]
    return value


def value_to_fraction(number_type: NumberType, value: float) -> float:
    """Return the position of `value` among the steps, from 0 at the first to 1 at the last."""
    steps = get_step_values(number_type)
    return min(1.0, bisect_left(steps, value) / (len(steps) - 1))


def fraction_to_value(number_type: NumberType, fraction: float) -> float:
    """Return the step nearest to `fraction`. This is the inverse of `value_to_fraction`."""
    steps = get_step_values(number_type)
    clamped_fraction = min(1.0, max(0.0, fraction))
    return steps[round(clamped_fraction * (len(steps) - 1))]
