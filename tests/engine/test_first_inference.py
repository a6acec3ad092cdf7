"""The first crossing of the level and the peak confidence, against an evaluation of every slot count."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stakescope.config.options import LotteryOptions
from stakescope.numerics.exact import compute_confidence
from stakescope.numerics.first_inference import (
    compute_peak_confidence,
    compute_slots_to_first_infer,
    make_confidence_search,
)
from tests.strategies import log_uniform_floats


@pytest.mark.parametrize(
    ("stake", "level", "expected"), [(0.01, 0.6, 127_645), (0.05, 0.6, 25_558), (0.02, 0.9, 258_908)]
)
def test_first_inference_matches_reference_values(stake, level, expected):
    assert compute_slots_to_first_infer(make_confidence_search(LotteryOptions(), stake), level) == expected


def test_peak_confidence_matches_reference_value():
    search = make_confidence_search(LotteryOptions(), 0.01)
    assert compute_peak_confidence(search) == pytest.approx(0.870188, abs=5e-7)


@pytest.mark.parametrize("observed", [1, 1e-6])
def test_stake_that_the_clamp_gives_away_is_inferred_from_the_start(observed):
    search = make_confidence_search(LotteryOptions(observed=observed), 1.05e-4)
    assert compute_slots_to_first_infer(search, 0.9) == 0


def test_first_inference_beyond_the_longest_horizon_is_never():
    search = make_confidence_search(LotteryOptions(observed=1e-9, threshold=0), 1e-7)
    assert compute_slots_to_first_infer(search, 0.6) is None


@given(
    stake=log_uniform_floats(0.05, 0.9),
    observed=st.sampled_from([1, 0.95, 0.4]),
    tolerance=st.sampled_from([0.1, 0.3]),
    level=st.floats(0.1, 0.7),
)
def test_first_inference_is_the_first_slot_count_at_the_level(stake, observed, tolerance, level):
    lottery = LotteryOptions(observed=observed, active_slots=0.5, tolerance=tolerance)
    slots = max(1, compute_slots_to_first_infer(make_confidence_search(lottery, stake), level))
    confidence = compute_confidence(lottery, stake, np.arange(1, slots + 1))["clamped"]
    assert confidence[-1] >= level
    assert (confidence[:-1] < level).all()
