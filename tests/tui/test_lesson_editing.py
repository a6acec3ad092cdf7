"""Editing a lesson: the document that keeps a file's text, and the dialogs in the app."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from textual import events

from stakescope.config.presets import expand_preset
from stakescope.errors import InputError
from stakescope.registry import STUDIES_BY_VIEW, get_all_parameters
from stakescope_tui.app_scenario import get_app_defaults
from stakescope_tui.lessons.document import LessonDocument
from stakescope_tui.lessons.files import BUILTIN_LESSONS, load_lesson
from stakescope_tui.lessons.steps import Step
from tests.app_driver import _make_key_events, run_app
from tests.strategies import scenarios

HEADER = """# My course
version = 1
Title = "Talk"  # shown in the panel
nodes = 30
"""
FIRST_STEP = """# About A
[[Steps]]
TITLE = "A"  # keep it short
text = '''One
# is not a comment'''
observed = "10%"  # a tenth
seed = 3
# About the seed
"""
SECOND_STEP = """# About B

# More about B
[[Steps]]
title = "B"
ask = "Why?"

[[Steps.pins]]
seed = 4
"""
THIRD_STEP = '[[Steps]]\ntitle = "[red]C[/]"\nview = "nodes"\n'
FOOTER = "# The end\n"
LESSON_TEXT = "\n".join([HEADER, FIRST_STEP, SECOND_STEP, THIRD_STEP, FOOTER])
LESSON_PATH = Path("lesson.toml")
OPEN_OUTLINE_KEYS = ("T", "end", "e")


@pytest.fixture(autouse=True)
def _write_lesson(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LESSON_PATH.write_text(LESSON_TEXT)


def load_titles(path=LESSON_PATH):
    return [step.title for step in load_lesson(path).steps]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "text", [LESSON_TEXT, *(path.read_text() for path in BUILTIN_LESSONS.values())], ids=len
)
def test_unedited_document_equals_its_file(text, newline):
    LESSON_PATH.write_text(text, newline=newline)
    assert LessonDocument.load(LESSON_PATH).text == text.replace("\n", newline)


def test_moved_and_deleted_steps_take_their_comments_and_pins():
    document = LessonDocument.load(LESSON_PATH)
    assert document.move_step(0, 1).text == "\n".join([HEADER, SECOND_STEP, FIRST_STEP, THIRD_STEP, FOOTER])
    assert document.move_step(2, 1).text == "\n".join([HEADER, FIRST_STEP, THIRD_STEP, SECOND_STEP, FOOTER])
    assert document.delete_step(1).text == "\n".join([HEADER, FIRST_STEP, THIRD_STEP, FOOTER])
    with pytest.raises(InputError, match="at least one step"):
        document.delete_step(0).delete_step(0).delete_step(0)


def test_rewording_changes_only_the_changed_keys():
    document = LessonDocument.load(LESSON_PATH)
    document = document.reword_step(0, {"title": "Z", "text": "One # is not a comment", "ask": ""})
    document = document.reword_step(1, {"title": "B", "text": "", "ask": ""})
    document = document.reword_lesson({"title": "Course", "farewell": ""})
    expected = LESSON_TEXT.replace('"A"', '"Z"').replace('ask = "Why?"\n', "").replace("Talk", "Course")
    assert document.text == expected


@pytest.mark.parametrize("text", ['"""\n[[steps]]\nseed = 9 \\', "a\n# b'''\"", "été 🦑\n\\n"])
def test_reworded_text_stays_text(text):
    document = LessonDocument.load(LESSON_PATH)
    edited = document.reword_step(1, {"text": text}).reword_lesson({"farewell": text})
    first_step, second_step, third_step = document.lesson.steps
    assert edited.lesson.steps == [first_step, replace(second_step, text=text), third_step]
    assert edited.lesson.farewell == text


def test_title_is_added_to_a_file_without_top_level_keys():
    LESSON_PATH.write_text('# Mine\n[[steps]]\ntitle = "A"\n[[steps]]\ntitle = "B"')
    document = LessonDocument.load(LESSON_PATH).move_step(0, 1).reword_lesson({"title": "Talk"})
    assert document.text.startswith("# Mine\n")
    assert (document.lesson.title, [step.title for step in document.lesson.steps]) == ("Talk", ["B", "A"])


def test_recaptured_step_keeps_its_text_comments_and_unchanged_keys():
    document = LessonDocument.load(LESSON_PATH)
    step = document.lesson.steps[0]
    new_step = replace(step, chart="near", scenario=step.scenario | {"seed": 8})
    edited = document.recapture_step(0, new_step)
    assert edited.lesson.steps[0] == new_step
    assert edited.text.replace('view = "epoch"\nchart = "near"\n', "") == LESSON_TEXT.replace(
        "seed = 3", "seed = 8"
    )


