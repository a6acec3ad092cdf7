"""Options of the epoch study."""

from dataclasses import dataclass

from stakescope.config import limits
from stakescope.config.base_options import BaseOptions, declare_field, declare_group
from stakescope.config.options import WatchOptions, make_integer_type
from stakescope.config.study_options import SimulationOptions
from stakescope.config.value_types import BooleanType, ChoiceType


@dataclass(frozen=True, kw_only=True)
class EpochOptions(SimulationOptions):
    """The lottery to simulate, and the nodes to watch."""

    watch_lists: WatchOptions = declare_group(WatchOptions)
    top: int = declare_field(
        5,
        "Top nodes",
        make_integer_type(0, limits.WATCHED_NODES.maximum),
        "How many of the largest nodes to watch.",
    )
    near: int = declare_field(
        5,
        "Near minimum",
        make_integer_type(0, limits.WATCHED_NODES.maximum),
        "How many nodes just above the minimum stake to watch.",
    )


@dataclass(frozen=True, kw_only=True)
class EpochDisplayOptions(BaseOptions):
    """The options that change the charts or the rows, but not the result."""

    axis: str = declare_field(
        "relative",
        "Axis",
        ChoiceType("relative", "absolute"),
        "Draw estimate ÷ true stake, or stake itself.",
        effect="picture",
    )
    all_nodes: bool = declare_field(
        False, "Every node", BooleanType(), "List every node, not only the watched.", effect="rows"
    )
    checkpoints: int = declare_field(
        1,
        "Rows a node",
        make_integer_type(1, limits.CHECKPOINTS.maximum),
        "Evenly spaced in time; 1 is the end alone.",
        effect="rows",
    )
