"""Binomial probabilities at a cost that does not grow with the trial count.

Every function takes both the success probability `p` and its `complement`, 1 − p, because either one can be
too close to 1 to derive the other. Counts are floats: they exceed 2**63 on long horizons, and quadrature
evaluates the probability mass function (PMF) between integers.
"""

import math

import numpy as np

from stakescope.runtime.jit import jitable

MIN_SMOOTH_VARIANCE = 400.0
"""From this variance on, the PMF is smooth enough to sum by quadrature."""

ATANH_SERIES_LIMIT = 0.02
"""The largest argument for which `compute_atanh_remainder` is exact to rounding."""

NEGLIGIBLE_TERM_RATIO = 1e-17
"""A term this much smaller than a sum does not change the sum in double precision."""

_LOG_TWO_PI = math.log(2 * math.pi)
_TAIL_EXPONENT = 37.0  # The support bounds exclude a probability below exp(-37) on each side.

_SMALL_LOG_FACTORIALS = np.array([math.lgamma(n + 1) for n in range(4096)])
_MIN_STIRLING_SERIES_COUNT = 16
_SMALL_STIRLING_ERRORS = np.array(
    [
        math.log(math.factorial(n) / n**n) + n - (_LOG_TWO_PI + math.log(n)) / 2
        for n in range(1, _MIN_STIRLING_SERIES_COUNT)
    ]
)

_GAUSS_POINT_COUNT = 44
_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(_GAUSS_POINT_COUNT)
# The Euler–Maclaurin correction from an integral that starts at a − 1/2 to a sum that starts at a, expressed
# as weights at a − 2, a − 1, a and a + 1.
_ENDPOINT_WEIGHTS = np.array([17.0, -291.0, 291.0, -17.0]) / 5760
QUADRATURE_POINT_COUNT = _GAUSS_POINT_COUNT + 2 * len(_ENDPOINT_WEIGHTS)


@jitable
def _compute_stirling_error(n: float) -> float:
    """Return log(n!) minus Stirling's approximation of it, for n ≥ 1."""
    if n < _MIN_STIRLING_SERIES_COUNT:
        return float(_SMALL_STIRLING_ERRORS[int(n) - 1])
    inverse = 1 / n
    square = inverse * inverse
    return inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square * (1 / 1680 - square / 1188))))


@jitable
def compute_log_factorial(n: float) -> float:
    """Return log(n!) for a whole n ≥ 0, from a table or from Stirling's series."""
    if n < len(_SMALL_LOG_FACTORIALS):
        return float(_SMALL_LOG_FACTORIALS[int(n)])
    return (n + 0.5) * math.log(n) - n + _LOG_TWO_PI / 2 + 1 / (12 * n)


@jitable
def compute_atanh_remainder(x: float) -> float:
    """Return atanh(x) − x from its Taylor series, for |x| ≤ ATANH_SERIES_LIMIT."""
    square = x * x
    return x * square * (1 / 3 + square * (1 / 5 + square * (1 / 7 + square * (1 / 9))))


@jitable
def compute_deviance(count: float, mean: float) -> float:
    """Return count·log(count / mean) + mean − count, without cancellation when `count` is near `mean`."""
    relative_difference = (count - mean) / (count + mean)
    if abs(relative_difference) > ATANH_SERIES_LIMIT:
        return count * math.log(count / mean) + mean - count
    return (count - mean) * relative_difference + 2 * count * compute_atanh_remainder(relative_difference)


