"""The share of the Blend mix network that an attacker runs, and the share q of wins that it then observes.

Notation: f is the share of slots with a leader; q is the share of slots observed.
"""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from stakescope.config.attacker import AttackerOptions
from stakescope.model.lottery import compute_win_rate
from stakescope.model.population import Population

type AttackName = Literal["observe", "drop"]

# A stake that equals n times the threshold, apart from rounding error, pays for n nodes.
_ROUNDING_FACTOR = 1 + 1e-12


@dataclass(frozen=True)
class BlendNetwork:
    """The composition of the mix network.

    With no threshold, a node costs no stake, so a node count that is derived from stake is infinite.

    Attributes:
        honest_nodes: The number of honest nodes.
        hostile_nodes: The number of the attacker's nodes.
        hostile_share: The attacker's share h of all nodes.
    """

    honest_nodes: float
    hostile_nodes: float
    hostile_share: float

    def compute_cover_limit(self, cover_rate: float, active_slots: float, paths: int) -> float:
        """Compute the stake above which a node sends more block copies than its quota of cover messages.

        Args:
            cover_rate: The cover messages per slot in the whole network.
            active_slots: f, the share of slots that have a leader.
            paths: The number of copies of each block.

        Returns:
            The stake as a share of the total, or NaN if no stake reaches the quota.
        """
        max_win_probability = cover_rate / (paths * (self.honest_nodes + self.hostile_nodes))
        if max_win_probability < active_slots:
            return -math.log1p(-max_win_probability) / compute_win_rate(active_slots)
        return math.nan


def build_blend_network(attacker: AttackerOptions, population: Population, threshold: float) -> BlendNetwork:
    """Return the network that results if each node must lock the stake share `threshold`."""
    honest_count = _count_honest_nodes(attacker, population, threshold)
    if hostile_share := attacker.hostile_nodes:
        hostile_count = math.inf
        if hostile_share < 1:
            hostile_count = honest_count * hostile_share / (1 - hostile_share)
        return BlendNetwork(honest_count, hostile_count, hostile_share)

    assert attacker.hostile_stake
    if not threshold:
        return BlendNetwork(honest_count, hostile_nodes=math.inf, hostile_share=1.0)
    hostile_count = math.floor(attacker.hostile_stake / threshold * _ROUNDING_FACTOR)
    return BlendNetwork(honest_count, hostile_count, hostile_count / max(1, hostile_count + honest_count))


def _count_honest_nodes(attacker: AttackerOptions, population: Population, threshold: float) -> float:
    """Count one node per declared staker or, in the mode "many", as many as each stake pays for."""
    declared_count = population.count_declared(threshold)
    if attacker.honest_nodes != "many":
        return float(declared_count)
    if not threshold:
        return math.inf
    nodes_per_staker = np.floor(population.stakes[:declared_count] / threshold * _ROUNDING_FACTOR)
    return float(nodes_per_staker.clip(1).sum())


def compute_observed_share(attacker: AttackerOptions, hostile_share: float) -> float:
    """Return the share q of wins that the strongest attack links to their senders."""
    return max(compute_attack_shares(attacker, hostile_share).values())


def select_attack(attacker: AttackerOptions, hostile_share: float) -> AttackName:
    """Return the attack that links the most wins; "observe" on a tie."""
    shares = compute_attack_shares(attacker, hostile_share)
    return max(shares, key=lambda attack: shares[attack])


def compute_attack_shares(attacker: AttackerOptions, hostile_share: float) -> dict[AttackName, float]:
    """Compute the share q of wins that each possible attack links to their senders.

    observe (LIP 195): one of the sender's peers is hostile, and so is one whole path.
    drop: every path has a hostile node that drops the block, so the sender falls back to a direct broadcast.
    This is an upper bound: it assumes that the broadcaster is identified and that dropping is not punished.

    Args:
        attacker: Supplies the numbers of peers, paths and hops, and whether the fallback is on.
        hostile_share: The attacker's share h of Blend's nodes.

    Returns:
        q by attack name. "drop" is present only if the fallback is on.
    """
    hostile_peer_probability = _compute_union_probability(attacker.peers, hostile_share)
    hostile_path_probability = _compute_union_probability(attacker.paths, hostile_share**attacker.hops)
    shares: dict[AttackName, float] = {"observe": hostile_peer_probability * hostile_path_probability}
    if attacker.fallback == "on":
        shares["drop"] = _compute_union_probability(attacker.hops, hostile_share) ** attacker.paths
    return shares


def compute_targeted_attack_shares(attacker: AttackerOptions, hostile_share: float) -> dict[str, float]:
    """Compute the share q of one chosen node's wins that each targeted attack links to it.

    connect: the attacker becomes the node's peer, so one wholly hostile path is enough.
    tag (Kohlweiss et al., ePrint 2021/409): a transaction given only to the node marks all of its blocks.
    """
    return {"connect": _compute_union_probability(attacker.paths, hostile_share**attacker.hops), "tag": 1.0}


def _compute_union_probability(event_count: int, probability: float) -> float:
    """Return the probability that at least one of `event_count` independent events occurs."""
    if probability < 1:
        return -math.expm1(event_count * math.log1p(-probability)) + 0.0  # Adding 0.0 converts -0.0 to 0.0.
    return 1.0


def find_strongest_threshold(population: Population) -> float:
    """Return the threshold that minimizes the attacker's share of nodes, if each staker runs one node.

    It maximizes the threshold times the number of declared nodes, so it always equals one of the stakes.
    """
    locked_stakes = np.arange(1.0, len(population) + 1)
    locked_stakes *= population.stakes
    return float(population.stakes[locked_stakes.argmax()])
