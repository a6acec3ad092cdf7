"""The app's background file job, and the dialog that keeps a quit from discarding its output."""

from collections.abc import Callable, Iterator
from pathlib import Path

from textual.dom import DOMNode

from stakescope_tui.views.jobs import Job
from stakescope_tui.widgets.dialogs import ConfirmQuitDialog
from stakescope_tui.widgets.messages import StatusMessage


class FileJob(Job):
    """Reads or writes one file at a time."""

    def __init__(self, owner: DOMNode) -> None:
        super().__init__(owner)
        self.unwritten_path: Path | None = None
        """The output of the running write, until that file is complete."""
        self.on_finished: Callable[[bool], object] | None = None
        """Called once when the running job ends, with whether it succeeded."""

    def start_write(self, path: Path, write: Callable[[Path], str | None]) -> None:
        """Call `write(path)` in a worker thread, and report its success and any note that it returns."""

        def write_and_report() -> Iterator[StatusMessage]:
            note = write(path)
            if self.unwritten_path is path:
                self.unwritten_path = None
            if note:
                yield StatusMessage(f"Wrote {path}, but {note}.")
            else:
                yield StatusMessage(f"Wrote {path}.")

        self.unwritten_path = path
        self.start(write_and_report, self._owner.post_message)

    def _finish_request(self, error: str | None) -> None:
        succeeded = self.unwritten_path is None and error is None
        callback = self.on_finished
        self.unwritten_path = None
        self.on_finished = None
        super()._finish_request(error)
        if callback:
            callback(succeeded)


class QuitDialog(ConfirmQuitDialog):
    """Dismissed with True when the write succeeds or the user discards it, and otherwise with False."""

    def __init__(self, job: FileJob, path: Path) -> None:
        super().__init__(
            f"Still writing {path}. Stakescope quits when the file is complete. Discard it and quit now?"
        )
        job.on_finished = self._dismiss_if_open

    def _dismiss_if_open(self, succeeded: bool) -> None:
        if self in self.app.screen_stack:
            self.dismiss(succeeded)
