"""No write, quit, failure or closed terminal loses a file or leaves a process running."""

import os
import shlex
import signal
import sys
import threading
import time
from pathlib import Path

import pytest

from stakescope.errors import InputError
from stakescope_tui.app import export, file_loader
from stakescope_tui.file_kinds import FileKind, detect_file_kind
from stakescope_tui.files import write_files_atomically
from tests.app_driver import run_app
from tests.terminal import STAKESCOPE_EXECUTABLE, PseudoTerminal

LESSON = '[[steps]]\ntitle = "A"\nnodes = 30\n\n[[steps]]\ntitle = "B"\nnodes = 40\n'
STAKES = "pool,stake\na,3\nb,1\n"
QUIT_KEYS = ["q", "ctrl+c", "ctrl+q", "ctrl+p"]


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_directory():
    return {path.name: path.is_file() and path.read_bytes() for path in Path().iterdir()}


# Replacing a file of another kind


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.toml", LESSON, FileKind.LESSON),
        ("a.toml", LESSON.encode("utf-16"), FileKind.LESSON),
        ("a.toml", 'version = 2\n[[Steps]]\ntitle = "unclosed', FileKind.LESSON),
        ("a.toml", 'seed = 1\nsteps = [{title = "A"}]', FileKind.LESSON),
        ("a.md", LESSON, FileKind.LESSON),
        ("a.toml", "Active-Slots = 0.1", FileKind.SCENARIO),
        ("a.toml", "observed = 10%", FileKind.SCENARIO),
        ("a.svg", "nodes = 5", FileKind.SCENARIO),
        ("a.toml", '[project]\nname = "a"', FileKind.OTHER_TOML),
        ("a.csv", STAKES, None),
        ("a.json", '["a"]', None),  # also valid TOML
        ("a.png", b"\x89PNG\r\n\x1a\n\x00\x00", None),
        ("a.md", f"# Notes\n\nWrite this:\n\n{LESSON}", None),
        ("a.toml", "", None),
        ("a.csv", "", None),
    ],
)
def test_file_kind_is_detected_from_content(write, name, content, expected):
    assert detect_file_kind(Path(write(content, name))) is expected


@pytest.mark.parametrize("name", ["pools.csv", "pools.json"])
async def test_export_replaces_an_unused_data_file_only_after_confirmation(name):
    Path(name).write_text(STAKES)
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press("x", f":{name}", "enter")
        assert f"{name} exists. Replace it?" in driver.unwrapped_text
        await driver.press("n")
        assert Path(name).read_text() == STAKES
        await driver.press("enter", "y")
    assert "clamped" in Path(name).read_text()


@pytest.mark.parametrize("is_pinned", [False, True])
async def test_export_never_replaces_a_file_that_the_scenario_or_a_pin_reads(is_pinned):
    Path("pools.csv").write_text(STAKES)
    async with run_app({"stakes": "pools.csv"}, (80, 24)) as driver:
        if is_pinned:
            await driver.press("v")
            driver.app.update_scenario({"stakes": None})
            await driver.wait_until_idle()
        await driver.press("x", ":pools.csv", "enter")
        assert "is the file that the data come from" in driver.unwrapped_text
    assert Path("pools.csv").read_text() == STAKES


@pytest.mark.parametrize(
    ("key", "name", "expected"),
    [
        ("s", "talk.toml", "is a lesson"),
        ("s", "lesson-link.toml", "is a lesson"),
        ("s", "pyproject.toml", "is another program's TOML file"),
        ("x", "scenario-link.svg", "is a scenario"),
    ],
)
async def test_app_refuses_to_replace_another_kind(key, name, expected):
    Path("talk.toml").write_text(LESSON)
    Path("saved.toml").write_text("seed = 1")
    Path("pyproject.toml").write_text('[project]\nname = "a"')
    Path("lesson-link.toml").symlink_to("talk.toml")
    Path("scenario-link.svg").symlink_to("saved.toml")
    original = read_directory()
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press(key, f":{name}", "enter")
        assert f"'{name}' {expected}" in driver.unwrapped_text
        await driver.press("y")
    assert read_directory() == original


async def test_app_replaces_its_own_scenario_and_export():
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press("s", "enter", "x", "enter")
        original = read_directory()
        await driver.press("o", "s", "enter", "y", "x", "enter", "y")
    assert original.keys() == {"scenario.toml", "epoch.csv"}
    assert not original.items() & read_directory().items()


