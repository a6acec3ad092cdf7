"""Slow, direct implementations of what the kernels compute. The symbols are those of docs/model.md."""

import numpy as np
from scipy import stats

# Each estimator as a function of the naive estimate and the floor.
REFERENCE_ESTIMATORS = {"naive": lambda naive, floor: naive, "clamped": np.maximum}


def compute_reference_win_probability(stake, active_slots):
    return -np.expm1(stake * np.log1p(-active_slots))


def compute_reference_estimate(wins, observed, active_slots):
    """Return the naive stake estimate, capped at 1."""
    with np.errstate(divide="ignore"):
        return np.minimum(1, np.log1p(-wins / observed) / np.log1p(-active_slots))


def is_within_reference_tolerance(estimate, true_value, tolerance):
    low = true_value * (1 - tolerance) * (1 - 1e-9)
    high = true_value * (1 + tolerance) * (1 + 1e-9)
    return (estimate >= low) & (estimate <= high)


def get_likely_counts(min_trials, max_trials, probability):
    """Return the binomial counts with a non-negligible probability for any trial count in the range."""
    radius = 9 * np.sqrt(max_trials * probability * (1 - probability))
    if probability < 1:
        radius += 12
    first = max(0, int(min_trials * probability - radius))
    last = min(max_trials, int(max_trials * probability + radius) + 1)
    return np.arange(first, last + 1)


def enumerate_outcomes(lottery, stake, slots):
    """Return broadcastable arrays of m, of k, and of the probability of (m, k) given m ≥ 1."""
    win_probability = compute_reference_win_probability(stake, lottery.active_slots)
    observed = get_likely_counts(slots, slots, lottery.observed)
    observed = observed[observed >= 1, None]
    wins = get_likely_counts(observed.min(), observed.max(), win_probability)[None]
    weights = stats.binom.pmf(observed, slots, lottery.observed) * stats.binom.pmf(
        wins, observed, win_probability
    )
    return observed, np.minimum(wins, observed), weights / weights.sum()


def compute_reference_metrics(lottery, stake, slots, quantity="stake"):
    """Return [mean, variance, MSE, confidence] by estimator name, from the double sum over m and k."""
    observed, wins, weights = enumerate_outcomes(lottery, stake, slots)
    if quantity == "stake":
        naive = compute_reference_estimate(wins, observed, lottery.active_slots)
        true_value = stake
        floor = lottery.threshold
    else:
        naive = wins / observed
        true_value = compute_reference_win_probability(stake, lottery.active_slots)
        floor = compute_reference_win_probability(lottery.threshold, lottery.active_slots)

    metrics = {}
    for name, estimator in REFERENCE_ESTIMATORS.items():
        estimates = estimator(naive, floor)
        mean = (weights * estimates).sum()
        variance = (weights * (estimates - mean) ** 2).sum()
        mse = (weights * (estimates - true_value) ** 2).sum()
        confidence = (weights * is_within_reference_tolerance(estimates, true_value, lottery.tolerance)).sum()
        metrics[name] = [mean, variance, mse, confidence]
    return metrics


def compute_fit_p_value(samples, distribution):
    """Return the p-value of a chi-squared test of integer `samples` against a SciPy `distribution`."""
    bin_edges = np.unique(distribution.ppf(np.linspace(0.002, 0.998, 40)))
    expected = np.diff(distribution.cdf(bin_edges), prepend=0, append=1) * len(samples)
    actual = np.bincount(np.searchsorted(bin_edges, samples), minlength=len(expected))
    is_possible = expected >= 1e-9
    assert not actual[~is_possible].any()
    statistic = ((actual - expected)[is_possible] ** 2 / expected[is_possible]).sum()
    return stats.chi2.sf(statistic, is_possible.sum() - 1)
