"""The Accuracy view: exact curves, simulated points that converge to them, and a cursor."""

import time
from collections.abc import Iterator

from stakescope.config.parameters import Scenario
from stakescope.config.study_options import StudyOptions
from stakescope.output.formatting import format_number, format_percent
from stakescope.output.report import Selection
from stakescope.runtime.progress import report_progress
from stakescope.studies.accuracy.charts import get_cursor_point
from stakescope.studies.accuracy.compute import AccuracyResult, iter_with_previews
from stakescope.studies.accuracy.report import (
    INITIAL_CURSOR_POSITION,
)
from stakescope.studies.base import AnyStudy
from stakescope.studies.presentation import PageChart
from stakescope_tui.rendering.spans import Line, render_table
from stakescope_tui.views.base import View
from stakescope_tui.views.view_state import ChartRequest
from stakescope_tui.widgets.canvas import Canvas
from stakescope_tui.widgets.chart_panel import ChartPanel
from stakescope_tui.widgets.keys import make_binding
from stakescope_tui.widgets.messages import UpdateScenario
lazy from stakescope.studies.accuracy.presentation import CONFIDENCE_PAGE, ESTIMATES_PAGE, MEASURE_PAGE

_BATCH_DELAY_SECONDS = 0.3
_MIN_TRIALS_WITHOUT_DELAY = 1000
_POLL_INTERVAL_SECONDS = 0.02
_CURSOR_STEP_COUNT = 48
_FINE_CURSOR_STEP_COUNT = 10 * _CURSOR_STEP_COUNT
_MIN_TRIALS = 10
_MAX_TRIALS = 10**9
# Each column's title and width. A negative width aligns the column to the left.
_METRIC_COLUMNS = [
    ("guess", -7),
    ("mean", 9),
    ("bias", 10),
    ("variance", 10),
    ("squared error", 14),
    ("right", 7),
    ("≤ minimum", 10),
]


