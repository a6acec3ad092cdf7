"""The menu: a searchable list of commands.

Textual's own palette searches in a worker, so Enter at the end of a burst of keys runs an outdated match.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size
from textual import events, on
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Label, OptionList

from stakescope.output.formatting import sanitize_text, truncate_text
from stakescope_tui.widgets.line_input import LineInput
from stakescope_tui.widgets.node_picker import LIST_ACTIONS

_DIALOG_WIDTH = 78  # as in application.tcss
_FRAME_WIDTH = 6
_WORD_PATTERN = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Command:
    """One entry of the palette."""

    title: str
    callback: Callable[[], object]
    detail: str = ""
    """The text at the right: an action's key, or a field's value."""
    names: Sequence[str] = ()
    """Other names that find it, such as a parameter's flag."""
    description: str = ""
    """Text that is shown while it is highlighted, and searched after all titles and names."""


def search_commands(commands: Sequence[Command], query: str) -> list[Command]:
    """Return the commands in which each word of `query` starts a word, the best match first."""
    query_words = _split_words(query)
    ranked_commands = []
    for command in commands:
        rank = _rank_command(command, query_words)
        if rank is not None:
            ranked_commands.append((rank, command))
    ranked_commands.sort(key=lambda entry: entry[0])
    return [command for _, command in ranked_commands]


def _split_words(text: str) -> list[str]:
    return _WORD_PATTERN.findall(text.lower())


def _rank_command(command: Command, query_words: list[str]) -> int | None:
    """Return the index of the first criterion that `command` meets, or None if it meets none."""
    if not query_words:
        return 0
    query = " ".join(query_words)
    title = " ".join(_split_words(command.title))
    names = [title, *(" ".join(_split_words(name)) for name in command.names)]

    def has_all_words(text: str) -> bool:
        return all(f" {word}" in f" {text}" for word in query_words)

    criteria = (
        query in names,
        title.startswith(query),
        has_all_words(title),
        has_all_words(" ".join(names)),
        has_all_words(" ".join([*names, *_split_words(command.description)])),
    )
    return criteria.index(True) if any(criteria) else None


class CommandPalette(ModalScreen[Command]):
    """Dismissed with the clicked one of `commands`, or else with None. Keys go through `apply_key`."""

    def __init__(self, commands: Sequence[Command]) -> None:
        super().__init__()
        self._commands = commands
        self.matches: list[Command] = []
        self._search_input = LineInput(self._handle_input_key, self._show_matches)
        self._search_input.placeholder = "Type the name of an action, a field, a view or a theme"
        self._option_list = OptionList(compact=True)
        self._option_list.can_focus = False
        self._description_label = Label(markup=False)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = "Menu"
            dialog.border_subtitle = "↑↓ choose · enter run · esc cancel"
            yield from (self._search_input, self._option_list, self._description_label)

    def on_mount(self) -> None:
        self._show_matches("")
        self.set_focus(self._search_input)

    @on(OptionList.OptionSelected)
    def _choose_clicked_command(self, event: OptionList.OptionSelected) -> None:
        self._close(self.matches[event.option_index])

    @on(OptionList.OptionHighlighted)
    def _show_description(self) -> None:
        description = "Nothing matches."
        if self._option_list.highlighted is not None:
            description = self.matches[self._option_list.highlighted].description
        self._description_label.update(description, layout=False)

    async def apply_key(self, event: events.Key) -> Command | None:
        """Apply a key at once. If it chooses a command, close the palette and return that command.

        The app calls this from its own message loop, so the command runs before the next key of a burst.
        """
        highlighted_index = self._option_list.highlighted
        if event.key == "enter" and highlighted_index is not None:
            self._close(None)
            return self.matches[highlighted_index]
        if event.is_printable and event.character:
            self._search_input.replace(event.character, *self._search_input.selection)
        else:
            await self._search_input.dispatch_key(event)
        return None

    def _handle_input_key(self, key: str) -> bool:
        """Return whether `key` was consumed. The search input keeps the focus and drives the list."""
        if key in LIST_ACTIONS:
            LIST_ACTIONS[key](self._option_list)
        elif key in ("escape", "ctrl+p"):
            self._close(None)
        else:
            return key in ("enter", "tab")
        return True

    def _close(self, command: Command | None) -> None:
        if self.is_active:
            self.dismiss(command)

    def _show_matches(self, query: str) -> None:
        self.matches = search_commands(self._commands, query)
        self._option_list.set_options(map(self._format_command, self.matches))
        self._option_list.highlighted = 0 if self.matches else None
        self._show_description()

    def _format_command(self, command: Command) -> Content:
        """Return one row as plain text, since a field's value must never be parsed as markup."""
        detail = f" {sanitize_text(command.detail)}"
        title_width = max(1, min(_DIALOG_WIDTH, self.app.size.width) - _FRAME_WIDTH - cell_len(detail))
        return Content(set_cell_size(truncate_text(command.title, title_width), title_width) + detail)
