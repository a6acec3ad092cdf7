"""The installed command with unusual streams, files, signals, terminals and locales."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

from stakescope.errors import InputError
from stakescope_tui.files import write_atomically
from tests.terminal import STAKESCOPE_EXECUTABLE, PseudoTerminal

TRUE_COLOR_PATTERN = rb"[\[;][34]8;2;"
ANY_COLOR_PATTERN = rb"[\[;](3[0-8]|4[0-8]|9\d)[;\d]*m"


def run_shell(line, **options):
    return subprocess.run(["bash", "-c", line], capture_output=True, text=True, timeout=60, **options)


def capture_app_output(*command, **options):
    """Start the app, quit it, and return all of its output."""
    with PseudoTerminal(*command, **options) as terminal:
        terminal.wait_for_text("Accuracy")
        terminal.wait_for_text("quit")
        terminal.send("q")
        assert terminal.wait_for_exit() == 0
        assert b"Traceback" not in terminal.received_bytes
        return bytes(terminal.received_bytes)


def test_all_nodes_flag_needs_no_watched_node(run):
    status, output, _ = run("epoch --top 0 --near 0 --all-nodes --nodes 9 --format csv")
    assert (status, len(output.splitlines())) == (0, 10)
    assert run("epoch --top 0 --near 0 --all-nodes")[0] == 0
    with PseudoTerminal(STAKESCOPE_EXECUTABLE, "--top", "0", "--near", "0", "--all-nodes") as terminal:
        terminal.wait_for_text("node is watched")
        terminal.send("q")
        assert terminal.wait_for_exit() == 0
        assert b"Traceback" not in terminal.received_bytes


def test_symlink_loop_is_rejected_for_reading_and_writing(run, tmp_path):
    loop = tmp_path / "loop.svg"
    loop.symlink_to(loop)
    for flag in ("--figure", "--stakes", "--scenario"):
        status, output, errors = run(f"nodes {flag} {loop}")
        assert (status, output, errors.count("\n")) == (2, "", 1)
        assert "loop.svg" in errors
    with pytest.raises(InputError, match="cannot write"), write_atomically(loop / "inner.toml"):
        pass
    assert list(tmp_path.iterdir()) == [loop]
    assert loop.is_symlink()


@pytest.mark.parametrize(
    ("arguments", "expected_status", "expected_row_count", "expected_error"),
    [
        ("epoch --format csv <&-", 0, 11, ""),
        ("epoch --format csv 2>&-", 0, 11, ""),
        ("epoch --observed 2 2>&-", 2, 0, ""),
        ("epoch >&-", 2, 0, "standard output is closed"),
        ("epoch <&- >&- 2>&-", 2, 0, ""),
        ("epoch --stakes - <&-", 2, 0, "standard input"),
        ("epoch --figure mine.svg <&-", 2, 0, "exists"),
        ("<&-", 2, 0, "needs a terminal"),
    ],
)
def test_command_handles_closed_streams(
    arguments, expected_status, expected_row_count, expected_error, tmp_path
):
    (tmp_path / "mine.svg").touch()
    process = run_shell(f"{STAKESCOPE_EXECUTABLE} {arguments}", cwd=tmp_path)
    assert (process.returncode, len(process.stdout.splitlines())) == (expected_status, expected_row_count)
    assert expected_error in process.stderr
    assert len(process.stderr.splitlines()) == bool(expected_error)


@pytest.mark.parametrize("redirection", ["<&-", "2>&-"])
def test_app_reopens_a_closed_stream_on_the_terminal(redirection):
    assert b"Accuracy" in capture_app_output("sh", "-c", f"exec {STAKESCOPE_EXECUTABLE} {redirection}")


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_signal_during_figure_export_leaves_the_directory_unchanged(signal_number, tmp_path):
    figure_path = tmp_path / "mine.png"
    figure_path.write_text("mine")
    with PseudoTerminal(STAKESCOPE_EXECUTABLE, "epoch", "--figure", figure_path, "--overwrite") as terminal:
        terminal.wait_until(lambda: len(os.listdir(tmp_path)) > 1)
        terminal.process.send_signal(signal_number)
        assert terminal.wait_for_exit() == 128 + signal_number
        assert b"Traceback" not in terminal.received_bytes
    assert list(tmp_path.iterdir()) == [figure_path]
    assert figure_path.read_text() == "mine"


@pytest.mark.parametrize(
    ("line", "text"),
    [
        ("nodes --stakes", "id,stake\na,1\nb,2\n"),
        ("infer --total-wins sum", "id,blocks\na,1\nb,2\n"),
        ("nodes --scenario", "nodes = 5\n"),
    ],
)
def test_figure_never_replaces_its_input_file(line, text, run, tmp_path):
    source = tmp_path / "input.svg"
    source.write_text(text)
    link = tmp_path / "link.svg"
    link.symlink_to(source)
    for target in (source, link):
        status, _, errors = run(f"{line} {source} --figure {target} --overwrite")
        assert status == 2
        assert "come from" in errors
        assert source.read_text() == text


@pytest.mark.parametrize(
    ("env", "pattern", "is_expected"),
    [
        ({"NO_COLOR": ""}, TRUE_COLOR_PATTERN, True),
        ({"NO_COLOR": "1"}, ANY_COLOR_PATTERN, False),
        ({"TERM": "screen-256color"}, TRUE_COLOR_PATTERN, False),
        ({"STY": "1.main"}, TRUE_COLOR_PATTERN, False),
        ({"TERM": "screen-256color", "TMUX": "yes"}, TRUE_COLOR_PATTERN, True),
    ],
)
def test_color_output_follows_the_environment(env, pattern, is_expected):
    assert bool(re.search(pattern, capture_app_output(STAKESCOPE_EXECUTABLE, env=env))) == is_expected


@pytest.mark.parametrize(("name", "encoding"), [("en_IN", "UTF-8"), ("en_GB", "ISO-8859-1")])
def test_locale_without_a_suffix_uses_the_system_encoding(name, encoding, tmp_path, write):
    build_command = f"localedef -i {name} -f {encoding} {tmp_path}/{name}"
    if not shutil.which("localedef") or run_shell(build_command).returncode:
        pytest.skip("this system cannot build locales")
    environment = {"LOCPATH": str(tmp_path), "LANG": name}
    stakes = write("id,stake\nZürich,3\nb,1\n")
    output = subprocess.check_output([STAKESCOPE_EXECUTABLE, "nodes", "--stakes", stakes], env=environment)
    if encoding == "UTF-8":
        assert "Zürich".encode() in output
    else:
        assert output.isascii()


NO_TERMIOS_SCRIPT = (
    "import sys; sys.modules['termios'] = None; from stakescope_tui.cli.main import main; sys.exit(main())"
)


@pytest.mark.parametrize(
    ("command", "env", "cause"),
    [
        ([STAKESCOPE_EXECUTABLE], {"TERM": "dumb"}, "TERM=dumb"),
        ([sys.executable, "-c", NO_TERMIOS_SCRIPT], {}, "POSIX terminal"),
    ],
)
def test_unsupported_terminal_gets_a_one_line_error_and_can_run_commands(command, env, cause):
    with PseudoTerminal(*command, env=env) as terminal:
        assert terminal.wait_for_exit() == 2
        assert cause.encode() in terminal.received_bytes
        assert terminal.received_bytes.count(b"\n") == 1
        assert b"\x1b" not in terminal.received_bytes
    # A command shows its progress line while it compiles kernels.
    line = "from stakescope.runtime import progress; progress.report_progress('compiling')"
    code = f"from stakescope_tui.cli import main\nwith main.show_progress_line(): {line}"
    with (
        PseudoTerminal(*command, "epoch", env=env) as terminal,
        PseudoTerminal(sys.executable, "-c", code, env=env) as progress_terminal,
    ):
        assert terminal.wait_for_exit() == 0
        assert progress_terminal.wait_for_exit() == 0
        assert (b"\x1b" in progress_terminal.received_bytes) == (env.get("TERM") != "dumb")


def test_driver_overrides_textual_decoder_and_output():
    """Keys still arrive after an invalid byte, and the output passes through the screen diff."""
    with PseudoTerminal(STAKESCOPE_EXECUTABLE, "--view", "accuracy", "--trials", "0") as terminal:
        terminal.wait_for_text("quit")
        terminal.send(b"\xff\x1b[M#\xa0q?")
        terminal.wait_for_text("Help")
        terminal.screen.reset()
        terminal.send("\x0c")
        terminal.wait_for_text("Help")
        # Textual repeats both colors after a reset around every span; the screen diff never does.
        assert not re.search(rb"\x1b\[0m\x1b\[38;2;[\d;]+;48;2;[\d;]+m +\x1b\[0m", terminal.received_bytes)
        assert terminal.process.poll() is None
