"""The time to link, the time to infer and the peak confidence of one stake."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from stakescope.config.options import LotteryOptions
from stakescope.model.estimators import CLAMPED, NAIVE
from stakescope.numerics.confidence_search import ConfidenceSearch
from stakescope.numerics.exact import compute_confidence
from stakescope.numerics.first_inference import compute_peak_confidence, make_confidence_search
from stakescope.numerics.privacy import (
    compute_normal_confidence,
    compute_slots_to_infer,
    compute_slots_to_infer_normal,
    compute_slots_to_link,
    compute_stake_privacy,
)
from tests.reference import compute_reference_win_probability
from tests.strategies import log_uniform_floats

PUBLISHED_OBSERVED_SHARE = 0.0006874561  # The q of the example in LIP 195.


@pytest.mark.parametrize(("observed", "expected"), [(1.0, 0.915965), (0.01, 0.143179)])
def test_normal_confidence_matches_published_values(observed, expected):
    confidence = compute_normal_confidence(LotteryOptions(observed=observed), 0.013476, 432_000)
    assert confidence == pytest.approx(expected, abs=5e-7)


def test_times_match_published_values():
    lottery = LotteryOptions(observed=PUBLISHED_OBSERVED_SHARE)
    assert compute_slots_to_link(lottery, 0.01, 0.5) == 1_966_216
    assert compute_slots_to_infer_normal(lottery, 0.01, 0.6) == pytest.approx(2.0093e8, abs=5e3)


def test_exact_confidence_and_times_match_reference_values():
    lottery = LotteryOptions()
    assert compute_confidence(lottery, 0.013476, 432_000)["naive"] == pytest.approx(0.9177, abs=5e-5)
    privacy = compute_stake_privacy(lottery, 0.01, 0.6)
    assert privacy.slots_to_infer["naive"] == 156_010
    assert privacy.slots_to_infer["normal"] == 138_129
    slots = np.arange(120_000, 130_000)
    reaches_level = compute_confidence(lottery, 0.01, slots)["naive"] >= 0.6
    assert slots[reaches_level.argmax()] == 127_645


@pytest.mark.parametrize(("stake", "estimator"), [(5e-5, "naive"), (1.05e-4, "clamped"), (0.0225, "clamped")])
def test_peak_confidence_uses_applicable_estimator(stake, estimator):
    privacy = compute_stake_privacy(LotteryOptions(slots=40_000), stake, 0.6)
    expected = compute_confidence(LotteryOptions(), stake, np.arange(1, 40_001))[estimator].max()
    search = make_confidence_search(LotteryOptions(slots=40_000), stake)
    assert compute_peak_confidence(search) == pytest.approx(expected)
    is_undeclared = estimator == "naive"
    assert (privacy.slots_to_infer["clamped"] is None) == is_undeclared
    assert (privacy.split is None) == is_undeclared


def test_normal_confidence_is_capped_at_one():
    lottery = LotteryOptions(active_slots=0.999, tolerance=0.9)
    assert compute_normal_confidence(lottery, 0.3, np.arange(1, 99)).max() == 1


def test_normal_time_to_infer_is_none_beyond_horizon():
    assert compute_slots_to_infer_normal(LotteryOptions(observed=1e-9), 1e-11, 0.6) is None


def test_time_to_infer_is_zero_at_threshold():
    privacy = compute_stake_privacy(LotteryOptions(), 1e-4, 0.3)
    assert privacy.slots_to_infer["clamped"] == 0
    assert privacy.split.is_sufficient is False


def test_time_to_infer_is_none_only_beyond_horizon():
    assert compute_slots_to_infer(ConfidenceSearch(LotteryOptions(observed=1e-6), NAIVE, 1e-11), 0.6) is None
    assert 1e13 < compute_slots_to_infer(ConfidenceSearch(LotteryOptions(), NAIVE, 1e-10), 0.6) < 2e13


@settings(max_examples=settings().max_examples // 2)
@given(
    stake=log_uniform_floats(0.1, 1.0),
    observed=st.sampled_from([1.0, 0.99, 0.7, 0.3]),
    tolerance=log_uniform_floats(0.1, 0.6),
    level=st.floats(0.05, 0.9),
    estimator=st.sampled_from([NAIVE, CLAMPED]),
)
def test_time_to_infer_matches_exhaustive_search(stake, observed, tolerance, level, estimator):
    lottery = LotteryOptions(active_slots=0.3, observed=observed, tolerance=tolerance, threshold=stake * 0.95)
    # The range is independent of the result: twice the wins of the normal approximation, plus a margin.
    win_count = 2 * (stats.norm.ppf((1 + level) / 2) / tolerance) ** 2 + 2 / tolerance + 5
    slots = np.arange(1, int(win_count / (observed * compute_reference_win_probability(stake, 0.3))))
    slots_below_level = slots[compute_confidence(lottery, stake, slots)[estimator.name] < level]
    assert slots_below_level.max(initial=0) < 0.8 * slots[-1], "the slot range is too short for this example"

    expected = slots_below_level[-1] + 1 if len(slots_below_level) else 0
    actual = compute_slots_to_infer(ConfidenceSearch(lottery, estimator, stake), level)
    assert actual == pytest.approx(expected, rel=0.005)
