"""The definition of an estimator.

Notation: α₀ is the minimum stake; φ is a node's win probability in one slot.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stakescope.arrays import ArrayOrFloat, BoolArray, FloatArray
from stakescope.model.lottery import is_declared


@dataclass(frozen=True)
class Estimator:
    """A function of the maximum-likelihood estimate (MLE) and the floor.

    The floor is the threshold α₀ when a stake is estimated, and φ(α₀) when a win probability is estimated.

    Attributes:
        name: The key of this estimator in results and output.
        description: One sentence for users.
        transform: A `jitable` function of `(mle, floor, is_below_floor)` that returns the estimate. It must
            be non-decreasing in `mle`, and smooth for each value of `is_below_floor`, because the exact sums
            integrate the two branches separately. `mle` can be an array.
        inverse: A function of `(estimate, floor)` that returns the greatest MLE whose estimate is at most
            `estimate`, or a negative number if there is none.
        needs_declaration: Whether the estimator is applicable only to declared nodes.
    """

    name: str
    description: str
    transform: Callable[[Any, float, bool], Any]
    inverse: Callable[[FloatArray, float], FloatArray]
    needs_declaration: bool = False

    def is_applicable(self, stake: ArrayOrFloat, threshold: float) -> BoolArray:
        """Return whether the estimator applies to `stake`. An unknown (NaN) stake counts as declared."""
        return np.asarray(is_declared(stake, threshold) | np.isnan(stake) | (not self.needs_declaration))

    def estimate_stake(self, mle: FloatArray, threshold: float, stake: ArrayOrFloat = 1.0) -> FloatArray:
        """Convert maximum-likelihood estimates to this estimator's estimates.

        Args:
            mle: The maximum-likelihood stake shares.
            threshold: α₀.
            stake: The true stake shares, which only decide whether the estimator is applicable.

        Returns:
            The estimated stake shares, with NaN where the estimator is not applicable.
        """
        below_floor = self.transform(mle, threshold, True)
        above_floor = self.transform(mle, threshold, False)
        estimates = np.where(mle < threshold, below_floor, above_floor)
        return np.where(self.is_applicable(stake, threshold), estimates, np.nan)
