"""A dialog that chooses one node from a searchable list."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.cells import set_cell_size
from textual import on
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Label, OptionList

from stakescope.config.options import STAKE_TYPE
from stakescope.model.node_search import NodeSearch
from stakescope.model.population import Population
from stakescope.output.formatting import format_count, format_number, format_stake, truncate_text
from stakescope_tui.widgets.line_input import LineInput

_MAX_MATCHES = 200
_DIALOG_WIDTH = 78  # as in application.tcss
_FRAME_WIDTH = 6
_RANK_WIDTH = 7
_STAKE_WIDTH = 10
_AMOUNT_WIDTH = 7
_NOTE_WIDTH = 13
_MIN_WIDTH_FOR_AMOUNTS = 61
LIST_ACTIONS: dict[str, Callable[[OptionList], None]] = {
    "up": OptionList.action_cursor_up,
    "down": OptionList.action_cursor_down,
    "pageup": OptionList.action_page_up,
    "pagedown": OptionList.action_page_down,
}


class NodeChoice(NamedTuple):
    """A node's index in the population, and what to do with it."""

    node: int
    should_watch: bool
    """True to watch the node, False to stop watching it."""


class NodePicker(ModalScreen[NodeChoice]):
    """Dismissed with the user's choice, or with None if cancelled."""

    def __init__(self, population: Population, declared_count: int, chosen_nodes: Sequence[int]) -> None:
        super().__init__()
        self._population = population
        self._declared_count = declared_count
        self._chosen_nodes = chosen_nodes
        self._search = NodeSearch(population)
        self._matches: list[int] = []
        self._field = LineInput(self._handle_field_key, self._show_matches)
        amount_example = " or 5M" if population.total_stake else ""
        self._field.placeholder = f"Type an id, a rank such as 12, or a stake such as 0.5%{amount_example}"
        self._header = Label()
        self._list = OptionList(compact=True)
        self._list.can_focus = False

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = f"Choose one of {format_count(len(self._population), 'node', 7)}"
            dialog.border_subtitle = "enter show · del remove · esc cancel"
            yield from (self._field, self._header, self._list)

    def on_mount(self) -> None:
        self._show_matches("")
        self.set_focus(self._field)

    @on(OptionList.OptionSelected)
    def choose_clicked_node(self, event: OptionList.OptionSelected) -> None:
        self._close(NodeChoice(self._matches[event.option_index], should_watch=True))

    def _handle_field_key(self, key: str) -> bool:
        """Return whether `key` was consumed. The search field keeps the focus and drives the list."""
        node = None
        if self._list.highlighted is not None:
            node = self._matches[self._list.highlighted]
        if key in LIST_ACTIONS:
            LIST_ACTIONS[key](self._list)
        elif key == "escape":
            self._close(None)
        elif key == "enter" and node is not None:
            self._close(NodeChoice(node, should_watch=True))
        elif (
            key == "delete" and self._field.cursor_at_end and node is not None and node in self._chosen_nodes
        ):
            self._close(NodeChoice(node, should_watch=False))
        else:
            return key in ("enter", "tab")
        return True

    def _close(self, choice: NodeChoice | None) -> None:
        if self.is_active:
            self.dismiss(choice)

    def _show_matches(self, query: str) -> None:
        self._matches = self._search.find_nodes(query, _MAX_MATCHES)
        if not query.strip():
            self._matches = list(dict.fromkeys([*self._chosen_nodes, *self._matches]))
        if self._matches:
            self._header.update(self._format_row("node", "rank", "stake", "amount", ""))
        else:
            self._header.update("No id, rank or stake matches.")
        node_ids = self._population.get_node_ids(self._matches)
        self._list.set_options(map(self._format_node, self._matches, node_ids, strict=True))
        self._list.highlighted = 0 if self._matches else None

    def _format_node(self, node: int, node_id: str) -> Content:
        stake = float(self._population.stakes[node])
        amount = stake * (self._population.total_stake or 0)
        if amount > 1:
            amount_text = STAKE_TYPE.format_for_display(float(f"{amount:.3g}"))
        else:
            amount_text = format_number(amount)
        note = ""
        is_under_minimum = node >= self._declared_count
        if node in self._chosen_nodes:
            note = "chosen, under" if is_under_minimum else "chosen"
        elif is_under_minimum:
            note = "under minimum"
        return self._format_row(node_id, f"{node + 1:,}", format_stake(stake), amount_text, note)

    def _format_row(self, node_id: str, rank: str, stake: str, amount: str, note: str) -> Content:
        """Return one row as plain text, since an id must never be parsed as markup."""
        cells = f" {rank:>{_RANK_WIDTH}} {stake:>{_STAKE_WIDTH}}"
        width = min(_DIALOG_WIDTH, self.app.size.width) - _FRAME_WIDTH
        if self._population.total_stake and width >= _MIN_WIDTH_FOR_AMOUNTS:
            cells += f" {amount:>{_AMOUNT_WIDTH}}"
        cells += f"  {note:<{_NOTE_WIDTH}}"
        id_width = max(1, width - len(cells))
        return Content(set_cell_size(truncate_text(node_id, id_width), id_width) + cells)
