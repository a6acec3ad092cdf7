"""The pages, key metrics, selection and lesson placeholders of the nodes study."""

from stakescope.model.estimators import NAIVE
from stakescope.output.formatting import format_number, format_percent, format_stake, truncate_text
from stakescope.output.report import Report, Selection
from stakescope.studies.nodes.compute import NodeEstimates, NodesResult
from stakescope.studies.nodes.options import NodesOptions
from stakescope.studies.nodes.overview import (
    build_command_overview,
    build_estimates_overview,
    build_population_overview,
)
from stakescope.studies.presentation import (
    MAX_ID_WIDTH,
    IdSelector,
    Page,
    PageChart,
    PlaceholderContext,
    Presentation,
)
from stakescope.studies.shared.placeholders import LOTTERY_PLACEHOLDERS

# The names of these two charts are the keys of `NodesResult.estimates_by_source`.
REAL_WINS_CHART = PageChart("real")
SIMULATED_WINS_CHART = PageChart("simulated", fallback_for=REAL_WINS_CHART)

type _Context = PlaceholderContext[NodesResult]


def select_win_source(result: NodesResult, prefers_real_wins: bool) -> str:
    """Return the key of `result.estimates_by_source` to show. Not every population has real wins."""
    if prefers_real_wins and REAL_WINS_CHART.name in result.estimates_by_source:
        return REAL_WINS_CHART.name
    return SIMULATED_WINS_CHART.name


def _format_key_metrics(result: NodesResult, report: Report, selection: Selection) -> dict[str, str]:
    metrics = {}
    if result.real_result and result.real_result.score:
        metrics["right from real wins"] = format_percent(result.real_result.score.within_share, 3)
    metrics["nodes with the minimum"] = f"{result.declared_count:,}"
    for estimator_name, correct_count in reversed(result.correct_counts.items()):
        metrics[f"right in simulation, {estimator_name}"] = f"{correct_count:,}"
    # Rounding removes the floating-point error of a sum that should be 1.
    metrics["their share of the stake"] = format_percent(round(result.declared_stake, 12), 3)
    return metrics


def _get_node_ids(result: NodesResult) -> list[str]:
    return result.population.get_node_ids(range(len(result.population)))


def _get_visible_source(context: _Context) -> str:
    prefers_real_wins = SIMULATED_WINS_CHART.name not in context.visible_chart_names
    return select_win_source(context.result, prefers_real_wins)


def _get_visible_estimates(context: _Context) -> NodeEstimates:
    return context.result.estimates_by_source[_get_visible_source(context)]


def _get_selected_node(context: _Context) -> int:
    return context.selection.index or 0


def _format_node_id(context: _Context) -> str:
    (node_id,) = context.result.population.get_node_ids([_get_selected_node(context)])
    return truncate_text(node_id, MAX_ID_WIDTH)


def _format_node_stake(context: _Context) -> str:
    return format_stake(_get_visible_estimates(context).stakes[_get_selected_node(context)])


def _format_wins(context: _Context) -> str:
    return format_number(_get_visible_estimates(context).wins[_get_selected_node(context)], 10)


def _format_naive_estimate(context: _Context) -> str:
    return format_stake(_get_visible_estimates(context).estimates[NAIVE.name][_get_selected_node(context)])


def _format_top_k_hits(context: _Context) -> str:
    hit_count = context.result.count_top_k_hits(_get_visible_source(context))
    return f"{hit_count:,} of {context.result.top_k:,}"


ESTIMATES_PAGE = Page(
    REAL_WINS_CHART,
    SIMULATED_WINS_CHART,
    build_overview=lambda context: build_estimates_overview(context.result, _get_visible_source(context)),
)
POPULATION_PAGE = Page(
    PageChart("histogram"),
    PageChart("largest"),
    build_overview=lambda context: build_population_overview(context.result),
)
PRESENTATION = Presentation[NodesOptions, NodesResult](
    pages=(ESTIMATES_PAGE, POPULATION_PAGE),
    format_key_metrics=_format_key_metrics,
    build_command_overview=lambda context: build_command_overview(context.result),
    selector=IdSelector(_get_node_ids),
    placeholders={
        "node": _format_node_id,
        "stake": _format_node_stake,
        "wins": _format_wins,
        "naive": _format_naive_estimate,
        "nodes": lambda context: f"{len(context.result.population):,}",
        "declared": lambda context: f"{context.result.declared_count:,}",
        "largest_found": _format_top_k_hits,
        **LOTTERY_PLACEHOLDERS,
    },
)
