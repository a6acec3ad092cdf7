"""`make screenshots`: an image of each view, of a lesson, of pins and of a figure, and an animated epoch."""

import asyncio
import os
from pathlib import Path

from PIL import Image

import stakescope
from screenshots.screen_image import render_screen_image
from stakescope.registry import STUDIES_BY_VIEW
from tests.app_driver import run_app

OUTPUT_DIRECTORY = Path(__file__).parent
DEFAULT_SIZE = (120, 32)
EPOCH_SIZE = (200, 55)
LESSON_SIZE = (80, 24)
ANIMATION_SIZE = (88, 26)
FRAME_COUNT = 48
PLAYBACK_SECONDS = 20.001
"""Just over the time that an epoch plays, so that the last frame is complete."""
SCENARIOS_BY_VIEW = {"luck": {"wins": (7, 11, 8, 6, 9, 5, 7, 4, 6, 3), "expected": (9.0,)}}
SWEEP_KEYWORDS = {
    "threshold": ["0.001%", "0.01%", "0.1%"],
    "observed": [1, 0.1, 0.01],
    "epochs": [1, 10, 100],
    "distribution": ["lomax", "lognormal"],
}


def capture_image(driver):
    return render_screen_image(driver.strips, *driver.app.size)


def save_screenshot(driver, name):
    capture_image(driver).save(OUTPUT_DIRECTORY / f"{name}.png", optimize=True)


async def save_view(view):
    size = EPOCH_SIZE if view == "epoch" else DEFAULT_SIZE
    async with run_app(SCENARIOS_BY_VIEW.get(view), size=size, view=view) as driver:
        if hasattr(driver.app.view, "playback"):
            await driver.press("end")
        save_screenshot(driver, view)


async def save_lesson():
    async with run_app(size=LESSON_SIZE, theme="light") as driver:
        await driver.press("t", "t", "t")
        save_screenshot(driver, "tour")


async def save_pins():
    async with run_app(size=DEFAULT_SIZE, view="exposure") as driver:
        await driver.press("v", "o", "v", "o")
        save_screenshot(driver, "pins")


def save_sweep_figure():
    stakescope.exposure(**SWEEP_KEYWORDS).figure(3).savefig(OUTPUT_DIRECTORY / "memo.png", dpi=120)


async def save_animation():
    frames = []
    async with run_app(size=ANIMATION_SIZE) as driver:
        for frame_number in range(1, FRAME_COUNT + 1):
            driver.now = PLAYBACK_SECONDS * frame_number / FRAME_COUNT
            driver.app.view.update_playback()
            await driver.wait_until_idle()
            frames.append(capture_image(driver))
    # A nearly finished epoch comes first, for viewers that show only one frame.
    poster = frames[-2]
    palette = poster.quantize(255, Image.Quantize.MAXCOVERAGE)
    images = [frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in (poster, *frames)]
    durations_ms = [1500, *[200] * (FRAME_COUNT - 1), 3000]
    images[0].save(
        OUTPUT_DIRECTORY / "epoch.gif", save_all=True, append_images=images[1:], duration=durations_ms, loop=0
    )


async def main():
    for view in STUDIES_BY_VIEW:
        await save_view(view)
    await save_lesson()
    await save_pins()
    save_sweep_figure()
    await save_animation()


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    asyncio.run(main())
