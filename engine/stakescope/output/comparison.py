"""What a study states about one of its charts, so that a figure can compare that chart across runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stakescope.config.options import LotteryOptions
from stakescope.output.formatting import format_duration, format_probability


class ComparedMetric(NamedTuple):
    """One run's value of a number whose range over the runs is the finding of a comparison."""

    description: str
    """The subject of a sentence. It names no parameter value, since any of them may vary."""
    value: float
    text: str


class CountedPopulation(NamedTuple):
    """The nodes that a chart's y axis counts."""

    node_count: int
    share_label: str
    """The label of the y axis once its counts are divided by `node_count`."""


class Horizon(NamedTuple):
    """The position of a run's own setting on a chart's x axis."""

    x: float
    text: str
    label: str
    """The legend label that the horizons of all runs share."""


@dataclass(frozen=True)
class ChartComparison:
    """One run's part in the comparison of a chart."""

    metrics: Sequence[ComparedMetric] = ()
    """If it is empty, the figure quotes the runs' headlines instead."""
    population: CountedPopulation | None = None
    horizon: Horizon | None = None


def make_share_metric(description: str, share: float) -> ComparedMetric:
    return ComparedMetric(description, share, format_probability(share))


def make_time_horizon(lottery: LotteryOptions, x: float) -> Horizon:
    """Return the end of the observation, which is at `x` on the chart's axis."""
    return Horizon(x, format_duration(lottery.total_slots * lottery.slot_seconds, 3), "horizon")
