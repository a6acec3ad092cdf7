"""Choose the charts that a result offers, and apply a view's selection of a node to them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from stakescope.charts.specification import Chart, ChartNode
from stakescope.output.report import Selection
from stakescope.studies.infer.charts import (
    build_estimates_chart,
    build_forecast_chart,
    build_history_chart,
    build_tail_chart,
    build_time_series_chart,
)
from stakescope.studies.infer.luck import LuckAnalysis
from stakescope.studies.infer.luck_report import describe_forecast_horizon, is_forecast
from stakescope.studies.infer.node_selection import get_ranked_node_ids
from stakescope.studies.infer.result import InferResult


def make_chart_builders(
    result: InferResult, watched_indices: list[int]
) -> dict[str, Callable[[Selection], Chart]]:
    """Return the chart builders by name. With an empty selection, they plot the first watched node.

    `watched_indices` and a selection's `index` refer to `get_ranked_node_ids(result)`. Its `position` is the
    epoch at the history's cursor.
    """
    if is_forecast(result):
        expected = float(result.forecast_wins[0])
        return {"forecast": lambda _: build_forecast_chart(expected, describe_forecast_horizon(result))}

    node_charts = _NodeCharts(result, default_index=watched_indices[0] if watched_indices else 0)
    builders: dict[str, Callable[[Selection], Chart]] = {
        "estimates": lambda _: build_estimates_chart(result),
        "course": node_charts.build_time_series,
    }
    if luck := result.luck:
        builders["history"] = partial(node_charts.build_history, luck)
        builders["forecast"] = partial(node_charts.build_forecast, luck)
        builders["tail"] = partial(node_charts.build_tail, luck)
    return builders


def select_figure_chart_names(result: InferResult, has_watched_node: bool) -> list[str]:
    """Return the names of the charts in the result's figure."""
    has_several_epochs = result.window_count > 1
    if is_forecast(result):
        return ["forecast"]
    if result.luck and has_several_epochs:
        return ["history", "forecast", "course"]
    if result.counts.node_count > 1 and not has_watched_node:
        return ["estimates"]
    names = []
    if result.luck:
        names.append("tail")
    if has_several_epochs or result.counts.win_slots:
        names.append("course")
    return names or ["estimates"]


@dataclass(frozen=True)
class _NodeCharts:
    """Builds the charts that show one selected node."""

    result: InferResult
    default_index: int

    def build_time_series(self, selection: Selection) -> Chart:
        node_id = self._node_ids[self._get_rank(selection)]
        return self._attach_node(build_time_series_chart(self.result, node_id), selection)

    def build_history(self, luck: LuckAnalysis, selection: Selection) -> Chart:
        chart = build_history_chart(luck, self._get_node_index(luck, selection), selection.position)
        return self._attach_node(chart, selection)

    def build_forecast(self, luck: LuckAnalysis, selection: Selection) -> Chart:
        expected = float(luck.next_expected[self._get_node_index(luck, selection)])
        return self._attach_node(build_forecast_chart(expected), selection)

    def build_tail(self, luck: LuckAnalysis, selection: Selection) -> Chart:
        rows = luck.get_node_slice(self._get_node_index(luck, selection))
        return build_tail_chart(float(luck.wins[rows].sum()), float(luck.expected[rows].sum()))

    @cached_property
    def _node_ids(self) -> list[str]:
        return get_ranked_node_ids(self.result)

    def _get_rank(self, selection: Selection) -> int:
        """Return the selected node's index in `_node_ids`. An id has priority over an index, which wraps."""
        if selection.node_id is not None and selection.node_id in self._node_ids:
            return self._node_ids.index(selection.node_id)
        if selection.index is None:
            return self.default_index
        return selection.index % len(self._node_ids)

    def _get_node_index(self, luck: LuckAnalysis, selection: Selection) -> int:
        """Return the selected node's index in `luck.ids`."""
        return int(luck.ranked_nodes[self._get_rank(selection)])

    def _attach_node(self, chart: Chart, selection: Selection) -> Chart:
        """Return `chart` with the selected node's id, if the input has an id column."""
        if not self.result.counts.column_names.get("id"):
            return chart
        return replace(chart, node=ChartNode(self._node_ids[self._get_rank(selection)]))
