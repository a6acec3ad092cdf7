"""The report of the accuracy study: exact and simulated metrics at each point, and sentences about them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from stakescope.charts.specification import Chart
from stakescope.model.estimators import CLAMPED, ESTIMATORS, NAIVE
from stakescope.numerics.exact import AccuracyMetrics
from stakescope.output.descriptions import (
    build_caption,
    format_observation,
    format_slot_duration,
    format_tolerance,
)
from stakescope.output.formatting import format_percent, format_probability, format_stake
from stakescope.output.report import Report, RowBlock, Selection, to_nullable_integers
from stakescope.studies.accuracy.charts import build_accuracy_chart, build_estimate_histogram_chart
from stakescope.studies.accuracy.comparison import compare_accuracy_chart
from stakescope.studies.accuracy.compute import AccuracyPoints, AccuracyResult
from stakescope.studies.accuracy.options import AccuracyDisplayOptions
from stakescope.studies.accuracy.rounding import round_simulated_rows

INITIAL_CURSOR_POSITION = 0.375

# Above this ratio of the mean squared errors, the clamp's effect is described as negligible.
_NEGLIGIBLE_MSE_RATIO = 0.99


def build_accuracy_report(result: AccuracyResult, display: AccuracyDisplayOptions) -> Report:
    chart_builders: dict[str, Callable[[Selection], Chart]] = {}
    for prefix, measure in (("measure", display.measure), ("confidence", "confidence")):
        for name in result.curves:
            chart_builders[f"{prefix} {name}"] = partial(build_accuracy_chart, result, name, measure)
    figure_chart_names = list(chart_builders)
    for estimator in ESTIMATORS:
        chart_builders[f"guesses {estimator}"] = partial(build_estimate_histogram_chart, result, estimator)
    return Report(
        summary=_build_summary(result),
        sentences=[*_describe_custom_estimators(result), *describe_clamp_gain(result)],
        iter_blocks=lambda: [_build_rows(result)],
        chart_builders=chart_builders,
        figure_chart_names=figure_chart_names,
        compare_chart=partial(compare_accuracy_chart, result),
        caption=build_caption(result.options),
        round_for_display=partial(round_simulated_rows, result.trial_count),
    )


def _build_summary(result: AccuracyResult) -> dict[str, Any]:
    gain = result.gain
    return {
        "stake_from": gain.stake_from,
        "stake_to": gain.stake_to,
        "mse_ratio": gain.mse_ratio,
        **{f"confidence_{name}": confidence for name, confidence in gain.confidence.items()},
        **{f"mse_ratio_{name}": gain.mse_ratios[name] for name in result.options.estimators},
        "trials": result.trial_count,
    }


def _build_rows(result: AccuracyResult) -> RowBlock:
    """Return the rows, ordered by point, then by estimator, then by method."""
    points = result.points
    # Each of these has one row per point, with a scalar for a column that is constant.
    blocks = []
    for estimator, exact in points.raw_metrics.items():
        exact_columns = _build_common_columns(points, estimator, "exact", exact)
        if result.simulated:
            exact_columns |= {"mse_se": np.nan, "confidence_se": np.nan}
        exact_columns |= {"floor_chance": points.floor_probability, "floor_bound": points.floor_bound}
        blocks.append(exact_columns)
        if result.simulated:
            simulated = result.simulated[estimator]
            simulated_columns = _build_common_columns(points, estimator, "simulated", simulated)
            simulated_columns |= {
                "mse_se": simulated.mse_se,
                "confidence_se": simulated.confidence_se,
                "floor_chance": simulated.floor_probability,
                "floor_bound": np.nan,
            }
            blocks.append(simulated_columns)
    interleaved_columns = {}
    for name in blocks[0]:
        columns = [np.broadcast_to(block[name], len(points.stakes)) for block in blocks]
        interleaved_columns[name] = np.column_stack(columns).ravel()
    return interleaved_columns


def _build_common_columns(
    points: AccuracyPoints, estimator: str, method: str, metrics: AccuracyMetrics
) -> dict[str, Any]:
    """Return the columns that exact and simulated rows share."""
    columns: dict[str, Any] = {"stake": points.stakes}
    if points.options.against == "slots":
        columns["slots"] = to_nullable_integers(points.slots)
    return columns | {
        "estimator": estimator,
        "method": method,
        "mean": metrics.mean,
        "variance": metrics.variance,
        "mse": metrics.mse,
        "confidence": metrics.confidence,
    }


def _describe_custom_estimators(result: AccuracyResult) -> list[str]:
    """Return a sentence for each of a caller's estimators, which sets it against the clamped one."""
    gain = result.gain
    stakes = f"stakes from {format_stake(gain.stake_from)} to {format_stake(gain.stake_to)}"
    sentences = []
    for name in result.options.estimators:
        sentences.append(
            f"On average over {stakes}, {name} is within {format_tolerance(result.options.lottery)} with a "
            f"chance of {format_probability(gain.confidence[name])} "
            f"(clamped: {format_probability(gain.confidence[CLAMPED.name])}), and has "
            f"{format_percent(gain.mse_ratios[name])} of naive's mean squared error "
            f"(clamped: {format_percent(gain.mse_ratio)})."
        )
    return sentences


