"""Options of the exposure study."""

from dataclasses import dataclass

from stakescope.config.base_options import BaseOptions, declare_field, declare_group, get_parameters
from stakescope.config.options import WatchOptions, declare_stake_field
from stakescope.config.parameters import Scenario
from stakescope.config.study_options import PrivacyOptions
from stakescope.config.value_types import ChoiceType

EXPOSURE_SWEEPS = ("observed", "epochs", "threshold")


def _describe_default_stake(scenario: Scenario) -> str:
    """Return the text that the form shows while `stake` is unset."""
    if any(scenario.get(name) for name in get_parameters(WatchOptions)):
        return "the watched"
    return "1%"


@dataclass(frozen=True, kw_only=True)
class ExposureOptions(PrivacyOptions):
    """The privacy options, and the watched nodes whose stakes are examined as well as `stake`."""

    watch_lists: WatchOptions = declare_group(WatchOptions)
    stake: tuple[float, ...] = declare_stake_field(_describe_default_stake)


@dataclass(frozen=True, kw_only=True)
class ExposureDisplayOptions(BaseOptions):
    """The options that change the report but not the result."""

    sweep: str = declare_field(
        "none",
        "Population by",
        ChoiceType("none", *EXPOSURE_SWEEPS),
        "List how the population fares as this varies, instead of the stakes.",
        effect="rows",
        affects_figure=True,
    )
