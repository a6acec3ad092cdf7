"""A text input of several lines that handles keys in arrival order."""

from collections.abc import Callable

from textual import events, on
from textual.binding import Binding
from textual.widgets import TextArea
from textual.widgets.text_area import Edit, EditResult

from stakescope.output.formatting import sanitize_text

_EDITING_ACTIONS_BY_KEY = {
    binding.key: binding.action for binding in Binding.make_bindings(TextArea.BINDINGS)
}


class TextInput(TextArea):
    """A text area that calls its owner synchronously, for the reason that `LineInput` gives.

    Args:
        on_key: Receives each key that does not edit or move the cursor, and returns whether it consumed it.
        on_edit: Receives the new text after each edit.
    """

    DEFAULT_CSS = """
    TextInput {
        height: 4;
        padding: 0;
        background: $primary 20%;
        scrollbar-size-vertical: 1;
    }
    """

    def __init__(self, on_key: Callable[[str], bool], on_edit: Callable[[str], object]) -> None:
        super().__init__(compact=True, highlight_cursor_line=False)
        self.cursor_blink = False  # A paused app must send nothing to the terminal.
        self._key_callback = on_key
        self._edit_callback = on_edit

    @property
    def value(self) -> str:
        """The text, under the name that `LineInput` has for it."""
        return self.text

    def edit(self, edit: Edit) -> EditResult:
        """Apply `edit` without its control characters, which a paste may contain."""
        lines = edit.text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        edit.text = "\n".join(map(sanitize_text, lines))
        result = super().edit(edit)
        self._edit_callback(self.text)
        return result

    def _is_editing_key(self, key: str) -> bool:
        """Return whether `key` acts on the text. An arrow that would leave the text does not."""
        if key == "up":
            return not self.navigator.is_first_wrapped_line(self.cursor_location)
        if key == "down":
            return not self.navigator.is_last_wrapped_line(self.cursor_location)
        return key in _EDITING_ACTIONS_BY_KEY

    @on(events.Key)
    async def _dispatch_key(self, event: events.Key) -> None:
        if self.screen.focused is not self:
            # An earlier key of the same burst moved the focus, so this key belongs to another widget.
            self.app.simulate_key(event.key)
        elif event.key == "ctrl+c" and not self.selected_text:
            return  # With nothing to copy, it is the app's quit key.
        elif self._is_editing_key(event.key):
            await self.run_action(_EDITING_ACTIONS_BY_KEY[event.key])
        elif event.key == "enter" or not self._key_callback(event.key):
            return
        event.stop()
        event.prevent_default()
