"""The option groups that several studies share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from stakescope.config import limits
from stakescope.config.base_options import BaseOptions, declare_field, declare_group, get_parameters
from stakescope.config.input_source import get_file_fingerprint
from stakescope.config.parameters import Parameter, Scenario
from stakescope.config.value_types import (
    ActiveSlotsType,
    AmountType,
    ChoiceType,
    DurationType,
    InlineStakes,
    NumberType,
    StakeSourceType,
    ValueType,
)
from stakescope.errors import InputError, make_parameter_placeholder

ADVERSARY_PARAMETERS = frozendict(slots="observed", nodes="hostile_nodes", stake="hostile_stake")
"""The parameter for each way to state the adversary, by the form's name for that way."""
STAKE_TYPE = AmountType(1e-15, 1e40, is_share=True)
MIN_OBSERVED_SHARE = 1e-9
DEFAULT_SHAPES = frozendict(lomax=2.5, pareto=2.5, lognormal=1.0, equal=1.0)
"""The `shape` of each stake distribution while that parameter is unset."""
DISTRIBUTION_PARAMETERS = ("nodes", "distribution", "shape")
"""The parameters that apply only to a drawn population."""


def make_integer_type(minimum: int, maximum: int) -> NumberType:
    return NumberType(minimum, maximum, is_integer=True)


def declare_threshold_field(default: float) -> float:
    return declare_field(
        default,
        "Minimum stake",
        AmountType(1e-15, 1e40, special_value=0, is_share=True),
        "The threshold: the least stake of a node that declares, as a share or an amount; 0 for none.",
        symbol="α₀",
    )


def declare_stake_field(unset_text: str | Callable[[Scenario], str]) -> tuple[float, ...]:
    return declare_field(
        (),
        "Stake",
        STAKE_TYPE,
        "A stake to examine, as a share or an amount.",
        symbol="α",
        unset_text=unset_text,
    )


def declare_seed_field() -> int:
    seed_type = NumberType(0, 2**63 - 1, is_integer=True, is_identifier=True)
    return declare_field(37, "Seed", seed_type, "The same seed gives the same result.")


@dataclass(frozen=True, kw_only=True)
class LotteryOptions(BaseOptions):
    """The leader lottery and its observation: all that a numerical kernel needs."""

    observed: float = declare_field(
        1.0,
        "Observed",
        NumberType(MIN_OBSERVED_SHARE, 1, is_share=True),
        "Share of slots that the adversary observes. Unless an adversary is stated, it is 100%.",
        symbol="q",
        unset_by_default=True,
        unset_text="100%",
        replaces=("hostile_nodes", "hostile_stake"),
    )
    tolerance: float = declare_field(
        0.1,
        "Tolerance",
        NumberType(1e-3, 0.999, is_share=True),
        "A guess counts as right within α(1 ± γ).",
        symbol="γ",
    )
    threshold: float = declare_threshold_field(1e-4)
    active_slots: float = declare_field(
        0.05,
        "Active slots",
        ActiveSlotsType(1e-9, 1 - 1e-12, is_share=True),
        "Share of slots with a leader.",
        symbol="f",
    )
    slots: int = declare_field(
        432_000, "Epoch slots", make_integer_type(1, limits.SLOTS.maximum), "Slots in an epoch.", symbol="T"
    )
    slot_seconds: float = declare_field(
        1.0, "Slot seconds", NumberType(0.1, 86_400), "How long a slot lasts."
    )
    epochs: int = declare_field(
        1,
        "Epochs",
        make_integer_type(1, limits.SLOTS.maximum),
        "Epochs observed, stakes held fixed.",
        replaces=("duration",),
    )
    duration: str | None = declare_field(
        None,
        "Duration",
        DurationType(),
        "Time observed, instead of epochs: 36h, 30d, 18w or 2y.",
        unset_text="by epochs",
        replaces=("epochs",),
    )
    seed: int = declare_seed_field()

    def __post_init__(self) -> None:
        super().__post_init__()
        hint = "lower the slots or the epochs"
        if self.duration:
            hint = f"shorten {make_parameter_placeholder('duration')}"
        limits.SLOTS.check_value(self.total_slots, hint)
        if self.total_slots == 0:
            duration = make_parameter_placeholder("duration", self.duration)
            raise InputError(f"{duration} is shorter than one slot")

    @property
    def total_slots(self) -> int:
        """The number of slots in the whole observation period."""
        if self.duration:
            return round(DurationType.to_seconds(self.duration) / self.slot_seconds)
        return self.slots * self.epochs

    @property
    def total_epochs(self) -> float:
        """The observation period in epochs. With `duration`, it may be fractional."""
        return self.total_slots / self.slots

    def get_unused_parameters(self) -> dict[str, str]:
        if not self.duration:
            return {}
        duration = make_parameter_placeholder("duration")
        return {"epochs": f"{duration} sets the time observed; give one of them"}


@dataclass(frozen=True, kw_only=True)
class ReaderOptions(BaseOptions):
    """How a data file is read."""

    total_stake: float | str | None = declare_field(
        None,
        "Total stake",
        AmountType(1e-30, 1e40, special_value="sum"),
        "The chain's stake, such as 21.8B, in the unit of the file or of typed amounts; or sum, of the file.",
        unset_text="the file's",
    )
    id_column: str | None = declare_field(
        None, "Id column", ValueType(), "The file's column of node ids, or none.", unset_text="by name"
    )
    stake_column: str | None = declare_field(
        None, "Stake column", ValueType(), "The file's column of stakes.", unset_text="by name"
    )
    records: str | None = declare_field(
        None,
        "Records",
        ValueType(),
        "The file's list, table or sheet, by name or number.",
        unset_text="by name",
    )
    decimal: str = declare_field(
        "auto", "Decimal mark", ChoiceType("auto", "point", "comma"), "How the file writes decimals."
    )


