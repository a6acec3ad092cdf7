"""Omits the columns that tell a reader nothing from the default table. Other formats keep them."""

from dataclasses import replace
from functools import partial

import numpy as np

from stakescope.model.estimators import CLAMPED, NAIVE
from stakescope.output.report import Report, RowBlock

_MAX_BUFFERED_ROWS = 10_000
"""A longer table is streamed, so its columns cannot be compared before the header is written."""


def omit_redundant_columns(report: Report) -> Report:
    """Return `report`, with a table that has no normal approximation and no clamped copy of a naive column.

    A report that chooses its table's rows or columns itself is unchanged.
    """
    if report.iter_table_blocks or report.primary_columns or report.row_count > _MAX_BUFFERED_ROWS:
        return report
    return replace(report, iter_table_blocks=partial(_list_table_blocks, report))


def _list_table_blocks(report: Report) -> list[RowBlock]:
    blocks = [report.round_for_display(block) for block in report.iter_blocks()]
    names = [name for name in blocks[0] if not all(_is_redundant(name, block) for block in blocks)]
    return [{name: block[name] for name in names} for block in blocks]


def _is_redundant(name: str, block: RowBlock) -> bool:
    """Return whether `name` is a normal approximation, or is clamped and is empty or naive in every row."""
    if name.endswith("_normal"):
        return True
    naive_name = name.replace(CLAMPED.name, NAIVE.name)
    if naive_name == name or naive_name not in block:
        return False
    clamped = np.asarray(block[name], float)
    is_equal = np.isclose(clamped, np.asarray(block[naive_name], float), rtol=1e-9, atol=0)
    return bool((is_equal | np.isnan(clamped)).all())
