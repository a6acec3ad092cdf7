"""Convert an attacker's hostile nodes or stake to the observed share of slots, which the kernels take."""

import copy
import math
from dataclasses import dataclass, replace

from stakescope.config.attacker import AttackerOptions
from stakescope.config.options import MIN_OBSERVED_SHARE, LotteryOptions
from stakescope.config.study_options import PrivacyOptions, SimulationOptions, StudyOptions
from stakescope.model.blend import (
    AttackName,
    BlendNetwork,
    build_blend_network,
    compute_attack_shares,
    compute_observed_share,
    select_attack,
)
from stakescope.model.population import Population
from stakescope.readers.populations import load_population


@dataclass(frozen=True)
class AttackCoverage:
    """What the adversary observes at one minimum stake."""

    network: BlendNetwork | None
    """None if the options state the observed share directly."""
    observed: float
    """The share of wins observed. It may be below MIN_OBSERVED_SHARE, or 0."""
    cover_limit: float
    """The largest stake that Blend's cover traffic hides; NaN if there is no limit or no Blend network."""
    attack: AttackName | None = None
    """The attack that gives `observed`; None if the options state that share directly."""

    def adjust_slot_count(self, slots: int | None) -> int | None:
        """Return `slots`, or None (never) if it is positive and `observed` is below MIN_OBSERVED_SHARE.

        The kernels ran with MIN_OBSERVED_SHARE in that case, so their time does not apply.
        """
        if slots and self.observed < MIN_OBSERVED_SHARE:
            return None
        return slots


def compute_blocks_dropped(attacker: AttackerOptions, hostile_share: float) -> float:
    """Return the share of blocks that have a hostile node on every path."""
    return compute_attack_shares(replace(attacker, fallback="on"), hostile_share)["drop"]


def compute_blocks_lost(attacker: AttackerOptions, hostile_share: float) -> float:
    """Return the share of blocks that are lost if hostile nodes drop them. The fallback resends them all."""
    if attacker.fallback == "on":
        return 0.0
    return compute_blocks_dropped(attacker, hostile_share)


def load_blend_network(options: SimulationOptions) -> BlendNetwork:
    """Load the population, and return its Blend network at the lottery's threshold."""
    return build_blend_network(
        options.attacker, load_population(options.population), options.lottery.threshold
    )


def compute_attacker_observed_share(options: SimulationOptions) -> float:
    """Return the share q of wins that the adversary observes. It may be under MIN_OBSERVED_SHARE, or 0."""
    if options.attacker.adversary_parameter == "observed":
        return options.lottery.observed
    return compute_observed_share(options.attacker, _get_hostile_share(options))


def select_strongest_attack(options: SimulationOptions) -> AttackName:
    """Return the stronger attack of an attacker with hostile nodes or stake."""
    return select_attack(options.attacker, _get_hostile_share(options))


def _get_hostile_share(options: SimulationOptions) -> float:
    if options.attacker.hostile_nodes:
        return options.attacker.hostile_nodes
    return load_blend_network(options).hostile_share


def resolve_observed_share[T: StudyOptions](options: T) -> T:
    """Return `options` with the lottery's `observed` derived from the attacker, if there is one."""
    if isinstance(options, SimulationOptions) and options.attacker.adversary_parameter != "observed":
        observed = max(compute_attacker_observed_share(options), MIN_OBSERVED_SHARE)
        return options.replace_values(observed=observed)
    return options


def compute_attack_coverage(
    options: PrivacyOptions, population: Population, threshold: float
) -> AttackCoverage:
    """Return what the adversary observes if the minimum stake is `threshold`."""
    attacker = options.attacker
    lottery = options.lottery
    if attacker.adversary_parameter == "observed":
        return AttackCoverage(network=None, observed=lottery.observed, cover_limit=math.nan)
    network = build_blend_network(attacker, population, threshold)
    return AttackCoverage(
        network=network,
        observed=compute_observed_share(attacker, network.hostile_share),
        cover_limit=network.compute_cover_limit(options.cover_rate, lottery.active_slots, attacker.paths),
        attack=select_attack(attacker, network.hostile_share),
    )


def apply_threshold(
    options: PrivacyOptions, population: Population, threshold: float
) -> tuple[LotteryOptions, AttackCoverage]:
    """Return the lottery and the attack coverage that result from the minimum stake `threshold`."""
    coverage = compute_attack_coverage(options, population, threshold)
    observed = max(coverage.observed, MIN_OBSERVED_SHARE)
    return replace_without_validation(options.lottery, threshold=threshold, observed=observed), coverage


def replace_without_validation(lottery: LotteryOptions, **values: float | None) -> LotteryOptions:
    """Return a copy of `lottery` with `values`, which a sweep generated and are known to be valid.

    `dataclasses.replace` would validate them, which takes longer than computing a point of the sweep.
    """
    lottery_copy = copy.copy(lottery)
    vars(lottery_copy).update(values)
    return lottery_copy
