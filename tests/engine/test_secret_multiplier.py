"""Confidence under withholding and noise, against published values, SciPy sums and direct simulation."""

import math

import numpy as np
import pytest
from scipy import optimize, stats

from stakescope.config.options import LotteryOptions
from stakescope.numerics.secret_multiplier import compute_secret_peak

LOTTERY = LotteryOptions()
# The reference values for withholding come from a grid of constants, which misses the best by up to 0.004.
TOLERANCES = {"noise": 6e-4, "withhold": 4.5e-3}


def compute_final_confidence(kind, size, slots, lottery=LOTTERY, stake=0.01):
    return compute_secret_peak(lottery, stake, kind, size, slots=slots, min_observed_slots=slots)


@pytest.mark.parametrize(
    ("kind", "size", "expected"),
    [
        ("noise", 0.1, [0.591, 0.673, 0.682]),
        ("noise", 0.2, [0.362, 0.381, 0.383]),
        ("withhold", 0.2, [0.700, 0.860, 0.898]),
        ("withhold", 0.3, [0.545, 0.587, 0.599]),
    ],
)
def test_final_confidence_matches_reference(kind, size, expected):
    actual = [compute_final_confidence(kind, size, epochs * LOTTERY.slots) for epochs in (1, 10, 73)]
    assert actual == pytest.approx(expected, abs=TOLERANCES[kind])


@pytest.mark.parametrize(
    ("kind", "expected"), [("noise", [0.097, 0.117, 0.119]), ("withhold", [0.265, 0.294, 0.300])]
)
def test_size_for_level_matches_reference(kind, expected):
    def find_size(slots):
        return optimize.brentq(lambda size: compute_final_confidence(kind, size, slots) - 0.6, 0.01, 0.9)

    actual = [find_size(epochs * LOTTERY.slots) for epochs in (1, 10, 73)]
    assert actual == pytest.approx(expected, abs=TOLERANCES[kind] / 2 + 5e-4)


def compute_reference_curve(lottery, stake, kind, size, max_slots):
    """Return the confidence at every slot count, from the mixed distribution of wins, with q = 1."""
    rate = -math.log1p(-lottery.active_slots)
    quantiles = (np.arange(1500) + 0.5) / 1500
    if kind == "noise":
        probabilities = -np.expm1(-rate * stake * stats.gamma.ppf(quantiles, size**-2, scale=size**2))
    else:
        probabilities = -math.expm1(-rate * stake) * (1 - size * quantiles)
    low = (1 - lottery.tolerance) * stake
    high = (1 + lottery.tolerance) * stake
    pmfs = np.zeros((len(probabilities), max_slots + 1))
    pmfs[:, 0] = 1
    curve = []
    for slots in range(1, max_slots + 1):
        wins = pmfs[:, :slots] * probabilities[:, None]
        pmfs[:, :slots] -= wins
        pmfs[:, 1 : slots + 1] += wins
        pmf = pmfs[:, 1:slots].mean(axis=0)
        estimates = -np.log1p(-np.arange(1, slots) / slots) / rate
        if kind == "noise":
            curve.append(pmf[(low <= estimates) & (estimates <= high)].sum())
        else:
            cumulative = np.append(0, pmf.cumsum())
            stops = estimates.searchsorted(estimates * high / low, side="right")
            curve.append((cumulative[stops] - cumulative[:-1]).max(initial=0))
    return np.array(curve)


@pytest.mark.parametrize("kind", ["noise", "withhold"])
@pytest.mark.parametrize(
    ("active_slots", "stake", "tolerance", "size"),
    [(0.5, 0.2, 0.1, 0.05), (0.5, 0.2, 0.1, 0.3), (0.5, 0.05, 0.3, 0.9), (0.75, 0.3, 0.2, 0.4)],
)
def test_peak_is_the_maximum_over_every_slot(kind, active_slots, stake, tolerance, size):
    lottery = LotteryOptions(active_slots=active_slots, tolerance=tolerance)
    peaks = np.maximum.accumulate(compute_reference_curve(lottery, stake, kind, size, 400))
    for slots in (12, 57, 200, 400):
        excess = compute_secret_peak(lottery, stake, kind, size, slots=slots) - peaks[slots - 1]
        assert abs(excess) < 1e-3, slots


def test_peak_with_partial_observation_bounds_a_simulation_closely():
    lottery = LotteryOptions(observed=0.2)
    generator = np.random.default_rng(1)
    rate = -math.log1p(-lottery.active_slots)
    confidences = []
    for slots in np.linspace(0.93, 1, 30) * 2_000_000:
        observed = generator.binomial(int(slots), 0.2, 50_000)
        multipliers = generator.gamma(100, 0.01, 50_000)
        wins = generator.binomial(observed, -np.expm1(-rate * 0.01 * multipliers))
        confidences.append(np.mean(np.abs(-np.log1p(-wins / observed) / rate - 0.01) <= 0.001))
    peak = compute_secret_peak(lottery, 0.01, "noise", 0.1, slots=2_000_000)
    assert 0 < peak - max(confidences) < 0.012


def test_noise_above_the_cover_limit_counts_as_a_right_guess():
    peak = compute_secret_peak(LOTTERY, 0.01, "noise", 0.2, slots=10**9, cover_limit=0.0105)
    assert peak == pytest.approx(stats.gamma.sf(0.9, 25, scale=0.04), abs=1e-3)


@pytest.mark.parametrize("kind", ["noise", "withhold"])
def test_no_secret_hides_a_stake_that_the_clamp_gives_away(kind):
    assert compute_secret_peak(LOTTERY, 1.05e-4, kind, 1.0, slots=1000) == 1
