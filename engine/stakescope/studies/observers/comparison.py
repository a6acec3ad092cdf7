"""How a figure compares the runs of the observers study."""

import math

from stakescope.output.comparison import ChartComparison, ComparedMetric
from stakescope.studies.observers.compute import ObserversResult

_DESCRIPTION = "The number of rounds until all observers agree with the guess from all data"


def compare_observers_chart(result: ObserversResult, _chart_name: str | None) -> ChartComparison:
    """Compare the rounds to agreement, in every chart."""
    gossip = result.gossip
    if gossip.rounds_to_tolerance is None:
        return ChartComparison([ComparedMetric(_DESCRIPTION, math.inf, f"over {gossip.round_count:,}")])
    round_count = gossip.rounds_to_tolerance
    return ChartComparison([ComparedMetric(_DESCRIPTION, round_count, f"{round_count:,}")])
