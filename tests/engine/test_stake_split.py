"""The smallest split of a stake, compared with evaluating every part count at every slot."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stakescope.config.options import LotteryOptions
from stakescope.model.estimators import CLAMPED
from stakescope.numerics.confidence_search import ConfidenceSearch
from stakescope.numerics.exact import compute_confidence
from stakescope.numerics.stake_split import StakeSplit, find_stake_split
from tests.strategies import log_uniform_floats, log_uniform_integers


def search_peak(lottery, stake):
    return ConfidenceSearch(lottery, CLAMPED, stake).compute_peak_confidence(lottery.slots)


def compute_exhaustive_peak(lottery, stake):
    return compute_confidence(lottery, stake, np.arange(1, lottery.slots + 1))["clamped"].max()


@pytest.mark.parametrize(
    ("stake", "observed", "level", "part_count", "peak"),
    [(0.0225, 1, 0.6, 8, 0.595), (0.01, 1, 0.6, 4, 0.559), (0.0126, 0.657, 0.5, 5, None)],
)
def test_split_matches_reference_values(stake, observed, level, part_count, peak):
    split = find_stake_split(LotteryOptions(observed=observed), stake, level)
    assert split.part_count == part_count
    assert split.is_sufficient
    if peak is not None:
        assert round(split.peak_confidence, 3) == peak


def test_split_is_smallest_when_larger_counts_are_insufficient():
    lottery = LotteryOptions(observed=0.4447, threshold=0)
    stake = 0.08425
    level = 0.3797
    sufficient_counts = [count for count in range(1, 55) if search_peak(lottery, stake / count) < level]
    assert find_stake_split(lottery, stake, level).part_count == sufficient_counts[0] == 40
    assert 50 not in sufficient_counts


@pytest.mark.parametrize("threshold", [0, 1e-7])
def test_split_bisects_thousands_of_parts(threshold):
    lottery = LotteryOptions(threshold=threshold)
    split = find_stake_split(lottery, 0.9, 0.3)
    assert split.part_count > 2000
    assert split.peak_confidence < 0.3 <= search_peak(lottery, 0.9 / (split.part_count - 1))


def test_peak_confidence_exceeds_level_when_final_confidence_does_not():
    lottery = LotteryOptions()
    part_stake = 0.0225 / 7
    assert compute_confidence(lottery, part_stake, 432_000)["clamped"] == pytest.approx(0.592, abs=5e-4)
    assert search_peak(lottery, part_stake) == pytest.approx(0.627, abs=5e-4)


def test_split_is_insufficient_near_threshold():
    assert not find_stake_split(LotteryOptions(), 1.05e-4, 0.6).is_sufficient


@settings(max_examples=settings().max_examples // 2)
@given(
    stake=log_uniform_floats(0.05, 1.0),
    observed=st.sampled_from([1.0, 1.0, 0.9, 0.3]),
    tolerance=log_uniform_floats(0.05, 0.5),
    level=st.floats(0.05, 0.999),
    threshold=log_uniform_floats(0.015, 0.05),
    slots=log_uniform_integers(1, 1000),
)
def test_split_matches_exhaustive_search(stake, observed, tolerance, level, threshold, slots):
    lottery = LotteryOptions(
        observed=observed, tolerance=tolerance, threshold=threshold, slots=slots, active_slots=0.3
    )
    max_count = int(stake / threshold * (1 + 1e-13))
    peaks = np.array([compute_exhaustive_peak(lottery, stake / count) for count in range(1, max_count + 1)])
    split = find_stake_split(lottery, stake, level)
    assert split.peak_confidence == pytest.approx(peaks[split.part_count - 1], abs=1e-6)
    assert split.is_sufficient == (peaks < level).any()
    if split.is_sufficient:
        assert split.part_count == 1 + (peaks < level).argmax()
    else:
        assert split.peak_confidence == pytest.approx(peaks.min(), abs=2e-3)


@pytest.mark.parametrize(
    ("stake", "level", "parameters"),
    [
        (0.9, 0.45, {"threshold": 0.004, "slots": 4000, "active_slots": 0.3}),
        (0.03, 0.3, {"threshold": 0, "slots": 20_000}),
        (0.03, 0.2, {"threshold": 1e-5, "slots": 12_000, "observed": 0.9}),
        # Here 33 parts are sufficient, but some larger counts are not.
        (
            0.405,
            0.649,
            {"threshold": 0, "slots": 308, "active_slots": 0.75, "observed": 0.6, "tolerance": 0.537},
        ),
    ],
)
def test_split_into_many_parts_is_smallest(stake, level, parameters):
    lottery = LotteryOptions(**parameters)
    for part_count in itertools.count(1):
        peak = compute_exhaustive_peak(lottery, stake / part_count)
        if peak < level:
            break
    assert part_count > 16
    expected = StakeSplit(part_count, pytest.approx(peak, abs=1e-6), is_sufficient=True)
    assert find_stake_split(lottery, stake, level) == expected
