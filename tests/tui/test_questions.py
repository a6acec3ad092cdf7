"""Questions about an ambiguous file: in a pipe, in a terminal, and in the app's file dialog."""

import json
import shlex

import pytest

from tests.app_driver import run_app
from tests.terminal import STAKESCOPE_EXECUTABLE, PseudoTerminal

LONG_NAME = "Stake that the pool's delegators hold at the end of the epoch, in $"
AMBIGUOUS_FILE = f'pool,balance,"{LONG_NAME}"\na,1,4\nb,9,3\nc,2,1\n'
GRAPH = "ann,bob\nbob,cy\ncy,ann\ncy,dee\n"
SAMPLES = "observer,observed,wins\ndee,82000,35\nann,100000,61\nbob,50000,20\ncy,200000,110\n"


@pytest.fixture(autouse=True)
def _change_to_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_pipe_gets_flags_that_can_be_pasted(write, run):
    write(AMBIGUOUS_FILE, "pools.csv")
    status, output, error = run("nodes --stakes pools.csv")
    assert (status, output, error.count("\n")) == (2, "", 1)
    flags = error.strip().partition("choose with ")[2].split(" or ")
    assert shlex.split(flags[1]) == ["--stake-column", LONG_NAME]
    results = [json.loads(run(f"nodes --stakes pools.csv --format json {flag}")[1]) for flag in flags]
    assert [result["rows"][0]["stake"] for result in results] == [0.75, 0.5]


def test_terminal_lists_candidates_and_takes_a_number(write, tmp_path):
    write("pool,balance,Live stake,blocks,blocks_minted\na,1,4,70,4\nb,9,3,20,3\nc,2,1,10,1\n", "pools.csv")
    with PseudoTerminal(
        STAKESCOPE_EXECUTABLE,
        "nodes",
        "--stakes",
        "pools.csv",
        "--format",
        "csv",
        size=(200, 40),
        cwd=tmp_path,
    ) as terminal:
        terminal.wait_for_text("Which one? [1-2]")
        assert "1  balance     1; 9; 2  largest share 75%" in terminal.text
        assert "2  Live stake  4; 3; 1  largest share 50%" in terminal.text
        terminal.send("7\n2\n")
        terminal.wait_for_text("blocks         70; 20; 10  largest share 70%")
        terminal.send("2\n")
        terminal.wait_for_text("a,1,0.5,")
        assert terminal.wait_for_exit() == 0
        assert "Next time, add --stake-column 'Live stake'" in terminal.text
        assert "Next time, add --wins-column blocks_minted" in terminal.text


def test_comparison_asks_too(write, run, monkeypatch):
    write(AMBIGUOUS_FILE, "pools.csv")
    monkeypatch.setattr("stakescope_tui.cli.main.ask_for_candidate", lambda error: "balance")
    status, output, _ = run("nodes --stakes pools.csv --tolerance 10% --tolerance 20% --format csv")
    assert status == 0 and output.count("b,1,0.75,") == 2


def test_terminal_without_an_answer_gets_the_flags(write, tmp_path):
    write(AMBIGUOUS_FILE, "pools.csv")
    with PseudoTerminal(
        STAKESCOPE_EXECUTABLE, "nodes", "--stakes", "pools.csv", size=(300, 20), cwd=tmp_path
    ) as terminal:
        terminal.wait_for_text("Which one?")
        terminal.send("\n")
        terminal.wait_for_text("choose with --stake-column balance or")
        assert terminal.wait_for_exit() == 2


@pytest.mark.parametrize("size", [(80, 24), (50, 24)])
async def test_dialog_lists_candidates(write, size):
    write(AMBIGUOUS_FILE, "pools.csv")
    async with run_app(size=size, view="nodes") as driver:
        await driver.press("l", ":pools.csv", "enter")
        assert "largest share 75%" in driver.text and "largest share 50%" in driver.text
        assert "1; 9" in driver.text and "esc cancel" in driver.text
        await driver.press("s")
        assert "largest share" not in driver.text and "the largest with 75%" in driver.text


async def test_dialog_opens_a_graph_and_observers_data(write):
    write(GRAPH, "graph.csv")
    write(SAMPLES, "samples.csv")
    async with run_app(size=(80, 24), view="nodes") as driver:
        await driver.press("l", ":graph.csv", "enter")
        assert "A graph of 4 observers" in driver.text
        await driver.press("enter", "l", ":samples.csv", "enter")
        assert "The data of 4 observers" in driver.text
        await driver.press("enter")
        scenario = driver.app.scenario
        assert (scenario["graph"], scenario["data"], scenario["stakes"]) == ("graph.csv", "samples.csv", None)
        assert driver.app.view.result.network.ids == ["ann", "bob", "cy", "dee"]


async def test_dialog_switches_the_kind_of_file(write):
    write("a,32\nb,32\n", "stakes.csv")  # As edges, these rows would form a connected graph.
    write(SAMPLES.replace("observer", "node"), "samples.csv")
    async with run_app(size=(80, 24)) as driver:
        await driver.press("l", ":stakes.csv", "enter")
        assert "2 nodes, the largest with 50%" in driver.text
        await driver.press("enter", "l", ":samples.csv", "enter", "g", "g")
        assert "The data of 4 observers" in driver.text
        await driver.press("enter")
        assert (driver.app.scenario["data"], driver.app.scenario["stakes"]) == ("samples.csv", "stakes.csv")
