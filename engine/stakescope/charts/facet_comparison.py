"""Preparing one chart of every run for a comparison: shares, marked horizons, and the finding."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from stakescope.charts.specification import Axis, Chart, ReferenceLine
from stakescope.config.grid import Run
from stakescope.output.comparison import ChartComparison, ComparedMetric
from stakescope.output.run_labels import RunLabels

_MAX_ANNOTATED_HORIZONS = 8
_MAX_SHARE_AXIS_VALUE = 1.0


def prepare_charts(
    charts: Mapping[Run, Chart], comparisons: Mapping[Run, ChartComparison]
) -> dict[Run, Chart]:
    """Return `charts` with shares for counts if the populations differ, and without differing horizons.

    `build_horizon_lines` replaces the horizons' reference lines.
    """
    has_equal_populations = len({comparison.population for comparison in comparisons.values()}) == 1
    has_equal_horizons = _has_equal_horizons(comparisons.values())
    prepared_charts = {}
    for run, chart in charts.items():
        comparison = comparisons[run]
        if comparison.population and not has_equal_populations and chart.y.unit == "count":
            chart = _convert_counts_to_shares(chart, *comparison.population)
        if comparison.horizon and not has_equal_horizons:
            horizon = ("x", comparison.horizon.x)
            lines = [line for line in chart.reference_lines if (line.axis, line.value) != horizon]
            chart = replace(chart, reference_lines=lines)
        prepared_charts[run] = chart
    return prepared_charts


def build_horizon_lines(
    runs: Sequence[Run], x_axis: Axis, charts: Mapping[Run, Chart], comparisons: Mapping[Run, ChartComparison]
) -> list[ReferenceLine]:
    """Return an annotated line on `x_axis` for each distinct horizon of `runs`, unless all runs share one."""
    if _has_equal_horizons(comparisons.values()):
        return []
    lines_by_text = {}
    for run in runs:
        if horizon := comparisons[run].horizon:
            x = horizon.x * charts[run].x.seconds_per_unit / x_axis.seconds_per_unit
            line = ReferenceLine("x", x, horizon.label, is_dotted=True, annotation=horizon.text)
            lines_by_text[x, horizon.text] = line
    lines = list(lines_by_text.values())
    if len(lines) > _MAX_ANNOTATED_HORIZONS:
        return [replace(line, annotation="") for line in lines]
    return lines


def describe_finding(
    metrics: Mapping[Run, Sequence[ComparedMetric]], sentences: Mapping[Run, Sequence[str]], labels: RunLabels
) -> str:
    """Return the range of each metric over the runs, with the runs at the ends of the first one.

    If the runs do not all have the same metrics, quote from `sentences`, which start with each headline.
    """
    descriptions = {tuple(metric.description for metric in run_metrics) for run_metrics in metrics.values()}
    if len(descriptions) > 1 or not all(descriptions):
        return _quote_sentences(sentences, labels)
    findings = []
    for index, description in enumerate(descriptions.pop()):
        metric_by_run = {run: run_metrics[index] for run, run_metrics in metrics.items()}
        lowest_run, *_, highest_run = _sort_runs(metric_by_run)
        lowest = metric_by_run[lowest_run].text
        highest = metric_by_run[highest_run].text
        if lowest == highest:
            findings.append(f"{description} is {lowest} in every run.")
            continue
        if index == 0:
            lowest += f" ({labels.format_values(lowest_run.varied_values)})"
            highest += f" ({labels.format_values(highest_run.varied_values)})"
        findings.append(f"{description} ranges from {lowest} to {highest}.")
    return " ".join(findings)


def _sort_runs(metric_by_run: Mapping[Run, ComparedMetric]) -> list[Run]:
    """Return the runs by ascending value. A single run is listed twice, as both ends of the range."""
    runs = sorted(metric_by_run, key=lambda run: metric_by_run[run].value)
    return [runs[0], *runs]


def _quote_sentences(sentences: Mapping[Run, Sequence[str]], labels: RunLabels) -> str:
    """Return a headline that all runs share, if any, then two runs' versions of a sentence that differs."""
    first_run, *other_runs = sentences
    parts = []
    for index, first_sentence in enumerate(sentences[first_run]):
        differing_runs = [
            run
            for run in other_runs
            if index < len(sentences[run]) and sentences[run][index] != first_sentence
        ]
        if differing_runs:
            for run in (first_run, differing_runs[-1]):
                parts.append(f"With {labels.format_values(run.varied_values)}: {sentences[run][index]}")
            break
        if index == 0:
            parts.append(first_sentence)
    return " ".join(parts)


def _has_equal_horizons(comparisons: Iterable[ChartComparison]) -> bool:
    return len({comparison.horizon for comparison in comparisons}) == 1


def _convert_counts_to_shares(chart: Chart, node_count: int, label: str) -> Chart:
    divisor = node_count or math.inf
    high = min(_MAX_SHARE_AXIS_VALUE, chart.y.high / divisor)
    y_axis = replace(chart.y, low=chart.y.low / divisor, high=high, label=label, unit="percent")
    series = [replace(line, y=line.y / divisor) for line in chart.series]
    reference_lines = []
    for line in chart.reference_lines:
        if line.axis == "y":
            line = replace(line, value=line.value / divisor)
        reference_lines.append(line)
    return replace(chart, y=y_axis, series=series, reference_lines=reference_lines)
