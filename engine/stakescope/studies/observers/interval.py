"""The confidence interval of the estimate from all observers' data."""

import math

lazy from scipy import special

from stakescope.gossip.base_signal import Signal

POOLED_COVERAGE = 0.95


def compute_pooled_interval(signal: Signal) -> tuple[float, float]:
    """Compute the exact, equal-tailed confidence interval of `signal.pooled_estimate`.

    The interval is Clopper and Pearson's for a stake or a Bernoulli mean, Garwood's for a Poisson mean, and
    from the gamma or normal distribution of the sum otherwise. A Gaussian sample has a variance of 1.

    Returns:
        The bounds in the unit of an estimate, with a coverage of at least `POOLED_COVERAGE`. They are NaN
        if there is no sample.
    """
    total, count = signal.totals.sum(axis=0).tolist()
    if not count:
        return math.nan, math.nan
    tail = (1 - POOLED_COVERAGE) / 2
    family = "bernoulli" if signal.is_stake else signal.options.observer_data.signal
    if family == "bernoulli":
        low = special.betaincinv(total, count - total + 1, tail) if total else 0.0
        high = special.betainccinv(total + 1, count - total, tail) if total < count else 1.0
    elif family == "poisson":
        low = special.gammaincinv(total, tail) / count if total else 0.0
        high = special.gammainccinv(total + 1, tail) / count
    elif family == "exponential":
        low = total / special.gammainccinv(count, tail)
        high = total / special.gammaincinv(count, tail)
    elif family == "gaussian":
        margin = -special.ndtri(tail) / math.sqrt(count)
        low = total / count - margin
        high = total / count + margin
    else:
        raise ValueError(f"no confidence interval is defined for signal={family!r}")
    return float(signal.to_estimate(low)), float(signal.to_estimate(high))
