"""The examples and value names of `--help`, and the completion scripts in real shells."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from stakescope_tui.cli.flags import parse_arguments
from stakescope_tui.cli.parser import COMMAND_DESCRIPTIONS, SHELLS
from tests.terminal import STAKESCOPE_EXECUTABLE, PseudoTerminal


@pytest.fixture(autouse=True)
def _use_example_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pools.csv").write_text("pool,stake\na,300\nb,100\nc,20\n")
    Path("lesson.toml").write_text('[[steps]]\ntitle = "A"\nnodes = 30\n')


def get_help(capsys, *command):
    with pytest.raises(SystemExit):
        parse_arguments([*command, "--help"])
    return capsys.readouterr().out


def get_examples(help_text):
    examples = re.findall(r"^  stakescope (.*)", help_text.partition("\nexamples:\n")[2], re.MULTILINE)
    assert len(examples) == 2
    return examples


@pytest.mark.parametrize("command", COMMAND_DESCRIPTIONS)
def test_both_examples_of_a_command_run(command, run, capsys):
    for example in get_examples(get_help(capsys, command)):
        status, output, errors = run(example)
        assert example.startswith(command) and status == 0 and output, errors


def test_both_examples_of_the_app_start(capsys):
    for example in get_examples(get_help(capsys)):
        with PseudoTerminal(STAKESCOPE_EXECUTABLE, *shlex.split(example)) as terminal:
            terminal.wait_for_text("q quit")


@pytest.mark.parametrize("command", COMMAND_DESCRIPTIONS)
def test_no_value_has_a_generic_name(command, capsys):
    assert re.findall(r"--[\w-]+ (?:N|TEXT)\b", get_help(capsys, command)) == []


def test_value_names_say_what_to_type(capsys):
    help_text = get_help(capsys, "exposure")
    for flag in ("--stake STAKE", "--observed SHARE", "--nodes COUNT", "--watch ID", "--duration TIME"):
        assert flag in help_text


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [("", "name a shell"), ("csh", "bash"), ("bash zsh", "give it once"), ("bash --seed 1", "does not take")],
)
def test_completion_rejects_invalid_arguments(run, arguments, expected):
    status, output, errors = run(f"completion {arguments}")
    assert (status, output) == (2, "") and expected in errors


@pytest.mark.parametrize("shell", SHELLS)
def test_script_is_valid_in_its_shell(run, shell):
    if shutil.which(shell) is None:
        pytest.skip(f"{shell} is not installed")
    Path("script").write_text(run(f"completion {shell}")[1])
    subprocess.run([shell, "-n", "script"], check=True)


def test_tab_completes_in_interactive_bash(run):
    Path("bashrc").write_text("PS1='ready> '\nHISTFILE=\n" + run("completion bash")[1])
    expected_lines_by_keys = {
        "expo\t--prese\tlo\t": "exposure --preset logos",
        "nodes --stakes po\t": "nodes --stakes pools.csv",
        "--view thr\t--them\tli\t": "--view threshold --theme light",
        "infer --whole\t--form\tma\t": "infer --whole-history --format markdown",
        "completion z\t": "completion zsh",
    }
    with PseudoTerminal("bash", "--noprofile", "--rcfile", "bashrc", "-i") as terminal:
        terminal.wait_for_text("ready>")
        for keys, expected_line in expected_lines_by_keys.items():
            terminal.send(f"\x15stakescope {keys}")  # Ctrl+U clears the line.
            terminal.wait_for_text(f"stakescope {expected_line}")
