"""The sentences of the exposure study, apart from those that it shares with the threshold study."""

from stakescope.config.options import LotteryOptions
from stakescope.model.estimators import CLAMPED, NAIVE
from stakescope.output.descriptions import format_observation, format_time_hidden, format_tolerance
from stakescope.output.formatting import (
    format_cost_percent,
    format_count,
    format_number,
    format_percent,
    format_probability_near_level,
    format_stake,
    round_stake_down,
)
from stakescope.studies.exposure.attacks import get_blocks_lost
from stakescope.studies.exposure.compute import ExposureResult, TargetStake
from stakescope.studies.shared.stake_exposure import StakeExposure
from stakescope.studies.shared.stake_exposure_report import (
    PENDING_TEXT,
    describe_cover_limit,
    describe_hidden_times,
    format_exposure_time,
    format_horizon_duration,
    format_level,
    format_peak_confidence,
)


def describe_target(target: TargetStake, level: float) -> list[str]:
    """Return the finding for `target` and its details or, above the cover limit, the reason for none."""
    exposure = target.exposure
    if exposure.is_above_cover_limit:
        return [
            describe_hidden_times(exposure),
            describe_cover_limit(exposure),
            *describe_split(target, level),
        ]
    return [
        describe_hidden_times(exposure),
        _describe_peak_confidence(exposure, level),
        _describe_time_to_link(exposure, level),
        *describe_split(target, level),
        *describe_safe_share(target),
    ]


def _describe_peak_confidence(exposure: StakeExposure, level: float) -> str:
    peak = format_peak_confidence(exposure, level)
    return (
        f"In {format_horizon_duration(exposure)}, the chance of a {exposure.search.estimator.name} guess "
        f"within {format_tolerance(exposure.search.lottery)} peaks at {peak}."
    )


def _describe_time_to_link(exposure: StakeExposure, level: float) -> str:
    if not exposure.slots_to_link:
        return "In practice, a first win is never seen."
    duration = format_exposure_time(exposure, exposure.slots_to_link)
    return f"A first win is linked to its owner after {duration}, with a chance of {format_level(level)}."


def describe_split(target: TargetStake, level: float) -> list[str]:
    """Return a sentence on the split that hides the stake, or none if the stake needs no split."""
    exposure = target.exposure
    split = target.privacy.split
    if split is None:
        return ["It is under the minimum stake, so the clamp does not hold."]
    if exposure.is_above_cover_limit:
        return ["The mitigate command finds a split into parts under that limit, if one hides the stake."]
    if split.is_sufficient and split.part_count == 1:
        return []
    goal = f"under {format_level(level)} for {format_horizon_duration(exposure)}"
    peak = format_probability_near_level(split.peak_confidence, level)
    if not split.is_sufficient:
        return [f"No split keeps the clamped chance {goal}: the lowest peak is {peak}."]

    list_peak = target.split_peak_confidence_best
    if list_peak is None:
        list_clause = f"and {PENDING_TEXT} with the list"
    elif list_peak > split.peak_confidence:
        list_clause = f"but {format_probability_near_level(list_peak, level)} with the list"
    else:
        list_clause = "and no more with the list"
    parts = f"{split.part_count:,} unlinkable nodes"
    return [f"Split in {parts}, each peaks at {peak} clamped, {list_clause}."]


def describe_blocks_lost(target: TargetStake) -> list[str]:
    """Return a sentence on the blocks that dropping destroys, or none if it destroys no block."""
    blocks_lost = get_blocks_lost(target.attacks)
    if not blocks_lost:
        return []
    share = format_cost_percent(blocks_lost)
    return [f"With the fallback off, an attacker who drops blocks destroys {share} of them."]


def describe_safe_share(target: TargetStake) -> list[str]:
    """Return a sentence on the observed shares at which the stake is not known at the horizon.

    Confidence is not monotonic in the share, so "up to" is used only for a range in which all are safe.
    There is no sentence for a stake above the cover limit.
    """
    exposure = target.exposure
    if exposure.is_above_cover_limit:
        return []
    safe_share = target.privacy.safe_share
    predicate = _describe_safe_range(safe_share.maximum, safe_share.contiguous_maximum)
    adversary = f"the {exposure.search.estimator.name} adversary"
    return [f"To {adversary} after {format_horizon_duration(exposure)}, the whole stake is {predicate}."]


def _describe_safe_range(maximum: float | None, contiguous_maximum: float | None) -> str:
    if maximum is None:
        return "known whatever share of slots is observed"
    if contiguous_maximum == 1:
        return "still not known, whatever share of slots is observed"
    if contiguous_maximum is None:
        if maximum == 1:
            return "still not known with every slot observed, yet is known with very few"
        return (
            "still not known at only some shares of slots observed, the largest about "
            f"{format_stake(maximum)}; it is known with very few"
        )
    safe_limit = format_stake(round_stake_down(contiguous_maximum))
    statement = f"still not known with up to {safe_limit} of slots observed"
    if contiguous_maximum == maximum:
        return statement
    if maximum == 1:
        return f"{statement}, or with all, but is known at some shares between"
    return f"{statement}, and at only some shares from there to about {format_stake(maximum)}"


def describe_crossings(target: TargetStake) -> str:
    """Return a headline with the first crossing of the level, and the one after which confidence stays."""
    exposure = target.exposure
    lottery = exposure.search.lottery
    estimator_name = exposure.search.estimator.name
    first_time = _format_start_time(lottery, exposure.slots_to_first_infer)
    last_time = _format_start_time(lottery, target.privacy.slots_to_infer[estimator_name])
    return (
        f"The {estimator_name} adversary knows a {format_stake(exposure.stake)} stake first {first_time}, "
        f"and for good {last_time}."
    )


def _format_start_time(lottery: LotteryOptions, slots: int | None) -> str:
    """Return a phrase such as "after 2 days"."""
    if slots is None:
        return "at no time"
    if slots == 0:
        return "from the start"
    return f"after {format_time_hidden(lottery, slots)}"


def describe_population_exposure(result: ExposureResult) -> list[str]:
    """Return the clamped adversary's exposed nodes and stake, then the list adversaries'.

    They give counts rather than shares, because a higher threshold can raise the share and lower the count.
    """
    counts = {name: format_number(count, 2) for name, count in result.exposed_nodes.items()}
    stakes = {name: format_percent(stake) for name, stake in result.exposed.stake_shares.items()}
    declared = format_count(result.declared_count, "declared node", 7)
    return [
        f"The clamped adversary exposes {counts[CLAMPED.name]} of {declared} "
        f"({stakes[CLAMPED.name]} of all stake).",
        f"With the stake list it is {counts['best']} ({stakes['best']}); a blind guess gets "
        f"{counts['blind']} ({stakes['blind']}).",
    ]


def describe_population_terms(result: ExposureResult) -> list[str]:
    """Return the conditions of `describe_population_exposure`, and the effect of the clamp on it."""
    lottery = result.options.lottery
    sentences = [
        f"Those are the nodes expected to be guessed within {format_tolerance(lottery)} after "
        f"{format_observation(lottery)}.",
        f"The naive adversary gets {format_number(result.exposed_nodes[NAIVE.name], 2)}.",
    ]
    if lottery.threshold:
        max_clamped_stake = format_percent(lottery.threshold / (1 - lottery.tolerance), 4)
        sentences.append(f"The clamp raises the chance only for stakes up to {max_clamped_stake}.")
    return sentences
