"""The geometry of a chart in terminal cells: the plot area, the axis labels and the position of a value."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal

import numpy as np
from rich.cells import cell_len

from stakescope.arrays import ArrayOrFloat, FloatArray
from stakescope.charts.specification import Axis, Band, Chart, ReferenceLine
from stakescope.charts.ticks import compute_ticks
from stakescope_tui.rendering.raster import DOTS_PER_COLUMN, DOTS_PER_ROW

type AxisName = Literal["x", "y"]
type CellTick = tuple[int | None, str]
"""A tick's row or column, which is None outside the plot area, and its label."""

_MIN_LABEL_WIDTH = 4
_MAX_X_TICK_COUNT = 9
_COLUMNS_PER_X_TICK = 5
_MARGIN_DOTS = 0.01
"""The margin that keeps both limits of an axis inside the plot area."""


class ChartLayout:
    """Divides `width` by `height` cells into a plot area, a gutter for the y labels and rows below."""

    def __init__(self, chart: Chart, width: int, height: int) -> None:
        self._chart = chart
        plot_height = height
        if chart.x.unit != "none":
            plot_height -= 1
        if chart.events is not None:
            plot_height -= 1
        self.row_count = max(1, plot_height)

        self._y_axis = chart.y
        self._y_margin_dots = _MARGIN_DOTS
        if aligned_axis := _align_axis_to_band(chart.y, chart.band, self.row_count):
            self._y_axis = aligned_axis
            self._y_margin_dots = 0.0

        self.y_labels = self._build_y_labels()
        """The labels in the gutter, by row."""
        self.gutter_width = 0
        if chart.y.unit != "none":
            self.gutter_width = 1 + max([_MIN_LABEL_WIDTH, *map(cell_len, self.y_labels.values())])
        self.column_count = max(1, width - self.gutter_width)

    def convert_to_dots(self, axis_name: AxisName, values: ArrayOrFloat) -> FloatArray:
        """Return the positions of `values`, in dots from the left or the bottom of the plot area."""
        if axis_name == "x":
            length = self.column_count * DOTS_PER_COLUMN - 2 * _MARGIN_DOTS
            return self._chart.x.normalize_values(values) * length + _MARGIN_DOTS
        length = self.row_count * DOTS_PER_ROW - 2 * self._y_margin_dots
        return self._y_axis.normalize_values(values) * length + self._y_margin_dots

    def locate_reference_line(self, line: ReferenceLine) -> int | None:
        """Return the column or the row of `line`, or None if it is outside the plot area."""
        return self._locate_values(line.axis, [line.value])[0]

    def format_x_labels(self) -> str:
        """Return the row under the plot area, with as many ticks as fit two cells apart."""
        initial_count = min(_MAX_X_TICK_COUNT, max(2, self.column_count // _COLUMNS_PER_X_TICK))
        for max_count in range(initial_count, 0, -1):
            text = self._join_x_labels(self._locate_ticks("x", self._chart.x, max_count))
            if text is not None:
                return text
        return ""

    def _join_x_labels(self, ticks: list[CellTick]) -> str | None:
        """Return a row with each label centered on its tick, or None if two labels are too close."""
        text = ""
        for column, label in ticks:
            start = self.gutter_width + (column or 0) - (len(label) - 1) // 2
            start = max(0, min(start, self.gutter_width + self.column_count - len(label)))
            if text and start <= len(text) + 1:
                return None
            text = text.ljust(start) + label
        return text

    def _build_y_labels(self) -> dict[int, str]:
        labels = {row: label for row, label in self._select_y_ticks() if row is not None}
        for line in self._chart.reference_lines:
            if line.axis == "y" and line.tick_label:
                row = self.locate_reference_line(line)
                if row is not None:
                    labels[row] = line.tick_label
        return labels

    def _select_y_ticks(self) -> list[CellTick]:
        """Prefer ticks that are an equal number of rows apart, and then ticks in non-adjacent rows."""
        axis = self._y_axis
        if self._chart.y.low == 0:  # Alignment to a band may have extended the axis below 0.
            axis = replace(axis, low=max(axis.low, 0.0))
        max_count = self.row_count // 2 + 1
        candidates = [self._locate_ticks("y", axis, count) for count in (max_count, max_count - 2, 3)]
        min_count = 2 if axis.unit == "times" else 3
        for ticks in candidates:
            if len(ticks) >= min_count and len(_compute_row_distances(ticks)) == 1:
                return ticks
        for ticks in candidates:
            if 1 not in _compute_row_distances(ticks):
                return ticks
        return candidates[0]

    def _locate_ticks(self, axis_name: AxisName, axis: Axis, max_count: int) -> list[CellTick]:
        ticks = compute_ticks(axis, max_count)
        cells = self._locate_values(axis_name, [value for value, _ in ticks])
        return [(cell, label) for cell, (_, label) in zip(cells, ticks, strict=True)]

    def _locate_values(self, axis_name: AxisName, values: Sequence[float]) -> list[int | None]:
        """Return the column of each x value or the row of each y value, with None outside the plot area."""
        if axis_name == "x":
            dots_per_cell = DOTS_PER_COLUMN
            cell_count = self.column_count
        else:
            dots_per_cell = DOTS_PER_ROW
            cell_count = self.row_count
        cells: list[int | None] = []
        for dot_position in self.convert_to_dots(axis_name, np.array(values, float)).tolist():
            position = dot_position / dots_per_cell + 1e-6
            if not 0 <= position < cell_count:
                cells.append(None)
            elif axis_name == "x":
                cells.append(int(position))
            else:
                cells.append(cell_count - 1 - int(position))
        return cells


def _compute_row_distances(ticks: list[CellTick]) -> set[int]:
    return {(lower_row or 0) - (upper_row or 0) for (lower_row, _), (upper_row, _) in pairwise(ticks)}


def _align_axis_to_band(axis: Axis, band: Band | None, row_count: int) -> Axis | None:
    """Return the y `axis` stretched so that `band` fills whole rows, or None if that is not possible."""
    if band is None or band.axis != "y" or axis.is_log or not axis.low <= band.low < band.high <= axis.high:
        return None
    band_row_count = math.floor(row_count * (band.high - band.low) / (axis.high - axis.low) + 0.25)
    if band_row_count < 1:
        return None
    units_per_row = (band.high - band.low) / band_row_count
    if axis.low == 0:
        rows_below = math.floor((band.low - axis.low) / units_per_row + 1e-6) + 1
    else:
        rows_below = (row_count - band_row_count) // 2
    if rows_below + band_row_count > row_count:
        return None
    low = band.low - rows_below * units_per_row
    return replace(axis, low=low, high=low + row_count * units_per_row)
