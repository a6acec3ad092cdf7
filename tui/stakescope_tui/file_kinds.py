"""Detects the kind of an existing TOML file, so that a write does not replace it with another kind."""

import os
import re
import tomllib
from enum import Enum
from pathlib import Path

from stakescope.config import limits
from stakescope.config.grid import PINS_KEY
from stakescope.config.input_source import read_input_text
from stakescope.config.scenario_files import STEPS_KEY
from stakescope.errors import InputError
from stakescope.registry import get_all_parameters

_TOML_KEY = re.compile(r"""^[ \t]*(?:\[+[ \t]*["']?([\w-]+)|["']?([\w-]+)["']?[ \t]*=)""", re.MULTILINE)


class FileKind(Enum):
    """The kinds of file that hold a user's work. Each value is the kind's name in error messages."""

    LESSON = "a lesson"
    SCENARIO = "a scenario"
    OTHER_TOML = "another program's TOML file"


def detect_file_kind(path: Path) -> FileKind | None:
    """Return the kind of the file at `path`, following symbolic links.

    The result is None for any other file, such as CSV or JSON, and for a missing or unreadable one.
    """
    target = Path(os.path.realpath(path))
    if not os.path.isfile(target):
        return None
    keys = _read_toml_keys(target)
    if STEPS_KEY in keys:
        return FileKind.LESSON
    if not keys.isdisjoint([*get_all_parameters(), "view", PINS_KEY]):
        return FileKind.SCENARIO
    if keys - {"version"} and target.suffix.lower() == ".toml":
        return FileKind.OTHER_TOML
    return None


def _read_toml_keys(path: Path) -> set[str]:
    """Return the normalized top-level keys of a TOML file, or an empty set for any other file."""
    try:
        text = read_input_text(str(path), limits.SCENARIO_BYTES)
    except InputError:
        return set()
    try:
        keys = list(tomllib.loads(text))
    except ValueError, RecursionError:
        if path.suffix.lower() != ".toml":
            return set()
        # A lesson with a syntax error is still a lesson.
        keys = [table_name or key for table_name, key in _TOML_KEY.findall(text)]
    return {key.lower().replace("-", "_") for key in keys}
