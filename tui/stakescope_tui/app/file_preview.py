"""The content of the file dialog: sample rows under their roles, the read's outcome, and the buttons."""

from typing import NamedTuple

from stakescope.errors import resolve_placeholders
from stakescope.output.candidates import format_candidates
from stakescope.output.formatting import (
    format_count,
    format_stake,
    get_display_width,
    sanitize_text,
    truncate_text,
)
from stakescope.readers.preview import FilePreview
from stakescope_tui.rendering.spans import Line, get_line_width, wrap_text

KEYS_BY_ROLE = {"id": "i", "stake": "s", "wins": "w"}

_KEYS_BY_PARAMETER = {
    **{f"{role}_column": key for role, key in KEYS_BY_ROLE.items()},
    "records": "r",
    "total_stake": "t",
    "decimal": "d",
}
_MIN_COLUMN_WIDTH = 6
_MAX_COLUMN_WIDTH = 22
_CELL_PADDING = 2
_MAX_CELL_LENGTH = 100
_HEADING_ROW_COUNT = 2
_MIN_MESSAGE_HEIGHT = 2
_MAX_MESSAGE_HEIGHT = 4
_GROUP_LABEL_WIDTH = 8
_COUNT_DIGITS = 7


class ButtonSpec(NamedTuple):
    """A key and its label. Pressing the key or clicking either runs `action`."""

    key: str
    label: str
    action: str


class _ClickTarget(NamedTuple):
    y: int
    x_range: range
    action: str


class PreviewLayout:
    """One frame of the dialog: its lines, and the action of each clickable region."""

    def __init__(self, width: int) -> None:
        self.lines: list[Line] = []
        self._width = width
        self._click_targets: list[_ClickTarget] = []

    def find_action(self, x: int, y: int) -> str | None:
        """Return the action of a click at column `x` of line `y`, if there is one."""
        for target in self._click_targets:
            if y == target.y and x in target.x_range:
                return target.action
        return None

    def add_table(self, preview: FilePreview, row_count: int, selected_column: int, first_column: int) -> int:
        """Add the roles, the header and `row_count` sample rows, and return the first visible column.

        The table scrolls from `first_column` as little as is needed to show `selected_column`.
        """
        roles = [preview.column_roles.get(column, "·") for column in range(len(preview.header))]
        rows = []
        for row in (roles, preview.header, *preview.sample_rows[:row_count]):
            rows.append([sanitize_text(cell[:_MAX_CELL_LENGTH]).strip() for cell in row])
        widths = []
        for cells in zip(*rows, strict=True):
            content_width = max(_MIN_COLUMN_WIDTH, *map(get_display_width, cells))
            widths.append(min(_MAX_COLUMN_WIDTH, content_width) + _CELL_PADDING)
        # One cell on each side is reserved for a scroll arrow.
        columns = _find_visible_columns(widths, selected_column, first_column, self._width - 2)

        for row_index, row in enumerate(rows):
            is_heading = row_index < _HEADING_ROW_COUNT
            left_arrow = "‹" if is_heading and columns.start > 0 else " "
            self.lines.append([(left_arrow, "accent bold")])
            self._add_click_target(0, 1, f"select_column({max(0, columns.start - 1)})")
            for column in columns:
                text = " " + truncate_text(row[column], widths[column] - _CELL_PADDING)
                text += " " * (widths[column] - get_display_width(text))
                role = preview.column_roles.get(column, "")
                x = get_line_width(self.lines[-1])
                self._add_click_target(x, x + widths[column], f"select_column({column})")
                self.lines[-1].append((text, _get_cell_style(row_index, role, column == selected_column)))
            if columns.stop < len(widths):
                x = get_line_width(self.lines[-1])
                self._add_click_target(x, self._width, f"select_column({columns.stop})")
                if is_heading:
                    self.lines[-1].append(("›", "accent bold"))
        return columns.start

    def add_buttons(self, group_label: str, buttons: list[ButtonSpec]) -> None:
        """Add a labelled row of buttons, wrapped if it does not fit."""
        self.lines.append([(group_label.ljust(_GROUP_LABEL_WIDTH), "muted")])
        for key, label, action in buttons:
            button_width = len(key) + 1 + len(label)
            if get_line_width(self.lines[-1]) + button_width > self._width:
                self.lines.append([(" " * _GROUP_LABEL_WIDTH, "")])
            x = get_line_width(self.lines[-1])
            self._add_click_target(x, x + button_width, action)
            self.lines[-1] += [(key, "accent bold"), (f" {label}  ", "")]

    def _add_click_target(self, start: int, stop: int, action: str) -> None:
        """Make the cells from `start` to `stop` of the last line clickable."""
        self._click_targets.append(_ClickTarget(len(self.lines) - 1, range(start, stop), action))


