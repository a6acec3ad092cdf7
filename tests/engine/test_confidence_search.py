"""Searches of confidence over the slot count, compared with evaluating every slot."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stakescope
from stakescope.config.options import LotteryOptions
from stakescope.model.estimators import CLAMPED, NAIVE
from stakescope.numerics.confidence_search import ConfidenceSearch
from stakescope.numerics.exact import compute_confidence
from stakescope.numerics.privacy import compute_slots_to_infer
from stakescope.runtime.progress import use_progress_listener
from tests.reference import compute_reference_metrics
from tests.strategies import log_uniform_floats, log_uniform_integers


@given(
    stake=log_uniform_floats(1e-3, 1.0),
    observed=st.sampled_from([1.0, 0.95, 0.3]),
    tolerance=log_uniform_floats(0.03, 0.6),
    slots=log_uniform_integers(1, 8000),
    estimator=st.sampled_from([NAIVE, CLAMPED]),
)
def test_peak_confidence_matches_exhaustive_search(stake, observed, tolerance, slots, estimator):
    lottery = LotteryOptions(observed=observed, tolerance=tolerance, threshold=0.9 * stake)
    expected = compute_confidence(lottery, stake, np.arange(1, slots + 1))[estimator.name].max()
    actual = ConfidenceSearch(lottery, estimator, stake).compute_peak_confidence(slots)
    assert actual == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("stake", "observed", "active_slots", "tolerance", "slots"),
    [
        # Integer slot counts beat against integer win counts.
        (0.8720, 0.9922, 0.4959, 0.0135, 242),
        (0.0215, 0.9487, 0.99999, 0.0101, 691),
        (0.3402, 0.9965, 0.5898, 0.0334, 3381),
        # Only a few slots are unobserved.
        (0.02133, 0.9996, 0.1073, 0.5007, 2040),
        (0.1526, 0.9998, 0.99936, 0.0155, 341),
        # Losses are rarer than wins, so they determine the jumps.
        (0.5, 0.7, 0.9999, 0.06, 6000),
    ],
)
def test_search_matches_exhaustive_search_on_irregular_curves(
    stake, observed, active_slots, tolerance, slots
):
    lottery = LotteryOptions(observed=observed, active_slots=active_slots, tolerance=tolerance, threshold=0)
    search = ConfidenceSearch(lottery, CLAMPED, stake)
    confidence = compute_confidence(lottery, stake, np.arange(1, slots + 1))["naive"]
    assert search.compute_peak_confidence(slots) == pytest.approx(confidence.max(), abs=1e-9)
    for level in np.linspace(confidence[slots // 2 :].min(), confidence.max(), 40)[1:-1]:
        assert search.find_last_slot_below(level, slots) == np.flatnonzero(confidence < level)[-1] + 1


def test_slowest_search_reports_progress_in_few_steps():
    lottery = LotteryOptions(active_slots=1 - 1e-12, observed=0.5, tolerance=0.001)
    fractions = []

    def record_progress(task, fraction):
        if task == "searching":
            fractions.append(fraction)

    with use_progress_listener(record_progress):
        slots = compute_slots_to_infer(ConfidenceSearch(lottery, CLAMPED, 0.03), 0.999999)
    before, after = compute_confidence(lottery, 0.03, np.array([slots - 1, slots]))["clamped"]
    assert before < 0.999999 <= after
    assert 1 < len(fractions) < 30
    assert fractions == sorted(fractions)
    assert fractions[-1] <= 1


def test_search_finds_shallow_last_minimum():
    rows = stakescope.threshold(preset="logos", paths=1, fallback="off", stake=0.003).rows
    slots = int(rows["slots_to_infer"][11])
    # After the previous crossing, at 4,806,118 slots, confidence drops just below the level once more.
    assert slots == 4_864_395
    lottery = LotteryOptions(active_slots=1 / 30, observed=rows["observed"][11])
    *_, before = compute_reference_metrics(lottery, 0.003, slots - 1)["naive"]
    *_, after = compute_reference_metrics(lottery, 0.003, slots)["naive"]
    assert before < 0.6 <= after
