"""Replaces floating-point residue with 0 in the metrics that people read. CSV and JSON keep raw values."""

from dataclasses import replace

import numpy as np

from stakescope.arrays import ArrayOrFloat, FloatArray
from stakescope.numerics.exact import AccuracyMetrics
from stakescope.numerics.monte_carlo import SimulatedMetrics
from stakescope.output.report import RowBlock

# The rounding and quadrature error of an exact bias, relative to the true value. An unbiased estimator gives
# up to 1.3e-10. The real bias of the naive stake, about 1/(2m) for m observed slots, is 5e-10 at the limit.
_EXACT_BIAS_TOLERANCE = 2e-10
# The relative rounding error of a difference of sums over the largest batch of trials. It is all that remains
# of variance = mse − bias², for example, when every trial gives the same estimate.
_TRIAL_SUM_TOLERANCE = 2e-10


def round_exact_metrics(metrics: AccuracyMetrics, true_values: FloatArray) -> AccuracyMetrics:
    """Return `metrics` with 0 for each bias that is within rounding error of 0."""
    bias = _round_to_zero(metrics.bias, _EXACT_BIAS_TOLERANCE * true_values)
    return replace(metrics, bias=bias, mse=metrics.variance + bias**2)


def round_simulated_metrics(metrics: SimulatedMetrics) -> SimulatedMetrics:
    """Return `metrics` with 0 for each charted value that is within rounding error of 0."""
    return replace(
        metrics,
        bias=_round_to_zero(metrics.bias, _TRIAL_SUM_TOLERANCE * np.sqrt(metrics.mse)),
        variance=_round_to_zero(metrics.variance, _TRIAL_SUM_TOLERANCE * metrics.mse),
    )


def round_simulated_rows(trial_count: int, block: RowBlock) -> RowBlock:
    """Return `block` with 0 for each simulated value that is within rounding error of 0.

    Exact rows are unchanged: their sums avoid cancellation, so a tiny value in them is a result.
    """
    if "mse_se" not in block:  # A summary, or a run without trials.
        return block
    is_simulated = np.asarray(block["method"]) == "simulated"
    tolerance = np.where(is_simulated, _TRIAL_SUM_TOLERANCE, 0.0)
    mse = np.asarray(block["mse"])
    max_errors = {
        "mean": tolerance * np.sqrt(mse),
        "variance": tolerance * mse,
        # This is the square root of a difference of sums, divided by the degrees of freedom.
        "mse_se": np.sqrt(tolerance / max(1, trial_count - 1)) * mse,
    }
    columns = dict(block)
    for name, max_error in max_errors.items():
        columns[name] = _round_to_zero(np.asarray(block[name]), max_error)
    return columns


def _round_to_zero(values: FloatArray, max_error: ArrayOrFloat) -> FloatArray:
    return np.where(np.abs(values) <= max_error, 0.0, values)
