"""Stakes given as amounts, and times given as durations."""

import numpy as np
import pytest
from hypothesis import given

import stakescope
from stakescope.charts.specification import Axis
from stakescope.charts.ticks import compute_ticks
from stakescope.config.options import STAKE_TYPE
from stakescope.output.report import Selection
from stakescope.registry import STUDIES
from tests.app_driver import run_app
from tests.strategies import log_uniform_floats


@pytest.mark.parametrize("command", ["accuracy", "exposure"])
def test_amount_is_converted_to_a_share_and_both_are_reported(command):
    function = getattr(stakescope, command)
    amount_result = function(stake="5M", threshold="2.18M", total_stake="21.8B")
    share_result = function(stake=5e6 / 21.8e9)
    assert amount_result.summary.items() > share_result.summary.items()
    assert amount_result.rows["stake"].tolist() == share_result.rows["stake"].tolist()
    assert amount_result.sentences[-1] == "Of a total stake of 21.8B, 2.18M is 0.01% and 5M is 0.0229%."


def test_amount_uses_the_file_total_by_default(write):
    result = stakescope.epoch(
        stakes=write("pool,stake\na,700\nb,200\nc,100\n"), threshold=150, top=1, near=0, watch_stake=210
    )
    assert result.summary["declared"] == 2
    assert result.rows["node"].tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"stake": "5M"}, "stake='5M' is above 1, so it is an amount; give total_stake"),
        ({"stake": "5B", "total_stake": "21.8M"}, "no share of a total stake of 21.8M"),
        ({"stake": "5M", "total_stake": "sum"}, "needs a stake file"),
        ({"stake": "5M ADA"}, "no unit but k, M, B or T"),
        ({"stake": "0.0005k"}, "an amount must be above 1"),
        ({"stake": "150%"}, "at most 100%"),
        ({"total_stake": "21.8B"}, "total_stake would have no effect"),
    ],
)
def test_invalid_amount_is_rejected(keywords, cause):
    with pytest.raises(stakescope.InputError, match=cause):
        stakescope.exposure(**keywords)


def test_unused_amount_needs_no_total(write):
    saved = write('threshold = "5M"', "s.toml")
    with_amount, without_amount = (
        stakescope.observers(signal="gaussian", scenario=path) for path in (saved, None)
    )
    assert with_amount.sentences == without_amount.sentences


@given(log_uniform_floats(1e-15, 1e40))
def test_displayed_stake_parses_back_exactly(value):
    for stake in (value, float(f"{value:.3g}")):
        assert STAKE_TYPE.parse_text(STAKE_TYPE.format_for_display(stake)) == stake


def test_times_scale_with_slot_seconds():
    result = stakescope.exposure(preset="mina")
    assert result.sentences[1].startswith("In 7.4 days")
    assert result.rows["slots_to_link"][0] == 67
    assert "1.6 hours" in result.sentences[2]
    assert "1.6 hours" in repr(result).splitlines()[-1]
    assert compute_ticks(Axis(0, 7140, unit="time", seconds_per_unit=90), 4)[-1] == (5760, "6d")


async def test_app_shows_amounts_and_times():
    async with run_app({"slot_seconds": 2.0, "threshold": 5e6, "total_stake": 1e10}, (120, 32)) as driver:
        await driver.press("end")
        assert "day 10.0 of 10" in driver.unwrapped_text
        assert "10d" in driver.text
        assert "5M is 0.05%" in driver.unwrapped_text


@pytest.mark.parametrize("command", ["epoch", "accuracy", "nodes", "exposure", "observers"])
def test_duration_of_whole_epochs_matches_epochs(command):
    function = getattr(stakescope, command)
    shared_keywords = {"preset": "logos", "observed": 0.3}
    by_duration = function(duration="15 Days", **shared_keywords)
    by_epochs = function(epochs=2, **shared_keywords)
    assert by_duration.summary == by_epochs.summary
    assert repr(by_duration.rows) == repr(by_epochs.rows)
    assert by_duration.sentences == [
        *by_epochs.sentences,
        "The time observed is 1,296,000 slots, or 2 epochs of 7.5 days.",
    ]


@pytest.mark.parametrize(
    ("duration", "seconds"), [("36h", 129_600), ("18w", 10_886_400), ("2y", 63_115_200), ("1,5 d", 129_600)]
)
def test_duration_may_be_a_fraction_of_an_epoch(duration, seconds):
    assert (
        stakescope.epoch(duration=duration, slot_seconds=20, top=1, near=0).rows["slot"][0] == seconds // 20
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("epoch --duration 18", "must be a number and h, d, w or y"),
        ("epoch --duration 3m", "must be a number and h, d, w or y"),
        ("epoch --duration 0d", "must be from"),
        ("epoch --duration 40y", "shorten --duration"),
        ("epoch --duration 1h --slot-seconds 86400", "--duration 1h is shorter than one slot"),
        ("epoch --duration 2y --epochs 1", "--epochs would have no effect: --duration"),
        ("--duration 2y --epochs 3", "--epochs would have no effect: --duration"),
    ],
)
def test_invalid_duration_is_rejected(line, cause, run):
    status, _, error = run(line)
    assert status == 2
    assert cause in error


def test_duration_and_epochs_override_each_other_in_a_file(write):
    def get_last_slot(saved, **keywords):
        return stakescope.epoch(scenario=write(saved, "s.toml"), top=1, near=0, **keywords).rows["slot"][0]

    assert (
        get_last_slot("epochs = 7", duration="1d") == get_last_slot('epochs = 1\nduration = "1d"') == 86_400
    )
    assert get_last_slot('duration = "1d"', epochs=2) == 864_000


def test_epochs_sweep_and_captions_state_the_duration():
    report = STUDIES["exposure"].build_report({"duration": "18w", "sweep": "epochs", "nodes": 50})
    (rows,) = report.iter_blocks()
    chart = report.chart_builders["epochs"](Selection())
    index = rows["epochs"].tolist().index(25.2)
    assert rows["slots"][index] == 10_886_400
    assert rows["exposed_naive"][index] == report.summary["exposed_naive"]
    assert (np.diff(rows["exposed_best"]) > 0).all()
    assert "5-day epochs" in chart.title
    assert chart.reference_lines[0].label == "126 days"
    assert "126 days (25.2 epochs of 5 days)" in report.caption
    assert "50 days (10 epochs of 5 days)" in STUDIES["epoch"].build_report({"epochs": 10}).caption


async def test_duration_and_epochs_clear_each_other_in_the_app():
    async with run_app({"epochs": 3}, (80, 24), view="exposure") as driver:
        driver.app.update_scenario({"duration": "18w"})
        await driver.wait_until_idle()
        assert driver.app.scenario["epochs"] == 1
        assert "126 days (25.2 epochs of 5 days)" in driver.unwrapped_text
        assert "To hide for 126 days" in driver.unwrapped_text
        await driver.press("e")
        assert driver.app.scenario["duration"] is None
        assert "50 days (10 epochs of 5 days)" in driver.unwrapped_text
