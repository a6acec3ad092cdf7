"""The parts of an `Overview` as styled lines."""

from collections.abc import Sequence

from stakescope.errors import resolve_placeholders
from stakescope.model.estimators import ESTIMATORS
from stakescope.output.formatting import sanitize_text
from stakescope.output.overview import KeyFigure, Overview, TextTable, arrange_figures
from stakescope_tui.parameter_formatting import format_as_field
from stakescope_tui.rendering.spans import Line, get_line_width, wrap_and_highlight, wrap_text

_INDENT = "  "
_PAGE_LABEL_GAP = 2


def render_sentence(sentence: str, width: int, style: str = "") -> list[Line]:
    """Wrap `sentence`, with its parameter placeholders resolved to the form's field names."""
    return wrap_and_highlight(_resolve_text(sentence), width, style)


def _resolve_text(sentence: str) -> str:
    return sanitize_text(resolve_placeholders(sentence, format_as_field))


def render_headline(headline: str, page_label: str, width: int) -> list[Line]:
    """Wrap `headline`, with `page_label` at the right end of its first line."""
    if not page_label:
        return render_sentence(headline, width, "bold")
    text = _resolve_text(headline)
    first_line, *_ = wrap_text(text, width - len(page_label) - _PAGE_LABEL_GAP) or [[("", "")]]
    first_text = first_line[0][0]
    lines = wrap_and_highlight(first_text, width, "bold") or [[]]
    lines[0].append((page_label.rjust(width - get_line_width(lines[0])), "muted"))
    lines += wrap_and_highlight(text.removeprefix(first_text).lstrip(), width, "bold")
    return lines


def render_figures(figures: Sequence[KeyFigure], width: int) -> list[Line]:
    """Return a line of labels above a line of values, for each row of `figures`."""
    lines: list[Line] = []
    for labels, values in arrange_figures(figures, width - len(_INDENT)):
        lines.append([(_INDENT + "".join(labels), "muted")])
        value_spans = [(value, _get_value_style(label)) for label, value in zip(labels, values, strict=True)]
        lines.append([(_INDENT, ""), *value_spans])
    return lines


def _get_value_style(label: str) -> str:
    """Return the style of a figure's value, in the color of any estimator that `label` names."""
    for name in ESTIMATORS:
        if name in label:
            return f"{name} bold"
    return "bold"


def render_text_table(table: TextTable, width: int) -> list[Line]:
    header, *rows = table.pad_cells(width - len(_INDENT))
    lines: list[Line] = [[(_INDENT + "".join(header), "muted")]]
    for row_index, cells in enumerate(rows):
        if row_index == table.selected_row:
            lines.append([("▸ " + "".join(cells), "accent bold")])
        else:
            lines.append([(_INDENT + "".join(cells), "")])
    return lines


def render_explanation(overview: Overview, width: int) -> list[Line]:
    """Return the headline, each figure with its definition, and the paragraphs, with blank lines between."""
    lines = render_sentence(overview.headline, width, "bold")
    for figure in overview.figures:
        lines += [[], *render_sentence(f"{figure.label}: {figure.value}", width, "accent bold")]
        for line in render_sentence(figure.definition, width - len(_INDENT)):
            lines.append([(_INDENT, ""), *line])
    for paragraph in (*overview.warnings, *overview.explanation):
        lines += [[], *render_sentence(paragraph, width)]
    return lines
