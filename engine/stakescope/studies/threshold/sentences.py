"""The sentences of the threshold study."""

from stakescope.output.descriptions import format_slot_duration, format_tolerance
from stakescope.output.formatting import (
    format_count,
    format_number,
    format_percent,
    format_stake,
    round_stake_down,
)
from stakescope.studies.shared.attack_report import (
    ATTACK_CLAUSES,
    describe_attack,
    describe_attacker,
    describe_honest_node_assumption,
    format_hostile_share,
)
from stakescope.studies.shared.stake_exposure import StakeExposure
from stakescope.studies.shared.stake_exposure_report import describe_cover_limit, describe_hidden_times
from stakescope.studies.threshold.compute import ThresholdPoint, ThresholdResult

_MANY_HOSTILE_NODES = 100
"""From this count up, rounding the attacker's stake down to whole nodes has a negligible effect."""


def describe_threshold_effect(result: ThresholdResult) -> list[str]:
    """Return the headline on how the threshold affects the attacker, followed by its assumptions."""
    options = result.options
    if options.attacker.adversary_parameter == "hostile_stake":
        return [*_describe_strongest_threshold(result), describe_honest_node_assumption(options)]
    if options.attacker.hostile_nodes:
        adversary_sentence = describe_attacker(options)
    else:
        adversary_sentence = f"The adversary observes {format_stake(options.lottery.observed)} of slots."
    return [
        adversary_sentence,
        "That holds whatever the minimum, so a higher one only costs.",
        "Give the attacker a stake to see what a minimum buys.",
    ]


def _describe_strongest_threshold(result: ThresholdResult) -> list[str]:
    """Return a headline on the threshold that minimizes the attacker's share of nodes, and any caveat.

    A threshold near the attacker's whole stake leaves it one node or none. That is an effect of rounding
    and no basis for a design, so such thresholds are not recommended.
    """
    hostile_stake = result.options.attacker.hostile_stake
    assert hostile_stake
    condition = f"Adding {format_stake(hostile_stake)} to the honest stake"
    hostile_shares = {
        point.threshold: point.network.hostile_share for point in result.points if point.network
    }
    if strongest := result.strongest_point:
        if hostile_stake < strongest.threshold:
            return [f"{condition}, an attacker has no node at any minimum above that."]
        assert strongest.attack
        sentences = [
            f"{condition}, an attacker {ATTACK_CLAUSES[strongest.attack]} is weakest at a minimum of "
            f"{format_stake(round_stake_down(strongest.threshold))}, which shuts out "
            f"{format_percent(strongest.excluded_count / len(result.population))} of stakers."
        ]
        if min(hostile_shares.values()) < hostile_shares[strongest.threshold]:
            sentences.append("That disregards the rounding of its stake to whole nodes.")
        return sentences

    max_threshold = hostile_stake / _MANY_HOSTILE_NODES
    many_node_shares = [share for threshold, share in hostile_shares.items() if threshold <= max_threshold]
    if not many_node_shares:
        return [f"{condition}, an attacker can pay for only a few nodes."]
    minimum = "a higher minimum"
    if not result.current_point.threshold:
        minimum = "more than a small minimum"
    return [
        f"{condition}, an attacker runs {format_percent(min(many_node_shares))} of the nodes or more, so "
        f"{minimum} buys nothing.",
        "That holds while it can pay for many nodes.",
    ]


def format_threshold_condition(point: ThresholdPoint) -> str:
    if point.threshold:
        return f"At a minimum of {format_stake(point.threshold)}"
    return "With no minimum"


def describe_attack_coverage(point: ThresholdPoint) -> str:
    """Return a sentence on the nodes that the attacker runs, and the wins that it observes, at `point`."""
    predicate = describe_attack(point.observed, point.attack)
    if point.network:
        predicate = f"runs {format_hostile_share(point.network.hostile_share)} and {predicate}"
    return f"{format_threshold_condition(point)}, the attacker {predicate}."


def describe_excluded_stakers(result: ThresholdResult, point: ThresholdPoint) -> str:
    verb = "is" if point.excluded_count == 1 else "are"
    return (
        f"{format_threshold_condition(point)}, {point.excluded_count:,} of {len(result.population):,} "
        f"stakers {verb} shut out, with {format_percent(point.excluded_stake)} of the stake."
    )


def describe_exposed_nodes(result: ThresholdResult, point: ThresholdPoint) -> list[str]:
    """Return the clamped adversary's exposed nodes and stake at `point`, then the list adversaries'."""
    lottery = result.options.lottery
    sentences = [
        f"In {format_slot_duration(lottery, lottery.total_slots)}, the clamped adversary exposes "
        f"{format_count(point.exposed.node_count, 'node')}, with "
        f"{format_percent(point.exposed.stake)} of all stake."
    ]
    if point.exposed_best and point.exposed_blind:
        sentences.append(
            f"With the stake list it is {format_number(point.exposed_best.node_count, 2)}; a blind guess "
            f"gets {format_number(point.exposed_blind.node_count, 2)}."
        )
    return sentences


def describe_clamp_effect(result: ThresholdResult, point: ThresholdPoint) -> str:
    return (
        f"A node is exposed if it is guessed within {format_tolerance(result.options.lottery)}, and "
        f"{format_number(point.newly_exposed, 2)} are exposed only owing to the clamp."
    )


def describe_target_stake(exposure: StakeExposure) -> list[str]:
    """Return the finding for one target stake, followed by the reason if it is above the cover limit."""
    if not exposure.is_declared:
        return [f"A {format_stake(exposure.stake)} stake is shut out."]
    if exposure.is_above_cover_limit:
        return [describe_hidden_times(exposure), describe_cover_limit(exposure)]
    return [describe_hidden_times(exposure)]
