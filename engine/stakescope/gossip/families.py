"""One-parameter exponential families, parameterized by the mean of their sufficient statistic ξ."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from stakescope.arrays import ArrayOrFloat, FloatArray, IntArray

HYPOTHESIS_GRID_SIZE = 14_001

_GRID_HALF_WIDTH = 7  # in units of the mean, its logarithm or its log-odds, depending on the grid
_MIN_DENOMINATOR = 1e-300
_MAX_EXPONENT = 700  # math.exp overflows a little above this


@dataclass(frozen=True)
class ExponentialFamily:
    """A family of distributions of one sample.

    The log-likelihood of `mean`, given a pair (Σξ, count), is
    Σξ·natural_parameter(mean) − count·log_normalizer(mean).
    """

    natural_parameter: Callable[[FloatArray], FloatArray]
    log_normalizer: Callable[[FloatArray], FloatArray]
    variance: Callable[[float], float]
    """Maps a mean to the variance of one sample."""
    sample_sum: Callable[[Generator, float, IntArray], np.ndarray]
    """Called with (rng, mean, counts). Draws Σξ over each number of samples in `counts`."""
    sample_partial_sum: Callable[[Generator, FloatArray, IntArray, IntArray], np.ndarray]
    """Called with (rng, sums, first_counts, remaining_counts). Draws Σξ over the first `first_counts`
    samples, given that these and `remaining_counts` further samples add up to `sums`."""
    build_grid: Callable[[float], FloatArray]
    """Maps a central mean to ascending candidate means around it."""
    min_value: float = 0.0
    max_value: float = math.inf
    is_discrete: bool = False
    """Whether ξ is an integer."""


def _build_linear_grid(center: float) -> FloatArray:
    return center + np.linspace(-_GRID_HALF_WIDTH, _GRID_HALF_WIDTH, HYPOTHESIS_GRID_SIZE)


def _build_log_grid(center: float) -> FloatArray:
    return center * np.exp(np.linspace(-_GRID_HALF_WIDTH, _GRID_HALF_WIDTH, HYPOTHESIS_GRID_SIZE))


def _build_log_odds_grid(center: float) -> FloatArray:
    odds = _build_log_grid(center / (1 - center))
    return odds / (1 + odds)


def _sample_gaussian_partial_sum(
    rng: Generator, sums: FloatArray, first_counts: IntArray, remaining_counts: IntArray
) -> FloatArray:
    fractions = first_counts / np.maximum(first_counts + remaining_counts, 1)
    return np.asarray(rng.normal(sums * fractions, np.sqrt(fractions * remaining_counts)))


def _sample_poisson_partial_sum(
    rng: Generator, sums: FloatArray, first_counts: IntArray, remaining_counts: IntArray
) -> IntArray:
    fractions = first_counts / np.maximum(first_counts + remaining_counts, 1)
    return rng.binomial(sums.astype(int), fractions)


def _sample_bernoulli_partial_sum(
    rng: Generator, sums: FloatArray, first_counts: IntArray, remaining_counts: IntArray
) -> IntArray:
    success_counts = sums.astype(int)
    failure_counts = first_counts + remaining_counts - success_counts
    return rng.hypergeometric(success_counts, failure_counts, first_counts)


def _sample_exponential_partial_sum(
    rng: Generator, sums: FloatArray, first_counts: IntArray, remaining_counts: IntArray
) -> FloatArray:
    """The first samples' fraction of the sum is beta-distributed. Gamma variates also allow a count of 0."""
    first_gammas = rng.gamma(first_counts)
    remaining_gammas = rng.gamma(remaining_counts)
    return np.asarray(sums * first_gammas / np.maximum(first_gammas + remaining_gammas, _MIN_DENOMINATOR))


