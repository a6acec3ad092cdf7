"""The naive estimator of LIP 192, which is the maximum-likelihood estimate itself."""

from stakescope.arrays import FloatArray
from stakescope.model.estimators.estimator import Estimator
from stakescope.runtime.jit import jitable


@jitable
def _transform_mle(mle: float, floor: float, is_below_floor: bool) -> float:
    return mle


def _invert_estimate(estimate: FloatArray, floor: float) -> FloatArray:
    return estimate


NAIVE = Estimator(
    name="naive",
    description="The likeliest stake: log(1 − k/m) / log(1 − f), at most 1.",
    transform=_transform_mle,
    inverse=_invert_estimate,
)
