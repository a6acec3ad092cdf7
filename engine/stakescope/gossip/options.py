"""The options of the observers' data and of the graph on which they exchange messages."""

from dataclasses import dataclass, field

from stakescope.config import limits
from stakescope.config.base_options import BaseOptions, declare_field, declare_group, get_parameters
from stakescope.config.inline_inputs import GraphSourceType, InlineGraph, InlineTable, TableSourceType
from stakescope.config.input_source import get_file_fingerprint
from stakescope.config.options import ReaderOptions, WatchOptions, make_integer_type
from stakescope.config.study_options import SimulationOptions
from stakescope.config.value_types import ChoiceType, NumberType
from stakescope.errors import make_parameter_placeholder
from stakescope.gossip.families import SIGNAL_FAMILIES
from stakescope.gossip.graphs import WEIGHT_MODES
from stakescope.gossip.topologies import TOPOLOGIES

_MEAN_TYPE = NumberType(-limits.MAX_SIGNAL_MEAN, limits.MAX_SIGNAL_MEAN)
_STAKE_SIGNAL_PARAMETERS = {*get_parameters(WatchOptions), *get_parameters(SimulationOptions)} - {
    "seed",
    "tolerance",
}
"""The parameters that only a stake signal uses."""
_DATA_READER_PARAMETERS = ("decimal", "records")
"""The reader parameters that also apply to the data file."""


@dataclass(frozen=True, kw_only=True)
class ObserverDataOptions(BaseOptions):
    """The kind of signal, and how its samples are distributed among the observers."""

    observers: int = declare_field(
        12,
        "Observers",
        make_integer_type(2, limits.OBSERVERS.maximum),
        "Machines that share the observed slots.",
        symbol="n",
        replaces=("graph", "data"),
    )
    shares: str = declare_field(
        "equal",
        "Shares",
        ChoiceType("equal", "skewed"),
        "Skewed: observer j sees in proportion to 1/(j + 1).",
        replaces=("data",),
    )
    signal: str = declare_field(
        "stake", "Signal", ChoiceType("stake", *SIGNAL_FAMILIES), "A node's slots, or a textbook family."
    )
    truth: float = declare_field(0.5, "True mean", _MEAN_TYPE, "Mean of a textbook signal.")
    samples: int = declare_field(
        200,
        "Samples",
        make_integer_type(1, 100_000),
        "Textbook samples an observer, on average.",
        replaces=("data",),
    )
    data: str | InlineTable | None = declare_field(
        None,
        "Data file",
        TableSourceType(),
        "Real rows of observer,observed,wins, or of observer,samples,sum, instead of a draw.",
        unset_text="none",
        replaces=("known_truth",),
    )
    known_truth: float | None = declare_field(
        None,
        "Known truth",
        _MEAN_TYPE,
        "The true stake, such as 1%, or the true mean behind the data file.",
        unset_text="unknown",
    )

    @property
    def is_stake(self) -> bool:
        """Whether the samples are a node's slots, as opposed to draws from one of `SIGNAL_FAMILIES`."""
        return self.signal == "stake"


@dataclass(frozen=True, kw_only=True)
class TopologyOptions(BaseOptions):
    """The graph, its weight matrix and the number of rounds."""

    topology: str = declare_field(
        "ring", "Topology", ChoiceType(*TOPOLOGIES), "Who talks to whom.", replaces=("graph",)
    )
    graph: str | InlineGraph | None = declare_field(
        None,
        "Graph file",
        GraphSourceType(),
        "An edge list, with two ids on each line, instead of a topology.",
        unset_text="none",
    )
    weights: str = declare_field(
        "auto",
        "Weights",
        ChoiceType(*WEIGHT_MODES),
        "The paper's matrix (plain), its mean with the identity (lazy), or lazy only where plain oscillates.",
    )
    rounds: int | None = declare_field(
        None,
        "Rounds",
        make_integer_type(1, limits.ROUNDS.maximum),
        "Rounds of gossip; by default, enough to agree.",
        unset_text="enough",
    )


@dataclass(frozen=True, kw_only=True)
class GossipOptions(SimulationOptions):
    """The options that determine the observers' data and their network."""

    watch_lists: WatchOptions = declare_group(WatchOptions)
    observer_data: ObserverDataOptions = declare_group(ObserverDataOptions)
    network: TopologyOptions = declare_group(TopologyOptions)
    file_fingerprints: tuple[object, ...] = field(init=False, default=())
    """The fingerprints of the graph and data files, so that options differ after a file changes."""

    def __post_init__(self) -> None:
        super().__post_init__()
        paths = (self.network.graph, self.observer_data.data)
        fingerprints = tuple(get_file_fingerprint(path) if isinstance(path, str) else None for path in paths)
        object.__setattr__(self, "file_fingerprints", fingerprints)

    @property
    def data_reader_options(self) -> ReaderOptions:
        """The reader options of the data file. If there is a stake file too, the user's apply only to it."""
        if self.population.stakes:
            return ReaderOptions.from_scenario({})
        reader_values = self.population.reader.to_scenario()
        return ReaderOptions.from_scenario({name: reader_values[name] for name in _DATA_READER_PARAMETERS})

    def get_unused_parameters(self) -> dict[str, str]:
        if self.observer_data.data:
            unused = self._get_unused_for_data_file()
        else:
            unused = self._get_unused_for_simulated_data()
        if isinstance(self.observer_data.data, InlineTable) and not self.population.stakes:
            unused |= dict.fromkeys(_DATA_READER_PARAMETERS, "no file is read")
        if self.network.graph:
            reason = f"{make_parameter_placeholder('graph')} gives the observers and their edges"
            unused |= dict.fromkeys(("topology", "observers"), reason)
        return unused

    def _get_unused_for_data_file(self) -> dict[str, str]:
        reason = f"{make_parameter_placeholder('data')} gives what each observer saw"
        unused = dict.fromkeys((*_STAKE_SIGNAL_PARAMETERS, "observers", "shares", "samples"), reason)
        if self.observer_data.is_stake:
            # These parameters convert a win rate to a clamped stake.
            del unused["active_slots"]
            del unused["threshold"]
            if self.lottery.threshold > 1:  # an amount, which needs the total
                del unused["total_stake"]
        else:
            unused |= self._get_unused_for_family_signal()
        unused["truth"] = (
            f"nothing is drawn; give the truth behind the data as {make_parameter_placeholder('known_truth')}"
        )
        if not self.population.stakes:
            for name in _DATA_READER_PARAMETERS:
                del unused[name]
        return unused

    def _get_unused_for_simulated_data(self) -> dict[str, str]:
        unused = {"known_truth": f"it is the truth behind {make_parameter_placeholder('data')}"}
        if not self.observer_data.is_stake:
            return unused | self._get_unused_for_family_signal()
        reason = f"it needs a textbook {make_parameter_placeholder('signal')}"
        unused |= dict.fromkeys(("truth", "samples"), reason)

        # The signal uses only the last watched node.
        watch_parameters = []
        for name, watched_nodes in self.watch_lists.to_scenario().items():
            watch_parameters += [name] * len(watched_nodes)
        unused |= dict.fromkeys(watch_parameters[:-1], "observers follow one node; name only one")
        return super().get_unused_parameters() | unused

    def _get_unused_for_family_signal(self) -> dict[str, str]:
        return dict.fromkeys(_STAKE_SIGNAL_PARAMETERS, f"a {self.observer_data.signal} signal has no lottery")
