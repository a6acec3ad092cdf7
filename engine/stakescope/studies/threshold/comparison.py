"""How a figure compares the runs of the threshold study. Its finding quotes the runs' headlines."""

from stakescope.output.comparison import ChartComparison, CountedPopulation, Horizon
from stakescope.output.formatting import format_stake
from stakescope.studies.threshold.compute import ThresholdResult


def compare_threshold_chart(result: ThresholdResult, _chart_name: str | None) -> ChartComparison:
    """Mark each run's own minimum stake. Counts become shares of all nodes, since the declared ones vary."""
    threshold = result.options.lottery.threshold
    return ChartComparison(
        population=CountedPopulation(len(result.population), "share of all nodes"),
        horizon=Horizon(threshold, format_stake(threshold), "minimum stake"),
    )
