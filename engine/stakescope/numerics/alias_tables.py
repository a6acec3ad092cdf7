"""Alias tables that sample the observed slots m and the observed wins k in constant time.

Table 0 samples m. Given m, k is a sum of independent binomials: table 1 samples the wins for the smallest
plausible m, and each base-64 digit of the excess over that minimum selects one of 64 more tables. A few small
tables therefore serve every m.

Three arrays describe the tables. `parameters` has a row (n, p, 1 − p) per table, and `layout` has a row
(offset, length, minimum value). `entries` holds the tables consecutively. An entry is one 64-bit word: the
probability of keeping the entry, in fixed point, in the high 44 bits, and its alias in the low 20 bits.

Notation: φ is a node's win probability in one slot; q is the share of slots observed.
"""

import math

import numpy as np

from stakescope.arrays import FloatArray, IntArray
from stakescope.numerics.binomial import compute_log_pmf, compute_support_bounds
from stakescope.runtime.jit import jitable

OBSERVED_TABLE = 0
BASE_WINS_TABLE = 1
FIRST_DIGIT_TABLE = 2

DIGIT_BITS = 6
RADIX = 1 << DIGIT_BITS
MAX_DIGIT_COUNT = 6

# The columns of `layout`.
OFFSET = 0
LENGTH = 1
MIN_VALUE = 2

_MAX_TABLE_COUNT = FIRST_DIGIT_TABLE + RADIX * MAX_DIGIT_COUNT
_MAX_RECURRENCE_PROBABILITY = 0.01
_PROBABILITY_BITS = np.uint64(44)
_PROBABILITY_SCALE = 2.0**44
_ALIAS_BITS = np.uint64(20)
_ALIAS_MASK = np.uint64(2**20 - 1)


def allocate_table_plan() -> tuple[FloatArray, IntArray]:
    """Return uninitialized `parameters` and `layout` arrays for `plan_tables`."""
    return np.empty((_MAX_TABLE_COUNT, 3)), np.empty((_MAX_TABLE_COUNT, 3), np.int64)


@jitable
def plan_tables(
    slot_count: float, observed_share: float, hazard: float, parameters: FloatArray, layout: IntArray
) -> int:
    """Fill `parameters` and `layout` for the given T, q and −log(1 − φ), and return the table count."""
    min_observed, max_observed = compute_support_bounds(slot_count, observed_share, 1 - observed_share)
    min_observed = max(min_observed, 1.0)
    max_excess = max_observed - min_observed
    digit_count = 0
    while int(max_excess) >> (DIGIT_BITS * digit_count):
        digit_count += 1

    table_count = FIRST_DIGIT_TABLE + RADIX * digit_count
    offset = 0
    for table in range(table_count):
        if table == OBSERVED_TABLE:
            n = slot_count
            p = observed_share
            complement = 1 - observed_share
            min_value = min_observed
            max_value = max_observed
        else:
            n = min_observed
            if table >= FIRST_DIGIT_TABLE:
                digit_index = (table - FIRST_DIGIT_TABLE) // RADIX
                digit = (table - FIRST_DIGIT_TABLE) % RADIX
                n = min(max_excess, float(digit << (DIGIT_BITS * digit_index)))
            p = -math.expm1(-hazard)
            complement = math.exp(-hazard)
            min_value, max_value = compute_support_bounds(n, p, complement)
        length = int(max_value - min_value + 1)
        parameters[table, 0] = n
        parameters[table, 1] = p
        parameters[table, 2] = complement
        layout[table, OFFSET] = offset
        layout[table, LENGTH] = length
        layout[table, MIN_VALUE] = int(min_value)
        offset += length
    return table_count


@jitable
def fill_table(
    parameters: FloatArray, min_value: int, entries: np.ndarray, weights: FloatArray, scratch: IntArray
) -> None:
    """Build the alias table of one binomial distribution.

    Args:
        parameters: (n, p, 1 − p).
        min_value: The count that the first entry represents.
        entries: Receives the packed entries.
        weights: Scratch space with the length of `entries`.
        scratch: Scratch space with two rows, each at least as long as `entries`.
    """
    n = parameters[0]
    p = parameters[1]
    complement = parameters[2]
    recurrence_weight = 1.0
    for index in range(len(weights)):
        # The recurrence is faster. However, a probability such as 1/2 produces tied weights, and the results
        # of a seed depend on how `compute_log_pmf` rounds them.
        if p < _MAX_RECURRENCE_PROBABILITY:
            weights[index] = recurrence_weight
        else:
            weights[index] = math.exp(compute_log_pmf(float(min_value + index), n, p, complement))
        recurrence_weight *= (n - min_value - index) * p / ((min_value + index + 1) * complement)

    aliases = scratch[0]
    build_alias_table(weights, aliases, scratch[1])
    for index in range(len(weights)):
        keep_probability = np.uint64(
            min(max(weights[index], 0.0) * _PROBABILITY_SCALE, _PROBABILITY_SCALE - 1)
        )
        entries[index] = keep_probability << _ALIAS_BITS | np.uint64(aliases[index])


@jitable
def build_alias_table(weights: FloatArray, aliases: IntArray, worklist: IntArray) -> None:
    """Apply Walker's alias method in place.

    Args:
        weights: On entry, the unnormalized weights. On return, the probability of keeping each index.
        aliases: Receives, for each index, the index to use if it is not kept.
        worklist: Scratch space that is at least as long as `weights`.
    """
    size = len(weights)
    total = 0.0
    for weight in weights:
        total += weight

    # Indices with a weight below the mean fill `worklist` from the front, and the others from the back.
    small_count = 0
    first_large = size
    for index in range(size):
        weights[index] *= size / total
        aliases[index] = index
        if weights[index] < 1:
            worklist[small_count] = index
            small_count += 1
        else:
            first_large -= 1
            worklist[first_large] = index

    for position in range(size):
        if position >= first_large or first_large == size:
            break
        small = worklist[position]
        large = worklist[first_large]
        aliases[small] = large
        weights[large] -= 1 - weights[small]
        if weights[large] < 1:
            first_large += 1


@jitable
def sample_table(layout: IntArray, entries: np.ndarray, table: int, random_bits: np.uint64) -> int:
    """Return the sample of `table` that the high 44 of the 64 `random_bits` select."""
    row = np.uint64(table)  # Unsigned indices avoid Numba's check for negative indices.
    # This is a fixed-point number. Its integer part selects an entry, and its fraction decides the alias.
    position = (random_bits >> _ALIAS_BITS) * np.uint64(layout[row, LENGTH])
    index = position >> _PROBABILITY_BITS
    entry = entries[np.uint64(layout[row, OFFSET]) + index]
    selected_index = index if position << _ALIAS_BITS < entry else entry & _ALIAS_MASK
    return int(layout[row, MIN_VALUE] + np.int64(selected_index))
