"""The immutable data that a view shows: one result, its pins and its charts. Workers build it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stakescope.charts.overlay import add_background_series
from stakescope.charts.specification import Chart, ChartNode, Series
from stakescope.config.parameters import Scenario
from stakescope.config.study_options import StudyOptions
from stakescope.output.formatting import format_stake, truncate_text
from stakescope.output.report import Report, Selection

PIN_COLORS = ("node6", "node4", "node3")  # the hues that the charts themselves use least
_LEGEND_ID_WIDTH = 12

ChartRequest = tuple[str, Selection]
"""A key of `Report.chart_builders`, and the argument for that builder."""


@dataclass(frozen=True)
class PinnedRun[ResultT]:
    """A pinned scenario in one view. It has either a `result` and a `report`, or an `error` message."""

    scenario: Scenario
    options: StudyOptions
    result: ResultT | None = None
    report: Report | None = None
    error: str | None = None

    def build_chart(self, name: str, selection: Selection, current_chart: Chart) -> Chart | None:
        """Return the pin's chart for the node of `current_chart`, or None if it has no chart `name`."""
        if self.report is None or name not in self.report.chart_builders:
            return None
        node_id = current_chart.node.id if current_chart.node else None
        return self.report.chart_builders[name](replace(selection, node_id=node_id))


@dataclass(frozen=True)
class ViewState[ResultT]:
    """A result with everything derived from it, so that sentences and charts are replaced together."""

    scenario: Scenario
    options: StudyOptions
    result: ResultT
    report: Report
    charts: dict[ChartRequest, Chart]
    pins: Sequence[PinnedRun[ResultT]] = ()
    is_partial: bool = False
    """Whether the job is about to deliver this state again, with the slow charts."""

    @property
    def pin_scenarios(self) -> list[Scenario]:
        return [pin.scenario for pin in self.pins]

    def build_charts(
        self, requests: Sequence[ChartRequest], extend_axis: bool, is_partial: bool = False
    ) -> ViewState[ResultT]:
        """Return a copy whose `charts` are those of `requests` that the report has.

        Charts that are already built are reused. With `extend_axis`, an x axis grows to hold the pins.
        """
        charts = {}
        for request in requests:
            name, selection = request
            if request in self.charts:
                charts[request] = self.charts[request]
            elif name in self.report.chart_builders:
                charts[request] = self._build_chart_with_pins(name, selection, extend_axis)
        return replace(self, charts=charts, is_partial=is_partial)

    def _build_chart_with_pins(self, name: str, selection: Selection, extend_axis: bool) -> Chart:
        chart = self.report.chart_builders[name](selection)
        has_series_label = any(series.label for series in chart.series)
        has_legend = has_series_label or any(line.label for line in chart.reference_lines)
        overlays = []
        for number, (pin, color) in enumerate(zip(self.pins, PIN_COLORS, strict=False), 1):
            pin_chart = pin.build_chart(name, selection, chart)
            if pin_chart is None:
                continue
            other_node_label = _describe_other_node(chart.node, pin_chart.node)
            label = ""
            if other_node_label:
                label = f"pin {number}: {other_node_label}"
            elif has_legend:
                label = f"pin {number}"
            style_template = Series(
                x=np.zeros(0),
                y=np.zeros(0),
                color=f"{color} dim",
                label=label,
                marker=str(number),
                other_node_label=other_node_label,
            )
            overlays.append((pin_chart, style_template))
        return add_background_series(chart, overlays, extend_axis)


def _describe_other_node(node: ChartNode | None, pin_node: ChartNode | None) -> str:
    """Return what distinguishes `pin_node` from `node`: its id, or else its stake. Empty if they match."""
    if node is None or pin_node is None or node == pin_node:
        return ""
    if node.id != pin_node.id or pin_node.stake is None:
        return truncate_text(pin_node.id, _LEGEND_ID_WIDTH)
    return f"stake {format_stake(pin_node.stake)}"
