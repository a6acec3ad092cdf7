"""Options of the nodes study."""

from dataclasses import dataclass

from stakescope.config import limits
from stakescope.config.base_options import BaseOptions, declare_field, declare_group, get_parameters
from stakescope.config.options import WinCountOptions, make_integer_type
from stakescope.config.study_options import SimulationOptions
from stakescope.config.value_types import ChoiceType
from stakescope.model.population import Population


@dataclass(frozen=True, kw_only=True)
class NodesOptions(SimulationOptions):
    """The simulation, how to read real wins from the stake file, and the size K of the top-K ranking."""

    win_counts: WinCountOptions = declare_group(WinCountOptions)
    largest: int | None = declare_field(
        None,
        "Largest nodes",
        make_integer_type(1, limits.NODES.maximum),
        "How many of the largest nodes the adversary tries to pick out.",
        symbol="K",
        unset_text="1% of them",
    )

    def get_unused_parameters(self) -> dict[str, str]:
        unused = super().get_unused_parameters()
        if self.population.stakes_path:
            return unused
        return unused | dict.fromkeys(get_parameters(WinCountOptions), "there is no file of real wins")

    def uses_real_wins(self, population: Population) -> bool:
        """Return whether to read wins from the stake file. A `wins_column` of "none" turns that off."""
        if self.population.stakes_path and self.win_counts.wins_column:
            return self.win_counts.wins_column.casefold() != "none"
        return population.has_wins

    def get_unused_for_population(self, population: Population) -> dict[str, str]:
        """Return the parameters that are unused because no wins are read, each with that reason."""
        if self.uses_real_wins(population):
            return {}
        parameter_names = get_parameters(WinCountOptions).keys() - {"wins_column"}
        return dict.fromkeys(parameter_names, "the stake file has no wins")


@dataclass(frozen=True, kw_only=True)
class NodesDisplayOptions(BaseOptions):
    """The options that change the charts but not the result."""

    histogram: str = declare_field(
        "log", "Histogram", ChoiceType("log", "linear"), "The histogram's stake axis.", effect="picture"
    )
