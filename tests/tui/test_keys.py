"""The key map: one meaning for each key, and the help screen that lists it."""

import re
from collections import defaultdict

import pytest

from stakescope.registry import STUDIES_BY_VIEW
from stakescope_tui.app.application import StakescopeApp
from stakescope_tui.app.keys import VIEW_BINDINGS
from stakescope_tui.views.studies import get_view_class
from stakescope_tui.widgets.keys import get_declared_bindings
from tests.app_driver import run_app

# The keys that views implement with different actions: each key's one meaning, and a pattern of its actions.
SHARED_KEYS = {
    ("left", "right"): ("move the cursor or the playhead", r"(scrub|move_\w*cursor\w*)\("),
    ("comma", "full_stop"): ("move it by the smallest step", r"(step|nudge_cursor)\("),
    ("up", "down"): ("select another item", r"move_selection|move_cursor|switch_curve"),
    ("home",): ("go to the start", r"restart|move_cursor\(-"),
    ("end",): ("go to the end", r"seek\(1\)|move_cursor\(\d"),
    ("enter",): ("use the selected item in every view", r"watch|adopt_"),
    ("slash",): ("find a node", r"search|choose_node"),
    ("w",): ("type a stake", r"edit_stake|app\.edit_form\('stake'\)"),
    ("a",): ("switch an axis", r"app\.cycle_parameter\('(axis|against|histogram)'\)"),
}


def collect_actions_by_key(classes):
    actions_by_key = defaultdict(set)
    for widget_class in classes:
        for binding in get_declared_bindings(widget_class):
            for key in binding.key.split(","):
                actions_by_key[key].add(binding.action)
    return actions_by_key


def test_key_has_one_meaning_in_all_views():
    actions_by_key = collect_actions_by_key(map(get_view_class, STUDIES_BY_VIEW))
    for keys, (meaning, pattern) in SHARED_KEYS.items():
        for key in keys:
            for action in actions_by_key.pop(key):
                assert re.match(pattern, action), f"{key} must {meaning}, not run {action}"
    assert {key: actions for key, actions in actions_by_key.items() if len(actions) > 1} == {}


def test_no_view_binds_a_global_key():
    global_actions_by_key = collect_actions_by_key([StakescopeApp])
    view_actions_by_key = collect_actions_by_key(map(get_view_class, STUDIES_BY_VIEW))
    assert all(len(actions) == 1 for actions in global_actions_by_key.values())
    assert global_actions_by_key.keys() & view_actions_by_key.keys() == set()


async def test_key_of_another_view_says_where_it_works():
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press("m")
        assert "m works in Accuracy. ? lists the keys of Epoch." in driver.text
        await driver.press("a")
        assert "works in" not in driver.text


@pytest.mark.parametrize("view", STUDIES_BY_VIEW)
async def test_help_lists_every_key(view):
    async with run_app({"nodes": 30, "trials": 0}, (160, 50), view=view) as driver:
        await driver.press("?")
        for binding in get_declared_bindings(get_view_class(view)) + get_declared_bindings(StakescopeApp):
            assert binding.tooltip in driver.text or binding in VIEW_BINDINGS


async def test_help_opens_on_keys_and_has_glossary_in_another_tab():
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press("?")
        assert "Keys in Epoch" in driver.text
        await driver.press("end")
        await driver.wait_until(lambda: "Quit" in driver.text)
        assert "A node's share of all stake." not in driver.text
        await driver.press("tab")
        assert "A node's share of all stake." in driver.text
        await driver.press("end")
        await driver.wait_until(lambda: "A curve leaves the scale here." in driver.text)
        await driver.click_text("Keys")
        await driver.press("home")
        await driver.wait_until(lambda: "Keys in Epoch" in driver.text)
        await driver.press("escape")
        assert len(driver.app.screen_stack) == 1
