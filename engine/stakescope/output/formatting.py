"""Human-readable formatting of numbers, durations and user-supplied text."""

import math
import re
from collections.abc import Sequence
from decimal import ROUND_DOWN, ROUND_UP, Context, Decimal
from typing import NamedTuple

lazy from wcwidth import wcswidth


class TimeUnit(NamedTuple):
    """A unit in which durations are shown."""

    name: str
    suffix: str
    seconds: int


MISSING_VALUE_TEXT = "–"
NOT_HIDDEN_TEXT = "not hidden"
"""Replaces the times of a stake above the cover limit, which overstate its privacy."""
SECONDS_PER_YEAR = 31_557_600
TIME_UNITS = (
    TimeUnit("year", "y", SECONDS_PER_YEAR),
    TimeUnit("day", "d", 86_400),
    TimeUnit("hour", "h", 3600),
    TimeUnit("minute", "min", 60),
    TimeUnit("second", "s", 1),
)

_STAKE_DIGITS = 3
_MAX_PROBABILITY_DIGITS = 9
_ANSI_COLOR_PATTERN = re.compile(r"\x1b\[[\d;]*m")
# Control characters, line separators, direction overrides and lone surrogates.
_UNPRINTABLE_PATTERN = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
# The mantissa's trailing zeros, and the exponent's plus sign and leading zeros.
_EXPONENT_PADDING_PATTERN = re.compile(r"\.?0*e\+?(-?)0*")


def sanitize_text(text: str) -> str:
    """Remove ANSI color codes and unprintable characters. Unprintable whitespace becomes one space."""
    uncolored_text = _ANSI_COLOR_PATTERN.sub("", text)
    return _UNPRINTABLE_PATTERN.sub(_replace_unprintable, uncolored_text)


def _replace_unprintable(match: re.Match[str]) -> str:
    if match[0].isspace():
        return " "
    return ""


def format_number(value: float | None, digits: int = 3) -> str:
    """Format `value` with `digits` significant digits, such as 0.0138, 1.02e-4 or 43,200.

    The integer part is never rounded in fixed notation. None and NaN give `MISSING_VALUE_TEXT`.
    """
    if value is None or math.isnan(value):
        return MISSING_VALUE_TEXT
    magnitude = abs(float(f"{value:.{digits}g}"))
    if value != 0 and not 1e-3 <= magnitude < 1e9:
        return _EXPONENT_PADDING_PATTERN.sub(r"e\1", f"{value:.{digits - 1}e}")
    if magnitude >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    return f"{value:z,.{digits}g}"


def format_percent(share: float, digits: int = 2) -> str:
    """Format `share` as a percentage with `digits` significant digits.

    Shares down to 1e-10 have no exponent. A share below 1 is never rounded to 100%, but shown as ">99%".
    """
    if math.isnan(share):
        return MISSING_VALUE_TEXT
    text = format_number(100 * share, digits)
    if 1e-10 <= share < 1e-4:
        text = f"{Decimal(text):f}"
    if text == "100" and share < 1:
        decimals = digits - 2
        return f">{100 - 10**-decimals:.{decimals}f}%"
    return f"{text}%"


def format_probability(probability: float) -> str:
    """Format `probability` for a sentence, with "under 1%" and "over 99%" at the extremes."""
    if 0 < probability < 0.01:
        return "under 1%"
    if 0.99 < probability < 1:
        return "over 99%"
    return format_percent(probability)


def format_probability_near_level(probability: float, level: float) -> str:
    """Format `probability` with enough digits to show whether it is above or below `level`."""
    if abs(probability - level) > 0.01:
        return format_probability(probability)
    sign = math.copysign(1, probability - level)
    for digits in range(2, _MAX_PROBABILITY_DIGITS):
        rounded = float(f"{probability:.{digits}g}")
        if rounded == 1 and probability < 1:
            continue  # `format_percent` would show a bound such as ">99%", which may be under `level`.
        if sign * (rounded - level) > 1e-12:
            return format_percent(probability, digits)
    return format_percent(probability, _MAX_PROBABILITY_DIGITS)


