"""Options of the accuracy study."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from stakescope.config import limits
from stakescope.config.base_options import BaseOptions, declare_field, get_parameters
from stakescope.config.options import (
    DISTRIBUTION_PARAMETERS,
    PopulationOptions,
    declare_stake_field,
    make_integer_type,
)
from stakescope.config.parameters import Scenario
from stakescope.config.study_options import SimulationOptions
from stakescope.config.value_types import ChoiceType
from stakescope.errors import make_parameter_placeholder


@dataclass(frozen=True, kw_only=True)
class AccuracyOptions(SimulationOptions):
    """The quantity to estimate, the points at which to evaluate it, and the number of trials."""

    stake: tuple[float, ...] = declare_stake_field("none")
    trials: int = declare_field(
        1000,
        "Trials",
        make_integer_type(0, limits.TRIALS.maximum),
        "Simulated runs a point; 0 for exact only.",
    )
    quantity: str = declare_field(
        "stake", "Quantity", ChoiceType("stake", "win-probability"), "What is estimated."
    )
    against: str = declare_field("stake", "Against", ChoiceType("stake", "slots"), "What the sweeps vary.")
    estimators: frozendict[str, Callable[..., Any]] = field(default_factory=frozendict)
    """A Python caller's own estimators by name. It is not a parameter, since no flag or file can hold it."""

    @classmethod
    def from_scenario(cls, scenario: Scenario) -> Self:
        options = super().from_scenario(scenario)
        if "estimators" in scenario:
            return replace(options, estimators=scenario["estimators"])
        return options

    def __post_init__(self) -> None:
        super().__post_init__()
        limits.STAKES.check_value(len(self.stake), "give fewer")

    def get_unused_parameters(self) -> dict[str, str]:
        unused = super().get_unused_parameters()
        needs_population = self.attacker.adversary_parameter == "hostile_stake"
        has_random_population = needs_population and self.population.is_random
        if not self.trials and not has_random_population:
            unused["seed"] = "without trials nothing is random"
        if needs_population:
            return unused

        # Amounts are divided by the total stake, which comes from `stakes` unless it is given as a number.
        has_amounts = bool(self.amounts_by_parameter)
        has_explicit_total = isinstance(self.population.reader.total_stake, float)
        if has_amounts and not has_explicit_total and self.population.stakes:
            population_names = list(DISTRIBUTION_PARAMETERS)
        else:
            population_names = [name for name in get_parameters(PopulationOptions) if name != "seed"]
        reason = f"only {make_parameter_placeholder('hostile_stake')} needs a population here"
        unused |= dict.fromkeys(population_names, reason)
        if has_amounts:
            unused.pop("total_stake", None)
        return unused


@dataclass(frozen=True, kw_only=True)
class AccuracyDisplayOptions(BaseOptions):
    """The options that change the charts, but not the result."""

    measure: str = declare_field(
        "mse",
        "Measure",
        ChoiceType("mse", "bias", "variance", "ratio", "floor"),
        "The second page: mean squared error, bias, variance, error ÷ naive's, or the chance of the floor.",
        effect="picture",
    )
