"""The lesson placeholders of every study that simulates the lottery.

They give shares, whether the user typed a share, an amount or an attacker.
"""

from typing import Any

from stakescope.config.options import LotteryOptions
from stakescope.output.descriptions import format_slot_duration, format_tolerance
from stakescope.output.formatting import format_stake
from stakescope.studies.presentation import Placeholder, PlaceholderContext, get_finding


def _get_lottery(context: PlaceholderContext[Any]) -> LotteryOptions:
    lottery: LotteryOptions = context.result.options.lottery
    return lottery


def format_observed_placeholder(context: PlaceholderContext[Any]) -> str:
    return format_stake(context.report.summary.get("observed", _get_lottery(context).observed))


def format_minimum_placeholder(context: PlaceholderContext[Any]) -> str:
    return format_stake(_get_lottery(context).threshold)


def format_tolerance_placeholder(context: PlaceholderContext[Any]) -> str:
    return format_tolerance(_get_lottery(context))


def format_time_placeholder(context: PlaceholderContext[Any]) -> str:
    lottery = _get_lottery(context)
    return format_slot_duration(lottery, lottery.total_slots)


LOTTERY_PLACEHOLDERS: frozendict[str, Placeholder[Any]] = frozendict(
    observed=format_observed_placeholder,
    minimum=format_minimum_placeholder,
    tolerance=format_tolerance_placeholder,
    time=format_time_placeholder,
    finding=get_finding,
)
"""For a result that has `options.lottery`."""
