"""A Textual driver that tolerates invalid input and minimizes output, for remote terminals.

All use of Textual's private API is here, and is why pyproject.toml caps its minor version:

- The driver's input decoder is replaced. With Textual's own, one byte that is not UTF-8 ends the app.
- The driver's output is diffed. Without that, a playing epoch at 140×42 sends about 12 times the bytes
  (29 kB/s instead of 2.3).
"""

import codecs
import re
from typing import Any

from textual.app import App
from textual.drivers import linux_driver

from stakescope_tui.terminal.glyphs import to_ascii
from stakescope_tui.terminal.screen_diff import ScreenBuffer

# An X10 mouse report carries three raw bytes, which would otherwise arrive as key presses.
_X10_MOUSE_REPORT_PATTERN = re.compile(rb"\x1b\[M...", re.DOTALL)
_PARTIAL_MOUSE_REPORT_PATTERN = re.compile(rb"\x1b\[M.{0,2}\Z", re.DOTALL)
_CLEAR_SCREEN = "\x1b[0m\x1b[H\x1b[2J"


class _TolerantDecoder(codecs.BufferedIncrementalDecoder):
    """Decodes UTF-8, replaces invalid bytes, and drops X10 mouse reports even if they span several reads."""

    def _buffer_decode(self, input: Any, errors: str, final: bool) -> tuple[str, int]:
        filtered_bytes = _X10_MOUSE_REPORT_PATTERN.sub(b"", input)
        decodable_bytes = filtered_bytes
        if not final:
            decodable_bytes = _PARTIAL_MOUSE_REPORT_PATTERN.sub(b"", filtered_bytes)
        text, decoded_count = codecs.utf_8_decode(decodable_bytes, "replace", final)
        pending_count = len(filtered_bytes) - decoded_count
        return text, len(input) - pending_count


def reset_screen_buffer(app: App[Any], size: tuple[int, int]) -> None:
    """Forget the terminal's contents, so that the next frame is sent in full. `size` is (columns, rows)."""
    if isinstance(app._driver, RemoteDriver):
        app._driver.screen_buffer = ScreenBuffer(*size)


class RemoteDriver(linux_driver.LinuxDriver):
    """Textual's POSIX driver with a tolerant decoder, optional ASCII output and a screen diff."""

    def start_application_mode(self) -> None:
        self.screen_buffer = ScreenBuffer(*self._get_terminal_size())
        super().start_application_mode()  # type: ignore[no-untyped-call]

    def stop_application_mode(self) -> None:
        # By default GNU screen has no alternate screen, and would leave the last frame under the prompt.
        self.write(_CLEAR_SCREEN)
        super().stop_application_mode()

    def run_input_thread(self) -> None:
        # Textual has no hook for choosing the decoder.
        linux_driver.getincrementaldecoder = lambda _: _TolerantDecoder  # type: ignore[attr-defined]
        super().run_input_thread()

    def write(self, data: str) -> None:
        if getattr(self._app, "glyphs", None) == "ascii":
            data = to_ascii(data)
        if output := self.screen_buffer.diff_output(data):
            super().write(output)
