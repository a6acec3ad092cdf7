"""The properties that the exact sums and the searches require of every registered estimator."""

import numpy as np
import pytest

from stakescope.model.estimators import CLAMPED, ESTIMATORS, apply_estimator
from tests.reference import REFERENCE_ESTIMATORS

FLOORS = [0.0, 1e-4, 0.3]
MLE_GRID = np.append(0, np.geomspace(1e-6, 1, 3000))


@pytest.mark.parametrize("floor", FLOORS)
@pytest.mark.parametrize("name", ESTIMATORS)
def test_estimator_is_monotonic_and_consistent_with_its_inverse(name, floor):
    estimator = ESTIMATORS[name]
    estimates = estimator.estimate_stake(MLE_GRID, floor)
    assert (np.diff(estimates) >= 0).all(), (
        "exact confidence needs an estimate that is non-decreasing in the MLE"
    )
    values = np.geomspace(1.234e-6, 0.987, 300)
    mle_bounds = estimator.inverse(values, floor)
    np.testing.assert_array_equal(MLE_GRID[:, None] <= mle_bounds, estimates[:, None] <= values)


@pytest.mark.parametrize("floor", FLOORS)
@pytest.mark.parametrize("name", ESTIMATORS)
def test_array_and_kernel_forms_match_reference(name, floor):
    assert name in REFERENCE_ESTIMATORS, f"add {name} to REFERENCE_ESTIMATORS in tests/reference.py"
    expected = REFERENCE_ESTIMATORS[name](MLE_GRID, floor)
    np.testing.assert_allclose(ESTIMATORS[name].estimate_stake(MLE_GRID, floor), expected)
    index = list(ESTIMATORS).index(name)
    kernel_estimates = [apply_estimator(index, mle, floor, mle < floor) for mle in MLE_GRID]
    np.testing.assert_allclose(kernel_estimates, expected)


def test_unknown_stake_counts_as_declared():
    estimates = CLAMPED.estimate_stake(np.zeros(3), 0.1, np.array([np.nan, 0.05, 0.1]))
    np.testing.assert_array_equal(estimates, [0.1, np.nan, 0.1])
