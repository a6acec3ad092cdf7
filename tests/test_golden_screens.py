"""Text of the app's views and of the shipped lessons, compared with tests/golden/views/ and lessons/."""

import re

import pytest

from tests.app_driver import run_app

SCREEN_SIZE = (110, 32)
MAX_PAGE_COUNT = 8
MAX_LESSON_SCREEN_COUNT = 40
PLAYING_SYMBOL = "▶"
# Box drawing except the frame's side, block elements, geometric shapes, braille, and ASCII curve marks.
PLOT_MARKS = re.compile(r"[─━┃-◿⠀-⣿_]|(?<![\w%])[+×·]+(?![\w%])")

# For each view, the scenarios to open and the keys to press before the pages are read.
VIEW_CASES = {
    "epoch": [
        ({}, []),
        ({"observed": 0.1}, ["v", "e", "down"]),
        ({"watch": ("n700", "n1990")}, []),
        ({"stakes": "pools.csv", "threshold": 0.0, "slots": 100, "active_slots": 0.5}, ["a"]),
    ],
    "accuracy": [
        ({"trials": 10}, []),
        ({"trials": 0, "epochs": 10, "quantity": "win-probability"}, ["v", "o", "down", "right", "m"]),
        ({"trials": 0, "threshold": 0.0}, ["a"]),
    ],
    "nodes": [
        ({"nodes": 200}, []),
        ({"nodes": 8, "observed": 0.0001, "largest": 4}, []),
        ({"stakes": "pools.csv", "threshold": 0.01, "largest": 3}, ["v", "o", "k", "down"]),
    ],
    "exposure": [
        ({}, []),
        ({"nodes": 100, "stake": (0.01, 1.05e-4)}, ["v", "o", "down"]),
        ({"nodes": 100, "hostile_stake": 0.1, "stake": (0.001,)}, []),
    ],
    "observers": [
        ({}, []),
        ({"observers": 4, "rule": "online", "signal": "gaussian", "rounds": 20, "gossip_trials": 50}, []),
        (
            {"graph": "inputs/ring.txt", "data": "inputs/gaussian-samples.csv", "signal": "gaussian"},
            ["v", "R"],
        ),
    ],
    "threshold": [
        ({}, []),
        ({"nodes": 200, "stake": (0.0005,)}, ["right", "right"]),
        ({"nodes": 200, "hostile_stake": 0.2}, ["v", "h"]),
    ],
    "luck": [
        ({}, []),
        ({"file": "inputs/expected-blocks.csv"}, ["v", "down"]),
        ({"file": "inputs/blocks-only.csv", "observed_slots": 432_000}, []),
        ({"stake": (0.0002,)}, []),
    ],
}


def remove_plot_marks(screen_text):
    """Reduce each chart to its title, labels and legend. The curves' cells depend on rounding."""
    lines = []
    for line in screen_text.splitlines():
        if line.startswith("│"):
            line = " ".join(PLOT_MARKS.sub(" ", line).replace("│", " │ ").split())
            if not line.strip("│ "):
                continue
        lines.append(re.sub(r"([─━])\1{3,}", r"\1\1\1", line))
    return "\n".join(lines)


async def capture_screen(driver):
    """Return the screen's text, with any playback at its end."""
    if PLAYING_SYMBOL in driver.text:
        await driver.press("end")
    return remove_plot_marks(driver.text)


async def capture_pages(driver):
    """Press `g` until a page repeats, and return the text of each page."""
    pages = []
    while (page := await capture_screen(driver)) not in pages:
        pages.append(page)
        assert len(pages) <= MAX_PAGE_COUNT, "no page repeats"
        await driver.press("g")
    return pages


@pytest.mark.parametrize("view", VIEW_CASES)
async def test_view_matches_golden_file(view, assert_matches_golden):
    sections = []
    for scenario, keys in VIEW_CASES[view]:
        async with run_app(scenario, SCREEN_SIZE, view=view) as driver:
            await driver.press(*keys)
            for page_number, page in enumerate(await capture_pages(driver), 1):
                sections.append(f"=== scenario {scenario}, keys {keys}, screen {page_number}\n{page}")
    assert_matches_golden(f"views/{view}.txt", "\n\n".join(sections))


@pytest.mark.parametrize("size", [(80, 24), (140, 42)], ids=["80x24", "140x42"])
@pytest.mark.parametrize("view", VIEW_CASES)
async def test_default_view_matches_golden_file_at_size(view, size, assert_matches_golden):
    async with run_app(size=size, view=view) as driver:
        screens = await capture_pages(driver)
        await driver.press("i")
        screens.append(remove_plot_marks(driver.text))
    sections = [f"=== screen {number}\n{screen}" for number, screen in enumerate(screens, 1)]
    assert_matches_golden(f"views/{view}-{size[0]}x{size[1]}.txt", "\n\n".join(sections))


@pytest.mark.parametrize(
    ("lesson", "menu_key"), [("tour", "1"), ("minimum", "2"), ("luck", "3"), ("observers", "4")]
)
async def test_shipped_lesson_matches_golden_file(lesson, menu_key, assert_matches_golden):
    screens = []
    async with run_app(size=SCREEN_SIZE) as driver:
        await driver.press("end", "T", menu_key)
        while "PgUp back" in driver.text:
            screens.append(await capture_screen(driver))
            assert len(screens) <= MAX_LESSON_SCREEN_COUNT, "the lesson does not end"
            await driver.press("pagedown")
        assert screens, "the lesson did not start"
        screens.append(await capture_screen(driver))
    sections = [f"=== screen {number}\n{screen}" for number, screen in enumerate(screens, 1)]
    assert_matches_golden(f"lessons/{lesson}.txt", "\n\n".join(sections))
