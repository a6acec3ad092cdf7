"""Options of the infer study: wins from a file or inline, and the expected wins or stakes to test them by."""

from dataclasses import dataclass, field, replace

from stakescope.config import limits
from stakescope.config.base_options import BaseOptions, declare_field, declare_group, get_parameters
from stakescope.config.input_source import get_file_fingerprint
from stakescope.config.options import (
    DISTRIBUTION_PARAMETERS,
    READER_PARAMETERS,
    STAKE_TYPE,
    LotteryOptions,
    WinCountOptions,
    declare_threshold_field,
    make_integer_type,
)
from stakescope.config.presets import PRESETS
from stakescope.config.study_options import StudyOptions
from stakescope.config.value_types import BooleanType, NumberType, PathType, ValueType
from stakescope.errors import make_parameter_placeholder

CARDANO_KEPT_SHARE = 0.945
"""The share of its wins that Cardano keeps as blocks. Shared slots, forks and downtime take the rest."""

NO_SCORE_REASON = "no guess is set against a stake"
NO_WINDOW_REASON = (
    f"no stake is estimated without {make_parameter_placeholder('observed_slots')} or "
    f"{make_parameter_placeholder('total_wins')}"
)


@dataclass(frozen=True, kw_only=True)
class InferLotteryOptions(LotteryOptions):
    """The lottery with no minimum stake by default, because real win counts do not imply one."""

    threshold: float = declare_threshold_field(0.0)


