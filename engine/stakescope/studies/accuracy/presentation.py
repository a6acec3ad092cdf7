"""The pages, key metrics, selection and lesson placeholders of the accuracy study."""

from collections.abc import Sequence
from functools import partial

from stakescope.arrays import find_nearest_log_index
from stakescope.config.options import STAKE_TYPE
from stakescope.errors import InputError
from stakescope.model.estimators import CLAMPED, ESTIMATORS, NAIVE, Estimator
from stakescope.output.descriptions import format_slot_duration
from stakescope.output.formatting import format_percent, format_probability, format_stake
from stakescope.output.report import Report, Selection
from stakescope.studies.accuracy.charts import get_cursor_point
from stakescope.studies.accuracy.compute import AccuracyResult
from stakescope.studies.accuracy.options import AccuracyOptions
from stakescope.studies.accuracy.overview import (
    build_command_overview,
    build_confidence_overview,
    build_estimates_overview,
    build_measure_overview,
)
from stakescope.studies.accuracy.report import INITIAL_CURSOR_POSITION, describe_error_trend
from stakescope.studies.presentation import (
    Page,
    PageChart,
    PlaceholderContext,
    Presentation,
    Selector,
    get_finding,
    validate_cursor,
)
from stakescope.studies.shared.placeholders import (
    format_minimum_placeholder,
    format_observed_placeholder,
    format_tolerance_placeholder,
)

# These two pages have one chart for each of `AccuracyResult.curves`, in the same order.
CONFIDENCE_PAGE = Page(
    PageChart("confidence near"), PageChart("confidence wide"), build_overview=build_confidence_overview
)
MEASURE_PAGE = Page(
    PageChart("measure near"), PageChart("measure wide"), build_overview=build_measure_overview
)
ESTIMATES_PAGE = Page(
    *(PageChart(f"guesses {estimator_name}") for estimator_name in ESTIMATORS),
    build_overview=build_estimates_overview,
)

type _Context = PlaceholderContext[AccuracyResult]


def _format_key_metrics(result: AccuracyResult, report: Report, selection: Selection) -> dict[str, str]:
    metrics = {}
    for estimator_name, confidence in reversed(result.gain.confidence.items()):
        metrics[f"chance near the minimum, {estimator_name}"] = format_percent(confidence, 3)
    metrics["error that the clamp leaves"] = format_percent(result.gain.mse_ratio, 3)
    return metrics


class _CurveSelector(Selector[AccuracyResult]):
    """Selects a curve and a position along it. Against slots, a step's `node` is the stake of a curve."""

    max_nodes = 1
    has_cursor = True

    def resolve_selection(
        self, result: AccuracyResult, node_ids: Sequence[str], cursor: float | None
    ) -> Selection:
        curve_index = _find_curve_index(result, node_ids, cursor)
        if not cursor:
            return Selection(curve_index, INITIAL_CURSOR_POSITION)
        x_values = list(result.curves.values())[curve_index].x_values
        validate_cursor(x_values, cursor)
        return Selection(curve_index, find_nearest_log_index(x_values, cursor) / (len(x_values) - 1))

    def get_selected_ids(self, result: AccuracyResult, selection: Selection) -> list[str]:
        if result.options.against != "slots":
            return []
        curve, _ = get_cursor_point(result, selection)
        return [format_stake(curve.stakes[0])]

    def get_cursor_value(self, result: AccuracyResult, selection: Selection) -> float:
        curve, index = get_cursor_point(result, selection)
        return float(curve.x_values[index])


def _find_curve_index(result: AccuracyResult, node_ids: Sequence[str], cursor: float | None) -> int:
    """Return the index of the curve that is nearest to the stake in `node_ids`, or else to `cursor`."""
    curves = result.curves.values()
    if result.options.against == "slots":
        if not node_ids:
            return 0
        stakes = [curve.stakes[0] for curve in curves]
        return find_nearest_log_index(stakes, STAKE_TYPE.coerce_value(node_ids[0]))
    if node_ids:
        raise InputError('a node is for against = "slots"; here the cursor is the stake')
    if not cursor:
        return 0
    nearest_x_values = [curve.x_values[find_nearest_log_index(curve.x_values, cursor)] for curve in curves]
    return find_nearest_log_index(nearest_x_values, cursor)


def _format_cursor_stake(context: _Context) -> str:
    curve, index = get_cursor_point(context.result, context.selection)
    return format_stake(curve.stakes[index])


def _format_cursor_time(context: _Context) -> str:
    curve, index = get_cursor_point(context.result, context.selection)
    return format_slot_duration(context.result.options.lottery, curve.slots[index])


def _format_cursor_confidence(estimator: Estimator, context: _Context) -> str:
    curve, index = get_cursor_point(context.result, context.selection)
    return format_probability(curve.metrics[estimator.name].confidence[index])


def _format_floor_probability(context: _Context) -> str:
    curve, index = get_cursor_point(context.result, context.selection)
    return format_probability(curve.floor_probability[index])


def _format_mean_confidence(estimator: Estimator, context: _Context) -> str:
    return format_probability(context.result.gain.confidence[estimator.name])


PRESENTATION = Presentation[AccuracyOptions, AccuracyResult](
    pages=(CONFIDENCE_PAGE, MEASURE_PAGE, ESTIMATES_PAGE),
    format_key_metrics=_format_key_metrics,
    build_command_overview=build_command_overview,
    selector=_CurveSelector(),
    placeholders={
        "stake": _format_cursor_stake,
        "time": _format_cursor_time,
        "naive_chance": partial(_format_cursor_confidence, NAIVE),
        "clamped_chance": partial(_format_cursor_confidence, CLAMPED),
        "floor_chance": _format_floor_probability,
        "naive_average": partial(_format_mean_confidence, NAIVE),
        "clamped_average": partial(_format_mean_confidence, CLAMPED),
        "error_left": lambda context: format_percent(context.result.gain.mse_ratio),
        "error_finding": lambda context: describe_error_trend(context.result),
        "observed": format_observed_placeholder,
        "minimum": format_minimum_placeholder,
        "tolerance": format_tolerance_placeholder,
        "finding": get_finding,
    },
)
