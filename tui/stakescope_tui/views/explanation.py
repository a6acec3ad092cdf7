"""The screen that explains the visible pages of a view."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.screen import ModalScreen

from stakescope.output.overview import Overview
from stakescope_tui.rendering.overview import render_explanation
from stakescope_tui.rendering.spans import Line
from stakescope_tui.widgets.canvas import Canvas

_MAX_TEXT_WIDTH = 100


class ExplanationScreen(ModalScreen[None]):
    """A scrollable page with the definitions, the working and the assumptions of `overviews`."""

    AUTO_FOCUS = "VerticalScroll"
    BINDINGS = [Binding("escape,i,enter", "dismiss")]
    DEFAULT_CSS = """
    ExplanationScreen {
        background: $background;

        VerticalScroll {
            padding: 0 1;
            border: round $primary;
            border-title-color: $foreground;
            border-title-style: bold;
            border-subtitle-color: $foreground;
            scrollbar-size-vertical: 1;
            scrollbar-color: $primary;
            scrollbar-background: $background;
        }

        Canvas {
            height: auto;
        }
    }
    """

    def __init__(self, overviews: Sequence[Overview]) -> None:
        super().__init__()
        self._overviews = overviews

    def compose(self) -> ComposeResult:
        with VerticalScroll() as page:
            page.border_title = "This screen, explained"
            page.border_subtitle = "↑↓ scroll · esc close"
            yield Canvas(self._paint_page)

    def _paint_page(self, width: int, height: int) -> list[Line]:
        text_width = min(width - 1, _MAX_TEXT_WIDTH)  # one cell separates the text from the scroll bar
        lines: list[Line] = []
        for overview in self._overviews:
            if lines:
                lines += [[], [("─" * text_width, "muted")], []]
            lines += render_explanation(overview, text_width)
        return lines
