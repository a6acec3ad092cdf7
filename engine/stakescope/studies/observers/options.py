"""Options of the observers study."""

from dataclasses import dataclass

from stakescope.config import limits
from stakescope.config.base_options import BaseOptions, declare_field
from stakescope.config.options import make_integer_type
from stakescope.config.value_types import ChoiceType, NumberType
from stakescope.errors import make_parameter_placeholder
from stakescope.gossip.options import GossipOptions
from stakescope.gossip.rules import GOSSIP_RULES


@dataclass(frozen=True, kw_only=True)
class ObserversOptions(GossipOptions):
    """The network and data, the rule to run on them, and the number of Monte Carlo trials."""

    rule: str = declare_field(
        "mle", "Rule", ChoiceType(*GOSSIP_RULES), "How observers combine what neighbours tell them."
    )
    # Not named `trials`: that key belongs to the accuracy study, and every saved scenario contains it.
    gossip_trials: int = declare_field(
        0,
        "Gossip trials",
        NumberType(2, limits.GOSSIP_TRIALS.maximum, is_integer=True, special_value=0),
        "Runs on fresh samples, for the mean and variance of each guess; 0 for none.",
        flag_name="trials",
    )

    def get_unused_parameters(self) -> dict[str, str]:
        unused = super().get_unused_parameters()
        if self.observer_data.data and self.observer_data.known_truth is None:
            unused["gossip_trials"] = (
                f"fresh samples are drawn from the truth; give {make_parameter_placeholder('known_truth')}"
            )
        return unused


@dataclass(frozen=True, kw_only=True)
class ObserversDisplayOptions(BaseOptions):
    """The options that change the output rows but not the result."""

    # Not named `checkpoints`: that key belongs to the epoch study, and every saved scenario contains it.
    gossip_checkpoints: int | None = declare_field(
        None,
        "Rounds listed",
        make_integer_type(1, limits.CHECKPOINTS.maximum),
        "List each observer at this many evenly spaced rounds, with its error and the bound.",
        flag_name="checkpoints",
        effect="rows",
        unset_text="the last",
    )
