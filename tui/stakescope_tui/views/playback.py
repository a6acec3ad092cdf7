"""The base class of views whose charts follow a playhead."""

from collections.abc import Callable
from functools import cache

from textual.binding import Binding
from textual.timer import Timer

from stakescope.studies.base import AnyStudy
from stakescope_tui.views.base import View
from stakescope_tui.views.settings_line import SEPARATOR
from stakescope_tui.widgets.chart_panel import ChartPanel
from stakescope_tui.widgets.keys import make_binding
from stakescope_tui.widgets.playback_bar import PLAYBACK_SPEEDS, Playback, PlaybackBar

_SCRUB_FRACTION = 1 / 40
_DEFAULT_STEP_COUNT = 100


class PlaybackView[ResultT](View[ResultT]):
    """A view with a playback bar. By default it reveals the presentation's "revealed" charts."""

    BINDINGS = [
        make_binding("space", "play", "Play or pause", "pause"),
        make_binding("left", "scrub(-1)", "Scrub back", "scrub", "←"),
        make_binding("right", "scrub(1)", "Scrub on", "scrub", "→"),
        make_binding("comma", "step(-1)", "Pause and step back", key_display=","),
        make_binding("full_stop", "step(1)", "Pause and step on", key_display="."),
        make_binding("minus", "speed(-1)", "Slower", key_display="-"),
        make_binding("plus,equals_sign", "speed(1)", "Faster", key_display="+"),
        make_binding("r,home", "restart", "Restart"),
        make_binding("end", "seek(1)", "Jump to the end"),
    ]

    def __init__(self, study: AnyStudy, fps: float) -> None:
        super().__init__(study, fps)
        self.playback = Playback()
        self.playback_bar = PlaybackBar(self.playback, self._format_playback_label, self.action_seek)
        self.footer = self.playback_bar
        self.revealed_panels = self.find_panels("revealed")
        self.frame_callback: Callable[[], None] | None = None
        """Called after each frame, so that a lesson's text can follow the playhead."""
        self._timer: Timer | None = None
        self._is_active = True
        self._was_playing = True
        self._was_at_end = False
        # The label is formatted for every frame, but the settings change only with a redraw.
        self._format_cached_settings = cache(self.format_settings_line)

    def find_panels(self, playback: str) -> list[ChartPanel]:
        """Return the panels of the charts with this value of `PageChart.playback`."""
        return [
            panel
            for section in self.sections
            for chart, panel in section.panels_by_chart.items()
            if chart.playback == playback
        ]

    # Hooks

    def format_position(self, result: ResultT) -> str:
        """Describe the playhead's position, at a width that does not change as it moves."""
        return f"{self.playback.position:4.0%}"

    def get_step_position(self, result: ResultT, direction: int) -> float:
        """Return the position of the next frame for a `direction` of 1, or the previous frame for -1."""
        return self.playback.position + direction / _DEFAULT_STEP_COUNT

    def draw_frame(self, result: ResultT) -> None:
        for panel in self.revealed_panels:
            panel.reveal_fraction(self.playback.position)

    # Playback

    def get_key_hint(self, binding: Binding) -> str:
        if binding.action != "play" or self.playback.is_playing:
            return super().get_key_hint(binding)
        if self.playback.position == 1:
            return "replay"
        return "play"

    def _format_playback_label(self, available_width: int) -> str:
        if self.result is None:
            return ""
        label = self.format_position(self.result)
        if self.playback.speed != 1:
            label += f"{SEPARATOR}speed {self.playback.speed:g}×"
        settings_width = available_width - len(label) - len(SEPARATOR)
        settings = self._format_cached_settings(settings_width)
        if len(settings) > settings_width:
            return label
        return f"{label}{SEPARATOR}{settings}"

    def set_active(self, is_active: bool) -> None:
        super().set_active(is_active)
        self._is_active = is_active
        self.playback.reset_clock()
        self.update_playback()

    def redraw(self) -> None:
        self._format_cached_settings.cache_clear()
        self.update_playback()
        super().redraw()

    def update_playback(self) -> None:
        """Advance the playhead to the current time, draw that frame, and start or stop the timer."""
        if self.result is not None and self._is_active:
            self.playback.advance()
            if self.screen.is_current:
                self.draw_frame(self.result)
                self.playback_bar.repaint()
                if self.frame_callback:
                    self.frame_callback()
        self._update_timer()
        is_at_end = self.playback.position == 1
        if self.playback.is_playing != self._was_playing or is_at_end != self._was_at_end:
            self._was_playing = self.playback.is_playing
            self._was_at_end = is_at_end
            self.redraw()  # the sentences and the key hints depend on both

    def _update_timer(self) -> None:
        needs_timer = self.result is not None and self._is_active and self.playback.is_playing
        if needs_timer and not self._timer:
            self._timer = self.set_interval(1 / self.fps, self.update_playback)
        elif self._timer and not needs_timer:
            self._timer.stop()
            self._timer = None

    def on_chart_panel_position_selected(self, message: ChartPanel.PositionSelected) -> None:
        if message.panel in self.revealed_panels:
            self.action_seek(message.x_fraction)

    @property
    def snapshot_position(self) -> float:
        """The playhead's position while paused, or else the end."""
        if self.playback.is_playing:
            return 1.0
        return self.playback.position

    def play_range(self, start: float, stop: float, speed: float) -> None:
        """Play from position `start` to `stop`. If they are equal, pause at that position."""
        playback = self.playback
        playback.is_playing = start < stop
        playback.stop_position = stop if playback.is_playing else 1.0
        playback.speed = speed
        playback.seek(start)
        playback.reset_clock()
        self.redraw()

    def reset_layout(self) -> None:
        super().reset_layout()
        self.playback.stop_position = 1.0
        self.playback.speed = 1.0
        self.frame_callback = None

    def action_seek(self, position: float) -> None:
        self.playback.seek(position)
        self.playback.reset_clock()
        self.throttle_update(self.update_playback)

    def action_play(self) -> None:
        if self.playback.position == 1:
            self.playback.seek(0)
        self.playback.is_playing = not self.playback.is_playing
        if not self.playback.is_playing:
            self.playback.seek(round(self.playback.position, 3))  # a lesson step may store this position
        self.update_playback()

    def action_scrub(self, direction: int) -> None:
        self.action_seek(self.playback.position + direction * _SCRUB_FRACTION)

    def action_step(self, direction: int) -> None:
        self.playback.is_playing = False
        if self.result is not None:
            self.action_seek(self.get_step_position(self.result, direction))

    def action_speed(self, direction: int) -> None:
        index = PLAYBACK_SPEEDS.index(self.playback.speed) + direction
        if 0 <= index < len(PLAYBACK_SPEEDS):
            self.playback.speed = PLAYBACK_SPEEDS[index]
        self.update_playback()

    def action_restart(self) -> None:
        self.playback.is_playing = True
        self.action_seek(0)