class AccuracyView(View[AccuracyResult]):
    """The cursor is on one of the two curves, and the tables and distributions describe its point."""

    view_name = "accuracy"

    BINDINGS = [
        make_binding("left", "move_cursor(-1)", "Move the cursor left", "cursor", "←"),
        make_binding("right", "move_cursor(1)", "Move the cursor right", "cursor", "→"),
        make_binding("m", "cycle_measure", "The next measure of error", "measure"),
        make_binding("a", "app.cycle_parameter('against')", "Switch the axis: stake or slots", "axis"),
        make_binding("p", "app.cycle_parameter('quantity')", "Estimate stake or win probability"),
        make_binding("left_square_bracket", "scale_trials(0.1)", "A tenth of the trials", key_display="["),
        make_binding("right_square_bracket", "scale_trials(10)", "Ten times the trials", key_display="]"),
        make_binding("comma", "nudge_cursor(-1)", "Nudge the cursor left", key_display=","),
        make_binding("full_stop", "nudge_cursor(1)", "Nudge the cursor right", key_display="."),
        make_binding("up,down", "switch_curve", "Move the cursor to the other range", key_display="↑↓"),
    ]

    def __init__(self, study: AnyStudy, fps: float) -> None:
        super().__init__(study, fps)
        self.get_section(CONFIDENCE_PAGE).set_layout(19)
        self.get_section(MEASURE_PAGE).set_layout(18)
        self.get_section(ESTIMATES_PAGE).set_layout(16, Canvas(self._render_metric_table, classes="legend"))
        self._curve_sections = [self.get_section(CONFIDENCE_PAGE), self.get_section(MEASURE_PAGE)]
        self.curve_index = 0
        self.cursor_fraction = INITIAL_CURSOR_POSITION
        """The cursor's position along the curve at `curve_index`, from 0 to 1."""

    def iter_results(self, options: StudyOptions) -> Iterator[AccuracyResult]:
        """Delay the first batches, which take microseconds, so that their convergence is visible."""
        next_result_time = 0.0
        for result in iter_with_previews(self.study.iter_results(options)):
            while time.monotonic() < next_result_time:
                report_progress("simulating", result.trial_count / result.options.trials)
                time.sleep(_POLL_INTERVAL_SECONDS)
            for curve in result.curves.values():
                _ = curve.metrics, curve.floor_probability  # compute these cached properties in the worker
            yield result
            if result.trial_count < _MIN_TRIALS_WITHOUT_DELAY:
                next_result_time = time.monotonic() + _BATCH_DELAY_SECONDS

    def compute_pinned_result(self, options: StudyOptions) -> AccuracyResult:
        """Return the exact curves, without waiting for the trials."""
        return next(self.iter_results(options))

    def get_current_selection(self, result: AccuracyResult) -> Selection:
        return Selection(self.curve_index, self.cursor_fraction)

    def apply_selection(self, result: AccuracyResult, selection: Selection) -> None:
        self.curve_index = selection.index or 0
        if selection.position is None:
            self.cursor_fraction = INITIAL_CURSOR_POSITION
        else:
            self.cursor_fraction = selection.position

    @property
    def selected_panel(self) -> ChartPanel | None:
        section = self.sections[self.page_index]
        if section not in self._curve_sections:
            return None
        return section.panels[self.curve_index]

    def get_chart_request(self, result: AccuracyResult, chart: PageChart) -> ChartRequest:
        for section in self._curve_sections:
            curve_charts = section.page.charts
            if chart in curve_charts and chart is not curve_charts[self.curve_index]:
                return chart.name, Selection()  # the other curve has no cursor
        return super().get_chart_request(result, chart)

    def describe_settings(self, scenario: Scenario) -> list[str]:
        settings = super().describe_settings(scenario)
        if scenario["quantity"] != "stake":
            settings.insert(0, "guessing the win probability")
        if self.result and self.result.trial_count:
            settings.append(f"{self.result.trial_count:,} simulations")
        return settings

    def _render_metric_table(self, width: int, height: int) -> list[Line]:
        result = self.result
        if result is None:
            return []
        curve, index = get_cursor_point(result, self.get_current_selection(result))
        rows = []
        for estimator_name, metrics in curve.metrics.items():
            row = [(estimator_name, estimator_name)]  # an estimator's name is also its color
            for values in (metrics.mean, metrics.bias, metrics.variance, metrics.mse):
                row.append((format_number(values[index], 4), ""))
            row.append((format_percent(metrics.confidence[index], 4), "bold"))
            row.append((format_percent(curve.floor_probability[index], 3), ""))
            rows.append(row)
        return render_table(_METRIC_COLUMNS, rows, width, optional_columns=(3, 1, 6, 2))

    def _set_cursor(self, curve_index: int, fraction: float) -> None:
        self.curve_index = curve_index
        self.cursor_fraction = min(1.0, max(0.0, fraction))
        self.redraw()

    def action_cycle_measure(self) -> None:
        self.call_later(self.run_action, "app.cycle_parameter('measure')")
        self.ensure_page_visible(MEASURE_PAGE)

    def action_move_cursor(self, direction: int) -> None:
        self._set_cursor(self.curve_index, self.cursor_fraction + direction / _CURSOR_STEP_COUNT)

    def action_nudge_cursor(self, direction: int) -> None:
        self._set_cursor(self.curve_index, self.cursor_fraction + direction / _FINE_CURSOR_STEP_COUNT)

    def action_switch_curve(self) -> None:
        self._set_cursor(1 - self.curve_index, self.cursor_fraction)

    def action_scale_trials(self, factor: float) -> None:
        def get_new_values(scenario: Scenario) -> Scenario:
            trials = round(scenario["trials"] * factor)
            return {"trials": min(_MAX_TRIALS, max(_MIN_TRIALS, trials))}

        self.post_message(UpdateScenario(get_new_values))

    def on_chart_panel_position_selected(self, message: ChartPanel.PositionSelected) -> None:
        for section in self._curve_sections:
            if message.panel in section.panels:
                self._set_cursor(section.panels.index(message.panel), message.x_fraction)
