"""Binomial probabilities, compared with mpmath and SciPy."""

import math

import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from stakescope.numerics.binomial import compute_log_pmf
from stakescope.numerics.binomial_tails import compute_interval_probability
from tests.strategies import log_uniform_floats, log_uniform_integers


@given(log_uniform_integers(1, 10**13), log_uniform_floats(1e-13, 0.99), st.floats(-7, 7))
def test_log_pmf_matches_high_precision(n, p, z_score):
    count = round(n * p + z_score * math.sqrt(n * p * (1 - p) + 1))
    count = min(n, max(0, count))
    with mpmath.workdps(50):
        expected = (
            mpmath.log(mpmath.binomial(n, count)) + count * mpmath.log(p) + (n - count) * mpmath.log1p(-p)
        )
    assert compute_log_pmf(float(count), float(n), p, 1 - p) == pytest.approx(float(expected), abs=2e-8)


@given(log_uniform_integers(1, 10**9), log_uniform_floats(1e-9, 0.999), st.floats(-10, 10), st.floats(0, 10))
def test_interval_probability_matches_scipy(n, p, z_score, width):
    deviation = math.sqrt(n * p * (1 - p)) + 1
    first = math.floor(n * p + z_score * deviation)
    last = first + math.floor(width * deviation)
    expected = stats.binom.pmf(range(first, last + 1), n, p).sum()  # SciPy's CDF loses precision at n = 1e9.
    actual = compute_interval_probability(float(first), float(last), float(n), p, 1 - p)
    assert actual == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("n", [1599, 1600, 1601, 4000])
def test_interval_probability_is_accurate_on_both_sides_of_variance_limit(n):
    for last in range(n // 2 - 150, n // 2 + 150, 7):
        actual = compute_interval_probability(0.0, float(last), float(n), 0.5, 0.5)
        assert actual == pytest.approx(stats.binom.cdf(last, n, 0.5), abs=5e-11)


@pytest.mark.parametrize(("n", "p"), [(1601, 0.5), (4500, 0.1), (10**15, 2**-41), (60_000, 1 - 2**-7)])
def test_temme_expansion_is_exact_to_rounding_at_minimum_variance(n, p):
    mean = round(n * p)
    deviation = round((n * p * (1 - p)) ** 0.5)
    with mpmath.workdps(40):
        pmf = {}
        for count in range(mean - 12 * deviation, mean + 12 * deviation):
            pmf[count] = mpmath.binomial(n, count) * mpmath.mpf(p) ** count * mpmath.mpf(1 - p) ** (n - count)
        for first_z_score, last_z_score in ((-11, -6), (-11, -1), (-1, 2), (0, 0), (1, 11), (6, 11)):
            first = mean + first_z_score * deviation
            last = mean + last_z_score * deviation
            expected = float(sum(pmf[count] for count in range(first, last + 1)))
            actual = compute_interval_probability(float(first), float(last), float(n), p, 1 - p)
            assert abs(actual - expected) < min(1e-12, 1e-9 * expected)
