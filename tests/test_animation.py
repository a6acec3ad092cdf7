"""Animated GIFs: their frames against plain redraws, their progress, and whole files."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageSequence

from stakescope.charts import animation
from stakescope.charts.figure import draw_charts
from stakescope.charts.figure_options import FigureOptions
from stakescope.output.report import Selection
from stakescope.registry import STUDIES
from stakescope.runtime.progress import use_progress_listener
from stakescope_tui.files import save_animation


@pytest.fixture(autouse=True)
def _use_few_frames(monkeypatch, tmp_path):
    monkeypatch.setattr(animation, "FRAME_COUNT", 5)
    monkeypatch.chdir(tmp_path)


def read_frames(file):
    return [np.asarray(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(Image.open(file))]


def count_differing_pixels(first, second):
    return np.count_nonzero(np.abs(first - second).max(axis=2) > 60)


@pytest.mark.parametrize("command", ["epoch", "observers"])
def test_frames_match_figures_drawn_at_the_playhead(command):
    report = STUDIES[command].build_report({"observers": 30} if command == "observers" else {})
    file = io.BytesIO()
    options = FigureOptions(is_bare=True)
    animation.write_animation(report, file, options)
    frames = read_frames(file)
    assert len(frames) == 5
    for index in (1, 2, 4):
        position = index / 4
        charts = []
        for name in report.animation.chart_names:
            chart = report.chart_builders[name](Selection(position=position))
            if name not in report.animation.redrawn_chart_names:
                chart = chart.truncate_at(position)
            charts.append(chart)
        figure = draw_charts(charts, "", "", options)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="png", dpi=animation.LONG_SIDE_PIXELS / figure.get_figwidth())
        (expected,) = read_frames(buffer)
        # The rows of the event strip and of the legends are excluded: a plain redraw rescales them.
        rows = slice(0, int(0.72 * len(expected)))
        error = count_differing_pixels(frames[index][rows], expected[rows])
        assert error < 0.25 * count_differing_pixels(frames[index - 1][rows], expected[rows])
    assert (frames[-1][0, 0] == 255).all()


@pytest.mark.parametrize("line", ["epoch --axis absolute --near 0", "observers --panel 4", "epoch --summary"])
def test_command_writes_a_looping_gif_of_the_given_shape(line, run):
    status, out, err = run(f"{line} --figure play.gif --figure-size 8x4.5")
    assert (status, err, bool(out)) == (0, "", True)
    with Image.open("play.gif") as image:
        assert (image.n_frames, image.info["loop"]) == (5, 0)
        assert image.size == pytest.approx((1200, 675), abs=2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("accuracy --trials 0", "only epoch and observers have an animation"),
        ("epoch --seed 1 --seed 2", "an animation shows one run"),
        ("observers --panel 3", "does not change during playback"),
    ],
)
def test_command_without_an_animation_is_refused(line, message, run, tmp_path):
    status, out, err = run(f"{line} --figure play.gif")
    assert (status, out, list(tmp_path.iterdir())) == (2, "", [])
    assert message in err


def test_cancelled_animation_keeps_the_previous_file(tmp_path):
    path = tmp_path / "play.gif"
    path.write_bytes(b"previous")
    fractions = []

    def cancel_halfway(task, fraction):
        if task != "drawing frames":
            return
        fractions.append(fraction)
        if fraction > 0.5:
            raise KeyboardInterrupt

    report = STUDIES["epoch"].build_report({})
    with use_progress_listener(cancel_halfway), pytest.raises(KeyboardInterrupt):
        save_animation(report, path)
    assert sorted(set(fractions)) == [0, 0.2, 0.4, 0.6]
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"previous")


def test_requests_choose_the_charts_and_their_nodes():
    report = STUDIES["epoch"].build_report({})
    selections = []

    def build_chart(selection):
        selections.append(selection)
        return report.chart_builders["top"](selection)

    recording_report = replace(report, chart_builders={"top": build_chart})
    animation.write_animation(recording_report, io.BytesIO(), requests=[("top", Selection(2))])
    assert selections == [Selection(2)]
