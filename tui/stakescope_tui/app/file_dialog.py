"""The dialog that previews a data file and lets the user change how it is read."""

from collections.abc import Iterator
from typing import Any

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen

from stakescope.config.base_options import get_parameters
from stakescope.config.input_source import get_display_name
from stakescope.config.options import ReaderOptions
from stakescope.config.parameters import Scenario
from stakescope.errors import InputError
from stakescope.output.formatting import sanitize_text, truncate_text
from stakescope.readers.preview import FILE_KINDS, FilePreview, build_file_preview
from stakescope.readers.table import get_selector
from stakescope_tui.app.file_preview import (
    KEYS_BY_ROLE,
    ButtonSpec,
    PreviewLayout,
    describe_preview,
    render_candidates,
    render_message,
)
from stakescope_tui.rendering.spans import Line
from stakescope_tui.views.jobs import Job
from stakescope_tui.widgets.canvas import Canvas
from stakescope_tui.widgets.line_input import LineInput
from stakescope_tui.widgets.messages import StatusChanged

FILE_DIALOG_PARAMETERS = (*get_parameters(ReaderOptions), "wins_column")
"""The names of the parameters that the dialog sets."""

_TOTAL_STAKE_PARAMETER = get_parameters(ReaderOptions)["total_stake"]
_ACTIONS_BY_KEY = {
    **dict.fromkeys(("left", "shift+tab"), "move_selection(-1)"),
    **dict.fromkeys(("right", "tab"), "move_selection(1)"),
    **{key: f"assign_role('{role}')" for role, key in KEYS_BY_ROLE.items()},
    **dict.fromkeys(("x", "delete", "backspace"), "assign_role('')"),
    **dict.fromkeys(("r", "down"), "cycle_table(1)"),
    "up": "cycle_table(-1)",
    "t": "edit_total",
    "d": "cycle_decimal_mark",
    "g": "cycle_file_kind",
    "enter": "accept_settings",
    "escape": "cancel_dialog",
}
_FILE_KIND_LABELS = {"nodes": "stakes or blocks", "graph": "a graph", "data": "observers' data"}
_DECIMAL_MARKS = ("auto", "point", "comma")
_MAX_SAMPLE_ROW_COUNT = 8
_FIXED_HEIGHT = 9
"""Rows of the border (2), the file name (1), the headings (2), the gaps (3) and the total's input (1)."""
_MIN_WIDTH_FOR_UNWRAPPED_BUTTONS = 70


def load_preview(path: str, settings: Scenario, file_kind: str | None = None) -> Iterator[FilePreview]:
    """Yield the preview of `path`. This is a generator so that a `Job` can run it."""
    yield build_file_preview(path, ReaderOptions.from_scenario(settings), settings["wins_column"], file_kind)