def describe_clamp_gain(result: AccuracyResult) -> list[str]:
    """Return sentences that give the clamp's effect on confidence and error just above the minimum."""
    lottery = result.options.lottery
    gain = result.gain
    naive_confidence = format_probability(gain.confidence[NAIVE.name])
    clamped_confidence = format_probability(gain.confidence[CLAMPED.name])
    subject = f"an adversary's chance of guessing it within {format_tolerance(lottery)}"
    scope = (
        f"That is after {format_observation(lottery)}, "
        f"on average over stakes from {format_stake(gain.stake_from)} to {format_stake(gain.stake_to)}."
    )
    if not lottery.threshold:
        return [
            f"With no minimum stake nothing is clamped; for a small stake, {subject} is {naive_confidence}.",
            scope,
        ]
    if naive_confidence == clamped_confidence:
        confidence_effect = f"leaves {subject} at {clamped_confidence}"
    else:
        confidence_effect = f"lifts {subject} from {naive_confidence} to {clamped_confidence}"
    if gain.mse_ratio > _NEGLIGIBLE_MSE_RATIO:
        error_effect = "barely changes their mean squared error"
    else:
        error_effect = f"leaves {format_percent(gain.mse_ratio)} of their mean squared error"
    return [
        f"For a stake just above the minimum, knowing that minimum {confidence_effect}.",
        f"{scope} The clamp {error_effect}.",
    ]


def describe_curve_shape(result: AccuracyResult) -> str:
    """Return sentences that explain the confidence curves' steps, and where the clamp stops helping."""
    options = result.options
    step_sentence = "Whole numbers of wins make the lines jagged."
    if not options.lottery.threshold or options.against == "slots" or options.quantity != "stake":
        return step_sentence
    max_stake = format_stake(result.gain.stake_to)
    return f"Above {max_stake}, the minimum is too far off to be a right guess. {step_sentence}"


def describe_error_trend(result: AccuracyResult) -> str:
    """Return a sentence with the naive relative error at both ends of the wide curve.

    If the absolute error rises with the stake while the relative error falls, the sentence says so.
    """
    curve = result.curves["wide"]
    relative_errors = curve.relative_error
    first_error = f"±{format_percent(relative_errors[0])}"
    last_error = f"±{format_percent(relative_errors[-1])}"
    first_stake = format_stake(curve.stakes[0])
    if result.options.against == "slots":
        first_time = format_slot_duration(result.options.lottery, curve.slots[0])
        last_time = format_slot_duration(result.options.lottery, curve.slots[-1])
        return (
            f"A naive guess at a {first_stake} stake is typically off by {first_error} of it "
            f"after {first_time}, and by {last_error} after {last_time}."
        )
    comparison = (
        f"a naive guess is typically off by {first_error} of a {first_stake} stake, "
        f"and by {last_error} of a {format_stake(curve.stakes[-1])} stake"
    )
    mse = curve.metrics[NAIVE.name].mse
    if mse[0] < mse[-1] and relative_errors[0] > relative_errors[-1]:
        trend = "The error rises with the stake, but more slowly, so large stakes are the best known"
        return f"{trend}: {comparison}."
    return f"Here {comparison}."
