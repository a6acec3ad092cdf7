"""The pages, key metrics, selection and lesson placeholders of the threshold study.

The placeholders describe the threshold at the cursor.
"""

import math
from collections.abc import Sequence

from stakescope.arrays import find_nearest_log_index
from stakescope.output.formatting import (
    MISSING_VALUE_TEXT,
    format_number,
    format_percent,
    format_stake,
    round_stake_down,
)
from stakescope.output.overview import Overview
from stakescope.output.report import Report, Selection
from stakescope.studies.presentation import (
    Page,
    PageChart,
    PlaceholderContext,
    Presentation,
    Selector,
    get_finding,
    validate_cursor,
)
from stakescope.studies.shared.attack_report import format_hostile_share
from stakescope.studies.shared.exposed_nodes import ExposedTotal
from stakescope.studies.shared.placeholders import format_time_placeholder, format_tolerance_placeholder
from stakescope.studies.shared.stake_exposure_report import (
    PENDING_TEXT,
    format_exposure_time,
    format_list_time,
    format_peak_confidence,
)
from stakescope.studies.threshold.compute import ThresholdPoint, ThresholdResult
from stakescope.studies.threshold.options import ThresholdOptions
from stakescope.studies.threshold.overviews import (
    build_attack_overview,
    build_cost_overview,
    build_exposed_nodes_overview,
)
from stakescope.studies.threshold.sentences import describe_target_stake

type _Context = PlaceholderContext[ThresholdResult]


def _build_attack_page(context: _Context) -> Overview:
    return build_attack_overview(context.result, _get_point(context))


def _build_cost_page(context: _Context) -> Overview:
    return build_cost_overview(context.result, _get_point(context))


def _build_exposed_nodes_page(context: _Context) -> Overview:
    return build_exposed_nodes_overview(context.result, _get_point(context))


ATTACK_PAGE = Page(PageChart("attacker"), PageChart("nodes"), build_overview=_build_attack_page)
COST_PAGE = Page(PageChart("time"), PageChart("stake"), build_overview=_build_cost_page)
EXPOSED_NODES_PAGE = Page(PageChart("exposed"), build_overview=_build_exposed_nodes_page)


def _format_key_metrics(result: ThresholdResult, report: Report, selection: Selection) -> dict[str, str]:
    point = result.current_point
    exposure = point.stake_exposures[0]
    first_known = "shut out"
    if exposure.is_declared:
        first_known = format_exposure_time(exposure, exposure.slots_to_first_infer)
    return {
        "wins seen": format_percent(point.observed),
        "nodes exposed": format_number(point.exposed.node_count),
        "stakers shut out": f"{point.excluded_count:,}",
        "first known, clamped": first_known,
        "with the list": format_list_time(exposure),
        "peak chance": format_peak_confidence(exposure, result.options.level),
        "stake exposed": format_percent(point.exposed.stake),
        "by a blind guess": _format_node_count(point.exposed_blind),
    }


def _format_node_count(total: ExposedTotal | None) -> str:
    if total is None:
        return PENDING_TEXT
    return format_number(total.node_count, 2)


class _ThresholdSelector(Selector[ThresholdResult]):
    """Selects a point. `Selection.position` is its threshold, or None for the scenario's threshold."""

    has_cursor = True

    def resolve_selection(
        self, result: ThresholdResult, node_ids: Sequence[str], cursor: float | None
    ) -> Selection:
        if not cursor:
            return Selection()
        thresholds = [point.threshold for point in result.points]
        validate_cursor(thresholds, cursor)
        return Selection(position=thresholds[find_nearest_log_index(thresholds, cursor)])

    def get_cursor_value(self, result: ThresholdResult, selection: Selection) -> float | None:
        return selection.position


def _get_point(context: _Context) -> ThresholdPoint:
    """Return the point at the cursor."""
    for point in context.result.points:
        if point.threshold == context.selection.position:
            return point
    return context.result.current_point


def _format_hostile_stake(context: _Context) -> str:
    return format_stake(context.result.options.attacker.hostile_stake or math.nan)


def _format_hostile_node_share(context: _Context) -> str:
    network = _get_point(context).network
    if network is None:
        return MISSING_VALUE_TEXT
    return format_hostile_share(network.hostile_share)


def _format_excluded_node_share(context: _Context) -> str:
    return format_percent(_get_point(context).excluded_count / len(context.result.population))


def _describe_examined_stake(context: _Context) -> str:
    return describe_target_stake(_get_point(context).stake_exposures[0])[0]


PRESENTATION = Presentation[ThresholdOptions, ThresholdResult](
    pages=(ATTACK_PAGE, COST_PAGE, EXPOSED_NODES_PAGE),
    format_key_metrics=_format_key_metrics,
    selector=_ThresholdSelector(),
    placeholders={
        "minimum": lambda context: format_stake(round_stake_down(_get_point(context).threshold)),
        "observed": lambda context: format_percent(_get_point(context).observed),
        "hostile_stake": _format_hostile_stake,
        "nodes_run": _format_hostile_node_share,
        "exposed": lambda context: _format_node_count(_get_point(context).exposed),
        "exposed_best": lambda context: _format_node_count(_get_point(context).exposed_best),
        "exposed_blind": lambda context: _format_node_count(_get_point(context).exposed_blind),
        "exposed_stake": lambda context: format_percent(_get_point(context).exposed.stake),
        "newly_exposed": lambda context: format_number(_get_point(context).newly_exposed, 2),
        "shut_out": _format_excluded_node_share,
        "shut_out_stake": lambda context: format_percent(_get_point(context).excluded_stake),
        "stake": lambda context: format_stake(_get_point(context).stake_exposures[0].stake),
        "stake_finding": _describe_examined_stake,
        "tolerance": format_tolerance_placeholder,
        "time": format_time_placeholder,
        "finding": get_finding,
    },
)
