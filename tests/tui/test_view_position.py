"""A saved scenario reopens on its page, node and cursor."""

import pytest

from stakescope.errors import InputError
from stakescope.registry import STUDIES_BY_VIEW
from stakescope.scenario_loading import load_grid
from tests.app_driver import run_app
from tests.terminal import STAKESCOPE_EXECUTABLE, PseudoTerminal

SCENARIO = {"nodes": 200, "trials": 0, "stake": (0.01, 0.002)}


def get_screen_state(view):
    return view.view_name, view.get_visible_pages(), view.get_current_selection(view.result).index


@pytest.mark.parametrize("view", STUDIES_BY_VIEW)
async def test_saved_scenario_reopens_on_its_page_and_selection(view, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with run_app(SCENARIO if view != "luck" else {}, (80, 24), view=view) as driver:
        initial_position = driver.app.view.get_current_selection(driver.app.view.result)
        await driver.press("down", "right", "right", "g", "s", "enter")
        expected_state = get_screen_state(driver.app.view)
        selection = driver.app.view.get_current_selection(driver.app.view.result)
        assert selection != initial_position or expected_state[1] != [0]
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press("l", ":scenario.toml", "enter")
        assert get_screen_state(driver.app.view) == expected_state
        restored_selection = driver.app.view.get_current_selection(driver.app.view.result)
        if driver.app.view.presentation.selector.has_cursor:
            assert restored_selection.position == pytest.approx(selection.position, rel=0.01)


def test_command_line_opens_the_saved_node(write):
    path = write('view = "nodes"\nview_node = "n777"', "a.toml")
    with PseudoTerminal(STAKESCOPE_EXECUTABLE, "--scenario", path) as terminal:
        terminal.wait_for_text("▸ n777")


@pytest.mark.parametrize(
    ("line", "expected"),
    [('view_node = "gone"', "The saved selection was not restored"), ("view_page = 9", "has no page 9")],
)
async def test_missing_position_is_reported_and_the_scenario_opens(write, line, expected):
    path = write(f'view = "nodes"\nnodes = 40\n{line}', "a.toml")
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press("l", f":{path}", "enter")
        await driver.wait_for_text(expected)
        assert driver.app.view.view_state.scenario["nodes"] == 40


def test_position_needs_a_view(write):
    with pytest.raises(InputError, match="view_page would have no effect without view"):
        load_grid({}, write("view_page = 2", "a.toml"))


def test_commands_ignore_the_position(run, write):
    path = write('view = "nodes"\nview_page = 2\nview_node = "n3"\nnodes = 30', "a.toml")
    assert run(f"epoch --scenario {path} --format csv") == run("epoch --nodes 30 --format csv")