@settings(max_examples=25)
@given(scenarios, scenarios, scenarios)
def test_recaptured_step_has_the_new_runs(old_values, new_values, pin_values):
    def build_step(*runs):
        scenario, *pins = (get_app_defaults() | expand_preset(values) for values in runs)
        return Step(view="epoch", scenario=scenario, pins=pins)

    document = LessonDocument.load(LESSON_PATH).recapture_step(1, build_step(old_values, pin_values))
    for step in (build_step(new_values), build_step(new_values, pin_values)):
        loaded_step = document.recapture_step(1, step).lesson.steps[1]
        assert loaded_step.ask == "Why?"
        assert len(loaded_step.pins) <= len(step.pins)
        loaded_runs = (loaded_step.scenario, *loaded_step.pins)
        for expected, actual in zip((step.scenario, *step.pins), loaded_runs, strict=False):
            unused_parameters = STUDIES_BY_VIEW["epoch"].get_unused_parameters(expected)
            for name in expected.keys() - unused_parameters.keys():
                if get_all_parameters()[name].effect == "result":
                    assert actual[name] == expected[name], name


async def test_outline_rewords_moves_deletes_and_saves():
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press(*OPEN_OUTLINE_KEYS)
        assert "[red]C[/]" in driver.text
        await driver.press("enter", ":Course", "ctrl+s")
        await driver.press("down", "down", "enter", "tab", ":{winz}", "ctrl+s")
        assert "did you mean wins?" in driver.unwrapped_text
        await driver.press("backspace", "backspace", ":s}", "enter", ":Next", "ctrl+s")
        await driver.press("[", "d", "u", "end", "d")
        assert "not saved" in driver.text
        assert LESSON_PATH.read_text() == LESSON_TEXT

        await driver.press("s")
        lesson = load_lesson(LESSON_PATH)
        assert (lesson.title, load_titles()) == ("Course", ["B", "A"])
        assert lesson.steps[0].text == "{wins}\nNext"
        assert FIRST_STEP in LESSON_PATH.read_text()
        await driver.press("p")
        assert "Course 2/2 · A" in driver.text


async def test_capturing_again_updates_the_playing_step():
    LESSON_PATH.write_text('nodes = 30\n[[steps]]\ntitle = "A"\n[[steps]]\ntitle = "B"\nplay_from = 0.5\n')
    async with run_app(size=(80, 24)) as driver:
        await driver.press("T", "end", "enter", "t", "o", "T", "e", "c", "s", "escape")
        first_step, second_step = load_lesson(LESSON_PATH).steps
        assert (first_step.scenario["observed"], second_step.scenario["observed"]) == (None, 0.1)
        assert (second_step.title, second_step.play_from) == ("B", 0.5)
        assert driver.app.lesson_player.step == second_step


@pytest.mark.parametrize("leave_key", ["escape", "q", "ctrl+c", "ctrl+q"])
async def test_leaving_unsaved_outline_asks(leave_key):
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press(*OPEN_OUTLINE_KEYS, "down", "d", leave_key)
        assert "not saved. Discard" in driver.unwrapped_text
        await driver.press("n")
        assert "Deleted step 1" in driver.text
        await driver.press("escape", "y")
        assert len(driver.app.screen_stack) == 1
        assert LESSON_PATH.read_text() == LESSON_TEXT


async def test_leaving_typed_text_asks():
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press("A", "escape")
        assert len(driver.app.screen_stack) == 1
        await driver.press("A", "tab", ":Why", "escape", "n")
        assert driver.app.screen.inputs[1].value == "Why"
        await driver.press("escape", "y")
        assert len(driver.app.screen_stack) == 1


async def test_text_area_takes_a_burst_of_keys_and_a_paste():
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press("A")
        for key in ("tab", ":12", "backspace", ":3", "enter", ":4", "tab", ":5"):
            for event in _make_key_events(key):
                driver.app.post_message(event)
        await driver.wait_until_idle()
        driver.app.post_message(events.Paste("\x1b[31m6\x07\r\n7"))
        await driver.press("ctrl+s", "y")
        step = load_lesson(LESSON_PATH).steps[-1]
        assert (step.text, step.ask) == ("13\n4", "56\n7")


async def test_save_asks_if_the_file_has_changed():
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press(*OPEN_OUTLINE_KEYS, "down", "d")
        LESSON_PATH.write_text(LESSON_TEXT + "# Later\n")
        await driver.press("s", "n")
        assert LESSON_PATH.read_text().endswith("# Later\n")
        await driver.press("s", "y")
        assert load_titles() == ["B", "[red]C[/]"]


async def test_builtin_lesson_is_saved_as_a_copy():
    original_titles = load_titles(BUILTIN_LESSONS["tour"])
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press("T", "e", "down", "d", "s", "enter")
        assert "Saved my-tour.toml" in driver.text
    assert load_titles(Path("my-tour.toml")) == original_titles[1:]
    assert load_titles(BUILTIN_LESSONS["tour"]) == original_titles


async def test_lesson_that_cannot_be_edited_is_reported():
    LESSON_PATH.write_text('steps = [{title = "A"}]')
    async with run_app({"nodes": 30}, (80, 24)) as driver:
        await driver.press(*OPEN_OUTLINE_KEYS)
        assert "has its steps in one list" in driver.unwrapped_text