@jitable
def compute_log_pmf(count: float, n: float, p: float, complement: float) -> float:
    """Compute the logarithm of the binomial PMF in Loader's saddle-point form.

    Args:
        count: The number of successes, from 0 to `n`. Away from both ends, it need not be an integer.
        n: The number of trials.
        p: The success probability.
        complement: 1 − `p`.

    Returns:
        log P(X = count) for X ~ Binomial(n, p), which is −inf for an impossible count.
    """
    if p == 0 or complement == 0:
        if count == n * p:
            return 0.0
        return -math.inf
    if count <= 0:
        return n * _compute_log_probability(complement, p)
    if count >= n:
        return n * _compute_log_probability(p, complement)
    failures = n - count
    stirling = _compute_stirling_error(n) - _compute_stirling_error(count) - _compute_stirling_error(failures)
    log_scale = _LOG_TWO_PI + math.log(count * failures / n)
    success_deviance = compute_deviance(count, n * p)
    failure_deviance = compute_deviance(failures, n * complement)
    return stirling - success_deviance - failure_deviance - log_scale / 2


@jitable
def _compute_log_probability(p: float, complement: float) -> float:
    """Return log(p), computed from whichever argument is smaller and therefore more precise."""
    if complement < 0.5:
        return math.log1p(-complement)
    return math.log(p)


@jitable
def compute_support_bounds(n: float, p: float, complement: float) -> tuple[float, float]:
    """Find the counts of Binomial(n, p) that have a non-negligible probability, by Bernstein's inequality.

    Args:
        n: The number of trials.
        p: The success probability.
        complement: 1 − `p`.

    Returns:
        The first and the last count, inclusive. Each excluded tail has a probability below exp(−37).
    """
    mean = n * p
    if p == 0 or complement == 0:
        return mean, mean
    discriminant = _TAIL_EXPONENT * _TAIL_EXPONENT / 9 + 2 * _TAIL_EXPONENT * n * p * complement
    radius = _TAIL_EXPONENT / 3 + math.sqrt(discriminant)
    return max(0.0, np.floor(mean - radius)), min(n, np.ceil(mean + radius))


@jitable
def get_quadrature_point(index: int, first: float, last: float) -> tuple[float, float]:
    """Get one point of a rule that sums a smooth function over a range of integers.

    The rule is Gauss–Legendre quadrature with an Euler–Maclaurin correction at each end.

    Args:
        index: The index of the point, below QUADRATURE_POINT_COUNT.
        first: The first integer of the sum.
        last: The last integer of the sum, inclusive.

    Returns:
        The position at which to evaluate the function, and the weight of that value.
    """
    if index < _GAUSS_POINT_COUNT:
        half_width = (last - first + 1) / 2
        return (first + last) / 2 + half_width * _GAUSS_NODES[index], half_width * _GAUSS_WEIGHTS[index]
    offset = (index - _GAUSS_POINT_COUNT) // 2
    if index % 2:
        return first - 2 + offset, _ENDPOINT_WEIGHTS[offset]
    return last + 2 - offset, _ENDPOINT_WEIGHTS[offset]


@jitable
def sum_binomial_pmf(first: float, last: float, n: float, p: float, complement: float) -> float:
    """Return P(first ≤ X ≤ last) for X ~ Binomial(n, p), summed term by term.

    The cost grows with the variance. `binomial_tails.compute_interval_probability` handles any variance.
    """
    support_first, support_last = compute_support_bounds(n, p, complement)
    if first <= support_first and last >= support_last:
        return 1.0
    first = max(first, support_first)
    last = min(last, support_last)
    if first > last:
        return 0.0

    # Sum outward from the mode, so that the terms decrease and each loop can stop early.
    mode = min(max(np.floor((n + 1) * p), first), last)
    mode_probability = math.exp(compute_log_pmf(mode, n, p, complement))
    odds = p / complement
    total = mode_probability
    term = mode_probability
    for step in range(int(last - mode)):
        term *= odds * (n - mode - step) / (mode + step + 1)
        total += term
        if term < NEGLIGIBLE_TERM_RATIO * total:
            break
    term = mode_probability
    for step in range(int(mode - first)):
        term *= (mode - step) / (odds * (n - mode + step + 1))
        total += term
        if term < NEGLIGIBLE_TERM_RATIO * total:
            break
    return total
