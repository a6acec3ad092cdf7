"""The playback position, and the bar that shows and seeks it."""

import time
from collections.abc import Callable

from textual import events, on

from stakescope_tui.rendering.spans import Line
from stakescope_tui.widgets.canvas import Canvas

PLAYBACK_SECONDS = 20.0
PLAYBACK_SPEEDS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)

_MIN_TRACK_WIDTH = 4
_PREFERRED_MIN_TRACK_WIDTH = 8
_SYMBOL_WIDTH = 3
_LEFT_MOUSE_BUTTON = 1


class Playback:
    """A position from 0 to 1 that advances with `clock`, independently of the frame rate."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock
        self.position = 0.0
        self.speed = 1.0
        self.is_playing = True
        self.stop_position = 1.0
        """The position at which playback pauses. It is reset to 1 once reached."""
        self._last_advance_time: float | None = None

    def advance(self) -> None:
        """Move the position by the time that has passed since the previous call, if playing."""
        now = self.clock()
        if self.is_playing and self._last_advance_time is not None:
            new_position = self.position + (now - self._last_advance_time) * self.speed / PLAYBACK_SECONDS
            if self.position <= self.stop_position <= new_position:
                new_position = self.stop_position
                self.is_playing = False
                self.stop_position = 1.0
            self.seek(new_position)
        self._last_advance_time = now if self.is_playing else None

    def reset_clock(self) -> None:
        """Ignore the time that passes until the next call of `advance`."""
        self._last_advance_time = None

    def seek(self, position: float) -> None:
        """Move to `position`, clamped to [0, 1]. Playback stops at 1."""
        self.position = min(1.0, max(0.0, position))
        if self.position == 1:
            self.is_playing = False


class PlaybackBar(Canvas):
    """One row with a state symbol, a track that can be clicked or dragged, and a label.

    Args:
        playback: The position to show.
        format_label: Returns the label, given its preferred maximum width.
        on_seek: Receives the position that the mouse selects.
    """

    def __init__(
        self, playback: Playback, format_label: Callable[[int], str], on_seek: Callable[[float], None]
    ) -> None:
        super().__init__(self._paint_bar)
        self._playback = playback
        self._format_label = format_label
        self._on_seek = on_seek
        self._track_width = _MIN_TRACK_WIDTH

    def _paint_bar(self, width: int, height: int) -> list[Line]:
        shared_width = width - _SYMBOL_WIDTH - 2  # The label has a space on each side.
        label = self._format_label(shared_width - max(_PREFERRED_MIN_TRACK_WIDTH, width // 5))
        self._track_width = max(_MIN_TRACK_WIDTH, shared_width - len(label))
        played_width = round(self._playback.position * self._track_width)
        line = [
            (f" {self._get_state_symbol()} ", "accent"),
            ("━" * played_width, "accent"),
            ("─" * (self._track_width - played_width), "faint"),
            (f" {label}", ""),
        ]
        return [line]

    def _get_state_symbol(self) -> str:
        if self._playback.is_playing:
            return "▶"
        if self._playback.position == 1:
            return "■"
        return "‖"

    @on(events.MouseDown)
    @on(events.MouseMove)
    def _seek_to_pointer(self, event: events.MouseEvent) -> None:
        track_x = event.x - _SYMBOL_WIDTH
        if event.button == _LEFT_MOUSE_BUTTON and track_x <= self._track_width:
            self._on_seek(track_x / (self._track_width - 1))
