"""The joint search of the minimum stake, hops, paths and fallback against a Blend attacker.

Peak confidence depends on these settings only through q, as long as the minimum is not a right guess. So the
search finds the largest safe q once, and compares every setting's q and cover limit with it in arrays.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from stakescope.arrays import BoolArray, FloatArray
from stakescope.config.attacker import AttackerOptions
from stakescope.config.options import MIN_OBSERVED_SHARE
from stakescope.model.blend import AttackName, select_attack
from stakescope.studies.mitigate.target import PrivacyTarget, StakeState
from stakescope.studies.mitigate.threshold_grid import ThresholdGrid, build_threshold_grid
from stakescope.studies.shared.attack import compute_blocks_lost, replace_without_validation

SECONDS_PER_HOP = 1.5
MAX_HOPS = 10
MAX_PATHS = 10
_SAFE_SHARE_PRECISION = 1e-5

type BindingConstraint = Literal["cover_limit", "observe"]


@dataclass(frozen=True)
class Design:
    """Blend settings that meet a target, with their costs."""

    attacker: AttackerOptions
    """Holds the hops, the paths and the fallback."""
    state: StakeState
    attack: AttackName
    """The stronger attack against these settings."""
    shut_out: int
    """The number of stakers under the minimum."""
    blocks_lost: float
    """The share of blocks that an attacker who drops them can destroy."""
    hostile_share: float
    """The attacker's share of the nodes at this minimum."""

    @property
    def settings(self) -> dict[str, float | str]:
        """The values of the four parameters that the design sets."""
        attacker = self.attacker
        return {
            "threshold": self.threshold,
            "hops": attacker.hops,
            "paths": attacker.paths,
            "fallback": attacker.fallback,
        }

    @property
    def threshold(self) -> float:
        return self.state.lottery.threshold

    @property
    def latency_seconds(self) -> float:
        return SECONDS_PER_HOP * self.attacker.hops

    @property
    def transmissions(self) -> int:
        return self.attacker.hops * self.attacker.paths


@dataclass(frozen=True)
class DesignShortfall:
    """Why no design meets a target."""

    constraint: BindingConstraint
    best_value: float
    """The highest cover limit of any design, or the lowest q of any design within the cover limit."""
    required_value: float
    """The stake, or the largest safe q."""


class _Routing(NamedTuple):
    hops: int
    paths: int
    fallback: str


def list_hop_counts(attacker: AttackerOptions) -> list[int]:
    """Return the numbers of hops to search, in ascending order."""
    return sorted({*range(1, MAX_HOPS + 1), attacker.hops})


def list_path_counts(attacker: AttackerOptions) -> list[int]:
    """Return the numbers of paths to search, in ascending order."""
    return sorted({*range(1, MAX_PATHS + 1), attacker.paths})


