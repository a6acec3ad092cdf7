"""Presets: named sets of parameter values for known chains."""

from typing import Any

from stakescope.config.parameters import Parameter, Scenario
from stakescope.config.value_types import ChoiceType

PRESETS: frozendict[str, frozendict[str, Any]] = frozendict(
    paper=frozendict(active_slots=0.05, slots=432_000, slot_seconds=1.0, threshold=1e-4),
    logos=frozendict(
        active_slots=1 / 30, slots=648_000, slot_seconds=1.0, threshold=3.3e-5, paths=2, fallback="on"
    ),
    cardano=frozendict(active_slots=0.05, slots=432_000, slot_seconds=1.0, threshold=0.0),
    mina=frozendict(active_slots=0.75, slots=7140, slot_seconds=90.0, threshold=0.0),
)
"""The parameter values of each named chain."""
BLEND_DEFAULTS: frozendict[str, Any] = frozendict(paths=1, fallback="off")
"""The Blend values that a preset sets if its chain has no Blend network."""
PRESET_KEYS = (*PRESETS["paper"], *BLEND_DEFAULTS)
"""The parameters that every preset sets."""
PRESET_PARAMETER = Parameter(
    name="preset",
    default="paper",
    label="Preset",
    value_type=ChoiceType(*PRESETS),
    help="A chain's f, T, slot length and α₀, and Blend's paths and fallback, set together.",
)


def find_matching_preset(scenario: Scenario, uses_blend: bool = False) -> str:
    """Return the preset that `scenario` matches, or "custom". Blend values count only if `uses_blend`."""
    for name, values in PRESETS.items():
        compared_keys = [key for key in values if uses_blend or key not in BLEND_DEFAULTS]
        if all(scenario.get(key) == values[key] for key in compared_keys):
            return name
    return "custom"


def expand_preset(scenario: Scenario) -> dict[str, Any]:
    """Return `scenario` with its "preset" key replaced by the preset's values, which other keys override."""
    values = dict(scenario)
    preset = values.pop("preset", None)
    if preset not in PRESETS:
        return values
    return {**BLEND_DEFAULTS, **PRESETS[preset], **values}