READER_PARAMETERS = tuple(name for name in get_parameters(ReaderOptions) if name != "total_stake")
"""The parameters that apply only if a file is read. `total_stake` also applies to typed amounts."""


@dataclass(frozen=True, kw_only=True)
class PopulationOptions(BaseOptions):
    """The source of the population: a random draw, a stake file, or stakes passed from Python."""

    reader: ReaderOptions = declare_group(ReaderOptions)
    seed: int = declare_seed_field()
    nodes: int = declare_field(
        2000,
        "Nodes",
        make_integer_type(1, limits.NODES.maximum),
        "Nodes in a drawn population.",
        symbol="N",
        replaces=("stakes",),
    )
    distribution: str = declare_field(
        "lomax",
        "Distribution",
        ChoiceType("lomax", "pareto", "lognormal", "equal"),
        "How stakes are drawn. Lomax is the paper's; pareto is type I.",
        replaces=("stakes",),
    )
    shape: float | None = declare_field(
        None,
        "Tail shape",
        NumberType(0.1, 100),
        "The tail index (2.5): lower is more unequal. For lognormal, its σ (1): higher is.",
        unset_text=lambda scenario: f"{DEFAULT_SHAPES[scenario['distribution']]:g}",
        replaces=("stakes",),
    )
    stakes: str | InlineStakes | None = declare_field(
        None,
        "Stake file",
        StakeSourceType(),
        "Real stakes as CSV, text, JSON or .xlsx, instead of a draw.",
        unset_text="none",
    )
    fingerprint: object = field(init=False, default=None)
    """Makes options unequal once the stake file has changed, which invalidates cached results."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stakes_path:
            object.__setattr__(self, "fingerprint", get_file_fingerprint(self.stakes_path))

    @property
    def stakes_path(self) -> str | None:
        """The path of the stake file, or None if the stakes are drawn or passed from Python."""
        if isinstance(self.stakes, str):
            return self.stakes
        return None

    @property
    def is_random(self) -> bool:
        """Whether the stakes depend on `seed`."""
        return not self.stakes and self.distribution != "equal"

    def get_unused_parameters(self) -> dict[str, str]:
        unused: dict[str, str] = {}
        if not self.stakes_path:
            unused |= dict.fromkeys(READER_PARAMETERS, "no file is read")
        if self.stakes:
            unused |= dict.fromkeys(DISTRIBUTION_PARAMETERS, "the stakes are given, not drawn")
        elif self.distribution == "equal":
            unused["shape"] = "equal stakes have no shape"
        return unused


@dataclass(frozen=True, kw_only=True)
class WatchOptions(BaseOptions):
    """The nodes to report on individually, selected by id, rank or stake."""

    watch: tuple[str, ...] = declare_field(
        (), "Watch id", ValueType(), "Watch a node by its id, or a unique prefix."
    )
    watch_rank: tuple[int, ...] = declare_field(
        (),
        "Watch rank",
        make_integer_type(1, limits.NODES.maximum),
        "Watch a node by rank; 1 is the largest.",
    )
    watch_stake: tuple[float, ...] = declare_field(
        (), "Watch stake", STAKE_TYPE, "Watch the node nearest to this stake."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        watched_count = len(self.watch) + len(self.watch_rank) + len(self.watch_stake)
        limits.WATCHED_NODES.check_value(watched_count, "watch fewer")


@dataclass(frozen=True, kw_only=True)
class WinCountOptions(BaseOptions):
    """Which of a file's counts are the real wins, and over how many slots they were counted."""

    wins_column: str | None = declare_field(
        None,
        "Wins column",
        ValueType(),
        "The file's column of wins or blocks, or none.",
        unset_text="by name",
    )
    observed_slots: int | None = declare_field(
        None,
        "Slots counted",
        make_integer_type(1, limits.SLOTS.maximum),
        "Slots in which the real wins were counted; with several epochs, in each.",
        symbol="m",
        unset_text="unknown",
        replaces=("total_wins",),
    )
    total_wins: int | str | None = declare_field(
        None,
        "Total wins",
        NumberType(1, limits.SLOTS.maximum, is_integer=True, special_value="sum"),
        "All producers' wins in those slots, or sum if the file lists them all.",
        unset_text="automatic",
        replaces=("observed_slots",),
    )


FILE_PARAMETER_DEFAULTS: frozendict[str, Any] = frozendict(
    **ReaderOptions().to_scenario(), **WinCountOptions().to_scenario(), watch=(), watch_rank=()
)
"""The defaults of the parameters that describe one stake file or its nodes, and do not apply to another."""


def reset_file_parameters(scenario: Scenario) -> dict[str, Any]:
    """Return `scenario` with the parameters that describe its stake file set to their defaults."""
    return {**scenario, **FILE_PARAMETER_DEFAULTS}


PANEL_PARAMETER = Parameter(
    name="panel",
    default=None,
    label="",
    value_type=NumberType(1, 99, is_integer=True),
    help="Draw only this chart of the figure, from 1 on.",
)
