"""The table that compares the current result with its pins: the settings that differ, then the figures."""

from collections.abc import Mapping, Sequence

from stakescope.output.formatting import get_display_width, truncate_text
from stakescope_tui.rendering.spans import Line, render_table

type TableRows = Mapping[str, Sequence[str]]
"""Each row's cells, by row title. The first cell belongs to the current result, and the others to pins."""

_MIN_TITLE_WIDTH = 11
_MAX_COLUMN_WIDTH = 22
_RESERVED_FIGURE_ROW_COUNT = 2


def render_pin_table(
    headers: Line, settings: TableRows, figures: TableRows, width: int, max_row_count: int
) -> list[Line]:
    """Return a table with one column for each of `headers`, in that header's style.

    One row of `settings` and one of `figures` are shown even if that exceeds `max_row_count`.
    """
    body_row_count = max_row_count - 1
    reserved_row_count = min(_RESERVED_FIGURE_ROW_COUNT, len(figures))
    settings = _collapse_settings(settings, max(1, body_row_count - reserved_row_count))
    figure_row_count = max(1, body_row_count - len(settings))
    body_rows = dict(settings) | dict(list(figures.items())[:figure_row_count])

    max_column_width = min(_MAX_COLUMN_WIDTH, (width - _MIN_TITLE_WIDTH) // len(headers) - 1)
    column_widths = []
    for column_texts in zip([text for text, _ in headers], *body_rows.values(), strict=True):
        column_widths.append(min(max_column_width, max(map(get_display_width, column_texts))))
    title_width = max(map(len, body_rows))
    gap_width = 1
    if title_width + sum(column_widths) + 2 * len(headers) <= width:
        gap_width = 2
    title_width = min(title_width, width - sum(column_widths) - gap_width * len(headers))

    rows: list[Line] = [[("", ""), *headers]]
    for title, texts in body_rows.items():
        weight = "bold" if title in settings else ""
        if len(title) > title_width:
            title = f"{title[: title_width - 1]}…"
        row = [(title, "muted")]
        for text, column_width, (_, style) in zip(texts, column_widths, headers, strict=True):
            row.append((truncate_text(text, column_width), f"{style} {weight}"))
        rows.append(row)
    columns = [("", -title_width)] + [("", column_width + gap_width - 1) for column_width in column_widths]
    _blank_header, *lines = render_table(columns, rows, width)
    return lines


def _collapse_settings(settings: TableRows, max_row_count: int) -> TableRows:
    """Merge the settings that do not fit into a last row, which counts those in which each pin differs."""
    if len(settings) <= max_row_count:
        return settings
    kept_rows = dict(list(settings.items())[: max_row_count - 1])
    merged_rows = list(settings.values())[max_row_count - 1 :]
    summary_cells = [""]
    for column in range(1, len(merged_rows[0])):
        difference_count = sum(cells[column] != cells[0] for cells in merged_rows)
        verb = "differs" if difference_count == 1 else "differ"
        summary_cells.append(f"{difference_count} {verb}")
    title = "other settings" if kept_rows else "settings"
    return kept_rows | {title: summary_cells}
