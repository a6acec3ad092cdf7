"""Parses the value of a list parameter from text or from a Python container.

Flags, form fields, scenario files and Python keywords all use this parser, so they follow the same rules.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from stakescope.config.lists import EpochValues, get_epoch_pairs, split_ids, split_numbers
from stakescope.config.value_types import NumberType, ValueType
from stakescope.errors import InputError, quote_value

_EPOCH_NUMBER_TYPE = NumberType(0, 10**9, is_integer=True)


class _Entry(NamedTuple):
    """One element of a list, with its epoch number if it has one."""

    value: Any
    epoch: int | None = None


@dataclass(frozen=True)
class ListParser:
    """Parses lists of `value_type`. In its methods, `source` names the parameter in error messages."""

    value_type: ValueType
    by_epoch: bool
    """Whether the list is a history: its order matters, and its elements may carry epoch numbers."""

    def parse_value(self, raw_value: Any, source: str) -> tuple[Any, ...]:
        """Return the list that a string, a single value or a container gives."""
        if getattr(raw_value, "ndim", None) == 0:
            raw_value = raw_value.item()
        if isinstance(raw_value, str) or not isinstance(raw_value, Iterable):
            return self.parse_items([raw_value], source)
        return self._parse_container(raw_value, source)

    def parse_items(self, items: Iterable[Any], source: str) -> tuple[Any, ...]:
        """Return the values of `items`. Each string among them may hold several."""
        entries: list[_Entry] = []
        for item in items:
            with prefix_errors(source, item):
                if isinstance(item, str) and (text_entries := self._parse_text(item)):
                    entries += text_entries
                else:
                    entries.append(_Entry(self._parse_element(item)))
        with prefix_errors(source):
            return self._build_list(entries)

    def parse_line(self, line: str) -> tuple[Any, ...]:
        """Return the values in a line of the form. An empty line is an empty list."""
        return self._build_list(self._parse_text(line))

    def _parse_container(self, container: Any, source: str) -> tuple[Any, ...]:
        if getattr(container, "ndim", 1) > 1:
            raise InputError(f"{source} has {container.ndim} dimensions; give one column")
        if isinstance(container, set | frozenset):
            if self.by_epoch:
                raise InputError(f"{source} is a set, which has no order and no repeats; give a list")
            return tuple(sorted(self._parse_container(list(container), source)))
        if self.by_epoch:
            with prefix_errors(source):
                epoch_pairs = get_epoch_pairs(container)
            if epoch_pairs is not None:
                return self._parse_epoch_pairs(epoch_pairs, source)
        elif isinstance(container, Mapping):
            raise InputError(f"{source} is a mapping; give a list of its keys or of its values")
        if isinstance(self.value_type, NumberType):
            return self.parse_items(container, source)
        with prefix_errors(source):  # an element is one id, even if it contains a comma
            return tuple(self._parse_element(item) for item in container)

    def _parse_epoch_pairs(self, epoch_pairs: list[tuple[Any, Any]], source: str) -> tuple[Any, ...]:
        entries = []
        for epoch, value in epoch_pairs:
            with prefix_errors(source, f"{epoch}: {value}"):
                entries.append(_Entry(epoch=_parse_epoch(epoch), value=self._parse_element(value)))
        with prefix_errors(source):
            return self._build_list(entries)

    def _parse_text(self, text: str) -> list[_Entry]:
        """Return the entries in `text`. In a history, an entry may have the form EPOCH:VALUE."""
        if not isinstance(self.value_type, NumberType):
            return [_Entry(self._parse_element(item)) for item in split_ids(text)]
        entries = []
        for item in split_numbers(text, self.value_type):
            if self.by_epoch and ":" in item:
                epoch, _, value = item.partition(":")
                entries.append(_Entry(epoch=_parse_epoch(epoch), value=self._parse_element(value)))
            else:
                entries.append(_Entry(self._parse_element(item)))
        return entries

    def _parse_element(self, raw_value: Any) -> Any:
        if is_blank(raw_value):
            raise InputError("must not be empty")
        return self.value_type.coerce_value(raw_value)

    def _build_list(self, entries: list[_Entry]) -> tuple[Any, ...]:
        """Validate `entries` as a whole, and return a tuple, or EpochValues if they have epoch numbers."""
        values = tuple(entry.value for entry in entries)
        zero_is_special = isinstance(self.value_type, NumberType) and self.value_type.special_value == 0
        if zero_is_special and values and not any(values):
            raise InputError("needs at least one value above 0")
        epochs = [entry.epoch for entry in entries if entry.epoch is not None]
        if not epochs:
            return values
        if len(epochs) < len(values):
            raise InputError("has an epoch for only some values; give one for all, or for none")
        epoch, repeat_count = Counter(epochs).most_common(1)[0]
        if repeat_count > 1:
            raise InputError(f"has epoch {epoch} {repeat_count} times; give each epoch once")
        return EpochValues(values, epochs)


def is_blank(raw_value: object) -> bool:
    """Return whether `raw_value` is None, or a string that holds only whitespace."""
    if isinstance(raw_value, str):
        return not raw_value.strip()
    return raw_value is None


@contextmanager
def prefix_errors(source: str, *raw_value: object) -> Iterator[None]:
    """Start an InputError's message with `source` and, if one is passed, the quoted `raw_value`."""
    try:
        yield
    except InputError as error:
        prefix = source
        if raw_value:
            prefix = f"{source} {quote_value(raw_value[0])}:"
        raise InputError(f"{prefix} {error.message}") from None


def _parse_epoch(epoch: object) -> int:
    try:
        return int(_EPOCH_NUMBER_TYPE.coerce_value(epoch))
    except InputError:
        raise InputError(f"{quote_value(epoch)} is not an epoch number") from None
