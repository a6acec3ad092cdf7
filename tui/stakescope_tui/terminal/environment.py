"""Detection and correction of the terminal's locale, color variables and standard streams."""

import importlib.util
import locale
import os
import re
import sys
import threading
import time
from collections.abc import Callable

from stakescope.errors import InputError

_HANGUP_POLL_SECONDS = 0.2
_UTF8_PATTERN = re.compile("utf-?8", re.IGNORECASE)
_COERCED_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")
"""The values that Python itself assigns to LC_CTYPE when it starts in the C locale (PEP 538)."""


def is_utf8_locale() -> bool:
    """Return whether the user's locale uses UTF-8. An unset or uninstalled locale is assumed to."""
    variable_names = ["LC_ALL", "LC_CTYPE", "LANG"]
    if sys.flags.utf8_mode and os.environ.get("LC_CTYPE") in _COERCED_LOCALES:
        variable_names.remove("LC_CTYPE")
    locale_name = next(filter(None, map(os.environ.get, variable_names)), "UTF-8")
    if "." in locale_name:
        return bool(_UTF8_PATTERN.search(locale_name))
    # Only the system knows the encoding of a locale without a suffix, such as en_IN.
    try:
        locale.setlocale(locale.LC_CTYPE, locale_name)
    except locale.Error:
        return True
    return bool(_UTF8_PATTERN.search(locale.getencoding()))


def is_dumb_terminal() -> bool:
    return os.environ.get("TERM") in ("dumb", "unknown")


def require_terminal() -> None:
    """Raise InputError if standard output is not a terminal that can run the app."""
    hint = "use a command, such as `stakescope epoch` (see --help)"
    if not sys.stdout.isatty():
        raise InputError(f"the app needs a terminal; for a pipe, {hint}")
    if is_dumb_terminal():
        raise InputError(f"TERM={os.environ['TERM']} cannot move the cursor, as the app must; {hint}")
    if not importlib.util.find_spec("termios"):
        raise InputError(f"the app needs a POSIX terminal, such as WSL's on Windows; {hint}")


def normalize_color_environment(has_explicit_theme: bool) -> None:
    """Remove NO_COLOR and COLORTERM where they do not apply. Call this before Textual reads them."""
    # A theme flag overrides NO_COLOR, and an empty value means unset.
    if has_explicit_theme or not os.environ.get("NO_COLOR"):
        os.environ.pop("NO_COLOR", None)
    # GNU screen 4 forwards COLORTERM, but garbles 24-bit color. tmux may also set TERM to "screen".
    has_screen_term = os.environ.get("TERM", "").startswith("screen")
    if "STY" in os.environ or (has_screen_term and "TMUX" not in os.environ):
        os.environ.pop("COLORTERM", None)


def reopen_stdin_from_tty() -> None:
    """Attach standard input and standard error to the terminal, since input may have been a pipe of stakes.

    Raise InputError if the process has no controlling terminal.
    """
    if not os.isatty(0):
        try:
            os.dup2(os.open("/dev/tty", os.O_RDWR), 0)
        except OSError:
            raise InputError("the app needs a keyboard; try a command, such as `stakescope epoch`") from None
    if not os.isatty(2):  # Textual draws on standard error.
        os.dup2(1, 2)


def start_hangup_monitor(on_hangup: Callable[[], object]) -> None:
    """Call `on_hangup` from a daemon thread when the terminal of a standard stream closes.

    SIGHUP does not reach a process that has another session, or whose parent does not forward it. A closed
    terminal fails `isatty`; `poll` is no alternative, since macOS does not support it on terminals.
    """
    descriptors = [descriptor for descriptor in (0, 1, 2) if os.isatty(descriptor)]

    def wait_for_hangup() -> None:
        while all(os.isatty(descriptor) for descriptor in descriptors):
            time.sleep(_HANGUP_POLL_SECONDS)
        on_hangup()

    threading.Thread(target=wait_for_hangup, name="hangup-monitor", daemon=True).start()


def redirect_to_null(descriptor: int) -> None:
    """Discard all further output to `descriptor`, including what its stream has buffered."""
    null_descriptor = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null_descriptor, descriptor)
    os.close(null_descriptor)


def reopen_closed_streams() -> None:
    """Open the null device for each closed standard stream.

    Otherwise the next opened file would reuse that stream's descriptor, and receive its output.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            stream = open(os.devnull, mode)  # noqa: SIM115
            setattr(sys, name, stream)
            setattr(sys, f"__{name}__", stream)
