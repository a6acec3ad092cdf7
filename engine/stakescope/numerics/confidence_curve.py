"""The geometry of confidence as a function of the slot count T or of the observed share q.

The curve is a sawtooth: it jumps wherever an integer win count enters or leaves the tolerance band. A tooth
is the interval between two jumps, and can be only a few slots wide. If q < 1, the randomness of m blurs the
jumps.

A position on the curve is an integer stored as a float. It is either T, or q multiplied by SHARE_STEPS.

Notation: φ is a node's win probability in one slot; q is the share of slots observed. Confidence is a
sawtooth in time, because wins are integers: a tooth ends where a win count enters or leaves the tolerance
band.
"""

import math
from typing import NamedTuple

import numpy as np

from stakescope.numerics.binomial import compute_deviance
from stakescope.numerics.win_distribution import compute_odds_probability
from stakescope.runtime.jit import jitable

SHARE_STEPS = 10**9
"""The position of q = 1. Position 1 is the smallest allowed q."""

_SHARE_SIGNIFICANT_DIGITS = 6  # Even at the largest T, this resolution is finer than the blur of a jump.
_MIN_RELATIVE_STRIDE = 1e-15  # Beyond 2**53, adding one slot does not change a float.
_MIN_WAVE_BLUR = 0.12  # Above this blur, in counts, the teeth become a smooth wave.
_MAX_VISIBLE_BLUR = 1.5  # From this blur on, the teeth disappear.
_SAMPLES_PER_WAVE = 6
_MIN_JUMP_COUNT = 0.4  # A bound that corresponds to a smaller count is too far from its first jump to matter.
_TOOTH_HEIGHT_MARGIN = 1.25
# A jump that is sampled at a finer spacing, in slots, is blurred by too few unobserved slots for the normal
# approximation to hold. Every slot near it is evaluated.
_MIN_JUMP_SAMPLE_SPACING = 3.0


class ConfidenceCurve(NamedTuple):
    """The fixed parameters of a curve.

    Attributes:
        slot_count: T if q varies, or 0 if T varies.
        observed_share: q if T varies; otherwise unused.
        hazard: −log(1 − φ).
        low_odds: The exclusive lower bound on the odds that give a correct estimate.
        high_odds: The inclusive upper bound on those odds.
        sign: 1 or −1. The value of the curve is the confidence times this sign.
    """

    slot_count: float
    observed_share: float
    hazard: float
    low_odds: float
    high_odds: float
    sign: float


class BandEdge(NamedTuple):
    """One bound of the tolerance band, in terms of the rarer of wins and losses.

    Attributes:
        frequency: The frequency of that outcome per observed slot at the bound, or 0 if there is no bound.
        probability: The true probability of that outcome per slot.
    """

    frequency: float
    probability: float


@jitable
def make_band_edge(odds: float, hazard: float) -> BandEdge:
    """Return the edge at `odds` for a node whose −log(1 − φ) is `hazard`."""
    if not 0 < odds < math.inf:
        return BandEdge(0.0, 0.0)
    frequency = min(odds, 1.0) / (1 + odds)
    if odds < 1:
        return BandEdge(frequency, -math.expm1(-hazard))
    return BandEdge(frequency, math.exp(-hazard))


@jitable
def _get_slots_and_share(curve: ConfidenceCurve, position: float) -> tuple[float, float]:
    """Return T and q at `position`."""
    if curve.slot_count:
        return curve.slot_count, position / SHARE_STEPS
    return position, curve.observed_share


@jitable
def evaluate_curve(curve: ConfidenceCurve, position: float) -> float:
    """Return the signed confidence at `position`."""
    slots, share = _get_slots_and_share(curve, position)
    return curve.sign * compute_odds_probability(slots, share, curve.hazard, curve.low_odds, curve.high_odds)


@jitable
def _round_position(curve: ConfidenceCurve, position: float, round_up: bool) -> float:
    """Round `position` to the resolution of the curve: one slot, or six significant digits of q."""
    unit = 1.0
    while curve.slot_count and position >= unit * 10**_SHARE_SIGNIFICANT_DIGITS:
        unit *= 10
    if round_up:
        return float(unit * np.ceil(position / unit))
    return float(unit * np.floor(position / unit))


