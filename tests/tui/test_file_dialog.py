"""Opening data and scenario files through the file dialog."""

import json
import threading
import tomllib

import pytest

from stakescope.readers import preview
from stakescope_tui.app import file_loader
from stakescope_tui.app.file_dialog import FileDialog
from tests.app_driver import run_app

AMBIGUOUS_WINS_CSV = "Pool,Stake,Blocks (ever),Blocks (week)\nfir,70,900,69\nyew,30,4000,31\n"


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def get_header_for_role(driver, role):
    """Return the column header that is shown below `role`."""
    lines = driver.text.splitlines()
    row = next(index for index, line in enumerate(lines) if f" {role} " in line)
    return lines[row + 1][lines[row].index(f" {role} ") :].strip().split("  ")[0]


async def test_dialog_shows_column_roles_and_enter_opens_file(write):
    write("Margin,Pool,Active stake,Blocks\n1%,[/bold 🦑,70,69\n2%,\x1b[2Jyew,30,31\n", "pools.csv")
    async with run_app(size=(80, 24), view="nodes") as driver:
        await driver.press("l", ":pools.csv", "enter")
        assert [get_header_for_role(driver, role) for role in ("id", "stake", "wins")] == [
            "Pool",
            "Active stake",
            "Blocks",
        ]
        assert "[/bold 🦑" in driver.text and "\x1b" not in driver.text
        assert "2 nodes, the largest with 70%" in driver.text and driver.app.scenario["stakes"] is None
        await driver.press("escape")
        assert driver.app.scenario["stakes"] is None
        await driver.press("l", "enter", "enter")
        assert driver.app.view.result.population.stakes.tolist() == [0.7, 0.3]


async def test_ambiguous_column_is_resolved_in_dialog_and_saved(write, tmp_path):
    write(AMBIGUOUS_WINS_CSV, "pools.csv")
    async with run_app(size=(80, 24), view="nodes") as driver:
        await driver.press("l", ":pools.csv", "enter", "enter")
        assert isinstance(driver.app.screen, FileDialog) and driver.text.count("wins?") == 2
        await driver.send("right", "w", "enter")  # Enter may come before the file has been read again
        await driver.wait_until_idle()
        assert driver.app.view.result.estimates_by_source["real"].wins.tolist() == [69, 31]
        await driver.press("s", "enter")
        assert tomllib.loads((tmp_path / "scenario.toml").read_text())["wins_column"] == "Blocks (week)"
        await driver.press("l", ":pools.csv", "enter")
        assert get_header_for_role(driver, "wins") == "Blocks (week)"


async def test_column_cannot_have_two_roles(write):
    write(AMBIGUOUS_WINS_CSV, "pools.csv")
    async with run_app(size=(80, 24)) as driver:
        await driver.press("l", ":pools.csv", "enter", "left", "w", "enter")
        assert "cannot be both the stake and the wins" in driver.text
        await driver.press("s", "right", "x", "enter")
        assert (driver.app.scenario["stake_column"], driver.app.scenario["wins_column"]) == ("Stake", "none")


async def test_mouse_assigns_roles_and_opens_file(write):
    write("who,then,now\nfir,1,30\nyew,3,10\n", "pools.csv")
    async with run_app(size=(80, 24), view="nodes") as driver:
        await driver.press("l", ":pools.csv", "enter")
        for text in ("30", "s stake", "fir", "x not used", "enter open"):
            await driver.click_text(text)
        population = driver.app.view.result.population
        assert (population.get_node_ids([0]), population.stakes.tolist()) == (["n1"], [0.75, 0.25])


async def test_dialog_sets_table_total_and_decimal_mark(write):
    tables = {"old": [{"id": "a", "stake": 1}], "new": [{"id": "a", "stake": 6}], "next_key": "Yg=="}
    write(json.dumps(tables), "pools.json")
    write("id;stake\na;1.500\nb;500\n", "marks.csv")
    async with run_app(size=(80, 24), view="nodes") as driver:
        await driver.press("l", ":pools.json", "enter")
        assert "'old' or 'new'" in driver.text
        await driver.press("r", "r")
        assert "only one page" in driver.text
        await driver.press("t", ":lots", "enter")
        assert "must be a number" in driver.text
        await driver.press("escape")
        for key in ("t", "1", "2", "0", "0", "enter"):  # in one burst, as over a slow link
            driver.app.simulate_key(key)
        await driver.wait_until_idle()
        await driver.press("enter")
        assert driver.app.view.result.population.stakes.tolist() == [0.005]
        assert (driver.app.scenario["records"], driver.app.scenario["total_stake"]) == ("new", 1200)
        await driver.press("l", ":marks.csv", "enter", "d", "d", "enter")
        assert driver.app.view.result.population.stakes.tolist() == [0.75, 0.25]


@pytest.mark.parametrize("size", [(50, 18), (80, 24)])
async def test_wide_file_scrolls_and_buttons_stay_visible(write, size):
    header = [f"remark number {index}" for index in range(30)]
    rows = [[*header, "stake"], *(["some words"] * 30 + [str(index + 1)] for index in range(40))]
    write("\n".join(map(",".join, rows)), "wide.csv")
    async with run_app(size=size) as driver:
        await driver.press("l", ":wide.csv", "enter", "left")
        assert get_header_for_role(driver, "stake").startswith("stake") and "enter open" in driver.text


@pytest.mark.parametrize("name", ["second.csv", "second.toml"])
async def test_loading_keeps_concurrent_edit_and_resets_file_settings(write, monkeypatch, name):
    write("pool,stake,blocks\noak,9,88\nelm,1,12\n", "second.csv")
    write('stakes = "second.csv"\n', "second.toml")
    initial_scenario = {
        "stakes": write(AMBIGUOUS_WINS_CSV, "first.csv"),
        "wins_column": "4",
        "total_stake": 100.0,
        "total_wins": 100,
    }
    release = threading.Event()

    def delay_until_release(read):
        def read_after_release(*arguments):
            assert release.wait(60)
            return read(*arguments)

        return read_after_release

    monkeypatch.setattr(preview, "load_tables", delay_until_release(preview.load_tables))
    monkeypatch.setattr(file_loader, "load_population", delay_until_release(file_loader.load_population))
    async with run_app(initial_scenario, view="nodes") as driver:
        await driver.send("l", f":{name}", "enter", "o")
        driver.app.update_scenario({"watch": ("fir",), "stake_column": "Stake"})
        assert driver.app.file_job.is_running
        release.set()
        await driver.wait_until_idle()
        if name.endswith(".csv"):
            await driver.press("enter")
        scenario = driver.app.scenario
        assert scenario["stakes"].endswith("second.csv") and scenario["observed"] == 0.1
        assert not any(
            scenario[key] for key in ("wins_column", "stake_column", "total_stake", "total_wins", "watch")
        )
        assert driver.app.view.result.population.stakes.tolist() == [0.9, 0.1]
