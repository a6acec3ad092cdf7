"""A one-line text input that handles keys in arrival order, and path completion."""

import os
from collections.abc import Callable
from itertools import takewhile

from textual import events, on
from textual.binding import Binding
from textual.suggester import Suggester
from textual.widgets import Input

from stakescope.output.formatting import sanitize_text

_MAX_INPUT_LENGTH = 4096
_EDITING_ACTIONS_BY_KEY = {binding.key: binding.action for binding in Binding.make_bindings(Input.BINDINGS)}


class PathSuggester(Suggester):
    """Suggests the longest unambiguous completion of a path."""

    def __init__(self) -> None:
        super().__init__(use_cache=False, case_sensitive=True)

    async def get_suggestion(self, value: str) -> str | None:
        return complete_path(value)


def list_path_completions(partial_path: str) -> list[str]:
    """Return the sorted names that complete the last component of `partial_path`.

    A directory's name ends in a slash. Hidden entries are listed only if that component starts with a dot.
    """
    directory, prefix = os.path.split(os.path.expanduser(partial_path))
    names = []
    try:
        with os.scandir(directory or ".") as entries:
            for entry in entries:
                is_hidden = not prefix and entry.name.startswith(".")
                if is_hidden or not entry.name.startswith(prefix) or not entry.name.isprintable():
                    continue
                names.append(f"{entry.name}/" if entry.is_dir() else entry.name)
    except OSError, ValueError:
        return []
    return sorted(names)


def complete_path(partial_path: str) -> str:
    """Return `partial_path` extended by the prefix that all of its completions share."""
    prefix = os.path.basename(os.path.expanduser(partial_path))
    columns = zip(*list_path_completions(partial_path), strict=False)
    common_columns = takewhile(lambda characters: len(set(characters)) == 1, columns)
    common_prefix = "".join(characters[0] for characters in common_columns)
    return partial_path + common_prefix[len(prefix) :]


class LineInput(Input):
    """An input that calls its owner synchronously.

    Over a slow connection keys arrive in bursts. Textual's messages and bindings would then be handled
    after later keys, so this widget uses callbacks and runs the editing actions itself. With
    Textual's bindings, the burst `1`, `2`, Backspace, `3` gives "12" instead of "13".

    Args:
        on_key: Receives each key before the input does, and returns whether it consumed the key.
        on_edit: Receives the new text after each edit.
    """

    def __init__(
        self, on_key: Callable[[str], bool], on_edit: Callable[[str], object] = lambda _: None
    ) -> None:
        super().__init__(compact=True, select_on_focus=False, max_length=_MAX_INPUT_LENGTH)
        self.cursor_blink = False  # A paused app must send nothing to the terminal.
        self._key_callback = on_key
        self._edit_callback = on_edit

    def load_text(self, text: str) -> None:
        """Show `text`, selected so that typing replaces it. This does not call `on_edit`."""
        self.value = sanitize_text(text)
        self.select_all()

    def replace(self, text: str, start: int, end: int) -> None:
        previous_value = self.value
        super().replace(sanitize_text(text), start, end)
        if self.value != previous_value:
            self._edit_callback(self.value)

    def clear(self) -> None:
        self.replace("", 0, len(self.value))

    @on(events.Key)
    async def dispatch_key(self, event: events.Key) -> None:
        if self.screen.focused is not self:
            # An earlier key of the same burst moved the focus, so this key belongs to another widget.
            self.app.simulate_key(event.key)
        elif event.key in ("tab", "right") and (completion := self._get_completion()):
            self.replace(completion, 0, len(self.value))
        elif not self._key_callback(event.key):
            if event.key not in _EDITING_ACTIONS_BY_KEY:
                return
            await self.run_action(_EDITING_ACTIONS_BY_KEY[event.key])
        event.stop()
        event.prevent_default()

    def _get_completion(self) -> str | None:
        """Return a longer path if the input completes paths and does not name a file yet."""
        if not (self.suggester and self.value and self.cursor_at_end):
            return None
        if os.path.isfile(os.path.expanduser(self.value)):
            return None
        completion = complete_path(self.value)
        if completion == self.value:
            return None
        return completion
