"""Edits the text of a lesson file with tomlkit, which keeps its comments, keys and formatting."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import tomlkit
from tomlkit.container import Container
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Comment, Null, Table, Whitespace

from stakescope.config import limits
from stakescope.config.grid import PINS_KEY
from stakescope.config.input_source import read_input_text
from stakescope.config.scenario_files import STEPS_KEY
from stakescope.errors import InputError
from stakescope.registry import get_all_parameters
from stakescope_tui.lessons.files import (
    TEXT_KEYS,
    format_paragraphs,
    load_lesson,
    parse_lesson,
    serialize_step,
)
from stakescope_tui.lessons.steps import Lesson, Step


@dataclass(frozen=True)
class LessonDocument:
    """The text of a lesson file, split at its steps. Each edit returns a new document."""

    path: Path
    header: str
    """The top-level keys."""
    step_texts: tuple[str, ...]
    """Each step's table and pins, preceded by the comments above it."""
    footer: str
    """The comments after the last step."""
    newline: str

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the lesson at `path`. Raise InputError if it is invalid, or its steps are one inline list."""
        load_lesson(path)
        text = read_input_text(str(path), limits.SCENARIO_BYTES)
        try:
            document = tomlkit.parse(text.replace("\r\n", "\n").rstrip("\n") + "\n")
        except TOMLKitError as error:
            raise InputError(f"{path.name} cannot be edited here: {error}") from None
        steps_key = _find_key(document, STEPS_KEY)
        step_tables = document.pop(steps_key)
        if not isinstance(step_tables, AoT):
            raise InputError(f"{path.name} has its steps in one list; write each under [[{STEPS_KEY}]]")

        # tomlkit stores the comments above a step at the end of the preceding table.
        leading_comments = ""
        if document:  # Without top-level keys, the first comments describe the file.
            leading_comments = _pop_trailing_comments(document)
        step_texts = []
        for table in step_tables:
            trailing_comments = _pop_trailing_comments(table.value)
            step_texts.append(leading_comments + tomlkit.dumps({steps_key: AoT([table], parsed=True)}))
            leading_comments = trailing_comments
        newline = "\r\n" if "\r\n" in text else "\n"
        return cls(path, document.as_string(), tuple(step_texts), leading_comments, newline)

    @property
    def text(self) -> str:
        return "".join([self.header, *self.step_texts, self.footer]).replace("\n", self.newline)

    @cached_property
    def lesson(self) -> Lesson:
        """The parsed text. Reading it raises InputError if an edit has made the lesson invalid."""
        return parse_lesson(self.text, self.path)

    def reword_lesson(self, texts: Mapping[str, str]) -> Self:
        """Set the top-level `title` and `farewell` to `texts`."""
        document = tomlkit.parse(self.header)
        _set_texts(document, texts, {"title": self.lesson.title, "farewell": self.lesson.farewell})
        return replace(self, header=document.as_string())

    def reword_step(self, index: int, texts: Mapping[str, str]) -> Self:
        """Set the `title`, `text` and `ask` of the step at `index` to `texts`."""
        step = self.lesson.steps[index]
        document = tomlkit.parse(self.step_texts[index])
        _set_texts(
            _get_step_table(document), texts, {"title": step.title, "text": step.text, "ask": step.ask}
        )
        return self._replace_step_text(index, document.as_string())

    def recapture_step(self, index: int, new_step: Step) -> Self:
        """Give the step at `index` the screen of `new_step`. Its text and its unchanged keys stay."""
        old_step = self.lesson.steps[index]
        document = tomlkit.parse(self.step_texts[index])
        table = _get_step_table(document)
        new_text = serialize_step(
            new_step, self.path, self.lesson.shared_values, _find_key(document, STEPS_KEY)
        )
        new_table = _get_step_table(tomlkit.parse(new_text))
        for key in list(table):
            name = _normalize_key(key)
            if name in TEXT_KEYS or _is_key_unchanged(name, old_step, new_step):
                new_table.pop(name, None)
            elif name in new_table and name != PINS_KEY:
                table[key] = _unwrap_item(new_table.pop(name))
            else:
                del table[key]
        for name, value in new_table.items():
            if name not in TEXT_KEYS:
                table[name] = _unwrap_item(value)
        return self._replace_step_text(index, document.as_string().rstrip("\n") + "\n")

    def move_step(self, index: int, new_index: int) -> Self:
        """Swap the steps at `index` and `new_index`. The blank lines between steps stay where they are."""
        step_texts = list(self.step_texts)
        for source_index, target_index in ((index, new_index), (new_index, index)):
            target_text = self.step_texts[target_index]
            blank_lines = target_text.removesuffix(target_text.lstrip("\n"))
            step_texts[target_index] = blank_lines + self.step_texts[source_index].lstrip("\n")
        return replace(self, step_texts=tuple(step_texts))

    def delete_step(self, index: int) -> Self:
        if len(self.step_texts) == 1:
            raise InputError("a lesson needs at least one step")
        return replace(self, step_texts=self.step_texts[:index] + self.step_texts[index + 1 :])

    def _replace_step_text(self, index: int, text: str) -> Self:
        return replace(self, step_texts=(*self.step_texts[:index], text, *self.step_texts[index + 1 :]))


def _normalize_key(key: str) -> str:
    return key.lower().replace("-", "_")


def _find_key(table: Mapping[str, Any], name: str) -> str:
    """Return the spelling that `table` has for the key `name`, or `name` if it lacks that key."""
    return next((key for key in table if _normalize_key(key) == name), name)


def _get_step_table(document: tomlkit.TOMLDocument) -> Table:
    """Return the table of a document that holds one step."""
    table: Table = document[_find_key(document, STEPS_KEY)][0]
    return table


def _unwrap_item(item: Any) -> Any:
    """Return the plain Python value of a tomlkit item. tomlkit returns a Boolean as a plain value already."""
    if isinstance(item, bool):
        return item
    return item.unwrap()


def _pop_trailing_comments(container: Container) -> str:
    """Remove and return the comments and blank lines that end `container` and introduce the next table.

    Comments that directly follow the last key, and are followed by a blank line, stay with that key.
    """
    body = container.body
    last_item = body[-1][1] if body else None
    if isinstance(last_item, AoT):
        return _pop_trailing_comments(last_item[-1].value)
    if isinstance(last_item, Table):
        return _pop_trailing_comments(last_item.value)
    start_index = len(body)
    while start_index and isinstance(body[start_index - 1][1], Comment | Null | Whitespace):
        start_index -= 1
    blank_indices = [
        index for index in range(start_index, len(body)) if isinstance(body[index][1], Whitespace)
    ]
    start_index = min(blank_indices, default=start_index)
    comments = "".join(item.as_string() for _, item in body[start_index:])
    del body[start_index:]
    return comments


def _set_texts(table: Container | Table, texts: Mapping[str, str], current_texts: Mapping[str, str]) -> None:
    """Write each of `texts` that differs from its entry in `current_texts`. An empty one removes its key."""
    for name, text in texts.items():
        if text == current_texts[name]:
            continue
        key = _find_key(table, name)
        if text:
            table[key] = tomlkit.string(format_paragraphs(text), multiline="\n" in text)
        else:
            table.pop(key, None)


def _is_key_unchanged(name: str, old_step: Step, new_step: Step) -> bool:
    """Return whether the key `name` of `old_step` also describes `new_step`."""
    if name in old_step.screen_keys:
        return bool(old_step.screen_keys[name] == new_step.screen_keys[name])
    old_runs = [old_step.scenario, *old_step.pins]
    new_runs = [new_step.scenario, *new_step.pins]
    if old_runs == new_runs:
        return True
    if name in (PINS_KEY, "preset") or name not in old_step.scenario:
        return False
    parameters = get_all_parameters()
    for other_name, parameter in parameters.items():
        is_related = name in parameter.replaces or other_name in parameters[name].replaces
        if is_related and old_step.scenario.get(other_name) != new_step.scenario.get(other_name):
            return False
    return all(run[name] == old_step.scenario[name] for run in (*old_runs, *new_runs))