@jitable
def step_toward(curve: ConfidenceCurve, position: float, stop: float, relative_stride: float) -> float:
    """Move `position` toward `stop` by `relative_stride` times itself: by at least 1, but not past `stop`."""
    length = max(1.0, position * max(relative_stride, _MIN_RELATIVE_STRIDE))
    if stop > position:
        return min(stop, _round_position(curve, position + length, True))
    return max(stop, _round_position(curve, position - length, False))


@jitable
def interpolate_position(curve: ConfidenceCurve, start: float, end: float, fraction: float) -> float:
    """Return a position about `fraction` of the way from `start` to `end`, or `start` if none is between."""
    for round_up in (False, True):
        position = _round_position(curve, start + fraction * (end - start), round_up)
        if min(start, end) < position < max(start, end):
            return position
    return start


@jitable
def compute_edge_blur(curve: ConfidenceCurve, edge: BandEdge, position: float) -> float:
    """Return the standard deviation, in counts, that the randomness of m gives to `edge`."""
    slots, share = _get_slots_and_share(curve, position)
    return edge.frequency * math.sqrt(slots * share * (1 - share))


@jitable
def estimate_tooth_height(curve: ConfidenceCurve, edges: tuple[BandEdge, BandEdge], position: float) -> float:
    """Return an upper estimate of the peak-to-trough height of the teeth near `position`.

    Each edge contributes the probability of the last count inside the band, attenuated by the blur. Integer
    slot counts also beat against integer win counts. No blur removes that slow oscillation, whose height is
    about `edge.frequency` teeth.
    """
    slots, share = _get_slots_and_share(curve, position)
    mean_observed = slots * share
    height = 0.0
    for edge in edges:
        edge_count = mean_observed * edge.frequency
        if edge_count > _MIN_JUMP_COUNT:
            mean_count = mean_observed * edge.probability
            count = min(max(mean_count, edge_count - 1), edge_count + 1)
            normalization = math.sqrt(2 * math.pi * count * (1 - edge.frequency))
            count_probability = math.exp(-compute_deviance(count, mean_count)) / normalization
            blur = compute_edge_blur(curve, edge, position)
            phase_blur = blur * math.sin(math.pi * edge.frequency) / edge.frequency
            attenuation = min(1.0, math.exp(-2 * phase_blur * phase_blur) + edge.frequency)
            height += count_probability * attenuation
    return _TOOTH_HEIGHT_MARGIN * height


@jitable
def find_next_jump_sample(curve: ConfidenceCurve, edge: BandEdge, position: float, limit: float) -> float:
    """Return the first position from `position` toward `limit` that is needed to resolve a jump of `edge`.

    Return `limit` if there is none.
    """
    blur = compute_edge_blur(curve, edge, position)
    if not edge.frequency or blur >= _MAX_VISIBLE_BLUR:
        return limit
    slots, share = _get_slots_and_share(curve, position)
    tooth_width = position / (slots * share * edge.frequency)
    if blur > _MIN_WAVE_BLUR:
        return step_toward(curve, position, limit, tooth_width / (_SAMPLES_PER_WAVE * position))

    # Sample five positions around each of the two jumps that enclose `position`.
    lower_count = np.floor(position / tooth_width)
    for count in (max(lower_count, 1.0), lower_count + 1):
        jump = count * tooth_width
        _, jump_share = _get_slots_and_share(curve, jump)
        spacing = 1.5 * tooth_width * math.sqrt(count * edge.frequency * (1 - min(1.0, jump_share)))
        if spacing < _MIN_JUMP_SAMPLE_SPACING and abs(position - jump) < 2 * spacing + 1:
            return step_toward(curve, position, limit, 0.0)
        for offset in range(-2, 3):
            round_up = offset > 0 or (offset == 0 and limit < position)
            sample = _round_position(curve, jump + offset * spacing, round_up)
            if min(position, limit) < sample < max(position, limit):
                limit = sample
    return limit