SIGNAL_FAMILIES = {
    "gaussian": ExponentialFamily(
        natural_parameter=lambda mean: mean,
        log_normalizer=lambda mean: mean**2 / 2,
        variance=lambda mean: 1.0,
        sample_sum=lambda rng, mean, counts: rng.normal(mean * counts, np.sqrt(counts)),
        sample_partial_sum=_sample_gaussian_partial_sum,
        build_grid=_build_linear_grid,
        min_value=-math.inf,
    ),
    "poisson": ExponentialFamily(
        natural_parameter=np.log,
        log_normalizer=lambda mean: mean,
        variance=lambda mean: mean,
        sample_sum=lambda rng, mean, counts: rng.poisson(mean * counts),
        sample_partial_sum=_sample_poisson_partial_sum,
        build_grid=_build_log_grid,
        is_discrete=True,
    ),
    "bernoulli": ExponentialFamily(
        natural_parameter=lambda mean: np.log(mean) - np.log1p(-mean),
        log_normalizer=lambda mean: -np.log1p(-mean),
        variance=lambda mean: mean * (1 - mean),
        sample_sum=lambda rng, mean, counts: rng.binomial(counts, mean),
        sample_partial_sum=_sample_bernoulli_partial_sum,
        build_grid=_build_log_odds_grid,
        max_value=1.0,
        is_discrete=True,
    ),
    "exponential": ExponentialFamily(
        natural_parameter=lambda mean: -1 / mean,
        log_normalizer=np.log,
        variance=lambda mean: mean**2,
        sample_sum=lambda rng, mean, counts: rng.gamma(counts, mean),
        sample_partial_sum=_sample_exponential_partial_sum,
        build_grid=_build_log_grid,
    ),
}


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """A finite set of candidate means of one family, in ascending order."""

    family: ExponentialFamily
    means: FloatArray

    @cached_property
    def _coefficients(self) -> FloatArray:
        """The coefficients of Σξ and of the sample count in each log-likelihood, of shape (2, hypotheses)."""
        return np.stack([self.family.natural_parameter(self.means), -self.family.log_normalizer(self.means)])

    @cached_property
    def boundaries(self) -> FloatArray:
        """The sample mean at which each hypothesis and the next one are equally likely."""
        sum_steps, count_steps = np.diff(self._coefficients)
        with np.errstate(all="ignore"):
            boundaries = np.nan_to_num(-count_steps / sum_steps)
        # A boundary lies between its two means, except for rounding error.
        return np.asarray(np.clip(boundaries, self.means[:-1], self.means[1:]))

    def compute_log_likelihoods(self, pairs: FloatArray) -> FloatArray:
        """Return the log-likelihoods, of shape (..., hypotheses), of `pairs`, of shape (..., 2)."""
        return np.asarray(pairs @ self._coefficients)

    def compute_max_abs_log_likelihood(self, pairs: FloatArray) -> float:
        """Return the largest absolute log-likelihood of any hypothesis, given any row of `pairs`.

        A row's log-likelihood is unimodal, so only its mode and the two outermost hypotheses are evaluated.
        """
        sample_means = pairs[:, 0] / np.maximum(pairs[:, 1], 1)
        mode_indices = np.searchsorted(self.boundaries, sample_means)
        mode_values = (pairs * self._coefficients.T[mode_indices]).sum(axis=1)
        endpoint_values = pairs @ self._coefficients[:, [0, -1]]
        return float(max(np.abs(mode_values).max(), np.abs(endpoint_values).max()))

    def find_mle_mean(self, sample_mean: ArrayOrFloat) -> FloatArray:
        """Return the mean of the most likely hypothesis, or NaN where `sample_mean` is NaN."""
        mode_indices = np.searchsorted(self.boundaries, sample_mean)
        return np.where(np.isnan(sample_mean), np.nan, self.means[mode_indices])

    def compute_belief(self, pair: FloatArray, log_scale: float = 0.0) -> FloatArray:
        """Return the probability of each hypothesis: the softmax of the scaled log-likelihoods.

        Args:
            pair: One pair (Σξ, sample count).
            log_scale: The natural logarithm of the factor on the log-likelihoods. With 0, the result is the
                Bayes posterior under a uniform prior.
        """
        log_likelihoods = self.compute_log_likelihoods(pair)
        scale = math.exp(min(log_scale, _MAX_EXPONENT))
        with np.errstate(over="ignore"):
            weights = np.exp((log_likelihoods - log_likelihoods.max()) * scale)
        return np.asarray(weights / weights.sum())
