"""The sentences of the infer report. Those on luck and forecasts are built in `luck_report`."""

from stakescope.output.descriptions import format_tolerance
from stakescope.output.formatting import format_count, format_percent, format_stake, truncate_text
from stakescope.studies.infer.estimation import estimate_pooled_stake
from stakescope.studies.infer.luck_report import (
    MAX_NODE_ID_WIDTH,
    build_forecast_sentences,
    describe_flagged_nodes,
    describe_node_luck,
    is_forecast,
)
from stakescope.studies.infer.node_selection import get_ranked_node_ids
from stakescope.studies.infer.result import InferResult

POOR_FIT_WARNING = "The counts do not fit the stakes: they may be lifetime totals, or of another window."

_MIN_SCORED_EPOCHS = 20
"""The score of a single node's history is reported from this number of rows up."""


def build_sentences(result: InferResult, watched_indices: list[int]) -> list[str]:
    """Return the report's sentences. `watched_indices` index `get_ranked_node_ids(result)`."""
    sentences = _describe_watched_nodes(result, watched_indices)
    luck = result.luck
    if is_forecast(result):
        sentences += build_forecast_sentences(result)
    elif luck and len(luck.ids) == 1:
        sentences += describe_node_luck(result, luck, 0)
    elif luck:
        sentences += describe_flagged_nodes(result, luck)

    if result.counts.column_names:
        sentences += describe_file(result)
    elif result.options.wins and result.window_source:
        sentences.append(describe_pooled_estimate(result))
    return sentences


def describe_estimate_score(result: InferResult, opening: str) -> list[str]:
    """Return sentences on `result.score`, if there is one. The first starts with the phrase `opening`."""
    score = result.score
    if not score:
        return []
    noun = "row" if "epoch" in result.counts.values_by_role else "node"
    sentences = [
        f"{opening}, {score.within_share:.1%} of the {format_count(score.node_count, noun, 8)} with "
        f"{format_stake(score.min_stake)} or more are guessed within "
        f"{format_tolerance(result.options.lottery)}, where the model predicts {score.predicted_share:.1%}.",
        f"The {format_percent(result.options.coverage, 6)} interval holds the true stake for "
        f"{score.covered_share:.1%}.",
    ]
    if score.is_poor_fit:
        sentences.append(POOR_FIT_WARNING)
    return sentences


def _describe_watched_nodes(result: InferResult, watched_indices: list[int]) -> list[str]:
    if not watched_indices:
        return []
    node_ids = get_ranked_node_ids(result)
    descriptions = []
    for index in watched_indices:
        node_id = node_ids[index]
        if luck := result.luck:
            text = " ".join(describe_node_luck(result, luck, int(luck.ranked_nodes[index])))
        else:
            text = f"It won {format_count(result.wins_by_node[node_id], 'time', 12)}."
        descriptions.append(f"{truncate_text(node_id, MAX_NODE_ID_WIDTH)}: {text}")
    return descriptions


def describe_file(result: InferResult) -> list[str]:
    """Return sentences on the totals in the file, the score, and the columns that were read."""
    sentences = [describe_file_totals(result)]
    if is_score_reported(result):
        sentences += describe_estimate_score(result, "From these wins")
    return [*sentences, describe_columns(result)]


def is_score_reported(result: InferResult) -> bool:
    """Return whether the input has enough rows for `result.score` to mean anything."""
    return result.counts.node_count > 1 or len(result.counts.ids) >= _MIN_SCORED_EPOCHS


def describe_file_totals(result: InferResult) -> str:
    nodes = format_count(result.counts.node_count, "node", 8)
    return f"{nodes} won {format_count(result.win_count, 'time', 12)}{_format_period(result)}."


def describe_columns(result: InferResult) -> str:
    """Return a sentence on the columns that were read, with the reader's notes."""
    counts = result.counts
    column_descriptions = []
    for role, column_name in counts.column_names.items():
        if role == "expected" and result.stake is not None:
            continue  # the expected wins were derived from the stake instead
        column_descriptions.append(f"{role.replace('_', ' ')} from '{column_name}'")
    details = "; ".join([", ".join(column_descriptions), *counts.notes])
    return f"{counts.source_name}: {details}."


def _format_period(result: InferResult) -> str:
    """Return a suffix such as " in 864,000 slots over 2 epochs", with what was assumed for each epoch."""
    win_count_options = result.options.win_counts
    slots_by_epoch = result.slots_by_epoch
    period = ""
    if slots_by_epoch is not None:
        period += f" in {slots_by_epoch.sum():,.0f} slots"
    if result.window_count > 1:
        period += f" over {result.window_count:,} epochs"
        if win_count_options.observed_slots:
            period += f", taking {win_count_options.observed_slots:,} slots for each"
        elif isinstance(win_count_options.total_wins, int):
            period += f", taking {win_count_options.total_wins:,} wins of all producers for each"
    if result.window_source == "epoch":
        period += f", taking each epoch as {result.options.lottery.slots:,} slots"
    return period


def describe_pooled_estimate(result: InferResult) -> str:
    """Return a sentence on the stake that is estimated from all of one node's wins."""
    pooled = estimate_pooled_stake(result)
    mle_stake = pooled.mle_stake[0]
    estimate_text = format_stake(mle_stake)
    for name, estimates in pooled.estimates.items():
        if abs(estimates[0] - mle_stake) > 0:  # false for NaN, where the estimator does not apply
            estimate_text += f" ({name} {format_stake(estimates[0])})"
    return (
        f"{format_count(pooled.wins[0], 'win', 10)} in {pooled.observed[0]:,.0f} slots: a stake of "
        f"{estimate_text}, with a {format_percent(pooled.options.coverage, 6)} interval from "
        f"{format_stake(pooled.low[0])} to {format_stake(pooled.high[0])}."
    )
