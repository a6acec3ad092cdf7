"""The scenario form: validation, stepping and the mouse."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textual import events

from stakescope.config.value_types import ChoiceType, NumberType
from stakescope.registry import STUDIES_BY_VIEW, get_all_parameters
from stakescope_tui.app_scenario import get_app_defaults
from stakescope_tui.widgets.form_sections import build_form_sections
from stakescope_tui.widgets.value_steps import step_value
from tests.app_driver import run_app

STEPPABLE_PARAMETERS = [
    parameter
    for parameter in get_all_parameters().values()
    if isinstance(parameter.value_type, NumberType | ChoiceType)
]


async def test_form_validates_each_edit_and_keeps_invalid_text():
    async with run_app() as driver:
        await driver.press("right", "right", "f", "down", "down", ":10%")
        valid_result = driver.app.view.result
        position = driver.app.view.playback.position
        assert (driver.app.scenario["observed"], position) == (0.1, 0.05) and "Share of slots" in driver.text
        await driver.press(":[/", "down")
        assert (
            "must be a number" in driver.text
            and "10%[/" in driver.text
            and driver.app.view.result is valid_result
        )
        await driver.press(":0.9")
        assert "“Minimum stake” 0.9 is above every stake" in driver.unwrapped_text and all(driver.charts)
        assert driver.app.user_state.scenario["threshold"] != 0.9
        await driver.press("ctrl+u", ":1e-4", "up", "up", "up", "right", "enter")
        assert driver.app.view.result.options.lottery.slots == 648_000 and "✗" not in driver.text


async def test_form_shows_values_in_display_format():
    async with run_app(size=(120, 40)) as driver:
        await driver.press("F")
        for row in ("Observed q 100%", "Minimum stake α₀ 0.01%", "432,000", "‹lomax›", "Tail shape 2.5"):
            assert row in driver.unwrapped_text
        assert not any(word in driver.unwrapped_text for word in ("false", "Export", "Checkpoints", "usual"))


async def test_arrow_keys_step_number_and_update_result():
    async with run_app(size=(80, 24)) as driver:
        driver.app.action_edit_form("threshold")
        steps = []
        for key in ("right", "right", "right", "right", "left"):
            await driver.press(key)
            steps.append(
                (driver.app.form.field_input.value, driver.app.view.result.options.lottery.threshold)
            )
        assert steps == [("0.02%", 2e-4), ("0.03%", 3e-4), ("0.05%", 5e-4), ("0.1%", 1e-3), ("0.05%", 5e-4)]


async def test_mouse_wheel_and_click_set_number_and_choice():
    async with run_app(size=(120, 32)) as driver:
        form = driver.app.form
        x, y = form.content_region.offset
        observed_y = next(row for row, line in enumerate(driver.text.splitlines()) if "Observed q" in line)
        driver.app.post_message(events.MouseScrollDown(None, x + 3, observed_y, 0, 0, 0, False, False, False))
        await driver.wait_for_text("Observed q 90%")
        await driver.pilot.click(offset=(form.content_region.right - 2, observed_y + 1))
        await driver.pilot.click(offset=(x + 22, y))
        await driver.wait_until_idle()
        assert driver.app.scenario["observed"] == 1 and driver.app.scenario["slots"] == 648_000
        assert not form.is_editing


@given(st.sampled_from(STEPPABLE_PARAMETERS), st.sampled_from([1, -1]), st.integers(1, 120))
def test_steps_are_monotonic_and_round_trip(parameter, direction, count):
    value = None if parameter.is_list else parameter.default
    for _ in range(count):
        previous_value = value
        value = step_value(parameter.value_type, value, direction)
        assert parameter.value_type.parse_text(parameter.value_type.format_for_display(value)) == value
        if isinstance(parameter.value_type, NumberType) and isinstance(previous_value, int | float):
            assert direction * (value - previous_value) >= 0


async def test_invalid_value_keeps_form_open_and_escape_reverts_it():
    async with run_app(size=(80, 24)) as driver:
        driver.app.action_edit_form("slots")
        await driver.press(":2000000000", "enter")
        assert driver.app.form.display and "(using 200,000,000)" in driver.unwrapped_text
        await driver.press("escape")
        assert driver.app.scenario == get_app_defaults() and not driver.app.form.invalid_inputs


async def test_escape_reverts_only_invalid_field(write):
    path = write("pool,stake\na,3\nb,1\n")
    async with run_app(size=(80, 24)) as driver:
        driver.app.action_edit_form("slots")
        await driver.press(":12x")
        driver.app.update_scenario({"stakes": path})
        await driver.press("escape")
        assert driver.app.scenario == get_app_defaults() | {"stakes": path}
        driver.app.action_edit_form("preset")
        await driver.press(":logosx", "escape")
        assert driver.app.scenario == get_app_defaults() | {"stakes": path}


@pytest.mark.parametrize(
    ("scenario", "shown", "hidden"),
    [({}, "Observed q", "True mean"), ({"signal": "poisson"}, "True mean", "Observed q")],
)
async def test_form_hides_unused_parameters(scenario, shown, hidden):
    async with run_app(scenario, view="observers") as driver:
        await driver.press("F")
        assert shown in driver.unwrapped_text and hidden not in driver.unwrapped_text


async def test_placeholder_is_not_truncated_while_editing():
    async with run_app(size=(80, 24), view="exposure") as driver:
        await driver.press("w", ":5M", "down")
        assert "›Total stake      the file's" in driver.text


async def test_editing_keys_in_burst_apply_in_order():
    async with run_app(size=(80, 24)) as driver:
        driver.app.form.start_editing("seed")
        await driver.wait_until_idle()
        for key in ("1", "2", "backspace", "3"):
            driver.app.simulate_key(key)
        await driver.wait_until_idle()
        assert driver.app.form.field_input.value == "13"


@pytest.mark.parametrize("view", STUDIES_BY_VIEW)
def test_form_starts_with_five_or_six_fields(view):
    main_parameters, *_ = build_form_sections(STUDIES_BY_VIEW[view], get_app_defaults()).values()
    assert len(main_parameters) in (5, 6)


async def test_other_fields_are_one_key_or_click_away_and_stay_visible_when_modified():
    async with run_app({"nodes": 30}) as driver:
        assert "Nodes N" in driver.text and "Epoch slots" not in driver.text
        await driver.press("f", "pagedown")
        assert "Epoch slots" in driver.text
        await driver.press("enter")
        assert "Epoch slots" not in driver.text
        await driver.click_text("more fields")
        assert "Epoch slots" in driver.text


async def test_docked_form_leaves_charts_wide_and_tall_with_a_pin():
    async with run_app(size=(80, 24)) as driver:
        await driver.press("v", "f", "down", "down", ":10%")
        panels = [panel for panel in driver.app.view.panels if panel.size]
        assert sum(panel.size.width for panel in panels) == 80
        assert min(panel.size.height for panel in panels) >= 9
        await driver.press("enter")
        assert "pin 1" in driver.text and "n14" in driver.text


@pytest.mark.parametrize("size", [(80, 24), (50, 18)])
async def test_docked_form_pages_through_every_field(size):
    async with run_app(size=size, view="threshold") as driver:
        sections = build_form_sections(driver.app.view.study, driver.app.scenario)
        await driver.press("f")
        page_count = int(driver.text.partition("fields 1 of ")[2].split()[0])
        pages = []
        for _ in range(page_count):
            pages.append(driver.text)
            await driver.press("pagedown")
        assert "fields 1 of" in driver.text
        assert all(
            parameter.label in "".join(pages) for section in sections.values() for parameter in section
        )


async def test_click_in_docked_form_focuses_field_in_second_column():
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press("f")
        await driver.click_text("Epochs")
        await driver.press(":7")
        assert driver.app.scenario["epochs"] == 7


async def test_export_error_focuses_the_invalid_field(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press("x", "down", "down", ":many", "down", "enter", "enter")
        assert "›Rows a node" in driver.text
        await driver.press(":3", "enter", "enter")
    assert (tmp_path / "epoch.csv").exists()


@pytest.mark.parametrize(("input_index", "text"), [(0, ""), (1, "{nothing}"), (2, "{nothing}")])
async def test_step_error_focuses_the_faulty_field(input_index, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press("A")
        inputs = driver.app.screen.inputs
        driver.app.screen.set_focus(inputs[input_index])
        await driver.press(f":{text}")
        driver.app.screen.set_focus(inputs[-1])
        await driver.press("enter")
        assert driver.app.focused is inputs[input_index]