def format_stake(share: float) -> str:
    return format_percent(share, _STAKE_DIGITS)


def round_stake_down(share: float) -> float:
    """Truncate `share` to the digits of `format_stake`, so that an upper bound still holds when retyped."""
    context = Context(prec=_STAKE_DIGITS, rounding=ROUND_DOWN)
    return float(context.create_decimal(repr(float(share))))


def round_cost_up(cost: float, digits: int = 2) -> float:
    """Round `cost` up to the digits that `format_number` shows. A share below 1 stays below 1."""
    rounded = _round_to_shown_digits(cost, digits, ROUND_UP)
    if cost < 1:
        return min(rounded, math.nextafter(1, 0))
    return rounded


def _round_to_shown_digits(value: float, digits: int, rounding: str) -> float:
    """Round `value` to `digits` significant digits or to an integer, whichever is more precise."""
    number = Decimal(f"{value:.12g}")  # 12 digits omit floating-point error
    context = Context(prec=max(digits, number.adjusted() + 1), rounding=rounding)
    return float(context.create_decimal(number))


def format_cost_percent(share: float) -> str:
    return format_percent(round_cost_up(share))


def format_list(items: Sequence[str], conjunction: str = "and") -> str:
    """Join one or more `items` as in "a, b and c"."""
    parts = [", ".join(items[:-1]), items[-1]]
    return f" {conjunction} ".join(part for part in parts if part)


def format_signed_percent(share: float, decimals: int = 0) -> str:
    """Format a relative difference, such as "+12%". From +1,000% on it is a factor, such as "11×"."""
    if math.isnan(share):
        return MISSING_VALUE_TEXT
    if share >= 9.995:
        return f"{format_number(share + 1, 2)}×"
    if abs(share) >= 0.9995:
        decimals = 0
    return f"{share:+z.{decimals}%}"


def format_count(count: float, noun: str, digits: int = 2) -> str:
    """Return `count` followed by `noun`, which is plural unless `count` is shown as 1."""
    count_text = format_number(count, digits)
    if count_text == "1":
        return f"{count_text} {noun}"
    return f"{count_text} {noun}s"


def select_time_unit(seconds: float, min_count: float) -> TimeUnit:
    """Return the largest unit that fits `min_count` times into `seconds`, or else the second."""
    for unit in TIME_UNITS:
        if seconds >= min_count * unit.seconds:
            return unit
    return TIME_UNITS[-1]


def format_duration(seconds: float | None, digits: int = 2) -> str:
    """Format `seconds` as in "1.8 days". None gives "never", and 0 gives "from the start"."""
    if seconds is None:
        return "never"
    if seconds == 0:
        return "from the start"
    unit = select_time_unit(seconds, min_count=1.5)
    return format_count(seconds / unit.seconds, unit.name, digits)


def format_duration_rounded_down(seconds: float | None, digits: int = 2) -> str:
    """Return `format_duration` of at most `seconds`, for a time during which a stake is private."""
    if not seconds:
        return format_duration(seconds)
    return format_duration(round_duration_down(seconds, digits), digits)


def round_duration_down(seconds: float, digits: int = 2) -> float:
    """Truncate `seconds` to the unit and the digits of `format_duration`."""
    unit = select_time_unit(seconds, min_count=1.5)
    return _round_to_shown_digits(seconds / unit.seconds, digits, ROUND_DOWN) * unit.seconds


def get_display_width(text: str) -> int:
    """Return the number of terminal cells that `text` occupies."""
    if text.isascii():
        return len(text)
    return wcswidth(text)


def truncate_text(text: str, width: int) -> str:
    """Sanitize `text`, and shorten it with an ellipsis to at most `width` terminal cells.

    ASCII text keeps its end as well as its start, because node ids often share a prefix.
    """
    text = sanitize_text(text)
    if get_display_width(text) <= width:
        return text
    suffix = "…"
    if text.isascii() and width > 5:
        suffix += text[-(width // 3) :]
    prefix = text[: max(0, width - len(suffix))]
    while prefix and get_display_width(prefix + suffix) > width:
        prefix = prefix[:-1]
    return prefix + suffix
