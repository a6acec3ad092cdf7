"""How a figure compares the runs of the nodes study."""

from stakescope.model.estimators import NAIVE
from stakescope.output.comparison import ChartComparison, CountedPopulation, Horizon, make_share_metric
from stakescope.output.formatting import format_stake
from stakescope.studies.nodes.compute import NodesResult


def compare_nodes_chart(result: NodesResult, chart_name: str | None) -> ChartComparison:
    """Compare the declared share, the largest nodes found, or the correct estimates, by the chart."""
    lottery = result.options.lottery
    if chart_name == "histogram":
        node_count = len(result.population)
        description = "The share of nodes that reach the minimum stake"
        return ChartComparison(
            metrics=[make_share_metric(description, result.declared_count / node_count)],
            population=CountedPopulation(node_count, "share of nodes"),
            horizon=Horizon(lottery.threshold, format_stake(lottery.threshold), "minimum stake"),
        )
    if chart_name == "largest" and result.top_k_result:
        description = "The share of the largest nodes that ranking the naive guesses finds"
        return ChartComparison(
            metrics=[make_share_metric(description, result.top_k_result.share)],
            horizon=Horizon(lottery.observed, format_stake(lottery.observed), "observed"),
        )
    if result.real_result or not result.declared_count:
        return ChartComparison()
    metrics = []
    for name, correct_count in result.correct_counts.items():
        description = f"The share of declared nodes whose {name} guess is right"
        if name != NAIVE.name:
            description = f"With the {name} guess, it"
        metrics.append(make_share_metric(description, correct_count / result.declared_count))
    return ChartComparison(metrics)