class FileDialog(ModalScreen[Scenario | None]):
    """Dismissed with reader settings under which the file is valid, or with None if cancelled."""

    DEFAULT_CSS = """
    FileDialog { align: center middle; background: $background 0%; }
    FileDialog > Vertical {
        width: 100%; max-width: 120; height: auto; max-height: 100%; padding: 0 1; background: $background;
        border: round $primary; border-title-color: $foreground; border-title-style: bold;
    }
    FileDialog Canvas { height: auto; }
    FileDialog LineInput { display: none; }
    """
    AUTO_FOCUS = ""

    def __init__(self, path: str, settings: Scenario, preview: FilePreview) -> None:
        super().__init__()
        self.settings = dict(settings)
        self.preview = preview
        self.job = Job(self)
        self.selected_column = _find_initial_column(preview)
        self.total_input = LineInput(self._handle_total_key)
        self.total_input.placeholder = "The chain's stake in the file's unit, such as 21.8B; or sum"
        self._path = path
        self._file_kind = preview.file_kind
        self._first_visible_column = 0
        self._is_accept_pending = False
        """Whether Enter was pressed while the file was being read again."""
        self._error_text = ""
        self._preview_layout = PreviewLayout(width=0)
        self._canvas = Canvas(self._paint_dialog)

    def compose(self) -> ComposeResult:
        with Vertical() as dialog:
            dialog.border_title = "Is this how the file should be read?"
            yield self._canvas
            yield self.total_input

    # Input

    @on(events.Key)
    async def _handle_key(self, event: events.Key) -> None:
        """Dispatch keys in arrival order. A binding would run after digits sent in the same burst as `t`."""
        if self.total_input.display:
            if event.is_printable and event.character:
                self.total_input.replace(event.character, *sorted(self.total_input.selection))
            elif not self._handle_total_key(event.key):
                return
        elif event.key in _ACTIONS_BY_KEY:
            await self.run_action(_ACTIONS_BY_KEY[event.key])
        else:
            return
        event.stop()
        event.prevent_default()

    @on(events.Click)
    async def _handle_click(self, event: events.Click) -> None:
        x, y = event.screen_offset - self._canvas.region.offset
        if action := self._preview_layout.find_action(x, y):
            await self.run_action(action)

    def _handle_total_key(self, key: str) -> bool:
        """Return whether `key` was consumed."""
        if key == "enter":
            self._submit_total()
        elif key == "escape":
            self._hide_total_input()
        return key in ("enter", "escape", "tab", "up", "down")

    # Actions

    def action_move_selection(self, offset: int) -> None:
        column_count = max(1, len(self.preview.header))
        self.action_select_column((self.selected_column + offset) % column_count)

    def action_select_column(self, column: int) -> None:
        self.selected_column = column
        self._canvas.repaint()

    def action_assign_role(self, role: str) -> None:
        """Give the selected column `role` in place of its current one. An empty `role` marks it unused."""
        if not self.preview.header or self._file_kind != "nodes":
            return
        reference = get_selector(self.preview.header, self.selected_column)
        current_role = self.preview.column_roles.get(self.selected_column, "").removesuffix("?")
        values: dict[str, Any] = {
            name: None for name in FILE_DIALOG_PARAMETERS if self.settings[name] == reference
        }
        if role:
            values[f"{role}_column"] = reference
        elif current_role in ("id", "wins"):
            values[f"{current_role}_column"] = "none"
        elif current_role == "stake":
            self._show_error("Give another column the stake instead.")
            return
        elif current_role:
            self._show_error("This column is known by its name. To overrule a total or a share, press t.")
            return
        self._update_settings(values)

    def action_cycle_table(self, offset: int) -> None:
        """Select another of the file's tables. If the choice is ambiguous, first select the one shown."""
        titles = self.preview.table_titles
        if len(titles) < 2:
            return
        selected_title = self.settings["records"]
        if not selected_title and self.preview.error_message and not self.preview.column_roles:
            offset = 0
        if selected_title not in titles:
            selected_title = self.preview.table_title
        next_title = titles[(titles.index(selected_title) + offset) % len(titles)]
        cleared_columns = {f"{role}_column": None for role in KEYS_BY_ROLE}
        self._update_settings({"records": next_title, **cleared_columns})

    def action_cycle_decimal_mark(self) -> None:
        next_index = (_DECIMAL_MARKS.index(self.settings["decimal"]) + 1) % len(_DECIMAL_MARKS)
        self._update_settings({"decimal": _DECIMAL_MARKS[next_index]})

    def action_cycle_file_kind(self) -> None:
        self._file_kind = FILE_KINDS[(FILE_KINDS.index(self._file_kind) + 1) % len(FILE_KINDS)]
        self._update_settings({})

    def action_edit_total(self) -> None:
        if self._file_kind != "nodes":
            return
        self.total_input.display = True
        self.total_input.load_text(_TOTAL_STAKE_PARAMETER.format_line(self.settings["total_stake"]))
        self.set_focus(self.total_input)
        self._canvas.repaint()

    def action_accept_settings(self) -> None:
        if self.total_input.display:
            self._submit_total()
        elif self.job.is_running:
            self._is_accept_pending = True
        elif not self.preview.error_message and self.is_active:
            self.dismiss(self.settings)

    def action_cancel_dialog(self) -> None:
        self.job.cancel()
        if self.is_active:
            self.dismiss(None)

    # State

    def _submit_total(self) -> None:
        try:
            total_stake = _TOTAL_STAKE_PARAMETER.parse_line(self.total_input.value)
        except InputError as error:
            self._show_error(f"The total {error.message}.")
            return
        self._update_settings({"total_stake": total_stake})
        self._hide_total_input()

    def _hide_total_input(self) -> None:
        self.total_input.display = False
        self.set_focus(None)
        self._show_error("")

    def _update_settings(self, values: Scenario) -> None:
        """Apply `values`, and read the file again in the background."""
        settings = self.settings | dict(values)
        self.settings = settings
        file_kind = self._file_kind
        self._is_accept_pending = False
        self.job.start(lambda: load_preview(self._path, settings, file_kind), self._set_preview)
        self._show_error("")

    def _set_preview(self, preview: FilePreview) -> None:
        if preview.header != self.preview.header:
            self.selected_column = _find_initial_column(preview)
        self.preview = preview

    @on(StatusChanged)
    def _handle_job_status(self) -> None:
        if self.job.error:
            self.preview.error_message = self.job.error
            self.preview.counts = None
            self.job.error = None
        if self._is_accept_pending and not self.job.is_running:
            self._is_accept_pending = False
            self.action_accept_settings()
        self._canvas.repaint()

    def _show_error(self, text: str) -> None:
        """Show `text` in place of the read's outcome. An empty `text` clears the error."""
        self._error_text = text
        self._canvas.repaint()

    # Painting

    def _paint_dialog(self, width: int, height: int) -> list[Line]:
        layout = PreviewLayout(width)
        layout.lines += [[(truncate_text(self._format_file_name(), width), "bold")], []]
        message_lines = render_message(*self._describe_state(), width)
        button_groups = self._build_button_groups()
        if self.preview.header:
            button_height = len(button_groups)
            if width < _MIN_WIDTH_FOR_UNWRAPPED_BUTTONS:
                button_height *= 2
            available_height = self.app.size.height - _FIXED_HEIGHT - len(message_lines) - button_height
            if not (self._error_text or self.job.is_running):
                candidate_lines = render_candidates(self.preview, width, available_height - 1)
                message_lines += candidate_lines
                available_height -= len(candidate_lines)
            self._first_visible_column = layout.add_table(
                self.preview,
                row_count=max(1, min(_MAX_SAMPLE_ROW_COUNT, available_height)),
                selected_column=self.selected_column,
                first_column=self._first_visible_column,
            )
            layout.lines.append([])
        layout.lines += [*message_lines, []]
        for group_label, buttons in button_groups.items():
            layout.add_buttons(group_label, buttons)
        self._preview_layout = layout
        return layout.lines

    def _format_file_name(self) -> str:
        name = get_display_name(self._path)
        titles = self.preview.table_titles
        if len(titles) > 1:
            title = self.preview.table_title
            name += f" · {title} ({titles.index(title) + 1} of {len(titles)})"
        return sanitize_text(name)

    def _describe_state(self) -> tuple[str, str]:
        """Return the text under the table, and its style."""
        if self._error_text:
            return self._error_text, "bad"
        if self.job.is_running:
            return "Reading it again…", "muted"
        return describe_preview(self.preview)

    def _build_button_groups(self) -> dict[str, list[ButtonSpec]]:
        """Return the buttons that apply now, by the label of their row."""
        groups = {}
        has_nodes = self._file_kind == "nodes"
        if self.preview.header and has_nodes:
            groups["Column"] = [
                ButtonSpec("←→", "choose", "move_selection(1)"),
                *(ButtonSpec(key, role, _ACTIONS_BY_KEY[key]) for role, key in KEYS_BY_ROLE.items()),
                ButtonSpec("x", "not used", "assign_role('')"),
            ]

        total_text = _TOTAL_STAKE_PARAMETER.format_line(self.settings["total_stake"]) or "the file's"
        if self._file_kind != "graph":
            groups["File"] = [ButtonSpec("d", f"decimals: {self.settings['decimal']}", "cycle_decimal_mark")]
        if has_nodes:
            groups["File"].insert(0, ButtonSpec("t", f"total stake: {total_text}", "edit_total"))
        if has_nodes and len(self.preview.table_titles) > 1:
            label = "next list" if self.preview.column_roles or self.settings["records"] else "this list"
            groups["File"].insert(0, ButtonSpec("r", label, "cycle_table(1)"))

        cancel_button = ButtonSpec("esc", "cancel", "cancel_dialog")
        kind_button = ButtonSpec("g", f"read as: {_FILE_KIND_LABELS[self._file_kind]}", "cycle_file_kind")
        if self.total_input.display:
            groups[""] = [ButtonSpec("enter", "use this total", "accept_settings")]
        elif self.preview.error_message:
            groups[""] = [cancel_button, kind_button]
        else:
            groups[""] = [ButtonSpec("enter", "open", "accept_settings"), cancel_button, kind_button]
        return groups


def _find_initial_column(preview: FilePreview) -> int:
    """Return the first column with an ambiguous role, or else the first with any role, or else 0."""
    ambiguous_columns = [column for column, role in preview.column_roles.items() if role.endswith("?")]
    return min(ambiguous_columns or preview.column_roles, default=0)
