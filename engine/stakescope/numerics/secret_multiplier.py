"""Peak confidence in a stake whose wins are scaled by a secret that is drawn once.

With "withhold", a node publishes each win with probability 1 − U, where U is uniform from 0 to s. With
"noise", the lottery uses the stake α·X, where X has a gamma distribution of mean 1 and standard deviation s.

After m observed slots, the estimate is right for a range of win counts. The search indexes these ranges by
their largest count. Each has an envelope: its probability if the fraction of a count that rounding removes
from the lower end were kept. The envelope bounds the confidence, and has a single minimum as the count
grows, so a scan from each end finds the peak and stops where the envelope falls under it.

Notation: α is a node's share of all stake; α₀ is the minimum stake; γ is the relative tolerance of an
estimate; φ is a node's win probability in one slot; f is the share of slots with a leader; q is the share
of slots observed. The clamped adversary raises every estimate under the minimum stake to that minimum.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from stakescope.arrays import FloatArray
from stakescope.config.options import LotteryOptions
from stakescope.model.lottery import compute_tolerance_band, compute_win_rate, is_declared
from stakescope.numerics.binomial_tails import compute_interval_probability
from stakescope.runtime.jit import Kernel, jitable

type SecretKind = Literal["withhold", "noise"]

_PEAK_TOLERANCE = 1e-4
_ROUNDING_ERROR = 1e-9
_MAX_SCANNED_COUNTS = 300  # after this many, a scan returns the envelope, which is an upper bound
_MAX_RANGE_STEPS = 8  # with more steps, the envelope stands for a withheld range
_SLOT_RESOLUTION = 0.06  # in standard deviations of the win count
_OBSERVED_DEVIATIONS = 4.0
_SUPPORT_DEVIATIONS = 5.5
_GAUSS_NODES, _GAUSS_WEIGHTS = np.polynomial.legendre.leggauss(20)


class _Model(NamedTuple):
    """The arguments of one search. An exposure is −log(1 − φ), which is proportional to the stake."""

    is_noise: bool
    size: float
    """The parameter s."""
    exposure: float
    low_exposure: float
    """The exposure of the smallest right estimate."""
    high_exposure: float
    """The exposure of the largest right estimate; infinite if that estimate is 100%."""
    max_multiplier: float
    """For noise, a larger X counts as a right guess, because the node is then above the cover limit."""
    min_slots: float
    max_slots: float


def compute_secret_peak(
    lottery: LotteryOptions,
    stake: float,
    kind: SecretKind,
    size: float,
    *,
    slots: float,
    min_observed_slots: float = 1,
    cover_limit: float = math.nan,
    level: float = math.nan,
) -> float:
    """Return the clamped adversary's highest confidence within `slots`, to about 1e-4 if q is 1.

    With q under 1, the maximum is taken over the number of observed slots, up to four standard deviations
    above its mean. That is an upper bound on the confidence at each time.

    Args:
        lottery: Gives q, γ, α₀ and f.
        stake: The share α of the total stake.
        kind: Against "withhold", the adversary multiplies its estimate by the best constant for each time.
        size: The parameter s, above 0 and at most 1.
        slots: The horizon, in slots.
        min_observed_slots: The first number of observed slots to consider.
        cover_limit: The largest stake that Blend hides, or NaN.
        level: If given, the search ends as soon as it knows on which side of `level` the peak lies, and
            returns a bound on that side.
    """
    low, high = map(float, compute_tolerance_band(stake, lottery.tolerance))
    if is_declared(stake, lottery.threshold) and low <= lottery.threshold:
        return 1.0  # the minimum itself is a right guess
    rate = compute_win_rate(lottery.active_slots)
    if high >= 1:
        if kind == "withhold":
            return 1.0  # a large constant gives the capped estimate of 100%, which is right
        high = math.inf
    max_multiplier = math.inf
    if cover_limit > 0:
        max_multiplier = cover_limit / stake
    mean_observed = slots * lottery.observed
    deviation = math.sqrt(mean_observed * (1 - lottery.observed))
    max_observed_slots = min(slots, math.ceil(mean_observed + _OBSERVED_DEVIATIONS * deviation))
    model = _Model(
        is_noise=kind == "noise",
        size=size,
        exposure=stake * rate,
        low_exposure=low * rate,
        high_exposure=high * rate,
        max_multiplier=max_multiplier,
        min_slots=min_observed_slots,
        max_slots=max_observed_slots,
    )
    peak = np.zeros(1)
    _find_peak(np.array(model, float), level, peak)
    return min(1.0, float(peak[0]))


@Kernel
def _find_peak(fields: FloatArray, level: float, peak: FloatArray) -> None:
    """Write the peak confidence to `peak[0]`. `fields` holds those of `_Model`, and `level` may be NaN."""
    model = _Model(fields[0] > 0, fields[1], fields[2], fields[3], fields[4], fields[5], fields[6], fields[7])
    uncovered_probability = 0.0
    if model.is_noise:
        uncovered_probability = _integrate_noise(model, model.max_multiplier, math.inf, 0.0, 1.0, 1.0)
    level -= uncovered_probability
    final_count = _find_final_count(model)
    best = 0.0
    if final_count >= 1:
        best = _maximize_for_count(model, final_count, False)
        # The first counts come next: if the envelope only falls, they hold the peak.
        best = _scan_counts(model, 1.0, final_count, best, level)
        best = _scan_counts(model, final_count - 1, 0.0, best, level)
        if not model.is_noise:
            best = _scan_counts(model, final_count + 1, model.max_slots + 1, best, level)
    peak[0] = best + uncovered_probability


@jitable
def _scan_counts(model: _Model, start: float, stop: float, best: float, level: float) -> float:
    """Return `best`, raised by the ranges that end at the counts from `start` toward `stop`, exclusive."""
    step = 1.0 if stop > start else -1.0
    for index in range(int(abs(stop - start))):
        if best >= level:
            break
        count = start + step * index
        envelope = _maximize_for_count(model, count, True)
        if envelope < level or envelope <= best + _PEAK_TOLERANCE or index == _MAX_SCANNED_COUNTS:
            return max(best, envelope)
        best = max(best, _maximize_for_count(model, count, False))
    return best


@jitable
def _find_final_count(model: _Model) -> float:
    """Return the largest right count at `max_slots`. For withholding, it is that of the best envelope."""
    slots = model.max_slots
    if model.is_noise:
        return float(np.floor(-slots * math.expm1(-model.high_exposure)))
    ratio = model.high_exposure / model.low_exposure
    low = max(1.0, np.floor(-slots * math.expm1(-model.exposure) * (1 - model.size)))
    high = max(low, np.ceil(-slots * math.expm1(-model.exposure * ratio)))
    while high - low > 2:
        third = np.floor((high - low) / 3)
        left = _compute_confidence(model, low + third, slots, True)
        if left < _compute_confidence(model, high - third, slots, True):
            low += third
        else:
            high -= third
    return float(np.floor((low + high) / 2))


@jitable
def _maximize_for_count(model: _Model, count: float, is_envelope: bool) -> float:
    """Return the highest confidence, or envelope, among the slot counts whose range ends at `count`."""
    if not model.is_noise:
        return _maximize_withheld(model, count, is_envelope)
    high_probability = -math.expm1(-model.high_exposure)
    first = max(model.min_slots, np.ceil(count / high_probability))
    last = min(model.max_slots, np.ceil((count + 1) / high_probability) - 1)
    if first > last:
        return 0.0
    if is_envelope:
        return _compute_confidence(model, count, first, True)
    # The smallest right count changes at most once from `first` to `last`.
    smallest_count = np.ceil(_compute_smallest_count(model, count, first))
    change = min(last, np.floor(smallest_count / -math.expm1(-model.low_exposure)))
    best = _maximize_over_slots(model, count, first, change, False)
    if change < last:
        best = max(best, _maximize_over_slots(model, count, change + 1, last, False))
    return best


@jitable
def _maximize_withheld(model: _Model, count: float, is_envelope: bool) -> float:
    """Return `_maximize_for_count` for withholding, where the constant can put `count` at any time."""
    probability = -math.expm1(-model.exposure)
    first = np.floor(count * model.low_exposure / model.high_exposure / probability)
    first = min(model.max_slots, max(first, count, model.min_slots))
    last = np.ceil((count + 1) / (probability * max(1 - model.size, 0.05)))
    last = max(first, min(last, model.max_slots))
    first_smallest = np.ceil(_compute_smallest_count(model, count, first))
    step_count = first_smallest - np.ceil(_compute_smallest_count(model, count, last))
    if is_envelope or step_count > _MAX_RANGE_STEPS:
        return _maximize_over_slots(model, count, first, last, True)
    # The estimate is not linear in the count, so the range can widen with time. Each width has its maximum.
    best = 0.0
    while first <= last:
        step_end = _find_step_end(model, count, first, last)
        best = max(best, _maximize_over_slots(model, count, first, step_end, False))
        first = step_end + 1
    return best


@jitable
def _find_step_end(model: _Model, count: float, first: float, last: float) -> float:
    """Return the last slot count, up to `last`, whose smallest right count equals that at `first`."""
    smallest_count = np.ceil(_compute_smallest_count(model, count, first))
    while first < last:
        middle = np.ceil((first + last) / 2)
        if np.ceil(_compute_smallest_count(model, count, middle)) == smallest_count:
            first = middle
        else:
            last = middle - 1
    return first


@jitable
def _maximize_over_slots(model: _Model, count: float, first: float, last: float, is_envelope: bool) -> float:
    """Return the maximum from `first` to `last` slots of a confidence that is unimodal there."""
    resolution = max(2.0, np.floor(_SLOT_RESOLUTION * first / math.sqrt(count)))
    if last - first > resolution:
        # Near the horizon, the confidence is usually still rising at `last`.
        before_last = _compute_confidence(model, count, last - resolution, is_envelope)
        if before_last + _ROUNDING_ERROR < _compute_confidence(model, count, last, is_envelope):
            first = last - resolution
    while last - first > resolution:
        third = np.floor((last - first) / 3)
        left = _compute_confidence(model, count, first + third, is_envelope)
        if left < _compute_confidence(model, count, last - third, is_envelope):
            first += third
        else:
            last -= third
    best = 0.0
    for slots in (first, np.floor((first + last) / 2), last):
        best = max(best, _compute_confidence(model, count, slots, is_envelope))
    return best


@jitable
def _compute_smallest_count(model: _Model, count: float, slots: float) -> float:
    """Return the lower end, not rounded, of the range of right counts that ends at `count`."""
    if model.is_noise:
        return -slots * math.expm1(-model.low_exposure)
    if count >= slots:
        return count
    return -slots * math.expm1(math.log1p(-count / slots) * model.low_exposure / model.high_exposure)


@jitable
def _compute_confidence(model: _Model, count: float, slots: float, is_envelope: bool) -> float:
    """Return the probability, or the envelope, of the range that ends at `count` after `slots` slots."""
    lower_end = _compute_smallest_count(model, count, slots)
    first = np.ceil(lower_end)
    confidence = _compute_range_probability(model, first, count, slots)
    if is_envelope:
        confidence += (first - lower_end) * _compute_range_probability(model, first - 1, first - 1, slots)
    return float(confidence)


@jitable
def _compute_range_probability(model: _Model, first: float, last: float, slots: float) -> float:
    """Return P(first ≤ wins ≤ last) in `slots` observed slots, averaged over the secret."""
    if first > last:
        return 0.0
    if not model.is_noise:
        return _compute_withheld_tail(model, first, slots) - _compute_withheld_tail(model, last + 1, slots)
    # The integrand is steep near each end of the range, so each end has its own quadrature panel.
    middle = (first + last) / 2
    first_margin = _SUPPORT_DEVIATIONS * math.sqrt(first)
    last_margin = _SUPPORT_DEVIATIONS * math.sqrt(last + 1)
    panel_ends = (
        min(first + first_margin, middle),
        max(last - last_margin, middle),
        last + last_margin + 2 * _SUPPORT_DEVIATIONS,
    )
    total = 0.0
    low = _convert_to_multiplier(model, max(0.0, first - first_margin), slots)
    for mean_count in panel_ends:
        high = _convert_to_multiplier(model, mean_count, slots)
        total += _integrate_noise(model, low, high, first, last, slots)
        low = high
    return total


@jitable
def _convert_to_multiplier(model: _Model, mean_count: float, slots: float) -> float:
    """Return the X, up to `max_multiplier`, with which `mean_count` wins are expected in `slots` slots."""
    if mean_count >= slots:
        return model.max_multiplier
    return min(model.max_multiplier, -math.log1p(-mean_count / slots) / model.exposure)


@jitable
def _integrate_noise(
    model: _Model, low: float, high: float, first: float, last: float, slots: float
) -> float:
    """Return P(low < X < high, and first ≤ wins ≤ last), by Gauss-Legendre quadrature over X."""
    size = model.size
    low = max(low, 1 - _SUPPORT_DEVIATIONS * size)
    high = min(high, 1 + _SUPPORT_DEVIATIONS * size + 9 * size * size)
    if low >= high:
        return 0.0
    shape = 1 / (size * size)
    log_scale = shape * math.log(shape) - math.lgamma(shape)
    half_width = (high - low) / 2
    total = 0.0
    for index in range(len(_GAUSS_NODES)):
        multiplier = low + half_width * (1 + _GAUSS_NODES[index])
        density = math.exp(log_scale + (shape - 1) * math.log(multiplier) - shape * multiplier)
        exposure = model.exposure * multiplier
        probability = compute_interval_probability(
            first, last, slots, -math.expm1(-exposure), math.exp(-exposure)
        )
        total += _GAUSS_WEIGHTS[index] * density * probability
    return half_width * total


@jitable
def _compute_withheld_tail(model: _Model, count: float, slots: float) -> float:
    """Return P(wins ≥ count), for a win probability that is uniform from (1 − s)·φ to φ."""
    if count <= 0:
        return 1.0
    probability = -math.expm1(-model.exposure)
    upper_integral = _integrate_tail(count, slots, probability)
    lower_integral = _integrate_tail(count, slots, probability * (1 - model.size))
    return (upper_integral - lower_integral) / (probability * model.size)


@jitable
def _integrate_tail(count: float, slots: float, probability: float) -> float:
    """Return the integral of P(Binomial(slots, p) ≥ count) over p from 0 to `probability`."""
    if probability == 0:
        return 0.0
    tail = compute_interval_probability(count, math.inf, slots, probability, 1 - probability)
    next_tail = compute_interval_probability(count + 1, math.inf, slots + 1, probability, 1 - probability)
    return probability * tail - count / (slots + 1) * next_tail
