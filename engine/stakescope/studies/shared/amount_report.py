"""Typed amounts and durations in both units, so that a wrong unit shows in every output format."""

from dataclasses import replace
from typing import Any

from stakescope.config.options import STAKE_TYPE
from stakescope.config.study_options import StudyOptions
from stakescope.output.descriptions import format_epoch_count
from stakescope.output.formatting import format_list, format_stake
from stakescope.output.report import Report
from stakescope.readers.amounts import format_total_stake, get_used_amounts, resolve_total_stake

_MAX_DESCRIBED_AMOUNTS = 5
_SHARE_COLUMNS = {"watch_stake": "stake"}
"""The column that holds a parameter's shares, where it is named differently from the parameter."""


def add_amounts(report: Report, options: StudyOptions) -> Report:
    """Return `report` with the typed amounts and their total in its sentences, summary, rows and caption."""
    values_by_name = get_used_amounts(options)
    if not values_by_name:
        return report
    total = resolve_total_stake(options)
    records: list[dict[str, Any]] = []
    for name, values in values_by_name.items():
        for value in values:
            if value > 1:  # a value up to 1 is already a share
                records.append({"parameter": name, "amount": value, "share": value / total})
    amounts = list(dict.fromkeys(record["amount"] for record in records))[:_MAX_DESCRIBED_AMOUNTS]
    conversions = [
        f"{STAKE_TYPE.format_for_display(amount)} is {format_stake(amount / total)}" for amount in amounts
    ]
    caption_parts = [f"{conversion} of {format_total_stake(total)}" for conversion in conversions]
    constant_columns = {
        f"{name}_amount": values[0] for name, values in values_by_name.items() if len(values) == 1
    }
    sentence = f"Of a total stake of {format_total_stake(total)}, {format_list(conversions)}."
    return replace(
        report,
        summary=report.summary | {"total_stake": total, "amounts": records},
        conversion_sentences=[*report.conversion_sentences, sentence],
        amount_sentence=sentence,
        caption=", ".join([report.caption, *caption_parts]),
        constant_columns=constant_columns | {"total_stake": total},
        amount_columns={_SHARE_COLUMNS.get(name, name): total for name in values_by_name},
    )


def add_duration(report: Report, options: StudyOptions) -> Report:
    """Return `report` with a sentence that gives a typed duration in slots and epochs."""
    lottery = options.lottery
    if not lottery.duration or "duration" in options.get_unused_parameters():
        return report
    sentence = f"The time observed is {lottery.total_slots:,} slots, or {format_epoch_count(lottery)}."
    return replace(report, conversion_sentences=[*report.conversion_sentences, sentence])
