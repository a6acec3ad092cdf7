"""Hypothesis profiles, and the fixtures that all tests share."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import difflib
import shlex
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from stakescope.warmup import load_kernels
from stakescope_tui.cli.main import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False, max_examples=2000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

GOLDEN_DIRECTORY = Path(__file__).parent.resolve() / "golden"


def pytest_addoption(parser):
    parser.addoption(
        "--update-golden",
        action="store_true",
        help="Rewrite the text files in tests/golden/ from the output.",
    )


@pytest.fixture
def assert_matches_golden(request, monkeypatch):
    """Compare text with a file in tests/golden/, which is also the working directory during the test."""
    monkeypatch.chdir(GOLDEN_DIRECTORY)

    def assert_matches_golden(relative_path, actual):
        path = GOLDEN_DIRECTORY / relative_path
        actual = "".join(f"{line.rstrip()}\n" for line in actual.rstrip().splitlines())
        if request.config.getoption("--update-golden"):
            path.parent.mkdir(exist_ok=True)
            path.write_text(actual, encoding="utf-8")
        expected = path.read_text(encoding="utf-8") if path.exists() else ""
        if actual != expected:
            diff = difflib.unified_diff(
                expected.splitlines(), actual.splitlines(), str(path), "actual", lineterm=""
            )
            hint = "If the change is intended, run pytest again with --update-golden."
            pytest.fail("\n".join([*diff, hint]), pytrace=False)

    return assert_matches_golden


@pytest.fixture(scope="session", autouse=True)
def _load_kernels():
    """Load the compiled kernels first, so that the order of the tests does not decide which variant runs."""
    load_kernels()


@pytest.fixture
def run(monkeypatch, capsys):
    """Run a command line in this process. It returns the exit status, standard output and standard error."""

    def run_command(command_line):
        with monkeypatch.context() as patch:
            patch.setenv("LC_ALL", "C.UTF-8")
            patch.setattr(sys, "argv", ["stakescope", *shlex.split(command_line)])
            # Keep pytest's own hook and signal handlers.
            patch.setattr(sys, "unraisablehook", sys.unraisablehook)
            patch.setattr("signal.signal", lambda *_: None)
            return main(), *capsys.readouterr()

    return run_command


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a temporary file. It returns the file's path as a string."""

    def write_file(content, name="data.csv", encoding="utf-8"):
        if isinstance(content, str):
            content = content.encode(encoding)
        path = tmp_path / name
        path.write_bytes(content)
        return str(path)

    return write_file


@pytest.fixture
def real_file():
    """Find a file of public chain data in the directory STAKESCOPE_DATA, or else skip the test."""

    def find_data_file(name):
        directory = os.environ.get("STAKESCOPE_DATA")
        if not directory or not Path(directory, name).exists():
            pytest.skip(f"{name} is not in STAKESCOPE_DATA")
        return str(Path(directory, name))

    return find_data_file
