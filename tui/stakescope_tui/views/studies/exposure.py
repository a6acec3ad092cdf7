"""The Exposure view: one stake against time, and the population against observed share and epochs."""

from dataclasses import replace

from stakescope.config.parameters import Scenario
from stakescope.output.overview import Overview
from stakescope.output.report import Selection
from stakescope.studies.base import AnyStudy
from stakescope.studies.exposure.compute import ExposureResult
from stakescope.studies.exposure.overviews import build_attack_table
from stakescope.studies.presentation import Page, PageChart
from stakescope_tui.rendering.overview import render_text_table
from stakescope_tui.rendering.spans import Line
from stakescope_tui.views.base import View
from stakescope_tui.views.studies.mitigation_table import MitigationTable
from stakescope_tui.views.view_state import ChartRequest, ViewState
from stakescope_tui.widgets.canvas import Canvas
from stakescope_tui.widgets.keys import make_binding
from stakescope_tui.widgets.messages import StatusMessage, UpdateScenario
lazy from stakescope.studies.exposure.presentation import POPULATION_PAGE, STAKE_PAGE, TIME_TABLE_PAGE

_STAKE_PAGE_HEIGHT = 21
_BLEND_MITIGATION_HEIGHT = 5
_MIN_CHART_HEIGHT = 11  # with its border
_SETTINGS_LINE_HEIGHT = 1
_TIME_TABLE_HEIGHT = 9
_ATTACK_TABLE_HEIGHT = 6


class ExposureView(View[ExposureResult]):
    """`selected_index` is an index into `ExposureResult.targets`."""

    view_name = "exposure"

    BINDINGS = [
        make_binding("w", "edit_stake", "Type stakes to examine", "stake"),
        make_binding("up", "move_selection(-1)", "The stake or watched node before", key_display="↑"),
        make_binding("down", "move_selection(1)", "The next stake or watched node", key_display="↓"),
        make_binding("left", "move_cursor(-1)", "Move the cursor to the mitigation before", "cursor", "←"),
        make_binding("right", "move_cursor(1)", "Move the cursor to the next mitigation", "cursor", "→"),
        make_binding("enter", "adopt_setting", "Adopt the cursor's setting in every view", "adopt"),
    ]

    def __init__(self, study: AnyStudy, fps: float) -> None:
        super().__init__(study, fps)
        self.mitigation_table = MitigationTable(self)
        self.jobs.append(self.mitigation_table.job)
        self.get_section(STAKE_PAGE).set_layout(_STAKE_PAGE_HEIGHT, self.mitigation_table)
        self.get_section(POPULATION_PAGE).set_layout(17)
        self.get_section(TIME_TABLE_PAGE).set_layout(
            _TIME_TABLE_HEIGHT, Canvas(self._render_attack_table, classes="legend")
        )

    def handle_result(self, result: ExposureResult) -> None:
        self.selected_index = min(self.selected_index, len(result.targets) - 1)
        stake_section = self.get_section(STAKE_PAGE)
        stake_section.min_height = _STAKE_PAGE_HEIGHT
        if result.targets[0].attacks:
            stake_section.min_height += _BLEND_MITIGATION_HEIGHT
        stake_section.styles.height = f"{stake_section.min_height}fr"
        table_section = self.get_section(TIME_TABLE_PAGE)
        table_section.min_height = _TIME_TABLE_HEIGHT
        if result.targets[0].attacks:
            table_section.min_height += _ATTACK_TABLE_HEIGHT

    def get_chart_request(self, result: ExposureResult, chart: PageChart) -> ChartRequest:
        if chart in POPULATION_PAGE.charts:
            return chart.name, Selection()  # these do not depend on the selected stake
        return super().get_chart_request(result, chart)

    def describe_settings(self, scenario: Scenario) -> list[str]:
        settings = super().describe_settings(scenario)
        if self.result and len(self.result.targets) > 1:
            settings.insert(0, f"stake {self.selected_index + 1} of {len(self.result.targets)} (↑↓)")
        return settings

    def redraw(self) -> None:
        state = self.view_state
        if state and self.current_request and self.current_request.options == state.options:
            self.mitigation_table.show_stake(state.result, self.selected_index)
        super().redraw()
        self._fit_mitigation_table()

    def clear_state(self) -> None:
        self.mitigation_table.clear_rows()
        super().clear_state()

    def build_overview(self, state: ViewState[ExposureResult], page: Page) -> Overview:
        overview = super().build_overview(state, page)
        if page is not STAKE_PAGE:
            return overview
        return replace(
            overview, explanation=[*overview.explanation, *self.mitigation_table.build_explanation()]
        )

    def action_explain_screen(self) -> None:
        self.redraw()  # the table may have arrived since the overview was built
        super().action_explain_screen()

    def _fit_mitigation_table(self) -> None:
        """Give the table the rows of its page that the headline and a chart of the minimum height leave."""
        section = self.get_section(STAKE_PAGE)
        max_height = 0
        if section.display and not self.zoomed_panel:
            page_height = self.size.height - _SETTINGS_LINE_HEIGHT - self.pin_table_height
            if len(self.get_visible_pages()) > 1:
                page_height = section.min_height
            headline_height = section.headline.get_content_height(self.size, self.size, self.size.width - 2)
            max_height = page_height - headline_height - _MIN_CHART_HEIGHT
        self.mitigation_table.max_height = max_height
        self.mitigation_table.repaint()

    def _render_attack_table(self, width: int, height: int) -> list[Line]:
        if self.result is None:
            return []
        table = build_attack_table(self.result.get_target(self.selected_index))
        if table is None:
            return []
        return [[], *render_text_table(table, width)]

    async def action_edit_stake(self) -> None:
        self.go_to_page(STAKE_PAGE)
        await self.run_action("app.edit_form('stake')")

    def action_move_selection(self, direction: int) -> None:
        if self.result:
            self.selected_index = (self.selected_index + direction) % len(self.result.targets)
            self.go_to_page(STAKE_PAGE)

    def action_move_cursor(self, direction: int) -> None:
        self.ensure_page_visible(STAKE_PAGE)
        self.mitigation_table.move_cursor(direction)

    def action_adopt_setting(self) -> None:
        row = self.mitigation_table.selected_row
        if row is None or self.result is None:
            self.post_message(StatusMessage("No mitigation is on show; they are under the first chart."))
            return
        values = row.values
        if row.part_stake:
            # The part replaces a typed stake. For a watched node, it follows the typed stakes.
            stakes = list(self.result.options.stake)
            self.selected_index = min(self.selected_index, len(stakes))
            stakes[self.selected_index : self.selected_index + 1] = [row.part_stake]
            values = {"stake": tuple(stakes)}
        if values:
            self.post_message(UpdateScenario(lambda _: values, row.status_text))
        else:
            self.post_message(StatusMessage(row.status_text))
