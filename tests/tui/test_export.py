"""Saving scenarios, exporting results and copying the command line from the app."""

import csv
import json
import threading
from pathlib import Path

import pytest
from PIL import Image

import stakescope
from stakescope.scenario_loading import load_grid
from stakescope.studies.nodes import report
from stakescope_tui.app_scenario import get_app_defaults
from stakescope_tui.cli.flags import parse_arguments
from stakescope_tui.lessons.slides import build_animated_report
from tests.app_driver import run_app


@pytest.fixture(autouse=True)
def _use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


async def test_saving_and_exporting_ask_before_replacing():
    Path("scenario.toml").write_text("mine")
    async with run_app(size=(80, 24)) as driver:
        await driver.press("o", "s", "enter")
        assert "Replace it?" in driver.text
        await driver.press("n")
        assert Path("scenario.toml").read_text() == "mine"
        await driver.press("enter", "y")
        assert get_app_defaults() | load_grid({}, "scenario.toml").runs[0].scenario == driver.app.scenario
        await driver.press("x", ":rows.txt", "enter")
        assert "must end in .csv, .json, .png, .svg, .pdf or .gif" in driver.unwrapped_text
        await driver.press("ctrl+u", ":rows.json", "enter", "o", "l", ":scenario.toml", "enter")
        assert len(json.loads(Path("rows.json").read_text())["rows"]) == 10
        assert driver.app.scenario["observed"] == 0.1


async def test_saved_scenario_reopens_in_its_view():
    async with run_app({"nodes": 30}, (80, 24), view="nodes") as driver:
        await driver.press("s", "enter", "1", "l", ":scenario.toml", "enter")
        assert driver.app.view.id == "nodes"
    assert parse_arguments(["--scenario", "scenario.toml"]).grid.view_name == "nodes"
    assert stakescope.epoch(scenario="scenario.toml").summary["nodes"] == 30


@pytest.mark.parametrize("view_name", ["epoch", "observers"])
async def test_animation_is_exported_with_progress_and_pins(view_name):
    async with run_app({"nodes": 30}, (80, 24), view=view_name) as driver:
        await driver.press("v", "o", "z", "x", ":played.gif")
        await driver.send("enter")
        await driver.wait_until(lambda: "drawing frames" in driver.text)
        await driver.wait_for_text("Wrote played.gif")
        view = driver.app.view
        name, selection = view.get_visible_charts(view.result)[0]
        chart = build_animated_report(view_name, view.view_state).chart_builders[name](selection)
    with Image.open("played.gif") as image:
        assert image.n_frames > 20
    if view_name == "epoch":
        assert any(series.label.startswith("pin 1: observed 100%") for series in chart.series)


async def test_animation_is_refused_where_nothing_plays():
    async with run_app({"nodes": 30}, (80, 24), view="observers") as driver:
        await driver.press("g", "g", "x", ":a.gif", "enter")
        assert "nothing plays on this page" in driver.unwrapped_text
        await driver.press("escape", "3", "x", ":a.gif", "enter")
        assert "must end in .csv, .json, .png, .svg or .pdf" in driver.unwrapped_text
    assert list(Path().iterdir()) == []


async def test_visible_charts_are_exported_with_headline():
    async with run_app({"nodes": 300}, (80, 24)) as driver:
        await driver.press("v", "o", "down", "end")
        titles = driver.chart_titles
        await driver.press("x", ":both.svg", "enter", "z", "x", ":one.PDF", "enter")
        svg_text = Path("both.svg").read_text()
        assert len(titles) == 2 and all(title in svg_text for title in titles)
        assert (
            "Counting block wins (naive), an adversary" in svg_text
            and "pin 1: observed 100% (clamped)" in svg_text
            and "Try" not in svg_text
        )
        assert Path("one.PDF").read_bytes().startswith(b"%PDF")


async def test_export_dialog_selects_rows():
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press("x")
        assert "Every node [ ] no" in driver.unwrapped_text
        await driver.press("down", "space", "down", "right", "right", "enter", "enter")
        assert (
            len(Path("epoch.csv").read_text().splitlines()) == 1 + 30 * 3
            and "Wrote epoch.csv" in driver.unwrapped_text
        )


async def test_sweep_export_has_every_row():
    async with run_app({"sweep": "epochs"}, (80, 24), view="exposure") as driver:
        await driver.press("x", "enter")
        rows = list(csv.DictReader(Path("exposure.csv").read_text().splitlines()))
        assert len(rows) == 9 and all(all(row.values()) for row in rows)


async def test_cancelled_result_is_not_exported():
    async with run_app({"trials": 0}, view="accuracy") as driver:
        driver.app.update_scenario({"trials": 10**9})
        await driver.wait_for_text("16 simulations")
        await driver.press("escape", "x")
        assert "Nothing was exported" in driver.unwrapped_text and len(driver.app.screen_stack) == 1


async def test_cancelled_export_keeps_existing_file(monkeypatch):
    Path("nodes.csv").write_text("mine")
    started = threading.Event()
    release = threading.Event()
    build_rows = report._build_rows

    def build_rows_slowly(*arguments):
        started.set()
        release.wait(30)
        return build_rows(*arguments)

    monkeypatch.setattr(report, "_build_rows", build_rows_slowly)
    monkeypatch.setattr("stakescope_tui.views.jobs._PROGRESS_EVERY_SECONDS", -1)
    async with run_app(view="nodes") as driver:
        await driver.press("x", "enter")
        await driver.send("y")
        await driver.wait_until(started.is_set)
        await driver.wait_for_text("writing…")
        await driver.send("escape")
        release.set()
        await driver.wait_until(lambda: len(list(Path().iterdir())) == 1)
        await driver.wait_until_idle()
        assert Path("nodes.csv").read_text() == "mine" and "Wrote" not in driver.unwrapped_text


async def test_open_stake_file_is_never_replaced():
    Path("pools.csv").write_text("pool,stake\na,3\nb,1\n")
    Path("link.csv").symlink_to("pools.csv")
    async with run_app({"stakes": "pools.csv"}) as driver:
        for name in ("./pools.csv", "link.csv"):
            await driver.press("x", f":{name}", "enter")
            assert "the file that the data come from" in driver.unwrapped_text
            await driver.press("escape")


async def test_saving_to_symlink_loop_shows_error():
    Path("scenario.toml").symlink_to("scenario.toml")
    async with run_app() as driver:
        await driver.press("s", "enter", "y")
        assert "cannot write 'scenario.toml'" in driver.unwrapped_text


async def test_command_is_copied_without_result():
    async with run_app({"threshold": 0.9}) as driver:
        await driver.press("c")
        assert driver.app.clipboard == "stakescope --threshold 0.9" and "Copied" not in driver.unwrapped_text


async def test_file_settings_are_reset_for_next_file(write):
    content = "pool,stake,blocks\na,3,30\nb,1,10\n"
    first_path = write(content, "a.csv")
    second_path = write(content, "b.csv")
    async with run_app({"stakes": first_path, "decimal": "comma", "total_wins": 40, "seed": 5}) as driver:
        driver.app.update_scenario({"stakes": second_path})
        assert driver.app.scenario == get_app_defaults() | {"stakes": second_path, "seed": 5}
