"""Slot-by-slot charts of the lottery, for runs that are short enough to show every slot."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from stakescope.arrays import IntArray
from stakescope.charts.palette import get_node_color
from stakescope.charts.specification import Axis, Chart, ReferenceLine, Series
from stakescope.model.estimators import NAIVE
from stakescope.output.formatting import truncate_text
from stakescope.output.report import Selection
from stakescope.studies.epoch.charts import (
    MAX_STAKE_AXIS_VALUE,
    NODE_ID_WIDTH,
    make_chart_node,
    select_chart_node,
)
from stakescope.studies.epoch.compute import EpochResult

MAX_LOTTERY_CHART_SLOTS = 200
LOTTERY_HEADLINE = (
    "In each slot a node may win. An observer counts the wins that it sees, and guesses the stake from them."
)

# The width of the estimate chart's tick labels, so that the slots of the two charts line up.
_CATEGORY_LABEL_WIDTH = 4
_STAKE_AXIS_MARGIN = 1.8


def get_lottery_chart_builders(result: EpochResult) -> dict[str, Callable[[Selection], Chart]]:
    """Return the builders of the slot-by-slot charts, or none if the run is too long or watches no node."""
    if not result.groups or result.options.lottery.total_slots > MAX_LOTTERY_CHART_SLOTS:
        return {}
    return {"lottery": partial(_build_slot_chart, result), "count": partial(_build_estimate_chart, result)}


def _select_nodes(result: EpochResult, selection: Selection) -> list[int]:
    """Return one node of each side. `selection.node_id` applies only to the first side."""
    nodes = []
    for side in result.nodes_by_side:
        nodes.append(select_chart_node(result, side, selection))
        selection = replace(selection, node_id=None)
    return nodes


def _make_slot_axis(result: EpochResult) -> Axis:
    return Axis(0, result.options.lottery.total_slots, "slot", unit="count")


def _build_slot_chart(result: EpochResult, selection: Selection) -> Chart:
    """Return a chart with one row per node, which marks its observed slots and its wins."""
    nodes = _select_nodes(result, selection)[::-1]  # The first node is in the top row.
    all_series = []
    for y, node in enumerate(nodes):
        node_series = _build_slot_marks(result, node, y)
        if y < len(nodes) - 1:  # Only the top row has legend entries.
            node_series = [replace(series, label="") for series in node_series]
        all_series += node_series
    node_ids = result.population.get_node_ids(nodes)
    title = "Who wins, by slot"
    labels = tuple(truncate_text(node_id, _CATEGORY_LABEL_WIDTH) for node_id in node_ids)
    if labels != tuple(node_ids):  # A wider label would misalign the x axis with that of the chart below.
        labels = tuple(f"#{node + 1}" for node in nodes)
        keys = [
            f"{label} is {truncate_text(node_id, NODE_ID_WIDTH)}"
            for label, node_id in zip(labels, node_ids, strict=True)
        ]
        title += f" ({', '.join(reversed(keys))})"
    y_axis = Axis(-0.5, len(nodes) - 0.5, "node", category_labels=labels)
    return Chart(title, _make_slot_axis(result), y_axis, all_series)


def _build_slot_marks(result: EpochResult, node: int, y: int) -> list[Series]:
    """Return the marks at height `y` for the observed slots, observed wins and unobserved wins of `node`."""
    trajectory = result.get_node_trajectory(node)

    def build_marks(cumulative_counts: IntArray, color: str, label: str, marker: str) -> Series:
        slots = trajectory.slots[np.diff(cumulative_counts, prepend=0) > 0]
        return Series(slots, np.full(len(slots), y), color=color, label=label, style="marks", marker=marker)

    node_color = get_node_color(node)
    return [
        build_marks(trajectory.observed[0], "muted", "slot seen", "·"),
        build_marks(trajectory.wins[0], node_color, "win seen", "●"),
        build_marks(trajectory.sample_unobserved_wins(0), node_color, "win missed", "○"),
    ]


def _build_estimate_chart(result: EpochResult, selection: Selection) -> Chart:
    """Return a chart of each node's naive estimate after each slot, with a line at its true stake."""
    nodes = _select_nodes(result, selection)
    stakes = result.population.stakes
    series = []
    reference_lines = []
    for index, (node, node_id) in enumerate(zip(nodes, result.population.get_node_ids(nodes), strict=True)):
        slots, estimates = result.get_node_trajectory(node).compute_step_estimates(0)
        color = get_node_color(node)
        series.append(
            Series(
                x=slots,
                y=estimates[NAIVE.name],
                color=color,
                label=f"guess at {truncate_text(node_id, NODE_ID_WIDTH)}",
                marker=str(index + 1),
                is_foreground=True,
            )
        )
        stake_label = "true stake" if index == 0 else ""
        reference_lines.append(ReferenceLine("y", stakes[node], label=stake_label, color=f"{color} dim"))
    max_y = min(MAX_STAKE_AXIS_VALUE, _STAKE_AXIS_MARGIN * stakes[nodes].max())
    return Chart(
        title="Stake guessed from the count, by slot",
        x=_make_slot_axis(result),
        y=Axis(0, max_y, "guessed stake", unit="percent"),
        series=series,
        reference_lines=reference_lines,
        node=make_chart_node(result, nodes[0]),
    )
