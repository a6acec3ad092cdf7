"""The clamped estimator of LIP 192, which uses the fact that a declared node holds at least α₀."""

import numpy as np

from stakescope.arrays import FloatArray
from stakescope.model.estimators.estimator import Estimator
from stakescope.runtime.jit import jitable


@jitable
def _transform_mle(mle: float, floor: float, is_below_floor: bool) -> float:
    if is_below_floor:
        return floor
    return mle


def _invert_estimate(estimate: FloatArray, floor: float) -> FloatArray:
    return np.where(estimate >= floor, estimate, -1.0)


CLAMPED = Estimator(
    name="clamped",
    description="The naive guess, but never under the minimum: max(naive, α₀).",
    transform=_transform_mle,
    inverse=_invert_estimate,
    needs_declaration=True,
)
