"""The minimum stakes that a design may have, with the Blend network that each one gives."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from stakescope.arrays import FloatArray, IntArray, get_unique_values
from stakescope.config.options import STAKE_TYPE
from stakescope.model.lottery import compute_tolerance_band, get_min_declared_stake
from stakescope.numerics.node_counts import count_affordable_nodes
from stakescope.studies.mitigate.target import PrivacyTarget

_MANTISSAS = np.arange(100.0, 1000.0)


@dataclass(frozen=True, eq=False)
class ThresholdGrid:
    """Arrays with one element for each candidate minimum, in ascending order."""

    thresholds: FloatArray
    shut_out_counts: IntArray
    node_counts: FloatArray
    """The honest and hostile nodes together."""
    hostile_shares: FloatArray


def build_threshold_grid(target: PrivacyTarget) -> ThresholdGrid:
    """Return the candidate minimums at which one path keeps the stake within the cover limit.

    The network shrinks as the minimum rises. If no candidate is high enough, the grid holds the highest.
    """
    thresholds = _list_thresholds(target)

    def is_covered(index: int) -> bool:
        node_counts = _evaluate_thresholds(target, thresholds[index : index + 1]).node_counts
        return bool(node_counts[0] <= target.max_copy_count)

    first_index = bisect_left(range(len(thresholds) - 1), True, key=is_covered)
    return _evaluate_thresholds(target, thresholds[first_index:])


def _evaluate_thresholds(target: PrivacyTarget, thresholds: FloatArray) -> ThresholdGrid:
    """Return the values of `build_blend_network` for all of `thresholds` at once."""
    attacker = target.options.attacker
    stakes = target.population.stakes
    # A threshold of 0 makes a node free, and the counts that divide by it infinite.
    is_positive = thresholds > 0
    node_prices = thresholds[is_positive] * get_min_declared_stake(1.0)
    shut_out_counts = stakes[::-1].searchsorted(thresholds * get_min_declared_stake(1.0))
    honest_counts = (len(stakes) - shut_out_counts).astype(float)
    if attacker.honest_nodes == "many":
        honest_counts[~is_positive] = math.inf
        honest_counts[is_positive] = count_affordable_nodes(stakes, node_prices)

    if attacker.hostile_nodes:
        hostile_shares = np.full(len(thresholds), attacker.hostile_nodes)
        with np.errstate(divide="ignore"):
            node_counts = honest_counts / (1 - hostile_shares)
    else:
        assert attacker.hostile_stake
        hostile_counts = np.floor(attacker.hostile_stake / node_prices)
        node_counts = honest_counts + hostile_counts
        hostile_shares = hostile_counts / node_counts
    return ThresholdGrid(thresholds, shut_out_counts, node_counts, hostile_shares)


def _list_thresholds(target: PrivacyTarget) -> FloatArray:
    """Return the current minimum and those of three significant digits, unless they give the stake away.

    A stated share of hostile nodes does not respond to the minimum, so the model cannot show what a lower one
    would risk. The candidates then start at the current minimum, if that does not give the stake away.
    """
    lottery = target.options.lottery
    stakes = target.population.stakes
    band_low = float(compute_tolerance_band(target.stake, lottery.tolerance)[0])
    lowest = max(STAKE_TYPE.minimum, min(float(stakes[-1]), band_low) / 2)
    exponents = range(math.floor(math.log10(lowest)) - 2, -1)
    # Dividing by an exact power of ten gives the float that parsing the decimal gives.
    thresholds = np.concatenate([_MANTISSAS / 10.0**-exponent for exponent in exponents])
    thresholds = get_unique_values(np.append(thresholds[thresholds >= lowest], lottery.threshold))
    is_candidate = (thresholds < band_low) & (thresholds <= stakes[0])
    if target.options.attacker.hostile_stake:
        is_candidate &= thresholds > 0
    elif lottery.threshold < band_low:
        is_candidate &= thresholds >= lottery.threshold
    return np.asarray(thresholds[is_candidate])
