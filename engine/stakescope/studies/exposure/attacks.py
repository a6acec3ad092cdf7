"""The four attacks on one stake, side by side."""

from dataclasses import dataclass, replace

from stakescope.config.options import MIN_OBSERVED_SHARE
from stakescope.model.blend import compute_attack_shares, compute_targeted_attack_shares
from stakescope.studies.exposure.options import ExposureOptions
from stakescope.studies.shared.attack import AttackCoverage, compute_blocks_lost, replace_without_validation
from stakescope.studies.shared.stake_exposure import StakeExposure, compute_stake_exposure


@dataclass(frozen=True)
class AttackOutcome:
    """The exposure of one stake if the attacker uses the attack `name` alone."""

    name: str
    exposure: StakeExposure
    blocks_lost: float
    """The share of blocks that the attack destroys."""


def get_blocks_lost(outcomes: list[AttackOutcome]) -> float:
    """Return the largest share of blocks that one of `outcomes` destroys, or 0 if there is none."""
    return max((outcome.blocks_lost for outcome in outcomes), default=0.0)


def compare_attacks(options: ExposureOptions, coverage: AttackCoverage, stake: float) -> list[AttackOutcome]:
    """Return the outcomes of observe, drop, connect and tag, or none if there is no Blend attacker."""
    if coverage.network is None:
        return []
    hostile_share = coverage.network.hostile_share
    network_shares = compute_attack_shares(options.attacker, hostile_share)
    shares = {
        "observe": network_shares["observe"],
        "drop": network_shares.get("drop", 0.0),  # With the fallback off, dropping links no block.
        **compute_targeted_attack_shares(options.attacker, hostile_share),
    }
    outcomes = []
    for name, observed in shares.items():
        lottery = replace_without_validation(options.lottery, observed=max(observed, MIN_OBSERVED_SHARE))
        attack_coverage = replace(coverage, observed=observed, attack=None)
        exposure = compute_stake_exposure(lottery, attack_coverage, stake, options.level)
        blocks_lost = compute_blocks_lost(options.attacker, hostile_share) if name == "drop" else 0.0
        outcomes.append(AttackOutcome(name, exposure, blocks_lost))
    return outcomes
