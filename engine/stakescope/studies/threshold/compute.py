"""Sweep the minimum stake: how it limits an attacker's Sybil nodes, and whom it exposes or excludes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from stakescope.config.options import LotteryOptions
from stakescope.model.blend import AttackName, BlendNetwork, find_strongest_threshold
from stakescope.model.population import Population
from stakescope.numerics.known_stakes import KnownStakeAdversary
from stakescope.numerics.privacy import compute_slots_to_infer
from stakescope.readers.populations import load_population
from stakescope.runtime.progress import report_progress, track_subtask
from stakescope.studies.shared.attack import apply_threshold
from stakescope.studies.shared.exposed_nodes import DEFAULT_TARGET_STAKE, ExposedTotal, compute_exposed_nodes
from stakescope.studies.shared.stake_exposure import (
    StakeExposure,
    compute_stake_exposure,
    find_list_inference,
)
from stakescope.studies.shared.sweep_steps import get_lowest_threshold, make_decade_steps
from stakescope.studies.threshold.list_exposure import ListExposureSweep
from stakescope.studies.threshold.options import ThresholdOptions

_SWEEP_MANTISSAS = (1, 1.5, 2, 3, 5, 7)
_MIN_SWEEP_DECADES = 3
_MAX_SWEEP_DECADES = 6
_MIN_POSITIVE_THRESHOLD = 1e-15


@dataclass(frozen=True)
class ThresholdPoint:
    """The results at one threshold. AttackCoverage documents the fields that describe the attacker."""

    lottery: LotteryOptions
    """The lottery with this threshold, and the observed share that results from it."""
    network: BlendNetwork | None
    observed: float
    exposed: ExposedTotal
    """What the clamped estimator exposes."""
    newly_exposed: float
    """How many of those nodes the naive estimator does not expose."""
    excluded_count: int
    """The number of nodes below the threshold."""
    excluded_stake: float
    """The share of the total stake that those nodes hold."""
    cover_limit: float
    stake_exposures: list[StakeExposure]
    """One entry for each target stake."""
    slots_to_infer: list[int | None]
    """For each of `stake_exposures`, the time from which its estimator's confidence stays at the level."""
    attack: AttackName | None
    exposed_best: ExposedTotal | None = None
    """What the adversary who knows the list exposes. None in the study's first result."""
    exposed_blind: ExposedTotal | None = None
    """What that adversary exposes with no observation. None in the study's first result."""

    @property
    def threshold(self) -> float:
        return self.lottery.threshold


@dataclass(frozen=True, eq=False)
class ThresholdResult:
    """The sweep over thresholds."""

    options: ThresholdOptions
    population: Population
    points: list[ThresholdPoint]
    """The points with a positive threshold, in ascending order."""
    current_point: ThresholdPoint
    """The point at the options' threshold. It is in `points` unless that threshold is 0."""
    strongest_point: ThresholdPoint | None
    """The one of `points` at which the attacker is weakest; None if the threshold has no such optimum."""


def run_threshold(options: ThresholdOptions) -> Iterator[ThresholdResult]:
    """Evaluate a range of thresholds.

    The first result lacks the adversaries who know the list, so that a view need not wait for them.
    """
    attacker = options.attacker
    current_threshold = options.lottery.threshold
    population = load_population(options.population)
    population.require_declared_nodes(current_threshold)

    thresholds = {*_make_sweep_thresholds(population), current_threshold}
    strongest_threshold = None
    if attacker.adversary_parameter == "hostile_stake" and attacker.honest_nodes == "one":
        strongest_threshold = max(find_strongest_threshold(population), _MIN_POSITIVE_THRESHOLD)
        thresholds.add(strongest_threshold)

    points = {}
    for index, threshold in enumerate(sorted(thresholds)):
        report_progress("sweeping", index / len(thresholds))
        points[threshold] = _compute_point(options, population, threshold)

    def build_result() -> ThresholdResult:
        strongest_point = None
        if strongest_threshold is not None:
            strongest_point = points[strongest_threshold]
        return ThresholdResult(
            options=options,
            population=population,
            points=[point for point in points.values() if point.threshold > 0],
            current_point=points[current_threshold],
            strongest_point=strongest_point,
        )

    yield build_result()
    list_sweep = ListExposureSweep(population, options.lottery.tolerance)
    for index, (threshold, point) in enumerate(points.items()):
        with track_subtask("searching the list of stakes", index, len(points)):
            points[threshold] = _add_list_answers(options, population, list_sweep, point)
    yield build_result()


def _make_sweep_thresholds(population: Population) -> list[float]:
    """Return round thresholds from a small fraction of the mean stake up to the largest stake."""
    largest_stake = population.stakes[0]
    low = min(get_lowest_threshold(population), largest_stake / 10**_MIN_SWEEP_DECADES)
    low = max(low, largest_stake / 10**_MAX_SWEEP_DECADES)
    return make_decade_steps(_SWEEP_MANTISSAS, low, largest_stake)


def _compute_point(options: ThresholdOptions, population: Population, threshold: float) -> ThresholdPoint:
    lottery, coverage = apply_threshold(options, population, threshold)
    declared_count = population.count_declared(threshold)
    exposed, newly_exposed = compute_exposed_nodes(lottery, population)
    target_stakes = options.stake or (DEFAULT_TARGET_STAKE,)
    exposures = [compute_stake_exposure(lottery, coverage, stake, options.level) for stake in target_stakes]
    slots_to_infer = [
        coverage.adjust_slot_count(compute_slots_to_infer(exposure.search, options.level))
        for exposure in exposures
    ]
    return ThresholdPoint(
        lottery=lottery,
        network=coverage.network,
        observed=coverage.observed,
        exposed=exposed,
        newly_exposed=newly_exposed,
        excluded_count=len(population) - declared_count,
        excluded_stake=float(population.stakes[declared_count:].sum()),
        cover_limit=coverage.cover_limit,
        stake_exposures=exposures,
        slots_to_infer=slots_to_infer,
        attack=coverage.attack,
    )


def _add_list_answers(
    options: ThresholdOptions, population: Population, list_sweep: ListExposureSweep, point: ThresholdPoint
) -> ThresholdPoint:
    """Return `point` with the answers against the adversaries who know the list of declared stakes."""
    declared = population.stakes[: len(population) - point.excluded_count]
    exposures = []
    for exposure in point.stake_exposures:
        list_inference = None
        if exposure.is_declared:
            adversary = KnownStakeAdversary(point.lottery, declared, exposure.stake)
            list_inference = find_list_inference(adversary, exposure.coverage, options.level)
        exposures.append(replace(exposure, list_inference=list_inference))

    blind = list_sweep.compute_blind_exposure(point.threshold)
    best = list_sweep.compute_best_exposure(point.lottery)
    # By definition, "best" gets the most nodes. Enforce that despite its small summation error.
    best_count = max(best.node_count, blind.node_count, point.exposed.node_count)
    return replace(
        point,
        stake_exposures=exposures,
        exposed_best=ExposedTotal(best_count, best.stake),
        exposed_blind=blind,
    )
