"""Options of the threshold study."""

from dataclasses import dataclass
from typing import ClassVar

from stakescope.config.attacker import DEFAULT_HOSTILE_SHARE
from stakescope.config.parameters import Scenario
from stakescope.config.study_options import PrivacyOptions


@dataclass(frozen=True, kw_only=True)
class ThresholdOptions(PrivacyOptions):
    """The privacy options, with an attacker that holds stake as the default adversary."""

    # A fixed observed share does not depend on the threshold, so no threshold would have a benefit.
    default_adversary: ClassVar[Scenario] = {"hostile_stake": DEFAULT_HOSTILE_SHARE}
