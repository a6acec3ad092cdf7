"""The three ways to state the adversary: slots observed, hostile Blend nodes, or hostile stake."""

from dataclasses import dataclass

from stakescope.config.base_options import BaseOptions, declare_field
from stakescope.config.options import STAKE_TYPE, make_integer_type
from stakescope.config.parameters import Scenario
from stakescope.config.presets import BLEND_DEFAULTS
from stakescope.config.value_types import ChoiceType, NumberType
from stakescope.errors import InputError, make_parameter_placeholder

DEFAULT_HOSTILE_SHARE = 0.1
NO_BLEND_REASON = (
    f"it needs {make_parameter_placeholder('hostile_nodes')} or {make_parameter_placeholder('hostile_stake')}"
)


def get_adversary_parameter(scenario: Scenario) -> str:
    """Return the name of the parameter that states the adversary in `scenario`."""
    for name in ("hostile_nodes", "hostile_stake"):
        if scenario.get(name):
            return name
    return "observed"


@dataclass(frozen=True, kw_only=True)
class AttackerOptions(BaseOptions):
    """An attacker in the Blend network. `resolve_observed_share` derives the lottery's `observed` from it."""

    hostile_nodes: float | None = declare_field(
        None,
        "Hostile nodes",
        NumberType(1e-9, 1, is_share=True),
        "Share of the Blend mix nodes that the adversary runs, instead of the slots observed.",
        symbol="h",
        replaces=("observed", "hostile_stake"),
    )
    hostile_stake: float | None = declare_field(
        None,
        "Hostile stake",
        STAKE_TYPE,
        "Stake that the adversary locks on top of the honest total, to run Blend nodes of the minimum each; "
        "instead of the slots observed.",
        symbol="S",
        unset_text="10%",
        replaces=("observed", "hostile_nodes"),
    )
    honest_nodes: str = declare_field(
        "one",
        "Honest nodes",
        ChoiceType("one", "many"),
        "Whether an honest staker runs one Blend node, or as many as its stake allows.",
    )
    peers: int = declare_field(
        4, "Peers", make_integer_type(1, 1000), "A sender's peers in Blend.", symbol="C"
    )
    hops: int = declare_field(
        3, "Hops", make_integer_type(1, 100), "Mix nodes on a message's path.", symbol="L"
    )
    paths: int = declare_field(
        BLEND_DEFAULTS["paths"],
        "Paths",
        make_integer_type(1, 1000),
        "Paths that each message takes.",
        symbol="K",
    )
    fallback: str = declare_field(
        BLEND_DEFAULTS["fallback"],
        "Fallback",
        ChoiceType("on", "off"),
        "Whether a sender whose block is dropped broadcasts it directly, which links it to the block.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hostile_nodes and self.hostile_stake:
            raise make_adversary_conflict_error("hostile_nodes", "hostile_stake")

    @property
    def adversary_parameter(self) -> str:
        """The name of the parameter that states the adversary."""
        if self.hostile_nodes:
            return "hostile_nodes"
        if self.hostile_stake:
            return "hostile_stake"
        return "observed"

    def get_unused_parameters(self) -> dict[str, str]:
        unused: dict[str, str] = {}
        if self.adversary_parameter == "observed":
            unused |= dict.fromkeys(("peers", "hops", "paths", "fallback"), NO_BLEND_REASON)
        else:
            placeholder = make_parameter_placeholder(self.adversary_parameter)
            unused["observed"] = f"{placeholder} sets the share observed; give one of them"
        if self.adversary_parameter != "hostile_stake":
            unused["honest_nodes"] = f"it needs {make_parameter_placeholder('hostile_stake')}"
        return unused


def make_adversary_conflict_error(first_name: str, second_name: str) -> InputError:
    """Return the error for two parameters that both state the adversary."""
    first = make_parameter_placeholder(first_name)
    second = make_parameter_placeholder(second_name)
    return InputError(f"{first} and {second} both state the adversary; give one of them")
