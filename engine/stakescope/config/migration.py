"""Migration of a scenario or lesson table from format version 1 to version 2.

In version 1, a preset sets no Blend parameter, and `observed = 1.0` stands for an unstated adversary.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from stakescope.config.grid import get_sweep_values
from stakescope.config.parameters import Scenario, SweepValues
from stakescope.config.presets import BLEND_DEFAULTS, PRESETS

_SAVED_UNSET_OBSERVED = "1.0"
"""Release 0.2.0 writes exactly this text. Any other, such as "100%", was typed and means every slot."""


def migrate_values(values: Scenario, raw_values: Mapping[str, Any], inherited: Scenario) -> dict[str, Any]:
    """Return the version 2 form of one table's `values`, before its preset is expanded.

    `raw_values` has the same keys, unparsed, and `inherited` has the lesson's shared values.
    """
    migrated = dict(values)
    preset = values.get("preset")
    if isinstance(preset, SweepValues):
        for name, default in BLEND_DEFAULTS.items():
            migrated.setdefault(name, inherited.get(name, default))
    elif preset:
        del migrated["preset"]
        chain_values = {name: value for name, value in PRESETS[preset].items() if name not in BLEND_DEFAULTS}
        migrated = chain_values | migrated
    observed = values.get("observed")
    if isinstance(observed, SweepValues):
        shares = list(observed)
        for index, raw_value in enumerate(raw_values["observed"]):
            if raw_value == _SAVED_UNSET_OBSERVED:
                shares[index] = None
        migrated["observed"] = SweepValues(shares)
    elif raw_values.get("observed") == _SAVED_UNSET_OBSERVED:
        migrated["observed"] = None
    return migrated


def clear_overridden_observed(
    values: dict[str, Any], pins: Sequence[dict[str, Any]], inherited: Scenario
) -> None:
    """Unset an `observed` of 1 in each run that has an attacker, which version 1 allows."""
    if values.get("observed") == 1 and _has_attacker(values):
        values["observed"] = None
    for pin in pins:
        pin_scenario = {**inherited, **values, **pin}
        if pin_scenario.get("observed") == 1 and _has_attacker(values | pin):
            pin["observed"] = None


def select_integer_literals(raw_values: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Return the integers in `raw_values`. Release 0.2.0 saves shares as floats, so those are unambiguous."""
    integers = {}
    for name, raw_value in raw_values.items():
        items = raw_value if isinstance(raw_value, list) else [raw_value]
        integers[name] = [item for item in items if isinstance(item, int)]
    return integers


def _has_attacker(values: Scenario) -> bool:
    return any(any(get_sweep_values(values.get(name))) for name in ("hostile_nodes", "hostile_stake"))
