"""Solve each mitigation alone, for its cheapest setting that meets the target."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Literal

from stakescope.config.attacker import AttackerOptions
from stakescope.numerics.secret_multiplier import SecretKind, compute_secret_peak
from stakescope.numerics.stake_split import find_stake_split
from stakescope.output.formatting import SECONDS_PER_YEAR
from stakescope.studies.mitigate.designs import (
    SECONDS_PER_HOP,
    DesignSearch,
    list_hop_counts,
    list_path_counts,
)
from stakescope.studies.mitigate.target import PrivacyTarget, StakeState
from stakescope.studies.shared.attack import compute_blocks_lost, replace_without_validation

type MitigationName = Literal[
    "split", "rotate", "fallback", "withhold", "threshold", "hops", "paths", "noise"
]
type FailureReason = Literal["cover_limit", "clamp", "undeclared", "level"]

_SIZE_STEPS = 1000  # the size of a secret is a multiple of 1 / _SIZE_STEPS
_COARSE_SIZE_STEP = 100
_MAX_TESTED_PART_COUNTS = 2000


@dataclass(frozen=True)
class Solution:
    """The cheapest setting of a mitigation that meets the target."""

    name: MitigationName
    setting: float | str
    cost: float
    peak_confidence: float
    is_known_with_list: bool | None
    """Whether the adversary with the list of stakes reaches the level anyway; None if not computed."""


@dataclass(frozen=True)
class Failure:
    """A mitigation of which no setting meets the target."""

    name: MitigationName
    reason: FailureReason


type Mitigation = Solution | Failure


def solve_split(target: PrivacyTarget) -> Mitigation:
    """Find the fewest equal parts that are each within the cover limit and under the level."""
    current_state = target.current_state
    if not current_state.is_declared:
        if current_state.is_hidden:
            return _build_solution("split", target, current_state, setting=1, cost=1)
        return Failure("split", "undeclared")
    split = find_stake_split(current_state.lottery, target.stake, current_state.level)
    first_covered_count = _count_parts_within_cover_limit(target)
    if first_covered_count is None:
        return Failure("split", "cover_limit")
    if not split.is_sufficient:
        return Failure("split", _get_clamp_or_level(current_state))
    first_count = max(split.part_count, first_covered_count)
    for part_count in range(first_count, first_count + _MAX_TESTED_PART_COUNTS):
        state = target.build_state(part_count=part_count)
        if not state.is_declared:
            break
        if state.is_hidden:
            is_known = target.is_known_with_list(state, part_count)
            return Solution("split", part_count, part_count, state.peak_confidence, is_known)
    return Failure("split", "cover_limit")


def _count_parts_within_cover_limit(target: PrivacyTarget) -> int | None:
    """Return the fewest declared parts that are within the cover limit, or None if there is no such count."""
    if not target.current_state.is_above_cover_limit:
        return 1
    threshold = target.options.lottery.threshold
    max_count = 10**15
    if threshold:
        max_count = math.floor(target.stake / threshold)
    part_count = bisect_left(
        range(max_count + 1),
        True,
        lo=1,
        key=lambda count: not target.build_state(part_count=count).is_above_cover_limit,
    )
    if part_count > max_count:
        return None
    return part_count


def solve_rotate(target: PrivacyTarget) -> Mitigation:
    """Find the longest life of an identity, which ends one slot before the first inference."""
    state = target.current_state
    lottery = state.lottery
    if state.is_hidden:
        return _build_solution("rotate", target, state, setting=lottery.total_slots, cost=0)
    if not state.slots_to_first_infer:
        return Failure("rotate", _get_failure_reason([state]))
    slots = state.slots_to_first_infer - 1
    identity_lottery = replace_without_validation(lottery, slots=slots, epochs=1, duration=None)
    identities_per_year = SECONDS_PER_YEAR / (slots * lottery.slot_seconds)
    identity_state = replace(state, lottery=identity_lottery)
    return _build_solution("rotate", target, identity_state, setting=slots, cost=identities_per_year)


def solve_secret(target: PrivacyTarget, kind: SecretKind) -> Mitigation:
    """Find the smallest size s, to 0.001, of withholding or of noise.

    Neither helps above the cover limit, because the secret may leave the number of wins as it is.
    """
    state = target.current_state
    if state.is_hidden:
        return _build_solution(kind, target, state, setting=0.0, cost=0.0)
    if state.is_above_cover_limit:
        return Failure(kind, "cover_limit")

    def is_sufficient(step_count: int) -> bool:
        return compute_secret_confidence(state, kind, step_count / _SIZE_STEPS, state.level) < state.level

    # Noise can push a node over the cover limit, so the largest size is not always the safest.
    coarse_steps = range(_COARSE_SIZE_STEP, _SIZE_STEPS + 1, _COARSE_SIZE_STEP)
    upper_step = next(filter(is_sufficient, coarse_steps), None)
    if upper_step is None:
        return Failure(kind, _get_clamp_or_level(state))
    lower_step = upper_step - _COARSE_SIZE_STEP + 1
    size = bisect_left(range(upper_step), True, lo=lower_step, key=is_sufficient) / _SIZE_STEPS
    is_known_with_list = None
    adversary = target.get_list_adversary(state.lottery.threshold)
    if adversary and adversary.is_blind_guess_correct:
        is_known_with_list = True
    # Both searches give upper bounds. They differ by at most 1e-4, which may straddle the level.
    peak_confidence = min(
        compute_secret_confidence(state, kind, size),
        compute_secret_confidence(state, kind, size, state.level),
    )
    return Solution(kind, size, compute_secret_cost(kind, size), peak_confidence, is_known_with_list)


def compute_secret_confidence(
    state: StakeState, kind: SecretKind, size: float, level: float = math.nan, slots: float | None = None
) -> float:
    """Return `compute_secret_peak` for `state`, within `slots` or else within its horizon."""
    return compute_secret_peak(
        state.lottery,
        state.stake,
        kind,
        size,
        slots=slots or state.lottery.total_slots,
        cover_limit=state.cover_limit if state.is_declared else math.nan,
        level=level,
    )


def compute_secret_cost(kind: SecretKind, size: float) -> float:
    """Return the expected share of rewards that is withheld, or the standard deviation of rewards."""
    if kind == "withhold":
        return size / 2
    return size


def solve_threshold(target: PrivacyTarget, search: DesignSearch) -> Mitigation:
    """Find the lowest sufficient minimum stake, to three significant digits."""
    if design := search.find_lowest_threshold():
        return _build_solution("threshold", target, design.state, design.threshold, design.shut_out)
    grid = search.grid
    if not len(grid.thresholds):
        return Failure("threshold", "clamp")
    smallest_network_threshold = float(grid.thresholds[grid.node_counts.argmin()])
    return Failure(
        "threshold", _get_failure_reason([target.build_state(threshold=smallest_network_threshold)])
    )


@dataclass(frozen=True)
class RoutingChoice:
    """One setting of the hops, the paths or the fallback."""

    setting: int | str
    cost: float
    attacker: AttackerOptions


def list_routing_choices(target: PrivacyTarget, name: MitigationName) -> list[RoutingChoice]:
    """Return the settings of "hops", "paths" or "fallback", the cheapest first."""
    attacker = target.options.attacker
    if name == "hops":
        return [
            RoutingChoice(hops, SECONDS_PER_HOP * hops, replace(attacker, hops=hops))
            for hops in list_hop_counts(attacker)
        ]
    if name == "paths":
        return [
            RoutingChoice(paths, paths * attacker.hops, replace(attacker, paths=paths))
            for paths in list_path_counts(attacker)
        ]
    hostile_share = target.get_network(target.options.lottery.threshold).hostile_share
    choices = []
    for fallback in ("on", "off"):
        changed_attacker = replace(attacker, fallback=fallback)
        choices.append(
            RoutingChoice(fallback, compute_blocks_lost(changed_attacker, hostile_share), changed_attacker)
        )
    return choices


def solve_routing(target: PrivacyTarget, name: MitigationName) -> Mitigation:
    """Find the cheapest sufficient setting of "hops", "paths" or "fallback"."""
    states = []
    for choice in list_routing_choices(target, name):
        state = target.build_state(choice.attacker)
        if state.is_hidden:
            return _build_solution(name, target, state, choice.setting, choice.cost)
        states.append(state)
    return Failure(name, _get_failure_reason(states))


def _build_solution(
    name: MitigationName, target: PrivacyTarget, state: StakeState, setting: float | str, cost: float
) -> Solution:
    return Solution(name, setting, cost, state.peak_confidence, target.is_known_with_list(state))


def _get_failure_reason(states: list[StakeState]) -> FailureReason:
    """Return why none of `states` is hidden."""
    if all(state.is_above_cover_limit for state in states):
        return "cover_limit"
    return _get_clamp_or_level(states[0])


def _get_clamp_or_level(state: StakeState) -> FailureReason:
    if state.is_threshold_within_tolerance:
        return "clamp"
    return "level"
