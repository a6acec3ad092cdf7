"""The widgets of a running lesson: the text panel under the view, and the card that shows a question."""

from dataclasses import dataclass

from textual.content import Content
from textual.message import Message

from stakescope_tui.rendering.spans import Line, get_line_width, wrap_and_highlight, wrap_text
from stakescope_tui.widgets.canvas import Canvas
lazy from stakescope_tui.lessons.steps import Lesson

_MIN_HEIGHT_FOR_VIEW_TEXT = 34
_CARD_WIDTH = 64
_CARD_MARGIN = 4
_LONG_QUESTION_LENGTH = 300


@dataclass
class StartLesson(Message):
    """Ask the application to start `lesson`."""

    lesson: Lesson


class LessonPanel(Canvas):
    """Shows the current step's text, and covers the view with a card while a question is open."""

    def __init__(self) -> None:
        super().__init__(self._paint_step_text, id="lesson")
        self.display = False
        self.step_text = ""
        self.question = ""
        self._question_card = Canvas(self._paint_question, id="question")

    def show_step(self, title: str, text: str, question: str, hide_view_text: bool, has_charts: bool) -> None:
        """Show a step.

        Args:
            title: The panel's title.
            text: The panel's text.
            question: If not empty, the text of a card that covers the view.
            hide_view_text: Whether to hide the view's headline and tables. A short terminal hides them too.
            has_charts: Whether the view shows a chart. If not, its text is never hidden.
        """
        self.display = True
        self.border_title = Content(title)
        self.question = question
        if not self._question_card.is_attached:
            self.screen.query_one("#stage").mount(self._question_card)
        self._question_card.display = bool(question)
        is_short_terminal = self.app.size.height < _MIN_HEIGHT_FOR_VIEW_TEXT
        self.screen.set_class(has_charts and (hide_view_text or is_short_terminal), "charts-only")
        self.set_step_text(text)
        self._question_card.repaint()

    def set_step_text(self, text: str) -> None:
        self.step_text = text
        self.repaint()

    def hide_step(self) -> None:
        self.display = False
        self._question_card.display = False
        self.screen.remove_class("charts-only")

    def _paint_step_text(self, width: int, height: int) -> list[Line]:
        lines = []
        for paragraph in self.step_text.splitlines():
            lines += wrap_and_highlight(paragraph, width)
        return lines

    def _paint_question(self, width: int, height: int) -> list[Line]:
        """Return the question, centred in the card. A long one uses the card's full width."""
        text_width = width - _CARD_MARGIN
        if len(self.question) < _LONG_QUESTION_LENGTH:
            text_width = min(text_width, _CARD_WIDTH)
        lines: list[Line] = []
        for paragraph in self.question.splitlines():
            lines += [*wrap_text(paragraph, text_width, "bold"), []]
        left_margin = " " * ((width - max(map(get_line_width, lines), default=0)) // 2)
        top_margin: list[Line] = [[]] * ((height - len(lines) + 1) // 2)
        return top_margin + [[(left_margin, ""), *line] for line in lines]