@dataclass(frozen=True, kw_only=True)
class InferOptions(StudyOptions):
    """The input of the infer study. `wins`, `expected` and `stake` are one node's inline values."""

    lottery: LotteryOptions = declare_group(InferLotteryOptions)
    wins: tuple[int, ...] = declare_field(
        (),
        "Blocks made",
        make_integer_type(0, limits.SLOTS.maximum),
        "One node's blocks in each epoch, the oldest first.",
        replaces=("file", *get_parameters(WinCountOptions)),
        by_epoch=True,
        records_single_value=True,
    )
    expected: tuple[float, ...] = declare_field(
        (),
        "Expected",
        NumberType(1e-9, 1e9, special_value=0),
        "The wins that it expected: one value, or one for each epoch.",
        by_epoch=True,
        records_single_value=True,
    )
    file: str | None = declare_field(
        None,
        "Block file",
        PathType(),
        "Wins or blocks; - for standard input.",
        positional=True,
        replaces=("wins", "expected", "stakes", "whole_history"),
    )
    whole_history: bool = declare_field(
        False,
        "Whole history",
        BooleanType(),
        "The block file ends with the latest epoch, although it has the length of a full page.",
    )
    stake: tuple[float, ...] = declare_field(
        (),
        "Stake",
        replace(STAKE_TYPE, special_value=0),
        "A stake, as a share or an amount: one value, or one for each epoch.",
        symbol="α",
        unset_text="none",
        by_epoch=True,
    )
    win_counts: WinCountOptions = declare_group(WinCountOptions)
    kept: float | None = declare_field(
        None,
        "Blocks kept",
        NumberType(0.01, 1, is_share=True),
        f"The share of its wins that a healthy node keeps as blocks: {CARDANO_KEPT_SHARE:.1%} with Cardano's "
        "parameters, but all of expected wins that you give, or of leader slots.",
        unset_text="automatic",
    )
    coverage: float = declare_field(
        0.95,
        "Coverage",
        NumberType(0.01, 0.999999, is_share=True),
        "Level of the intervals.",
        flag_name="level",
    )
    file_fingerprint: object = field(init=False, default=None)
    """Identifies the version of `blocks_path`, so that options for a modified file compare unequal."""

    def __post_init__(self) -> None:
        super().__post_init__()
        limits.STAKES.check_value(len(self.stake), "give fewer")
        if self.blocks_path:
            object.__setattr__(self, "file_fingerprint", get_file_fingerprint(self.blocks_path))

    @property
    def blocks_path(self) -> str | None:
        """The file to read wins from: `file`, or else the stake file. None if the wins are inline."""
        if self.wins:
            return None
        return self.file or self.population.stakes_path

    @property
    def inline_stakes(self) -> tuple[float, ...]:
        """`stake` if it can be this node's history, and otherwise empty.

        Other studies read `stake` too, so a scenario file's values may be meant for one of those.
        """
        if self.expected:
            return ()
        may_match_file = self.file and not self.wins
        if may_match_file or len(self.stake) in (1, len(self.wins)):
            return self.stake
        return ()

    @property
    def has_explicit_window(self) -> bool:
        """Whether `observed_slots` or `total_wins` sets the number of slots observed."""
        return bool(self.win_counts.observed_slots or self.win_counts.total_wins)

    @property
    def window_slots(self) -> int:
        """The number of slots in one epoch's window: `observed_slots`, or else the epoch's length."""
        return self.win_counts.observed_slots or self.lottery.slots

    @property
    def has_cardano_lottery(self) -> bool:
        """Whether `active_slots` and the epoch's length are those for which CARDANO_KEPT_SHARE holds."""
        cardano = PRESETS["cardano"]
        has_other_epoch = self.lottery.slots != cardano["slots"] and not self.win_counts.observed_slots
        return self.lottery.active_slots == cardano["active_slots"] and not has_other_epoch

    @property
    def is_stake_forecast(self) -> bool:
        """Whether a stake is given without any wins."""
        return bool(self.inline_stakes) and not (self.wins or self.blocks_path)

    @property
    def forecast_epochs(self) -> float:
        """The forecast's horizon in epochs. It is 1 if `observed_slots` sets the window instead."""
        if self.is_stake_forecast and not self.win_counts.observed_slots:
            return self.lottery.total_epochs
        return 1.0

    def get_unused_parameters(self) -> dict[str, str]:
        unused = dict.fromkeys(("seed", *DISTRIBUTION_PARAMETERS), "infer draws nothing")
        unused["observed"] = "real wins are taken as all seen"
        unused |= self._get_unused_horizon_parameters()
        if self.expected or (self.stake and not self.inline_stakes):
            expected = make_parameter_placeholder("expected")
            unused["stake"] = f"give one, or one for each epoch, and no {expected}"
        if not self.blocks_path:
            unused |= self._get_parameters_unused_without_file()
        return unused

    def _get_unused_horizon_parameters(self) -> dict[str, str]:
        if not self.is_stake_forecast:
            reason = f"it is for a forecast, from {make_parameter_placeholder('stake')} and no wins"
            return dict.fromkeys(("slot_seconds", "epochs", "duration"), reason)
        if self.win_counts.observed_slots:
            reason = f"{make_parameter_placeholder('observed_slots')} sets the forecast's window"
            return dict.fromkeys(("epochs", "duration"), reason)
        if self.lottery.duration:
            duration = make_parameter_placeholder("duration")
            return {"epochs": f"{duration} sets the forecast's horizon; give one of them"}
        return {}

    def _get_parameters_unused_without_file(self) -> dict[str, str]:
        unused = dict.fromkeys((*READER_PARAMETERS, "wins_column", "whole_history"), "no file is read")
        if not (self.wins or self.expected or self.inline_stakes):
            unused |= dict.fromkeys(("observed_slots", "total_wins"), "there are no wins to count")
        if self.wins:
            unused["file"] = "the wins are typed; use them or a file, not both"
        if not self.amounts_by_parameter or self.population.reader.total_stake not in (None, "sum"):
            unused["stakes"] = "there is no file of wins to match them with"
        if not self.amounts_by_parameter:
            unused["total_stake"] = "no stake is typed as an amount"
        if not (self.wins and self.inline_stakes):
            unused["tolerance"] = NO_SCORE_REASON
        if not (self.has_explicit_window or self.inline_stakes):
            unused |= dict.fromkeys(("active_slots", "threshold", "slots"), NO_WINDOW_REASON)
        return unused


@dataclass(frozen=True, kw_only=True)
class InferDisplayOptions(BaseOptions):
    """The options that change the report but not the result."""

    watch: tuple[str, ...] = declare_field(
        (),
        "Watch id",
        ValueType(),
        "Describe this node of the file, by its id or a unique prefix, and draw it.",
    )
