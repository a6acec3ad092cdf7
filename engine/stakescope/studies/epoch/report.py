"""The report of the epoch study: the counts and estimates of the watched nodes, and sentences about them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from stakescope.charts.specification import Chart
from stakescope.config.options import LotteryOptions
from stakescope.errors import InputError, make_parameter_placeholder
from stakescope.model.estimators import CLAMPED, ESTIMATORS, NAIVE
from stakescope.output.animation import Animation
from stakescope.output.descriptions import (
    build_caption,
    describe_stake_source,
    format_observation,
    format_observed_slots,
    format_slot_duration,
    summarize_stake_source,
)
from stakescope.output.formatting import format_list, format_number, format_stake, truncate_text
from stakescope.output.report import Report, RowBlock, Selection
from stakescope.studies.epoch.charts import (
    NODE_ID_WIDTH,
    build_compact_node_chart,
    build_group_chart,
    build_selected_node_chart,
    get_group_title,
)
from stakescope.studies.epoch.comparison import compare_epoch_chart
from stakescope.studies.epoch.compute import EpochResult, NodeTrajectories
from stakescope.studies.epoch.headlines import describe_epoch_outcome
from stakescope.studies.epoch.lottery_charts import get_lottery_chart_builders
from stakescope.studies.epoch.options import EpochDisplayOptions


def build_epoch_report(result: EpochResult, display: EpochDisplayOptions) -> Report:
    """Return the report of `result`. Raise InputError if it would have no rows."""
    lottery = result.options.lottery
    if not result.groups and not display.all_nodes:
        result.population.require_declared_nodes(lottery.threshold)
        top_placeholder = make_parameter_placeholder("top")
        watch_placeholder = make_parameter_placeholder("watch")
        raise InputError(f"no node is watched; raise {top_placeholder}, or name one with {watch_placeholder}")

    nodes = result.watched_nodes
    if display.all_nodes:
        nodes = np.arange(len(result.population))
    checkpoint_count = min(display.checkpoints, lottery.total_slots)

    def iter_blocks() -> Iterator[RowBlock]:
        chunks = result.iter_checkpoint_chunks(nodes, checkpoint_count)
        return (_build_rows(result, trajectories) for trajectories in chunks)

    chart_builders, figure_chart_names = _collect_charts(result, is_relative=display.axis == "relative")
    unused_parameters = {}
    if not result.groups:
        unused_parameters["tolerance"] = "no node is watched, so none is scored"
    return Report(
        summary=_build_summary(result),
        sentences=_build_sentences(result),
        iter_blocks=iter_blocks,
        chart_builders=chart_builders,
        figure_chart_names=figure_chart_names,
        compare_chart=partial(compare_epoch_chart, result),
        caption=build_caption(result.options),
        row_count=len(nodes) * checkpoint_count,
        unused_parameters=unused_parameters,
        animation=Animation(figure_chart_names, partial(_format_elapsed_time, lottery)),
    )


def _format_elapsed_time(lottery: LotteryOptions, position: float) -> str:
    slots = round(position * lottery.total_slots)
    if slots == 0:
        return "At the start"
    return f"After {format_slot_duration(lottery, slots)}"


def _build_summary(result: EpochResult) -> dict[str, Any]:
    summary = {
        "nodes": len(result.population),
        "declared": result.declared_count,
        **summarize_stake_source(result.population),
    }
    for group, trajectories in result.final_by_group.items():
        correct_counts = {name: trajectories.count_within_tolerance(name) for name in ESTIMATORS}
        summary[group] = {"nodes": len(trajectories.nodes), **correct_counts}
    return summary


def _build_sentences(result: EpochResult) -> list[str]:
    sentences = [describe_epoch_outcome(result)]
    for group, trajectories in result.final_by_group.items():
        sentences.append(f"{get_group_title(result, group)}: {describe_trajectories(trajectories)}")
    if result.groups:
        sentences.append(f"The counts are those after {format_observation(result.options.lottery)}.")
    sentences += describe_undeclared_nodes(result)
    sentences += describe_node_shortage(result)
    sentences += describe_stake_source(result.options.population, result.population)
    return sentences


def _collect_charts(
    result: EpochResult, is_relative: bool
) -> tuple[dict[str, Callable[[Selection], Chart]], list[str]]:
    """Return all chart builders by name, and the names of the charts that the figure shows."""
    builders: dict[str, Callable[[Selection], Chart]] = {}
    for side in result.nodes_by_side:
        builders[side] = partial(build_selected_node_chart, result, side, is_relative)
    if "watched" in result.groups:
        builders["watched"] = partial(build_selected_node_chart, result, "watched", is_relative)
    group_chart_names = []
    for group in result.groups:
        for estimator in ESTIMATORS:
            chart_name = f"{group} {estimator}"
            group_chart_names.append(chart_name)
            builders[chart_name] = partial(build_group_chart, result, group, estimator)
    builders["node"] = partial(build_compact_node_chart, result)
    builders |= get_lottery_chart_builders(result)
    if is_relative:
        return builders, list(result.nodes_by_side)
    return builders, group_chart_names


def _build_rows(result: EpochResult, trajectories: NodeTrajectories) -> RowBlock:
    """Return one row per node and checkpoint, ordered by node."""
    nodes = trajectories.nodes.tolist()
    checkpoint_count = len(trajectories.slots)
    node_ids = np.array(result.population.get_node_ids(nodes), object)
    groups = np.empty(len(nodes), object)
    groups[:] = "undeclared"
    groups[trajectories.nodes < result.declared_count] = "declared"
    for group, group_nodes in result.groups.items():
        groups[np.isin(trajectories.nodes, group_nodes)] = group
    return {
        "node": node_ids.repeat(checkpoint_count).tolist(),
        "group": groups.repeat(checkpoint_count).tolist(),
        "stake": np.repeat(trajectories.stakes, checkpoint_count),
        "slot": np.tile(trajectories.slots, len(nodes)),
        "observed": trajectories.observed.ravel(),
        "wins": trajectories.wins.ravel(),
        **{name: estimates.ravel() for name, estimates in trajectories.estimates.items()},
    }


def describe_undeclared_nodes(result: EpochResult) -> list[str]:
    """Return a sentence that names the chosen nodes under the minimum, if there are any."""
    nodes = [node for node in result.chosen_nodes if node >= result.declared_count]
    if not nodes:
        return []
    node_ids = result.population.get_node_ids(nodes)
    subject = format_list([truncate_text(node_id, NODE_ID_WIDTH) for node_id in node_ids])
    minimum = format_stake(result.options.lottery.threshold)
    if len(nodes) == 1:
        return [f"{subject} is under the minimum of {minimum}, so it has no clamped guess."]
    return [f"{subject} are under the minimum of {minimum}, so they have no clamped guess."]


def format_expected_wins(trajectories: NodeTrajectories) -> str:
    """Return the expected observed wins, such as "about 2 wins", or "170 to 310 wins" if nodes differ."""
    low = _format_win_count(trajectories.expected_wins.min())
    high = _format_win_count(trajectories.expected_wins.max())
    noun = "win" if high == "1" else "wins"
    if low == high:
        return f"about {high} {noun}"
    return f"{low} to {high} {noun}"


def _format_win_count(count: float) -> str:
    if 1 < count < 10:
        return format_number(count, digits=1)
    return format_number(count, digits=2)


def describe_trajectories(trajectories: NodeTrajectories, frame: int = -1) -> str:
    """Return sentences that give the expected wins, and the effect of the clamp at `frame`."""
    threshold = trajectories.lottery.threshold
    node_count = len(trajectories.nodes)
    expected_wins = format_expected_wins(trajectories)
    if node_count > 1:
        expected_wins += " of each"
    observed_slots = format_observed_slots(trajectories.lottery)
    sentences = [f"Watching {observed_slots}, the adversary expects {expected_wins}."]

    is_declared = CLAMPED.is_applicable(trajectories.stakes, threshold)
    is_under_threshold = trajectories.estimates[NAIVE.name][:, frame] < threshold
    clamped_count = int((is_declared & is_under_threshold).sum())
    if not threshold:
        sentences.append("There is no minimum stake, so nothing is clamped.")
    elif clamped_count:
        sentences.append(f"The clamp lifts {clamped_count} of {node_count} to the minimum.")
    elif is_declared.any():
        sentences.append("No guess is under the minimum, so the clamp changes none.")
    return " ".join(sentences)


def describe_node_shortage(result: EpochResult) -> list[str]:
    """Return a sentence with the reason if the groups "top" and "near" have fewer nodes than requested."""
    shown_count = len(result.groups.get("top", ())) + len(result.groups.get("near", ()))
    requested_count = result.options.top + result.options.near
    if shown_count >= min(requested_count, len(result.population)):
        return []
    if result.declared_count > shown_count:
        reason = "Too few nodes expect 2 wins an epoch"
    else:
        reason = f"Only {result.declared_count:,} of {len(result.population):,} nodes have declared"
    return [f"{reason}, so {shown_count} of the {requested_count} asked for are shown."]
