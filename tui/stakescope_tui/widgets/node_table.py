"""A table of nodes, with a cursor that follows the mouse and an input that searches the ids."""

from collections.abc import Callable

from textual import events, on
from textual.widget import Widget

from stakescope_tui.widgets.canvas import Canvas, PaintCallback
from stakescope_tui.widgets.line_input import LineInput


class NodeTable(Canvas):
    """A painted table whose owner keeps the rows and the cursor.

    Args:
        paint: Returns a header line, followed by the visible rows.
        move_cursor: Moves the cursor by a signed number of rows.
        on_search: Receives the search text after each edit.
        wheel_rows: The number of rows that one step of the mouse wheel moves the cursor.
    """

    def __init__(
        self,
        paint: PaintCallback,
        move_cursor: Callable[[int], None],
        on_search: Callable[[str], None],
        wheel_rows: int = 1,
        id: str | None = None,
        classes: str | None = None,
    ) -> None:
        super().__init__(paint, id, classes)
        self.row_offsets = range(0)
        """The offset of each visible row from the cursor. `paint` keeps it up to date."""
        self.search_input = LineInput(self._handle_search_key, on_search)
        """The table's owner mounts this widget."""
        self.search_input.placeholder = "part of an id"
        self.search_input.display = False
        self._move_cursor = move_cursor
        self._wheel_rows = wheel_rows

    def open_search(self) -> None:
        self.search_input.display = True
        self.search_input.load_text(self.search_input.value)
        self.screen.set_focus(self.search_input)

    def _handle_search_key(self, key: str) -> bool:
        """Return whether `key` closed the search. Escape also clears it."""
        if key not in ("enter", "escape", "tab", "up", "down"):
            return False
        if key == "escape":
            self.search_input.clear()
        owner = next(node for node in self.ancestors if isinstance(node, Widget) and node.can_focus)
        self.screen.set_focus(owner)
        self.search_input.display = False
        return True

    @on(events.Click)
    def _select_clicked_row(self, event: events.Click) -> None:
        if 1 <= event.y <= len(self.row_offsets):
            self._move_cursor(self.row_offsets[event.y - 1])

    @on(events.MouseScrollDown)
    def _handle_wheel_down(self) -> None:
        self._move_cursor(self._wheel_rows)

    @on(events.MouseScrollUp)
    def _handle_wheel_up(self) -> None:
        self._move_cursor(-self._wheel_rows)