@pytest.mark.parametrize(
    ("command", "name", "content", "expected"),
    [
        ("epoch --figure out.svg", "out.svg", LESSON, "is a lesson"),
        ("handout talk.toml", "talk.md", "seed = 1", "is a scenario"),
        ("handout talk.toml", "talk-2.png", LESSON, "is a lesson"),
        ("handout own.toml --figures svg", "own-1.svg", STAKES, "the data come from"),
    ],
)
def test_overwrite_does_not_replace_another_kind(run, command, name, content, expected):
    Path("talk.toml").write_text(LESSON)
    Path("own.toml").write_text('[[steps]]\ntitle = "A"\nstakes = "own-1.svg"')
    Path(name).write_text(content)
    original = read_directory()
    status, _, errors = run(f"{command} --overwrite")
    assert status == 2 and expected in errors
    assert read_directory() == original


# Quitting during a file job


@pytest.fixture
def release_write(monkeypatch):
    """An event that every write in the app waits for, after it has created its temporary file."""
    release = threading.Event()
    fsync = os.fsync

    def wait_and_fsync(descriptor):
        release.wait(30)
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", wait_and_fsync)
    yield release
    release.set()


async def request_quit(driver, key):
    await driver.send(key)
    if key == "ctrl+p":
        await driver.send(":Quit")
        await driver.wait_until(lambda: "Quit" in driver.text and "Take the tour" not in driver.text)
        await driver.send("enter")


@pytest.mark.parametrize(
    ("quit_key", "write_key", "name"),
    [*((key, "x", "a.csv") for key in QUIT_KEYS), ("q", "x", "a.svg"), ("q", "s", "a.toml")],
)
async def test_quit_waits_for_a_running_write(release_write, quit_key, write_key, name):
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.send(write_key, f":{name}", "enter")
        await request_quit(driver, quit_key)
        await driver.wait_for_text(f"Still writing {name}")
        await driver.send("q")
        assert driver.app.return_code is None and len(driver.app.screen_stack) == 2
        release_write.set()
        await driver.wait_until(lambda: driver.app.return_code == 0)
    assert os.listdir() == [name] and Path(name).stat().st_size > 100


async def test_declining_to_quit_keeps_the_write_and_the_app(release_write):
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.send("x", "enter", "q")
        await driver.wait_for_text("Still writing")
        await driver.send("n")
        release_write.set()
        await driver.wait_for_text("Wrote epoch.csv")
        await driver.wait_until_idle()
        assert driver.app.return_code is None


async def test_failed_write_cancels_the_quit_and_shows_its_error(monkeypatch):
    release = threading.Event()

    def fail_to_write(*_):
        release.wait(30)
        raise OSError(28, "Disk full")

    monkeypatch.setattr(export, "write_report", fail_to_write)
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.send("x", "enter", "q")
        await driver.wait_for_text("Still writing")
        release.set()
        await driver.wait_for_text("cannot write 'epoch.csv': disk full")
        assert driver.app.return_code is None


async def test_quit_does_not_wait_for_a_read(monkeypatch):
    release = threading.Event()

    def load_preview_slowly(*_):
        release.wait(30)
        return []

    monkeypatch.setattr(file_loader, "load_preview", load_preview_slowly)
    Path("pools.csv").write_text(STAKES)
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.send("l", ":pools.csv", "enter")
        assert driver.app.file_job.is_running
        await driver.send("q")
        await driver.wait_until(lambda: driver.app.return_code == 0)
        release.set()


@pytest.mark.parametrize("signal_number", [None, signal.SIGTERM, signal.SIGINT])
def test_discarded_export_is_reported_on_exit(signal_number):
    with PseudoTerminal(STAKESCOPE_EXECUTABLE, "--all-nodes", "--checkpoints", "40000") as terminal:
        terminal.wait_for_text("usual range")
        terminal.send("\x1b[F")
        terminal.wait_for_text("space replay")
        terminal.send("x")
        terminal.wait_for_text("epoch.csv")
        terminal.send("\r")
        terminal.wait_until(os.listdir)
        if signal_number:
            terminal.process.send_signal(signal_number)
        else:
            terminal.send("q")
            terminal.wait_for_text("Still writing")
            terminal.send("y")
        assert terminal.wait_for_exit() is not None
        assert b"stopped before epoch.csv was written" in terminal.received_bytes
    assert os.listdir() == []


# Quitting with a lesson step's text unsaved


@pytest.mark.parametrize("input_index", range(3))
async def test_quit_asks_before_discarding_step_text(input_index):
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press("A", *["down"] * input_index, ":Why", "ctrl+q", "ctrl+q")
        assert "Discard it and quit?" in driver.unwrapped_text and len(driver.app.screen_stack) == 3
        await driver.press("n", ":?")
        assert driver.app.return_code is None and driver.app.screen.inputs[input_index].value == "Why?"
        await driver.press("ctrl+q")
        await driver.send("y")
        await driver.wait_until(lambda: driver.app.return_code == 0)


