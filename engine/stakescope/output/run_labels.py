"""Labels for the runs of a sweep, and helpers that combine the runs' rows into one table."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from stakescope.config.grid import Grid, Run
from stakescope.config.input_source import get_display_name
from stakescope.config.parameters import Parameter
from stakescope.config.value_types import InlineInput, NumberType, PathType
from stakescope.errors import make_parameter_placeholder
from stakescope.output.formatting import format_count, format_list, sanitize_text
from stakescope.output.report import RowBlock, count_block_rows

VARIED_COLUMN_PREFIX = "with_"

_MAX_HEADLINE_VALUES = 6
_MIN_COALESCED_ROWS = 5000


def format_value_labels(parameter: Parameter, values: Iterable[Any]) -> dict[Any, str]:
    """Return a human-readable label for each distinct value of `parameter`.

    Values whose labels would collide, such as files of the same name, are written in full.
    """
    short_labels = {}
    for number, value in enumerate(dict.fromkeys(values), 1):
        short_labels[value] = _format_value_label(parameter, value, number)
    label_counts = Counter(short_labels.values())
    labels = {}
    for value, label in short_labels.items():
        if label_counts[label] > 1:
            label = str(value)
        labels[value] = sanitize_text(label)
    return labels


def _format_value_label(parameter: Parameter, value: Any, number: int) -> str:
    """Return the label of `value`. Inline data have no name, so they are identified by `number`."""
    if isinstance(value, InlineInput):
        return f"{value.noun} {number}"
    if value is None and parameter.name == "stakes":
        return "drawn"
    if value in (None, ()):
        return "unset"
    if isinstance(parameter.value_type, PathType):
        return get_display_name(value)
    return parameter.format_line(value)


def get_parameter_title(parameter: Parameter) -> str:
    """Return the name of a varied parameter as legends and headlines show it."""
    if parameter.name == "stakes":
        return "population"
    return parameter.label.lower()


class RunLabels:
    """The titles of a grid's varied parameters and the labels of their values, both by parameter name."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.titles: dict[str, str] = {}
        self.value_labels: dict[str, dict[Any, str]] = {}
        for name, parameter in grid.varied_parameters.items():
            self.titles[name] = get_parameter_title(parameter)
            self.value_labels[name] = format_value_labels(parameter, grid.get_values(name))

    def format_values(self, values: Mapping[str, Any], separator: str = " ") -> str:
        """Format `values` as in "observed 10%, epochs 5", with `separator` between title and label."""
        return ", ".join(
            f"{self.titles[name]}{separator}{self.value_labels[name][value]}"
            for name, value in values.items()
        )

    def format_placeholders(self, run: Run) -> str:
        """Format the varied values of `run` for an error message, with placeholders for the parameters."""
        placeholders = [
            make_parameter_placeholder(name, self.value_labels[name][value])
            for name, value in run.varied_values.items()
        ]
        return format_list(placeholders)

    def build_label_columns(self, run: Run, human_readable: bool = False) -> dict[str, Any]:
        """Return the cells that identify `run` in each of its rows, by column name.

        A cell holds the raw value, or its label if `human_readable` is set or the value is not a scalar.
        An unset file or text has its label too, since `groupby` in pandas drops rows with an empty key.
        """
        cells = {}
        for name, value in run.varied_values.items():
            parameter = self.grid.varied_parameters[name]
            column_name = VARIED_COLUMN_PREFIX + (parameter.flag_name or name)
            is_unset_text = value is None and not isinstance(parameter.value_type, NumberType)
            if human_readable or parameter.is_list or is_unset_text or isinstance(value, InlineInput):
                cells[column_name] = self.value_labels[name][value]
            else:
                cells[column_name] = value
        return cells

    def format_headline(self) -> str:
        """Return a sentence such as "4 runs, by observed (10%, 100%) and epochs (1, 5)."."""
        phrases = []
        for name, labels_by_value in self.value_labels.items():
            labels = list(labels_by_value.values())
            if len(labels) > _MAX_HEADLINE_VALUES:
                labels[2:-1] = ["…"]
            phrases.append(f"{self.titles[name]} ({', '.join(labels)})")
        run_count = format_count(len(self.grid.runs), "run", digits=7)
        return f"{run_count}, by {format_list(phrases)}."


def flatten_summary(summary: Mapping[str, Any]) -> dict[str, Any]:
    """Return the scalars of `summary`, with nested keys joined by "_". Names, text and lists are omitted."""
    scalars: dict[str, Any] = {}
    for name, value in summary.items():
        is_identifier = name in ("node", "attack") or name.endswith("_column")
        if isinstance(value, dict):
            for nested_name, nested_value in flatten_summary(value).items():
                scalars[f"{name}_{nested_name}"] = nested_value
        elif not is_identifier and not isinstance(value, Sequence):
            scalars[name] = value
    return scalars


def get_nested_summary_keys(summary: Mapping[str, Any]) -> list[str]:
    """Return the keys of `flatten_summary` that come from nested dictionaries.

    They hold node counts, although their names, such as "top_naive", match the pattern for percentages.
    The shares in "exposed_stake" are omitted.
    """
    nested_entries = {name: value for name, value in summary.items() if isinstance(value, dict)}
    nested_entries.pop("exposed_stake", None)
    return list(flatten_summary(nested_entries))


def add_label_columns(labels: Mapping[str, Any], block: RowBlock, column_names: Sequence[str]) -> RowBlock:
    """Return constant columns for `labels`, then `column_names` from `block`, empty where it lacks one."""
    row_count = count_block_rows(block)
    columns: dict[str, Any] = {name: [value] * row_count for name, value in labels.items()}
    for name in column_names:
        if name in block:
            columns[name] = block[name]
        else:
            columns[name] = np.full(row_count, np.nan)
    return columns


def coalesce_blocks(blocks: Iterable[RowBlock]) -> Iterator[RowBlock]:
    """Concatenate short blocks, so that the rows of consecutive runs get the same column widths."""
    buffer: dict[str, list[Any]] = {}
    for block in blocks:
        for name, values in block.items():
            if isinstance(values, np.ndarray):
                values = values.tolist()
            buffer.setdefault(name, []).extend(values)
        if count_block_rows(buffer) >= _MIN_COALESCED_ROWS:
            yield buffer
            buffer = {}
    if buffer:
        yield buffer