def _find_visible_columns(widths: list[int], selected_column: int, first_column: int, width: int) -> range:
    start = min(first_column, selected_column)
    while start < selected_column and sum(widths[start : selected_column + 1]) > width:
        start += 1
    stop = start + 1
    while stop < len(widths) and sum(widths[start : stop + 1]) <= width:
        stop += 1
    return range(start, stop)


def _get_cell_style(row_index: int, role: str, is_selected: bool) -> str:
    """Return a cell's style. Row 0 holds the roles, and a role that ends in "?" is ambiguous."""
    role_style = "warn bold" if role.endswith("?") else "accent bold"
    is_heading = row_index < _HEADING_ROW_COUNT
    if is_heading and is_selected:
        return f"{role_style} reverse"
    if not role:
        return "muted"
    if row_index == 0:
        return role_style
    if is_heading:
        return "bold"
    return ""


def describe_preview(preview: FilePreview) -> tuple[str, str]:
    """Return a sentence about what was read or why the read failed, and its style."""
    if edges := preview.edges:
        clauses = [f"A graph of {len(edges.ids):,} observers, for the Observers view", *edges.notes]
        return f"✓ {'; '.join(clauses)}.", "good"
    if samples := preview.samples:
        return f"✓ The data of {len(samples.ids):,} observers, for the Observers view.", "good"
    if counts := preview.counts:
        node_count = format_count(len(set(counts.ids)), "node", _COUNT_DIGITS)
        clauses = [f"wins of {node_count}, for the Luck view", *counts.notes]
        return f"✓ The {'; '.join(clauses)}.", "good"
    population = preview.population
    if preview.error_message or not population:
        return f"✗ {preview.error_message}.", "bad"
    node_count = format_count(len(population), "node", _COUNT_DIGITS)
    largest_stake = format_stake(float(population.stakes[0]))
    clauses = [f"{node_count}, the largest with {largest_stake}", *population.notes]
    return f"✓ {'; '.join(clauses)}.", "good"


def render_candidates(preview: FilePreview, width: int, max_height: int) -> list[Line]:
    """Return a line for each possible answer to the preview's question, as far as `max_height` allows."""
    if not preview.candidates:
        return []
    texts = format_candidates(preview.candidates, width - 2)[: max(0, max_height)]
    return [[(f"  {text}", "")] for text in texts]


def render_message(text: str, style: str, width: int) -> list[Line]:
    """Wrap `text` to two to four lines, naming each parameter by the key that sets it in the dialog."""
    text = sanitize_text(resolve_placeholders(text, _format_as_dialog_key))
    lines = wrap_text(text, width, style)[:_MAX_MESSAGE_HEIGHT]
    while len(lines) < _MIN_MESSAGE_HEIGHT:
        lines.append([])
    return lines


def _format_as_dialog_key(name: str, value: str) -> str:
    if name.endswith("_column"):
        return f"←→ and {_KEYS_BY_PARAMETER[name]}"
    label = name.replace("_", " ")
    if name in _KEYS_BY_PARAMETER:
        setting = f"{label} {value}".rstrip()
        return f"{setting} (press {_KEYS_BY_PARAMETER[name]})"
    return label