class DesignSearch:
    """The searches over Blend's settings for `target`, whose options must state an attacker."""

    def __init__(self, target: PrivacyTarget) -> None:
        self._target = target
        self._attacker = target.options.attacker
        self.grid: ThresholdGrid = build_threshold_grid(target)
        hostile_shares = self.grid.hostile_shares
        with np.errstate(divide="ignore"):
            log_honest_shares = np.log1p(-hostile_shares)
            # By hops: log P(a path is not wholly hostile), and P(a path has a hostile node).
            hop_counts = list_hop_counts(self._attacker)
            self._log_safe_paths = {hops: np.log1p(-(hostile_shares**hops)) for hops in hop_counts}
        self._dropping_paths = {hops: -np.expm1(hops * log_honest_shares) for hops in hop_counts}
        self._hostile_peer_probabilities = -np.expm1(self._attacker.peers * log_honest_shares)

    @cached_property
    def safe_share(self) -> float:
        """The largest q at which the stake stays under the level, apart from the clamp; 0 if none does."""
        low = MIN_OBSERVED_SHARE
        high = 1.0
        if not self._is_share_safe(low):
            return 0.0
        if self._is_share_safe(high):
            return high
        while high > low * (1 + _SAFE_SHARE_PRECISION):
            middle = math.sqrt(low * high)
            if self._is_share_safe(middle):
                low = middle
            else:
                high = middle
        return low

    def _is_share_safe(self, observed: float) -> bool:
        options = self._target.options
        lottery = replace_without_validation(options.lottery, threshold=0.0, observed=observed)
        return StakeState(lottery, self._target.stake, options.level, cover_limit=math.nan).is_hidden

    def find_lowest_threshold(self) -> Design | None:
        """Return the design with the lowest sufficient minimum and the other settings unchanged, if any."""
        routing = _Routing(self._attacker.hops, self._attacker.paths, self._attacker.fallback)
        for index in np.flatnonzero(self._find_sufficient(routing)).tolist():
            design = self._build_design(routing, index)
            if design.state.is_hidden:
                return design
        return None

    def find_designs(self) -> list[Design]:
        """Return the sufficient designs that no other beats on every cost, the cheapest first.

        The order is by the share of stakers shut out plus the share of blocks lost, then by latency and
        transmissions. For given hops, paths and fallback, a higher minimum can trade stakers for blocks in
        hundreds of small steps. Only the two ends of that trade-off and its lowest sum are candidates, but
        they are compared with all the steps.
        """
        losses_by_routing: dict[_Routing, FloatArray] = {}
        for routing in self._list_routings():
            is_sufficient = self._find_sufficient(routing)
            if is_sufficient.any():
                losses_by_routing[routing] = np.where(is_sufficient, self._compute_losses(routing), np.inf)
        if not losses_by_routing:
            return []
        staker_count = len(self._target.population)
        shut_out_shares = self.grid.shut_out_counts / staker_count
        designs = [
            self._build_design(routing, index)
            for routing, index in _select_pareto_optimal(losses_by_routing, shut_out_shares)
        ]
        designs.sort(
            key=lambda design: (
                design.shut_out / staker_count + design.blocks_lost,
                design.latency_seconds,
                design.transmissions,
                design.blocks_lost,
            )
        )
        # The exact check guards against rounding at the safe share and at the cover limit.
        return [design for design in designs if design.state.is_hidden]

    def find_shortfall(self) -> DesignShortfall:
        """Return the constraint that no design meets. Call it only if `find_designs` returns none."""
        is_covered = self._find_covered(paths=1)
        if not is_covered.any():
            routing = _Routing(hops=1, paths=1, fallback="off")
            best_limit = 0.0
            if len(self.grid.thresholds):
                best_limit = self._build_design(
                    routing, int(self.grid.node_counts.argmin())
                ).state.cover_limit
            return DesignShortfall("cover_limit", best_limit, self._target.stake)
        # Without the fallback, one path of the most hops is observed least.
        routing = _Routing(hops=list_hop_counts(self._attacker)[-1], paths=1, fallback="off")
        lowest_share = float(self._compute_observed_shares(routing)[is_covered].min())
        return DesignShortfall("observe", lowest_share, self.safe_share)

    def _list_routings(self) -> list[_Routing]:
        path_counts = [paths for paths in list_path_counts(self._attacker) if self._find_covered(paths).any()]
        settings = product(list_hop_counts(self._attacker), path_counts, ("on", "off"))
        return [_Routing(hops, paths, fallback) for hops, paths, fallback in settings]

    def _find_covered(self, paths: int) -> BoolArray:
        return self.grid.node_counts * paths <= self._target.max_copy_count

    def _find_sufficient(self, routing: _Routing) -> BoolArray:
        """Return whether `routing` meets the target at each threshold of the grid."""
        observed = np.maximum(self._compute_observed_shares(routing), MIN_OBSERVED_SHARE)
        return self._find_covered(routing.paths) & (observed <= self.safe_share)

    def _compute_observed_shares(self, routing: _Routing) -> FloatArray:
        """Return `compute_observed_share` for each threshold of the grid."""
        hostile_path_probabilities = -np.expm1(routing.paths * self._log_safe_paths[routing.hops])
        observed: FloatArray = self._hostile_peer_probabilities * hostile_path_probabilities
        if routing.fallback == "on":
            return np.maximum(observed, self._compute_dropped_shares(routing))
        return observed

    def _compute_dropped_shares(self, routing: _Routing) -> FloatArray:
        return np.asarray(self._dropping_paths[routing.hops] ** routing.paths)

    def _compute_losses(self, routing: _Routing) -> FloatArray:
        """Return `compute_blocks_lost` for each threshold of the grid."""
        if routing.fallback == "on":
            return np.zeros(len(self.grid.thresholds))
        return self._compute_dropped_shares(routing)

    def _build_design(self, routing: _Routing, threshold_index: int) -> Design:
        threshold = float(self.grid.thresholds[threshold_index])
        attacker = replace(self._attacker, hops=routing.hops, paths=routing.paths, fallback=routing.fallback)
        hostile_share = self._target.get_network(threshold).hostile_share
        return Design(
            attacker=attacker,
            state=self._target.build_state(attacker, threshold),
            attack=select_attack(attacker, hostile_share),
            shut_out=int(self.grid.shut_out_counts[threshold_index]),
            blocks_lost=compute_blocks_lost(attacker, hostile_share),
            hostile_share=hostile_share,
        )


def _select_pareto_optimal(
    losses_by_routing: dict[_Routing, FloatArray], shut_out_shares: FloatArray
) -> list[tuple[_Routing, int]]:
    """Return each routing's candidate threshold indices, unless another design beats them.

    Args:
        losses_by_routing: The share of blocks lost at each threshold; infinite where the target is missed.
            Of two designs with equal costs, the one whose routing comes first is kept.
        shut_out_shares: The share of stakers under each threshold, in ascending order.
    """
    routings = list(losses_by_routing)
    hops = np.array([routing.hops for routing in routings])
    transmissions = hops * np.array([routing.paths for routing in routings])
    lowest_losses = np.minimum.accumulate(np.stack(list(losses_by_routing.values())), axis=1)
    selected = []
    for row, (routing, losses) in enumerate(losses_by_routing.items()):
        is_no_slower = (hops <= hops[row]) & (transmissions <= transmissions[row])
        is_no_slower[row] = False
        lowest_share = shut_out_shares[np.isfinite(losses).argmax()]
        lowest_share_stop = shut_out_shares.searchsorted(lowest_share, side="right")
        candidate_indices = {
            int(losses[:lowest_share_stop].argmin()),
            int((shut_out_shares + losses).argmin()),
            int(losses.argmin()),
        }
        for index in sorted(candidate_indices):
            last_index = shut_out_shares.searchsorted(shut_out_shares[index], side="right") - 1
            beats_design = is_no_slower & (lowest_losses[:, last_index] <= losses[index])
            # The same hops and paths without the fallback tie only if no node is hostile.
            is_later_tie = (hops == hops[row]) & (transmissions == transmissions[row])
            is_later_tie[:row] = False
            if not (beats_design & ~is_later_tie).any():
                selected.append((routing, index))
    return selected
