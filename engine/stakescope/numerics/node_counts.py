"""Count the Blend nodes that a population can pay for, at many thresholds at once."""

import numpy as np

from stakescope.arrays import FloatArray
from stakescope.runtime.jit import Kernel
from stakescope.runtime.threads import run_in_chunks

_INTERPRETED_SECONDS_PER_THRESHOLD = 1e-3


def count_affordable_nodes(descending_stakes: FloatArray, node_prices: FloatArray) -> FloatArray:
    """Return the sum of ⌊stake / price⌋ over `descending_stakes`, for each of the positive `node_prices`."""
    counts = np.empty(len(node_prices))
    sum_counts = _sum_node_counts.select_implementation(_INTERPRETED_SECONDS_PER_THRESHOLD * len(node_prices))
    run_in_chunks(
        "counting nodes",
        len(node_prices),
        lambda chunk: sum_counts(descending_stakes, node_prices[chunk], counts[chunk]),
    )
    return counts


@Kernel
def _sum_node_counts(stakes: FloatArray, node_prices: FloatArray, counts: FloatArray) -> None:
    """Fill `counts`. An exponential search skips each run of stakers with the same number of nodes."""
    for price_index in range(len(node_prices)):
        price = node_prices[price_index]
        total = 0.0
        index = 0
        while index < len(stakes) and stakes[index] >= price:
            node_count = np.floor(stakes[index] / price)
            step = 1
            while index + step < len(stakes) and stakes[index + step] / price >= node_count:
                step *= 2
            run_length = max(1, step // 2)
            total += node_count * run_length
            index += run_length
        counts[price_index] = total
