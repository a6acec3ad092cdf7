"""InputError, the only exception that users see, and the parameter placeholders in its messages.

The engine does not know whether a parameter came from a flag, a form field or a keyword. Its messages
therefore contain placeholders, which each front end resolves with its own `ParameterFormatter`.
"""

import re
from collections.abc import Callable

type ParameterFormatter = Callable[[str, str], str]
"""Formats a parameter's name and value for one front end. The value may be the empty string."""

_PLACEHOLDER_PATTERN = re.compile("\0(?P<name>\\w+)\0(?P<value>[^\0]*)\0")


def make_parameter_placeholder(name: str, value: object = "") -> str:
    """Return text that stands for the parameter `name`, optionally set to `value`, in a message."""
    return f"\0{name}\0{value}\0"


def format_as_keyword(name: str, value: str) -> str:
    """Format a parameter as a Python keyword argument."""
    if not value:
        return name
    return f"{name}={value!r}"


def resolve_placeholders(message: str, formatter: ParameterFormatter = format_as_keyword) -> str:
    """Return `message` with each parameter placeholder replaced by the output of `formatter`."""
    return _PLACEHOLDER_PATTERN.sub(lambda match: formatter(match["name"], match["value"]), message)


class InputError(Exception):
    """Invalid user input. The message is one line that names the cause and, if there is one, the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(resolve_placeholders(message))
        self.message = message
        """The message with its parameter placeholders unresolved."""


def quote_value(value: object, max_length: int = 40) -> str:
    """Return a user's `value` in quotes for a message, truncated to `max_length` characters."""
    text = str(value).replace("\0", "")
    if len(text) > max_length:
        text = text[: max_length - 1] + "…"
    return f"'{text}'"
