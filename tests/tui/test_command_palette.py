"""The menu finds and runs every action, parameter, view and theme."""

import pytest
from textual import events

from stakescope.charts.palette import PALETTES
from stakescope.registry import STUDIES_BY_VIEW, get_all_parameters
from stakescope_tui.app.application import StakescopeApp
from stakescope_tui.app.commands import iter_commands
from stakescope_tui.app_scenario import get_app_defaults
from stakescope_tui.views.studies import get_view_class
from stakescope_tui.widgets.command_palette import search_commands
from stakescope_tui.widgets.keys import get_declared_bindings
from tests.app_driver import run_app

SMALL_SCENARIO = {"nodes": 30, "trials": 0}


async def run_command(driver, query):
    await driver.send("ctrl+p", f":{query}", "enter")
    await driver.wait_until_idle()


async def test_everything_is_found_by_its_name():
    async with run_app(SMALL_SCENARIO, (80, 24)) as driver:
        commands = list(iter_commands(driver.app))

    def find_titles(query, count):
        return [command.title for command in search_commands(commands, query)[:count]]

    for name in ("preset", *get_app_defaults()):
        parameter = get_all_parameters()[name]
        title = f"{parameter.label} {parameter.symbol}".strip()
        for query in (name, parameter.label, parameter.flag):
            assert title in find_titles(query, 3), query
    for view_name, study in STUDIES_BY_VIEW.items():
        assert find_titles(view_name, 1) == find_titles(study.name, 1) == [f"Go to {view_name.title()}"]
    for widget_class in (StakescopeApp, *map(get_view_class, STUDIES_BY_VIEW)):
        for binding in get_declared_bindings(widget_class):
            assert binding.tooltip in find_titles(binding.tooltip, 1) or binding.action == "show_commands"
    assert find_titles("theme", 3) == [f"Theme: {name}" for name in PALETTES]
    assert find_titles("minimum", 1) == ["Minimum stake α₀"]
    assert find_titles("observed", 1) + find_titles("epochs", 1) == ["Observed q", "Epochs"]
    assert find_titles("zzz", 1) == []


@pytest.mark.parametrize(
    ("query", "text", "view", "expected"),
    [
        ("minimum", "0.1%", "epoch", {"threshold": 0.001}),
        ("slot seconds", "20", "epoch", {"slot_seconds": 20}),
        ("topology", "star", "observers", {"topology": "star"}),
        ("--hostile-nodes", "20%", "epoch", {"hostile_nodes": 0.2}),
    ],
)
async def test_parameter_command_focuses_its_field(query, text, view, expected):
    async with run_app(SMALL_SCENARIO, (80, 24)) as driver:
        await run_command(driver, query)
        await driver.press(f":{text}", "enter")
        assert driver.app.view.view_name == view
        assert driver.app.scenario == get_app_defaults() | SMALL_SCENARIO | expected


async def test_parameter_without_effect_gives_the_reason():
    async with run_app(SMALL_SCENARIO, (80, 24)) as driver:
        await run_command(driver, "true mean")
        assert "“True mean” has no effect now: " in driver.text and not driver.app.form.is_editing


async def test_row_parameter_opens_the_export_dialog():
    async with run_app(SMALL_SCENARIO, (80, 24)) as driver:
        await run_command(driver, "checkpoints")
        await driver.wait_for_text("›Rows a node")


async def test_commands_set_theme_view_and_preset_and_run_actions():
    async with run_app(SMALL_SCENARIO, (80, 24)) as driver:
        app = driver.app
        for query in ("light", "ascii", "mina", "observe epochs", "nodes"):
            await run_command(driver, query)
        assert (app.theme, app.glyphs, app.view.view_name) == ("light", "ascii", "nodes")
        assert (app.scenario["slots"], app.scenario["epochs"]) == (7140, 10)


async def test_action_of_another_view_runs_there():
    async with run_app(SMALL_SCENARIO, (80, 24)) as driver:
        await run_command(driver, "next rule")
        await driver.wait_until(lambda: driver.app.scenario["rule"] == "heuristic")
        assert driver.app.view.view_name == "observers"


async def test_enter_without_match_keeps_the_menu_open():
    async with run_app(SMALL_SCENARIO | {"watch": ("n1",)}, (80, 24)) as driver:
        await run_command(driver, "[/zzz")
        assert "Nothing matches." in driver.text
        await driver.press("escape")
        assert driver.app.focused is driver.app.view


async def test_keys_after_enter_in_one_burst_reach_the_chosen_field():
    async with run_app(SMALL_SCENARIO, (80, 24)) as driver:
        for key in ("ctrl+p", *"minimux", "backspace", "m", "enter", *"0.001", "enter"):
            driver.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await driver.wait_until_idle()
        assert driver.app.scenario == get_app_defaults() | SMALL_SCENARIO | {"threshold": 0.001}
