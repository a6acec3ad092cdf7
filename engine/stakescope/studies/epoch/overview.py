"""The overviews of the epoch command and of the Epoch view's pages."""

from dataclasses import replace

from stakescope.model.estimators import ESTIMATORS
from stakescope.output.descriptions import describe_stake_source, format_observation, format_tolerance
from stakescope.output.overview import KeyFigure, Overview
from stakescope.studies.epoch.charts import get_group_title
from stakescope.studies.epoch.compute import EpochResult
from stakescope.studies.epoch.headlines import describe_epoch_outcome, get_active_estimators
from stakescope.studies.epoch.lottery_charts import LOTTERY_HEADLINE
from stakescope.studies.epoch.report import (
    describe_node_shortage,
    describe_trajectories,
    describe_undeclared_nodes,
)
from stakescope.studies.presentation import PlaceholderContext
from stakescope.studies.shared.definitions import define_estimators, define_lottery

_ESTIMATE_MARKS = (
    "A chart follows one node. Its lines are the guesses as the wins come in, and a guess in the green "
    "band is right. The shade holds the naive guess in 90% of all runs, and the strip at the bottom shows "
    "when wins were seen. A table gives how far off each node's guess is, with a ✓ if it is right."
)
_LOTTERY_MARKS = (
    "The first chart has a lane for each node, with a mark in each slot that it won. The second counts one "
    "node's wins as the slots pass."
)

type _Context = PlaceholderContext[EpochResult]


def build_estimates_overview(context: _Context) -> Overview:
    """Return the overview of the final estimates. Its figures are the last rows of the view's tables."""
    result = context.result
    overview = _build_common_overview(result)
    source_sentences = describe_stake_source(result.options.population, result.population)
    explanation = [*overview.explanation, _ESTIMATE_MARKS]
    if result.population.notes:
        return replace(overview, warnings=[*overview.warnings, *source_sentences], explanation=explanation)
    return replace(overview, explanation=[*explanation, *source_sentences])


def build_lottery_overview(context: _Context) -> Overview:
    explanation = _build_common_overview(context.result).explanation
    return Overview(LOTTERY_HEADLINE, explanation=[*explanation, _LOTTERY_MARKS])


def build_command_overview(context: _Context) -> Overview:
    result = context.result
    overview = _build_common_overview(result)
    source_sentences = describe_stake_source(result.options.population, result.population)
    return replace(overview, warnings=[*overview.warnings, *source_sentences])


def _build_common_overview(result: EpochResult) -> Overview:
    lottery = result.options.lottery
    figures = []
    for group, trajectories in result.final_by_group.items():
        counts = []
        for name in get_active_estimators(lottery):
            applicable_count = ESTIMATORS[name].is_applicable(trajectories.stakes, lottery.threshold).sum()
            counts.append(f"{name} {trajectories.count_within_tolerance(name)} of {applicable_count}")
        definition = (
            f"The nodes of this group that are guessed within {format_tolerance(lottery)} after "
            f"{format_observation(lottery)}. {describe_trajectories(trajectories)}"
        )
        label = f"{get_group_title(result, group)}, guessed right"
        figures.append(KeyFigure(label, ", ".join(counts), definition))
    return Overview(
        describe_epoch_outcome(result),
        figures,
        warnings=[*describe_undeclared_nodes(result), *describe_node_shortage(result)],
        explanation=[define_lottery(lottery, float(result.population.stakes[0])), define_estimators(lottery)],
    )
