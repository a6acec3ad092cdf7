"""Round values for sweeps on a logarithmic scale."""

from stakescope.model.population import Population

_EXPONENTS = range(-15, 10)
_LOWEST_THRESHOLD_TO_MEAN_STAKE = 0.002


def make_decade_steps(mantissas: tuple[float, ...], low: float, high: float) -> list[float]:
    """Return each of `mantissas` times each power of ten, where that is from `low` to `high` inclusive."""
    steps = []
    for exponent in _EXPONENTS:
        for mantissa in mantissas:
            # Parsing gives the float nearest to the decimal value, which multiplication does not.
            step = float(f"{mantissa}e{exponent}")
            if low <= step <= high:
                steps.append(step)
    return steps


def get_lowest_threshold(population: Population) -> float:
    """Return the usual start of a sweep over thresholds: a small fraction of the mean stake."""
    return _LOWEST_THRESHOLD_TO_MEAN_STAKE / len(population)
