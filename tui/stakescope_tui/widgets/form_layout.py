"""The form's two layouts: a column beside the view, and a grid of pages docked under it."""

from collections.abc import Mapping, Sequence
from itertools import batched
from typing import NamedTuple

from textual.geometry import Region

from stakescope.output.formatting import format_count
from stakescope_tui.rendering.spans import Line, get_visible_range, join_side_by_side, wrap_text
from stakescope_tui.widgets.form_rows import (
    LABEL_WIDTH,
    FieldState,
    FormRow,
    format_field_error,
    render_field,
    render_field_error,
)

_GRID_ROW_COUNT = 3
_GRID_HELP_HEIGHT = 2
_GRID_GAP = 2
_MIN_GRID_COLUMN_WIDTH = 32

type FieldSections = Mapping[str, Sequence[FieldState]]
"""Fields by section title. The first section has the main fields."""


class FormLayout(NamedTuple):
    """The lines of a form, and the region that each of its visible rows occupies."""

    lines: list[Line]
    rows_by_region: dict[Region, FormRow]


def lay_out_column(
    sections: FieldSections, current_name: str, width: int, height: int, shows_all_fields: bool
) -> FormLayout:
    """Return `height` lines that are scrolled to the field `current_name`, and a rule below them.

    Unless `shows_all_fields` is set, a field after the first section is shown only if it is modified.
    """
    rows = _build_column_rows(sections, width, shows_all_fields, is_expanded=True)
    if len(rows) > height:
        rows = _build_column_rows(sections, width, shows_all_fields, is_expanded=False)
    row_names = [row.parameter_name for row in rows]
    current_index = row_names.index(current_name) if current_name in row_names else 0
    visible_range = get_visible_range(current_index + 1, len(rows), height)
    visible_rows = rows[visible_range.start : visible_range.stop]

    lines = [row.line for row in visible_rows]
    lines += [[] for _ in range(height - len(lines))]
    rule_label = " ↓ more " if visible_range.stop < len(rows) else ""
    lines.append([(rule_label.rjust(width, "─"), "faint")])
    return FormLayout(lines, {Region(0, y, width, 1): row for y, row in enumerate(visible_rows)})


def _build_column_rows(
    sections: FieldSections, width: int, shows_all_fields: bool, is_expanded: bool
) -> list[FormRow]:
    """Return all rows. With `is_expanded`, gauges have their own rows and gaps separate the sections."""
    rows: list[FormRow] = []
    hidden_fields: list[FieldState] = []
    for title, fields in sections.items():
        if rows and not shows_all_fields:
            hidden_fields += [field for field in fields if not field.is_modified]
            fields = [field for field in fields if field.is_modified]
        if fields and rows:
            if is_expanded:
                rows.append(FormRow([]))
            rows.append(FormRow([(title, "bold")]))
        for field in fields:
            rows += render_field(field, width, is_expanded)
            if field.observed_text:
                text = " → observes".ljust(LABEL_WIDTH) + field.observed_text
                rows.append(FormRow([(text, "muted")], field.parameter.name))
            rows += render_field_error(field, width)
    if hidden_fields:
        line = [(" ↓ ", "accent bold"), (format_count(len(hidden_fields), "more field"), "muted")]
        rows += [FormRow([]), FormRow(line, link_target=hidden_fields[0].parameter.name)]
    return rows


def split_pages(sections: FieldSections, width: int) -> list[tuple[FieldState, ...]]:
    """Return the pages of a grid that is `width` cells wide. The main fields share no page with others."""
    page_size = _GRID_ROW_COUNT * _count_grid_columns(width)
    main_fields, *other_sections = sections.values()
    other_fields = [field for section in other_sections for field in section]
    return [*batched(main_fields, page_size, strict=False), *batched(other_fields, page_size, strict=False)]


def _count_grid_columns(width: int) -> int:
    return 2 if width >= 2 * (_MIN_GRID_COLUMN_WIDTH + _GRID_GAP) else 1


def lay_out_grid(sections: FieldSections, current_name: str, width: int, help_text: str) -> FormLayout:
    """Return a heading, the page that has the field `current_name`, and that page's error or `help_text`."""
    pages = split_pages(sections, width)
    page_names = [[field.parameter.name for field in page] for page in pages]
    page_index = next(index for index, names in enumerate(page_names) if current_name in names)
    title = "─ Scenario "
    page_label = f" fields {page_index + 1} of {len(pages)} ─"
    heading = [(title, "accent bold"), (page_label.rjust(width - len(title), "─"), "accent")]
    next_name = page_names[(page_index + 1) % len(pages)][0]
    rows_by_region = {Region(0, 0, width, 1): FormRow(heading, link_target=next_name)}

    column_width = width // _count_grid_columns(width)
    field_lines: list[Line] = [[] for _ in range(_GRID_ROW_COUNT)]
    for column_index, fields in enumerate(batched(pages[page_index], _GRID_ROW_COUNT, strict=False)):
        x = column_index * column_width
        rows = [render_field(field, column_width - _GRID_GAP, is_expanded=False)[0] for field in fields]
        field_lines = join_side_by_side(field_lines, [row.line for row in rows], x)
        for y, row in enumerate(rows, 1):
            rows_by_region[Region(x, y, column_width - _GRID_GAP, 1)] = row

    help_lines = [[(" ", ""), *line] for line in _render_grid_help(pages[page_index], help_text, width - 2)]
    help_lines += [[] for _ in range(_GRID_HELP_HEIGHT - len(help_lines))]
    return FormLayout([heading, *field_lines, *help_lines], rows_by_region)


def _render_grid_help(page: Sequence[FieldState], help_text: str, width: int) -> list[Line]:
    """Return the error of the active field, or else that of another field on `page`, or else the help."""
    for field in sorted(page, key=lambda field: not field.is_active):
        if field.invalid_input:
            return wrap_text(f"{field.parameter.label}: {format_field_error(field)}", width, "bad")
    for field in page:
        if field.is_active and field.observed_text:
            help_text = f"Observes {field.observed_text} of slots. {help_text}"
    return wrap_text(help_text, width, "muted")
