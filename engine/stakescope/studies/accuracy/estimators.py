"""Validation of the `estimators` keyword of `stakescope.accuracy`."""

from collections.abc import Callable, Mapping
from typing import Any

from stakescope.errors import InputError, quote_value
from stakescope.numerics.adversaries import ADVERSARY_NAMES

_MAX_NAME_LENGTH = 40


def validate_estimators(estimators: object) -> frozendict[str, Callable[..., Any]]:
    """Return a copy of `estimators`. Raise InputError unless it maps new, printable names to functions."""
    if not isinstance(estimators, Mapping):
        raise InputError("estimators must map names to functions, as in {'mine': function}")
    for name, function in estimators.items():
        subject = f"estimator {quote_value(name)}"
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name.strip()) <= _MAX_NAME_LENGTH):
            raise InputError(
                f"an estimator's name must be 1 to {_MAX_NAME_LENGTH} printable characters; got {name!r:.60}"
            )
        if name.strip().lower() in ADVERSARY_NAMES:
            raise InputError(f"{subject} has the name of a built-in one; choose another")
        if not callable(function):
            raise InputError(f"{subject} must be a function of (wins, observed_slots)")
    return frozendict(estimators)
