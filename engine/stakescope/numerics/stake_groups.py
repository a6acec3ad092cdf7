"""A list of stakes as weighted groups, which bounds the cost of the adversary who knows the list."""

import math
from dataclasses import dataclass

import numpy as np

from stakescope.arrays import FloatArray, IntArray
from stakescope.model.lottery import compute_tolerance_band

MAX_UNGROUPED_COUNT = 5000
"""Up to this number of stakes, each is a group of its own and the results are exact."""

_BINS_PER_WINDOW = 129  # An odd count lets a window be centered on a bin.


@dataclass(frozen=True, eq=False)
class StakeGroups:
    """Groups of nearly equal stakes, in ascending order.

    Attributes:
        stakes: The stake that represents each group, as a share of the total.
        node_counts: The number of nodes in each group.
        window_stops: One estimate is correct for all the groups in range(i, window_stops[i]).
    """

    stakes: FloatArray
    node_counts: FloatArray
    window_stops: IntArray


def group_stakes(ascending: FloatArray, tolerance: float, pivot: float, added_count: int = 0) -> StakeGroups:
    """Group a long list into geometric bins. A short list keeps one group per stake.

    A window is a whole number of bins, so grouping only restricts the adversary's estimates to a grid whose
    step is under 1% of the tolerance band's width. The cost does not grow with the length of the list.

    Args:
        ascending: The stake shares in ascending order.
        tolerance: γ.
        pivot: A stake that has a group, of which it is the center. It must be listed or added.
        added_count: The number of nodes with the stake `pivot` to add to the list.
    """
    if len(ascending) > MAX_UNGROUPED_COUNT:
        return _bin_stakes(ascending, tolerance, pivot, added_count)
    stakes = ascending.copy()
    node_counts = np.ones(len(stakes))
    if added_count:
        pivot_index = stakes.searchsorted(pivot)
        stakes = np.insert(stakes, pivot_index, pivot)
        node_counts = np.insert(node_counts, pivot_index, added_count)
    return StakeGroups(stakes, node_counts, find_window_stops(stakes, tolerance))


def find_window_stops(ascending: FloatArray, tolerance: float) -> IntArray:
    """Return the exclusive end of the window that starts at each of the stakes `ascending`.

    The tolerance bands of all stakes in a window contain the upper end of the first stake's band.
    """
    band_low, band_high = compute_tolerance_band(ascending, tolerance)
    return np.searchsorted(band_low, band_high, side="right")


def _bin_stakes(ascending: FloatArray, tolerance: float, pivot: float, added_count: int) -> StakeGroups:
    unit_low, unit_high = compute_tolerance_band(1.0, tolerance)
    bin_width = math.log(unit_high / unit_low) / _BINS_PER_WINDOW
    first_bin = min(0, math.floor(math.log(ascending[0] / pivot) / bin_width) - 1)
    last_bin = max(0, math.ceil(math.log(ascending[-1] / pivot) / bin_width) + 1)
    if last_bin - first_bin < len(ascending):
        bins = np.arange(first_bin, last_bin + 1)
    else:
        bins = np.union1d(np.round(np.log(ascending / pivot) / bin_width).astype(np.int64), [0])
    starts = np.searchsorted(ascending, pivot * np.exp((bins - 0.5) * bin_width))
    starts[0] = 0
    node_counts = np.diff(starts, append=len(ascending))
    stakes = ascending[np.minimum(starts + node_counts // 2, len(ascending) - 1)]
    stakes[bins == 0] = pivot
    node_counts = node_counts + (bins == 0) * float(added_count)

    is_occupied = node_counts > 0
    bins = bins[is_occupied]
    window_stops = np.searchsorted(bins, bins + _BINS_PER_WINDOW)
    return StakeGroups(stakes[is_occupied], node_counts[is_occupied], window_stops)
