"""The kernel that scans a confidence curve for its first value below a cutoff, or for its minimum.

The curve is a sawtooth (see `confidence_curve`), so neither bisection nor a fixed grid is reliable. The scan
takes coarse steps while the value is more than one tooth height above the cutoff. Closer to the cutoff, it
samples every jump and refines each local minimum to a single position.
"""

from stakescope.arrays import FloatArray
from stakescope.numerics.confidence_curve import (
    ConfidenceCurve,
    compute_edge_blur,
    estimate_tooth_height,
    evaluate_curve,
    find_next_jump_sample,
    interpolate_position,
    make_band_edge,
    step_toward,
)
from stakescope.runtime.jit import Kernel, jitable

# The elements of the `state` array of `scan_confidence`.
STATE_POSITION = 0
STATE_CUTOFF = 1
STATE_MATCH = 2

# Step lengths, relative to the position.
_COARSE_STRIDE = 0.04
_FINE_STRIDE = 0.005

_ROUNDING_ERROR = 1e-12  # The absolute error of a computed confidence.
_CERTAINTY_MARGIN = 1e-7  # No allowed confidence level is this close to 1.
_GOLDEN_SECTION = 0.382
_MAX_SIDE_RATIO = 16
_TAILS_PER_CALL = 300_000  # This many binomial tails take about 30 ms.
_MIN_STEPS_PER_CALL = 3  # A call resumes one step back, so it needs several steps to make progress.

type _Bracket = tuple[float, float, float]


@Kernel
def scan_confidence(
    slot_count: float,
    observed_share: float,
    hazard: float,
    low_odds: float,
    high_odds: float,
    sign: float,
    find_minimum: bool,
    stop: float,
    state: FloatArray,
) -> int:
    """Advance a scan by about 30 ms of work, so that the caller can report progress or cancel it.

    The first six arguments are the fields of `ConfidenceCurve`.

    Args:
        find_minimum: Whether to find the minimum value, instead of the first value below the cutoff.
        stop: The last position to scan. It can be on either side of the start.
        state: Updated in place. STATE_POSITION is the last position passed, initially the start. STATE_CUTOFF
            is the cutoff, which is lowered to each smaller value found. STATE_MATCH receives the position
            found.

    Returns:
        1 if the scan has finished, or 0 if it must be called again with the same `state`.
    """
    curve = ConfidenceCurve(slot_count, observed_share, hazard, low_odds, high_odds, sign)
    edges = (make_band_edge(low_odds, hazard), make_band_edge(high_odds, hazard))
    cutoff = float(state[STATE_CUTOFF])
    position = float(state[STATE_POSITION])
    value = evaluate_curve(curve, position)
    if value < cutoff:
        cutoff = value
        state[STATE_CUTOFF] = value
        state[STATE_MATCH] = position
        if not find_minimum:
            return 1

    previous_position = position
    previous_value = value
    tooth_height = estimate_tooth_height(curve, edges, position)
    stride = _COARSE_STRIDE
    step_count = 0
    tail_count = 0.0
    while tail_count < _TAILS_PER_CALL or step_count < _MIN_STEPS_PER_CALL:
        next_position = step_toward(curve, position, stop, stride)
        fine_position = step_toward(curve, position, stop, _FINE_STRIDE)
        for edge in edges:
            fine_position = find_next_jump_sample(curve, edge, position, fine_position)
        is_near_cutoff = value - cutoff + _ROUNDING_ERROR < tooth_height
        if is_near_cutoff or position * stride < abs(fine_position - position):
            next_position = fine_position

        next_value = evaluate_curve(curve, next_position)
        next_tooth_height = estimate_tooth_height(curve, edges, next_position)
        blur = compute_edge_blur(curve, edges[0], position) + compute_edge_blur(curve, edges[1], position)
        tail_count += 4 + 20 * blur
        next_margin = max(next_value - cutoff, 0.0) + _ROUNDING_ERROR
        if next_position != fine_position and next_margin < next_tooth_height:
            # The coarse step ended within one tooth height of the cutoff and may have skipped a match.
            stride /= 4
            continue

        min_position = next_position
        min_value = next_value
        if value <= min(previous_value, next_value):
            positions = (previous_position, position, next_position)
            values = (previous_value, value, next_value)
            min_position, min_value = _refine_minimum(curve, positions, values, cutoff)
        if min_value < cutoff:
            state[STATE_CUTOFF] = min_value
            state[STATE_MATCH] = min_position
            if not find_minimum:
                last_passed = position if min_position == next_position else previous_position
                last_passed, first_below = _bisect_crossing(curve, last_passed, min_position, cutoff)
                state[STATE_POSITION] = last_passed
                state[STATE_MATCH] = first_below
                return 1
            cutoff = min_value
        if position == stop or (find_minimum and cutoff < _CERTAINTY_MARGIN - 1):
            return 1

        previous_position = position
        previous_value = value
        position = next_position
        value = next_value
        tooth_height = next_tooth_height
        stride = min(_COARSE_STRIDE, 1.5 * stride)
        step_count += 1
        state[STATE_POSITION] = previous_position
    return 0


@jitable
def _refine_minimum(
    curve: ConfidenceCurve, positions: _Bracket, values: _Bracket, cutoff: float
) -> tuple[float, float]:
    """Refine a local minimum by golden-section search, for as long as it could be below `cutoff`.

    Args:
        curve: The curve to search.
        positions: Three consecutive positions, of which the middle one has the lowest value.
        values: The values of the curve at `positions`.
        cutoff: The value below which a minimum is of interest.

    Returns:
        The position and the value of the lowest point found.
    """
    near, middle, far = positions
    near_value, middle_value, far_value = values
    while True:
        if abs(near - middle) > abs(far - middle):
            near, far = far, near
            near_value, far_value = far_value, near_value
        probe = interpolate_position(curve, middle, far, _GOLDEN_SECTION)

        # The slope of the short side limits how much lower a smooth minimum can be. At an end of the scan,
        # there is no short side and therefore no limit.
        near_distance = abs(near - middle)
        max_decrease = 1.0
        if near_distance:
            side_ratio = min(abs(far - middle) / near_distance, _MAX_SIDE_RATIO)
            max_decrease = (near_value - middle_value) * (1 + side_ratio) + 2 * (far_value - middle_value)
        if probe == middle or max(middle_value - cutoff, 0.0) + _ROUNDING_ERROR >= max_decrease:
            return middle, middle_value

        probe_value = evaluate_curve(curve, probe)
        if probe_value < middle_value:
            near = middle
            near_value = middle_value
            middle = probe
            middle_value = probe_value
        else:
            far = probe
            far_value = probe_value


@jitable
def _bisect_crossing(
    curve: ConfidenceCurve, above: float, below: float, cutoff: float
) -> tuple[float, float]:
    """Narrow `above` and `below` to adjacent positions, of which only the second is below `cutoff`."""
    while True:
        middle = interpolate_position(curve, above, below, 0.5)
        if middle == above:
            return above, below
        if evaluate_curve(curve, middle) < cutoff:
            below = middle
        else:
            above = middle