@pytest.mark.parametrize("quit_key", ["q", "ctrl+c", "ctrl+q"])
async def test_quit_asks_while_step_awaits_confirmation(quit_key):
    Path("lesson.toml").write_text(LESSON)
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press("A", ":Title", "up", "enter")
        assert "is a lesson already" in driver.unwrapped_text
        await driver.press(quit_key)
        assert "Discard it and quit?" in driver.unwrapped_text and driver.app.return_code is None


async def test_quit_does_not_ask_when_step_has_no_text():
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press("A")
        await driver.send("ctrl+q")
        await driver.wait_until(lambda: driver.app.return_code == 0)


# Handouts


def test_failed_handout_keeps_the_earlier_files(run):
    Path("talk.toml").write_text(LESSON)
    Path("talk-1.svg").write_text("earlier figure")
    Path("talk.md").mkdir()
    original = read_directory()
    status, _, errors = run("handout talk.toml --figures svg --overwrite")
    assert status == 2 and "'talk.md': it is not a regular file" in errors
    assert read_directory() == original


@pytest.mark.parametrize("interrupted", [False, True])
@pytest.mark.parametrize(
    ("function_name", "call_index"),
    [*(("fsync", index) for index in range(3)), *(("replace", index) for index in range(5))],
)
def test_file_set_is_restored_after_a_fault_at_any_step(monkeypatch, function_name, call_index, interrupted):
    Path("a").write_text("earlier a")
    Path("c").write_text("earlier c")
    original = read_directory()
    function = getattr(os, function_name)
    calls = []

    def inject_fault(*arguments):
        calls.append(arguments)
        if interrupted and len(calls) > call_index:  # repeated, so that it also hits the rollback
            signal.raise_signal(signal.SIGINT)
        elif len(calls) == call_index + 1:
            raise OSError(28, "Disk full")
        return function(*arguments)

    monkeypatch.setattr(os, function_name, inject_fault)
    with pytest.raises(KeyboardInterrupt if interrupted else InputError):
        write_files_atomically({Path(name): b"new" for name in "abc"})
    assert read_directory() == original


def test_file_set_replaces_files_and_keeps_their_permissions():
    Path("a").write_text("earlier")
    Path("a").chmod(0o600)
    write_files_atomically({Path("a"): b"1", Path("b"): b"2"})
    assert read_directory() == {"a": b"1", "b": b"2"}
    assert Path("a").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_signal_between_a_handouts_files_restores_them(signal_number):
    Path("talk.toml").write_text(LESSON)
    Path("talk-1.svg").write_text("earlier figure")
    original = read_directory()
    code = f"""
import os, sys
from stakescope_tui.cli.main import main
def send_signal(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("talk-2.svg"):
        os.kill(os.getpid(), {int(signal_number)})
sys.addaudithook(send_signal)
sys.exit(main())
"""
    with PseudoTerminal(
        sys.executable, "-c", code, "handout", "talk.toml", "--figures", "svg", "--overwrite"
    ) as terminal:
        assert terminal.wait_for_exit(60) == 128 + signal_number
    assert read_directory() == original


# A terminal that closes without SIGHUP


@pytest.mark.parametrize(
    ("arguments", "expected_text"),
    [
        ("", "usual range"),
        ("--view nodes", "quit"),
        ("--view accuracy --trials 1e9", "simulating"),
        ("accuracy --trials 1e9", "simulating"),
    ],
)
def test_process_exits_when_its_terminal_closes_without_sighup(arguments, expected_text):
    with PseudoTerminal(STAKESCOPE_EXECUTABLE, *arguments.split(), is_controlling=False) as terminal:
        terminal.wait_for_text(expected_text)
        terminal.hang_up()
        assert terminal.wait_for_exit(5) == 128 + signal.SIGHUP


@pytest.mark.parametrize(("prefix", "controlling"), [("", False), ("trap '' HUP;", True)])
def test_redirected_command_outlives_its_terminal(prefix, controlling):
    command = (
        f"{prefix} exec {shlex.quote(STAKESCOPE_EXECUTABLE)} accuracy --trials 1e9 --format csv > rows.csv"
    )
    with PseudoTerminal("sh", "-c", command, is_controlling=controlling) as terminal:
        terminal.wait_for_text("simulating")
        terminal.hang_up()
        time.sleep(1)
        assert terminal.process.poll() is None
