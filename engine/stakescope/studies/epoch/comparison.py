"""How a figure compares the runs of the epoch study."""

from stakescope.model.estimators import CLAMPED, ESTIMATORS
from stakescope.output.comparison import ChartComparison, ComparedMetric
from stakescope.studies.epoch.compute import EpochResult

_GROUP_ADJECTIVES = {"top": "top", "near": "small", "watched": "chosen"}


def compare_epoch_chart(result: EpochResult, chart_name: str | None) -> ChartComparison:
    """Compare the correct final estimates of the groups and the estimator that the chart shows."""
    group_name, _, estimator_name = (chart_name or "").partition(" ")
    if estimator_name not in ESTIMATORS:
        estimator_name = CLAMPED.name
    groups = result.final_by_group
    if group_name in groups:
        groups = {group_name: groups[group_name]}
    metrics = []
    for group, trajectories in groups.items():
        correct_count = trajectories.count_within_tolerance(estimator_name)
        node_count = len(trajectories.nodes)
        description = (
            f"The share of {_GROUP_ADJECTIVES[group]} nodes whose final {estimator_name} guess is right"
        )
        metrics.append(
            ComparedMetric(description, correct_count / node_count, f"{correct_count} of {node_count}")
        )
    return ChartComparison(metrics)
