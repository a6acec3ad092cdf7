"""The registry of estimators. Every result has one entry per estimator, keyed by its name."""

from collections.abc import Callable

from stakescope.arrays import ArrayOrFloat, FloatArray
from stakescope.model.estimators.clamped import CLAMPED as CLAMPED
from stakescope.model.estimators.estimator import Estimator as Estimator
from stakescope.model.estimators.naive import NAIVE as NAIVE
from stakescope.runtime.jit import jitable

ESTIMATORS = {estimator.name: estimator for estimator in (NAIVE, CLAMPED)}

ESTIMATOR_COUNT = len(ESTIMATORS)
"""A compile-time constant, which lets the compiler unroll a kernel's loop over the estimators."""


def compute_estimates(mle: FloatArray, threshold: float, stake: ArrayOrFloat = 1.0) -> dict[str, FloatArray]:
    """Return the result of `Estimator.estimate_stake` for every estimator, by name."""
    return {name: estimator.estimate_stake(mle, threshold, stake) for name, estimator in ESTIMATORS.items()}


def select_estimator(declared: bool) -> Estimator:
    """Return the clamped estimator for a declared node, and otherwise the naive one."""
    return CLAMPED if declared else NAIVE


def _build_dispatcher(first: Estimator, *others: Estimator) -> Callable[[int, float, float, bool], float]:
    """Return a jitable function that applies the estimator at a given index of the arguments.

    Compiled code cannot index a list of functions, so this builds a chain of nested calls instead.
    """
    transform = first.transform

    def apply_last(index: int, mle: float, floor: float, is_below_floor: bool) -> float:
        return float(transform(mle, floor, is_below_floor))

    if not others:
        return jitable(apply_last)
    apply_others = _build_dispatcher(*others)

    def apply_by_index(index: int, mle: float, floor: float, is_below_floor: bool) -> float:
        if index:
            return apply_others(index - 1, mle, floor, is_below_floor)
        return float(transform(mle, floor, is_below_floor))

    return jitable(apply_by_index)


apply_estimator = _build_dispatcher(*ESTIMATORS.values())
"""For kernels: `apply_estimator(index, mle, floor, is_below_floor)` calls that estimator's `transform`."""
