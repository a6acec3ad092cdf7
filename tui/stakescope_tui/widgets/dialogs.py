"""Modal dialogs that prompt for a path, for export options, or for a confirmation."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Label

from stakescope.config.parameters import Parameter, Scenario
from stakescope.errors import InputError, resolve_placeholders
from stakescope.output.formatting import sanitize_text
from stakescope_tui.parameter_formatting import format_as_field
from stakescope_tui.rendering.spans import Line, wrap_text
from stakescope_tui.widgets.canvas import Canvas
from stakescope_tui.widgets.form import Form
from stakescope_tui.widgets.line_input import LineInput, PathSuggester, list_path_completions
from stakescope_tui.widgets.messages import UpdateScenario

_MAX_LISTED_COMPLETIONS = 8
_EXPORT_DESCRIPTION = (
    "End the name in .csv or .json for the data, or in .png, .svg or .pdf for the charts in sight. "
    "In Epoch and Observers, .gif saves their animation."
)


class FieldError(InputError):
    """An error in the dialog's field `field_name`, which then receives the focus."""

    def __init__(self, message: str, field_name: str) -> None:
        super().__init__(message)
        self.field_name = field_name


class PromptDialog(ModalScreen[None]):
    """A dialog that stays open, with its typed text, until the input is accepted or cancelled."""

    def __init__(self) -> None:
        super().__init__()
        self._error_text = ""
        self._message_canvas = Canvas(self._paint_message)

    @property
    def has_unsaved_text(self) -> bool:
        """Whether the dialog holds text that the user must confirm discarding before the app quits."""
        return False

    def try_submit(self, submit: Callable[[], None]) -> None:
        """Call `submit`. If it raises InputError, show the error and focus the field that it names."""
        try:
            submit()
        except InputError as error:
            self._show_error(resolve_placeholders(error.message, format_as_field))
            if isinstance(error, FieldError):
                self.focus_field(error.field_name)

    def focus_field(self, name: str) -> None:
        """Focus the field `name`. A dialog with several fields overrides this."""

    def close(self) -> None:
        if self.is_active:
            self.dismiss()

    def _paint_hint(self, width: int) -> list[Line]:
        """Return the lines to show while there is no error."""
        raise NotImplementedError

    def _paint_message(self, width: int, height: int) -> list[Line]:
        if self._error_text:
            return wrap_text(self._error_text, width, "bad")
        return self._paint_hint(width)

    def _show_error(self, text: str) -> None:
        """Show `text` in place of the hint. An empty `text` restores the hint."""
        self._error_text = sanitize_text(text)
        self._message_canvas.repaint()


class PathPrompt(PromptDialog):
    """Prompts for a path, with completion. `on_submit` either closes the dialog or raises InputError."""

    def __init__(
        self, title: str, description: str, initial_path: str, on_submit: Callable[[str], None]
    ) -> None:
        super().__init__()
        self.path_input = LineInput(self._handle_input_key, self._update_hint)
        self.path_input.suggester = PathSuggester()
        self._title = title
        self._description = description
        self._initial_path = initial_path
        self._on_submit = on_submit
        self._hint = description

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = self._title
            dialog.border_subtitle = "tab complete · enter confirm · esc cancel"
            yield from self._compose_content()

    def _compose_content(self) -> ComposeResult:
        yield self.path_input
        yield self._message_canvas

    def on_mount(self) -> None:
        self.path_input.load_text(self._initial_path)
        self._update_hint(self._initial_path)
        self.set_focus(self.path_input)

    def _paint_hint(self, width: int) -> list[Line]:
        return wrap_text(self._hint, width, "muted")

    def _update_hint(self, partial_path: str) -> None:
        """List the completions of `partial_path` if there are several, or else show the description."""
        self._hint = self._description
        if partial_path and len(names := list_path_completions(partial_path)) > 1:
            if len(names) > _MAX_LISTED_COMPLETIONS:
                names = [*names[:_MAX_LISTED_COMPLETIONS], "…"]
            self._hint = "  ".join(names)
        self._show_error("")

    def _handle_input_key(self, key: str) -> bool:
        """Return whether `key` was consumed."""
        path = self.path_input.value.strip()
        if key == "enter" and path:
            self.try_submit(lambda: self._on_submit(path))
        elif key == "escape":
            self.close()
        return key in ("enter", "escape", "tab")


class ExportPrompt(PathPrompt):
    """A path prompt above a form of `row_parameters`, which select the rows to export."""

    def __init__(
        self,
        initial_path: str,
        on_submit: Callable[[str], None],
        scenario: Scenario,
        row_parameters: list[Parameter],
    ) -> None:
        super().__init__("Export", _EXPORT_DESCRIPTION, initial_path, on_submit)
        self.scenario = dict(scenario)
        self._row_parameters = row_parameters
        self.form = Form(self._apply_values, self._focus_path_input, help_height=1)
        self.form.edit_hint = "↓ changes which rows are written."
        self.form.styles.height = len(row_parameters) + 2  # The fields, a rule and a line of help.
        self.form.show_scenario(self.scenario, {"": row_parameters})

    def _compose_content(self) -> ComposeResult:
        yield from super()._compose_content()
        if self._row_parameters:
            yield self.form

    def focus_field(self, name: str) -> None:
        self.form.start_editing(name)

    def _apply_values(self, values: Scenario) -> None:
        self._show_error("")
        self.scenario |= values
        self.form.show_scenario(self.scenario, {"": self._row_parameters})
        self.app.post_message(UpdateScenario(lambda _: values))

    def _focus_path_input(self) -> None:
        self.form.stop_editing()
        self.set_focus(self.path_input)

    def _handle_input_key(self, key: str) -> bool:
        if key not in ("down", "up"):
            return super()._handle_input_key(key)
        if self._row_parameters:
            self.form.start_editing()
        return True


class ConfirmDialog(ModalScreen[bool]):
    """Asks a yes-or-no question. Only `y` dismisses it with True."""

    BINDINGS = [Binding("y,Y", "dismiss(True)"), Binding("n,N,escape,enter", "dismiss(False)")]

    def __init__(self, question: str) -> None:
        super().__init__()
        self._question = sanitize_text(question)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_subtitle = "y yes · n no"
            yield Label(self._question, markup=False)


class ConfirmQuitDialog(ConfirmDialog):
    """Asks whether to quit although that discards work. The quit keys do nothing while it is open."""
