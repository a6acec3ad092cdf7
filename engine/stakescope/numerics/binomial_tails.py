"""Binomial tails in constant time, by Temme's uniform expansion of the incomplete beta function."""

import math

from stakescope.numerics.binomial import MIN_SMOOTH_VARIANCE, compute_deviance, sum_binomial_pmf
from stakescope.runtime.jit import jitable

_MAX_DEVIANCE = 40  # Beyond this deviance, a tail is below exp(-40) and is treated as 0.


@jitable
def compute_interval_probability(first: float, last: float, n: float, p: float, complement: float) -> float:
    """Compute the probability that a binomial count lies in a closed interval.

    Args:
        first: The first count of the interval.
        last: The last count of the interval. It can be infinite.
        n: The number of trials.
        p: The success probability.
        complement: 1 − `p`.

    Returns:
        P(first ≤ X ≤ last) for X ~ Binomial(n, p).
    """
    if first > last or first > n:
        return 0.0
    if n * p * complement < MIN_SMOOTH_VARIANCE:
        return sum_binomial_pmf(first, last, n, p, complement)
    # Subtract the two tails on the interval's side of the mean, so that a small result keeps its precision.
    if last < n * p:
        at_most_last = _compute_incomplete_beta(n - last, last + 1, complement, p)
        below_first = _compute_incomplete_beta(n - first + 1, first, complement, p)
        return at_most_last - below_first
    at_least_first = _compute_incomplete_beta(first, n - first + 1, p, complement)
    above_last = _compute_incomplete_beta(last + 1, n - last, p, complement)
    return at_least_first - above_last


@jitable
def _compute_incomplete_beta(a: float, b: float, p: float, complement: float) -> float:
    """Return I_p(a, b), the probability that `a` successes occur before `b` failures.

    The result is exact to rounding if the binomial variance is at least MIN_SMOOTH_VARIANCE.
    """
    if a <= 0:
        return 1.0
    if b <= 0:
        return 0.0
    total = a + b
    deviance = compute_deviance(a, total * p) + compute_deviance(b, total * complement)
    is_below_mean = a * complement < b * p
    if deviance > _MAX_DEVIANCE:
        return 1.0 if is_below_mean else 0.0

    # As a function of z, the signed root of twice the deviance, the density is the standard normal density
    # times 1 + Σ fⱼ·zʲ. Each fⱼ is a polynomial in `even` and `odd`, which are even and odd in `skew`.
    signed_root = math.sqrt(max(deviance, 0.0))
    if not is_below_mean:
        signed_root = -signed_root
    z = math.sqrt(2) * signed_root
    skew = (b - a) / math.sqrt(total * a * b)
    inverse_total = 1 / total
    even = skew * skew + 3 * inverse_total
    odd = skew * (2 * skew * skew + 9 * inverse_total)
    even_squared = even * even

    # Integration by parts gives Φ(z) − Φ′(z)·Σ dⱼ·zʲ / (1 + d₁), where dⱼ = fⱼ₊₁ + (j + 2)·dⱼ₊₂.
    d7 = -even * (even_squared * even * (1 / 829440) + odd * odd * (1 / 4082400))
    d6 = even_squared * odd * (1 / 51030)
    d5 = 7 * d7 - even_squared * even * (1 / 10368) - odd * odd * (1 / 48600)
    d4 = 6 * d6 + even * odd * (1 / 5670)
    d3 = 5 * d5 + even_squared * (1 / 864)
    d2 = 4 * d4 - odd * (1 / 135)
    d1 = 3 * d3 + even * (1 / 12)
    d0 = 2 * d2 - skew * (1 / 3)
    series = d0 + z * (d1 + z * (d2 + z * (d3 + z * (d4 + z * (d5 + z * (d6 + z * d7))))))
    return math.erfc(-signed_root) / 2 - math.exp(-deviance) * series / (math.sqrt(2 * math.pi) * (1 + d1))
