"""Writes the rows and sentences of a comparison in one of the output formats."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO

from stakescope.output.columns import select_columns
from stakescope.output.report import RowBlock
from stakescope.output.run_labels import coalesce_blocks
from stakescope.output.table import write_sentences
from stakescope.output.writers import format_sentences, write_json, write_rows
from stakescope.sweep import Comparison, ReportCallback
from stakescope_tui.parameter_formatting import format_as_flag


def iter_output_blocks(
    comparison: Comparison, output_format: str, on_report: ReportCallback | None = None
) -> Iterator[RowBlock]:
    """Return the labeled rows of every run for `output_format`. Runs are computed as rows are consumed."""
    human_readable = output_format in ("table", "markdown")
    blocks = (
        comparison.label_block(run, report, block, human_readable)
        for run, report, block in comparison.iter_blocks(on_report)
    )
    if output_format == "table":
        return coalesce_blocks(blocks)
    return blocks


def write_comparison(
    comparison: Comparison,
    blocks: Iterator[RowBlock],
    output_format: str,
    file: IO[str],
    max_width: int | None,
    column_names: Sequence[str] = (),
) -> None:
    """Write `blocks`, which come from `iter_output_blocks`, to `file`. A table fits in `max_width` columns.

    The summary and the sentences follow the rows, because they are complete only after the last run.
    `column_names` are the only columns to write, if there are any.
    """
    if output_format == "json":
        header = {"scenario": comparison.serialized_parameters}
        write_json(
            header, select_columns(blocks, column_names), file, lambda: {"summary": comparison.summary}
        )
        return
    if comparison.grid.varied_parameters:
        headline = [comparison.labels.format_headline()]
    else:
        headline = format_sentences(comparison.first_report.sentences[:1], format_as_flag)
    layout = replace(
        comparison.layout, max_width=max_width, can_drop_any_column=True, selected_columns=column_names
    )
    write_rows(output_format, headline, blocks, file, layout)
    if output_format != "table":
        return
    footer = [sentence for sentence in comparison.build_sentences(format_as_flag) if sentence not in headline]
    if footer:
        file.write("\n")
        write_sentences(footer, file, max_width)
