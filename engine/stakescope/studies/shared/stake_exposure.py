"""The cautious answers for one target stake. The exposure and threshold studies both use them."""

from dataclasses import dataclass
from functools import cached_property

from stakescope.config.options import LotteryOptions
from stakescope.model.lottery import is_declared
from stakescope.numerics.confidence_search import ConfidenceSearch
from stakescope.numerics.first_inference import (
    compute_peak_confidence,
    compute_slots_to_first_infer,
    make_confidence_search,
)
from stakescope.numerics.known_stakes import KnownStakeAdversary
from stakescope.numerics.privacy import compute_slots_to_link
from stakescope.studies.shared.attack import AttackCoverage


@dataclass(frozen=True)
class ListInference:
    """When the adversary who knows the list of declared stakes first infers one of them."""

    is_blind_guess_correct: bool
    slots: int | None
    """None is never, and 0 is from the start."""


@dataclass(frozen=True)
class StakeExposure:
    """How long one stake stays hidden. Times are in slots: None is never, and 0 is from the start."""

    search: ConfidenceSearch
    """For the clamped estimator if the stake is declared, and otherwise for the naive one."""
    coverage: AttackCoverage
    is_declared: bool
    slots_to_link: int | None
    slots_to_first_infer: int | None
    list_inference: ListInference | None = None
    """None if the stake is not declared, and in a study's first result, which does not wait for it."""

    @property
    def stake(self) -> float:
        return self.search.stake

    @property
    def is_above_cover_limit(self) -> bool:
        """Whether the node's message count reveals it, so that the times overstate its privacy."""
        return self.is_declared and self.stake > self.coverage.cover_limit

    @property
    def slots_to_first_infer_best(self) -> int | None:
        """The time of `list_inference`, or None without one."""
        if self.list_inference is None:
            return None
        return self.list_inference.slots

    @property
    def is_list_faster(self) -> bool:
        """Whether the list adversary is first. It is best on average over the nodes, but not for each."""
        list_slots = self.slots_to_first_infer_best
        if list_slots is None:
            return False
        return self.slots_to_first_infer is None or list_slots < self.slots_to_first_infer

    @cached_property
    def peak_confidence(self) -> float:
        """The highest confidence up to the horizon. It is lazy, because most of a sweep's are not shown."""
        return compute_peak_confidence(self.search)


def compute_stake_exposure(
    lottery: LotteryOptions, coverage: AttackCoverage, stake: float, level: float
) -> StakeExposure:
    """Return the times until `stake` is linked and first inferred, without the list adversary's."""
    search = make_confidence_search(lottery, stake)
    return StakeExposure(
        search=search,
        coverage=coverage,
        is_declared=bool(is_declared(stake, lottery.threshold)),
        slots_to_link=coverage.adjust_slot_count(compute_slots_to_link(lottery, stake, level)),
        slots_to_first_infer=coverage.adjust_slot_count(compute_slots_to_first_infer(search, level)),
    )


def find_list_inference(
    adversary: KnownStakeAdversary, coverage: AttackCoverage, level: float
) -> ListInference:
    slots = coverage.adjust_slot_count(adversary.find_first_inference(level))
    return ListInference(adversary.is_blind_guess_correct, slots)
