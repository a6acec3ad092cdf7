"""The progress line that a long command shows on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stakescope.output.formatting import sanitize_text
from stakescope.runtime.progress import use_progress_listener
from stakescope_tui.terminal.environment import is_dumb_terminal, redirect_to_null

_INITIAL_DELAY_SECONDS = 0.4
_UPDATE_INTERVAL_SECONDS = 0.1
_HANGUP_EXIT_STATUS = 129  # 128 + SIGHUP
_ERASE_TO_LINE_END = "\x1b[K"


@contextmanager
def show_progress_line() -> Iterator[Callable[[], None]]:
    """Show a long job's progress if standard error is a terminal, and yield the function that ends it.

    If the terminal closes without SIGHUP, a job that prints to it exits, and a redirected job continues.
    """
    progress_line = _ProgressLine()
    try:
        with use_progress_listener(progress_line.show_progress):
            yield progress_line.end_progress
    finally:
        progress_line.end_progress()


class _ProgressLine:
    """One line of standard error that is rewritten in place, at a limited rate."""

    def __init__(self) -> None:
        self._is_enabled = sys.stderr.isatty() and not is_dumb_terminal()
        self._is_visible = False
        self._next_update_time = time.monotonic() + _INITIAL_DELAY_SECONDS
        self._output_was_terminal = sys.stdout.isatty()

    def show_progress(self, task: str, completed_fraction: float | None) -> None:
        if self._output_was_terminal and not sys.stdout.isatty():
            sys.exit(_HANGUP_EXIT_STATUS)
        # Compilation reports once and then blocks, so it is shown without delay.
        is_due = time.monotonic() > self._next_update_time or task == "compiling"
        if not (self._is_enabled and is_due):
            return
        self._next_update_time = time.monotonic() + _UPDATE_INTERVAL_SECONDS
        self._is_visible = True
        text = f"{sanitize_text(task)}…"
        if completed_fraction is not None:
            text += f" {completed_fraction:.0%}"
        _write_line(text)

    def end_progress(self) -> None:
        """Erase the line, and ignore later updates."""
        if self._is_visible:
            _write_line("")
        self._is_visible = False
        self._is_enabled = False


def _write_line(text: str) -> None:
    try:
        print(f"\r{text}{_ERASE_TO_LINE_END}", end="", file=sys.stderr, flush=True)
    except OSError:
        redirect_to_null(sys.stderr.fileno())
