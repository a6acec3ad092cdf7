"""How a figure compares the runs of the accuracy study."""

from stakescope.model.estimators import CLAMPED
from stakescope.output.comparison import ChartComparison, ComparedMetric, make_share_metric, make_time_horizon
from stakescope.output.formatting import format_percent
from stakescope.studies.accuracy.compute import AccuracyResult


def compare_accuracy_chart(result: AccuracyResult, chart_name: str | None) -> ChartComparison:
    """Compare the error or the confidence of the overlaid estimator, averaged just above the minimum."""
    options = result.options
    name = next(iter(options.estimators), CLAMPED.name)
    gain = result.gain
    if chart_name and chart_name.startswith("measure"):
        description = f"For the smallest stakes, the {name} guess's mean squared error as a share of naive's"
        metric = ComparedMetric(description, gain.mse_ratios[name], format_percent(gain.mse_ratios[name]))
    else:
        description = f"For the smallest stakes, the chance that the {name} guess is right"
        metric = make_share_metric(description, gain.confidence[name])
    horizon = None
    if options.against == "slots":
        horizon = make_time_horizon(options.lottery, options.lottery.total_slots)
    return ChartComparison([metric], horizon=horizon)
