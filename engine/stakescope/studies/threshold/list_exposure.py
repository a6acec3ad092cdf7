"""How much of the population the two adversaries who know the list of stakes expose, at any threshold."""

import numpy as np

from stakescope.config.options import LotteryOptions
from stakescope.model.population import Population
from stakescope.numerics.adversaries import BestAdversary
from stakescope.numerics.stake_groups import find_window_stops, group_stakes
from stakescope.studies.shared.exposed_nodes import ExposedTotal


class ListExposureSweep:
    """Evaluates "best" and "blind" for many thresholds. The work on all nodes is done once."""

    def __init__(self, population: Population, tolerance: float) -> None:
        self._population = population
        self._ascending = population.stakes[::-1].copy()
        # A window extends to larger stakes only, so a threshold removes windows but changes none.
        self._window_sizes = find_window_stops(self._ascending, tolerance) - np.arange(len(population))

    def compute_blind_exposure(self, threshold: float) -> ExposedTotal:
        first_declared = self._find_first_declared(threshold)
        start = first_declared + int(self._window_sizes[first_declared:].argmax())
        window = self._ascending[start : start + self._window_sizes[start]]
        return ExposedTotal(float(len(window)), float(window.sum()))

    def compute_best_exposure(self, lottery: LotteryOptions) -> ExposedTotal:
        declared = self._ascending[self._find_first_declared(lottery.threshold) :]
        groups = group_stakes(declared, lottery.tolerance, pivot=float(declared[len(declared) // 2]))
        adversary = BestAdversary(groups, lottery.active_slots)
        node_count, stake = adversary.compute_exposure(lottery.observed, lottery.total_slots)
        return ExposedTotal(min(node_count, float(len(declared))), min(stake, 1.0))

    def _find_first_declared(self, threshold: float) -> int:
        return len(self._population) - self._population.count_declared(threshold)
