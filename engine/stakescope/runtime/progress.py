"""Progress reporting for long jobs. A listener cancels a job by raising an exception."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

ProgressListener = Callable[[str, float | None], None]
"""A function of the task's label and the completed fraction, which is None if it is unknown."""

COMPILING_TASK = "compiling"
"""The label that is reported before a kernel is compiled."""

_listener: ContextVar[ProgressListener | None] = ContextVar("listener", default=None)


@contextmanager
def use_progress_listener(listener: ProgressListener) -> Iterator[None]:
    """Send the progress reports of the current context to `listener`."""
    with _listener.set(listener):
        yield


def report_progress(task: str, fraction: float | None = None) -> None:
    """Report the label of the running task and, if known, its completed fraction from 0 to 1."""
    if listener := _listener.get():
        listener(task, fraction)


@contextmanager
def track_subtask(task: str, index: int, count: int) -> Iterator[None]:
    """Report all work in this context, except compilation, as part `index` of `count` parts of `task`."""
    outer_listener = _listener.get()

    def forward_progress(subtask: str, fraction: float | None) -> None:
        if outer_listener is None:
            return
        if subtask == COMPILING_TASK:
            outer_listener(subtask, fraction)
        else:
            outer_listener(task, index / count)

    report_progress(task, index / count)
    with use_progress_listener(forward_progress):
        yield
