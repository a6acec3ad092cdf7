"""Rendering of a form field: its label and value, its gauge, and its validation error."""

import os
from typing import Any, NamedTuple

from stakescope.config.parameters import Parameter
from stakescope.config.value_types import BooleanType, ChoiceType, NumberType, PathType
from stakescope.output.formatting import sanitize_text, truncate_text
from stakescope_tui.rendering.spans import Line, get_line_width, wrap_text
from stakescope_tui.widgets.value_steps import value_to_fraction

LABEL_WIDTH = 18
GAUGE_WIDTH = 5
CHOICE_INPUT_WIDTH = 12

_MAX_RETAINED_VALUE_WIDTH = 20


class InvalidInput(NamedTuple):
    """Text that a field rejected, and the reason."""

    text: str
    reason: str


class FormRow(NamedTuple):
    """One line of the form."""

    line: Line
    parameter_name: str = ""
    """The field that the line belongs to. It is empty for a heading or a gap."""
    gauge_columns: range = range(0)
    link_target: str = ""
    """The field that a click focuses, if the line belongs to none."""


class FieldState(NamedTuple):
    """The state that determines how a field is rendered."""

    parameter: Parameter
    value: Any
    unset_text: str
    """The text to show while the value is unset."""
    invalid_input: InvalidInput | None
    is_active: bool
    is_modified: bool
    """Whether it has invalid input, or a value that a reset would change."""
    observed_text: str
    """For an attacker's field, the share of slots that the attacker observes."""


def has_gauge(parameter: Parameter) -> bool:
    """Return whether `parameter` is a single number that a slider can represent."""
    value_type = parameter.value_type
    return isinstance(value_type, NumberType) and not value_type.is_identifier and not parameter.is_list


def render_field(field: FieldState, width: int, is_expanded: bool) -> list[FormRow]:
    """Return the field's rows. With `is_expanded`, its gauge has a full-width row of its own."""
    name = field.parameter.name
    label_style = "accent bold" if field.is_active else "muted"
    marker = "›" if field.is_active else " "
    label = f"{marker}{field.parameter.label} {field.parameter.symbol}".ljust(LABEL_WIDTH)
    line = [(label, label_style), *_render_value(field, width - LABEL_WIDTH)]
    if is_expanded:
        if gauge := _render_gauge(field, width - 2):
            return [FormRow(line, name), FormRow([(" ", ""), *gauge], name, range(1, width - 1))]
    elif has_gauge(field.parameter) and (gauge := _render_gauge(field, GAUGE_WIDTH)):
        gap = width - get_line_width(line) - GAUGE_WIDTH
        if gap > 0:
            line += [(" " * gap, ""), *gauge]
        return [FormRow(line, name, range(width - GAUGE_WIDTH, width))]
    return [FormRow(line, name)]


def format_field_error(field: FieldState) -> str:
    """Return why the field's input was rejected and which value remains in effect, or an empty string."""
    if field.invalid_input is None:
        return ""
    message = field.invalid_input.reason
    if retained_value := truncate_text(field.parameter.format_line(field.value), _MAX_RETAINED_VALUE_WIDTH):
        message += f" (using {retained_value})"
    return sanitize_text(message)


def render_field_error(field: FieldState, width: int) -> list[FormRow]:
    lines = wrap_text(format_field_error(field), width - 2, "bad")
    return [FormRow([("  ", ""), *line], field.parameter.name) for line in lines]


def _render_value(field: FieldState, width: int) -> Line:
    if field.invalid_input:
        return [(truncate_text(field.invalid_input.text, width), "bad")]
    value_type = field.parameter.value_type
    text = sanitize_text(field.parameter.format_line(field.value))
    if isinstance(value_type, ChoiceType) and field.is_active:
        # The form's input covers the space between the arrows.
        return [("‹" + " " * CHOICE_INPUT_WIDTH + "›", "accent")]
    if isinstance(value_type, BooleanType):
        checkbox = "[x] " if field.value else "[ ] "
        return [(checkbox, "muted"), (text, "")]
    if isinstance(value_type, ChoiceType):
        return [("‹", "muted"), (truncate_text(text, width - 2), ""), ("›", "muted")]
    if not text:
        return [(truncate_text(field.unset_text, width), "muted")]
    if isinstance(value_type, PathType):
        text = os.path.basename(text)
    return [(truncate_text(text, width), "")]


def _render_gauge(field: FieldState, width: int) -> Line:
    """Return a slider for a number, one dot per option for a choice, or else an empty line."""
    value_type = field.parameter.value_type
    style = "accent" if field.is_active else "accent dim"
    if isinstance(value_type, NumberType):
        if not has_gauge(field.parameter) or not isinstance(field.value, int | float):
            return []
        filled_width = round(value_to_fraction(value_type, field.value) * (width - 1))
        return [("━" * filled_width + "●", style), ("─" * (width - 1 - filled_width), "faint")]
    if not isinstance(value_type, ChoiceType) or isinstance(value_type, BooleanType):
        return []
    if 2 * len(value_type.choices) > width:
        return []
    dots = [("○ ", "faint")] * len(value_type.choices)
    if field.value in value_type.choices:
        dots[value_type.choices.index(field.value)] = ("● ", style)
    return dots
