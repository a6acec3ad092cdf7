"""Resolving the names that --columns gives to the columns of the rows."""

import re
from collections.abc import Iterable, Iterator, Sequence

from stakescope.config.value_types import format_suggestion
from stakescope.errors import InputError, quote_value
from stakescope.output.report import RowBlock
from stakescope.output.run_labels import VARIED_COLUMN_PREFIX


def resolve_columns(text: str, available_names: Sequence[str]) -> list[str]:
    """Return the columns that `text` lists between commas. Raise InputError for an unknown or repeated one.

    A varied parameter's column may be named without its prefix. If none is named, they all come first, since
    the rows of different runs could not be told apart otherwise.
    """
    names: list[str] = []
    for item in filter(str.strip, text.split(",")):
        name = re.sub(r"[\s-]+", "_", item.strip().lower())
        if name not in available_names and VARIED_COLUMN_PREFIX + name in available_names:
            name = VARIED_COLUMN_PREFIX + name
        if name not in available_names:
            hint = format_suggestion(name, available_names) or f"; they have {', '.join(available_names)}"
            raise InputError(f"--columns: the rows have no column {quote_value(item.strip())}{hint}")
        if name in names:
            raise InputError(f"--columns names {name} twice; give it once")
        names.append(name)
    if not names:
        raise InputError(f"--columns names no column; the rows have {', '.join(available_names)}")
    label_names = [name for name in available_names if name.startswith(VARIED_COLUMN_PREFIX)]
    if any(name in label_names for name in names):
        return names
    return [*label_names, *names]


def select_columns(blocks: Iterable[RowBlock], names: Sequence[str]) -> Iterator[RowBlock]:
    """Yield each of `blocks` with only the columns `names` in that order, or whole if `names` is empty."""
    for block in blocks:
        yield {name: block[name] for name in names or block}
