"""Splits text and Python containers into the elements of a list parameter."""

import csv
import re
from collections.abc import Iterable
from datetime import date
from numbers import Real
from typing import Any, Self

from stakescope.config.value_types import NumberType
from stakescope.errors import InputError, quote_value

# A semicolon, a comma beside whitespace, or whitespace before a number unless it follows "/" or ":".
_SEPARATOR_PATTERN = re.compile(r"\s*;\s*|\s*,\s+|\s+,|(?<![/:\s])\s+(?=[\d.+−-])")
_SUFFIX = r"(?:e[+-]?\d+)?\s*[%kmbt]?"
_THOUSANDS_PATTERN = re.compile(rf"[1-9]\d{{0,2}}(?:,\d{{3}})+(?:\.\d+)?{_SUFFIX}", re.IGNORECASE)
_DECIMAL_COMMA_PATTERN = re.compile(rf"(?:\d+|[1-9]\d{{0,2}}(?:\.\d{{3}})+),\d+{_SUFFIX}", re.IGNORECASE)
_SPACED_THOUSANDS_PATTERN = re.compile(r"[1-9]\d{0,2}(?: \d{3})+")
_ZERO_PADDED_GROUP_PATTERN = re.compile(r"0\d\d(?!\d)")


class EpochValues(tuple[Any, ...]):
    """Values in the order given, each with its epoch number in `epochs`."""

    epochs: tuple[int, ...]

    def __new__(cls, values: Iterable[Any], epochs: Iterable[int] = ()) -> Self:
        instance = super().__new__(cls, values)
        instance.epochs = tuple(epochs)
        return instance

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EpochValues) and self.epochs == other.epochs and super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((self.epochs, tuple(self)))

    def to_table(self) -> dict[str, Any]:
        """Return a mapping with string keys, as TOML requires."""
        return dict(zip(map(str, self.epochs), self, strict=True))


def split_ids(text: str) -> list[str]:
    """Split at commas. An id that contains a comma is double-quoted, as in CSV."""
    items = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    return [item for item in items if item.strip()]


def split_numbers(text: str, number_type: NumberType) -> list[str]:
    """Split at spaces, semicolons and commas. Raise InputError where a comma could be part of a number."""
    text = text.strip()
    if _SPACED_THOUSANDS_PATTERN.fullmatch(text) and " 0" in text:
        return [text]
    items = []
    for token in _SEPARATOR_PATTERN.split(text):
        items += [item for item in _split_at_commas(token, number_type) if item]
    for item in items[1:]:
        if _ZERO_PADDED_GROUP_PATTERN.match(item):
            raise InputError(
                f"{quote_value(item)} looks like part of a number; remove its thousands separators"
            )
    return items


def _split_at_commas(token: str, number_type: NumberType) -> list[str]:
    """Split `token` unless its commas can only be part of one number. Raise InputError if it is ambiguous."""
    parts = token.split(",")
    could_be_thousands = bool(_THOUSANDS_PATTERN.fullmatch(token))
    could_be_decimal = not number_type.is_integer and bool(_DECIMAL_COMMA_PATTERN.fullmatch(token))
    if not (could_be_thousands or could_be_decimal):
        return parts
    has_zero_padding = any(re.match(r"0\d", part) for part in parts[1:])
    starts_with_invalid_zero = parts[0] == "0" and number_type.minimum > 0 and number_type.special_value != 0
    if has_zero_padding or starts_with_invalid_zero:
        return [token]
    single_number = token.replace(",", "")
    if not could_be_thousands:
        single_number = token.replace(".", "").replace(",", ".")
    raise InputError(f"may be one number or several; write {single_number} or '{' '.join(parts)}'")


def get_epoch_pairs(container: Any) -> list[tuple[Any, Any]] | None:
    """Return (epoch, value) pairs of a mapping or pandas Series, or None if only the order is given.

    A Series index holds epochs if it is named "epoch", or if it increases from a number other than 0. Row
    numbers from 0 and increasing dates give only the order. Any other index is ambiguous.
    """
    if isinstance(container, EpochValues):
        return list(zip(container.epochs, container, strict=True))
    if not hasattr(container, "items"):
        return None
    pairs = list(container.items())
    index = getattr(container, "index", None)
    if index is None or not pairs or "epoch" in str(index.name).lower():
        return pairs
    first_key = pairs[0][0]
    if not (isinstance(first_key, Real | date) and index.is_monotonic_increasing):
        raise InputError("has an index that may not be epochs; name the index 'epoch', or give a list")
    if isinstance(first_key, date) or first_key == 0:
        return None
    return pairs
