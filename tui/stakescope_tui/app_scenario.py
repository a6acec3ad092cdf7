"""The one scenario that all views share: its defaults, flags, unused parameters and initial view."""

from dataclasses import replace
from functools import cache
from typing import Any

from stakescope.config.parameters import Parameter, Scenario
from stakescope.registry import STUDIES_BY_VIEW, get_all_parameters


@cache
def get_app_defaults() -> frozendict[str, Any]:
    """Return the default of the scenario that all views share. It has a key for each of their parameters."""
    names: set[str] = set()
    for study in STUDIES_BY_VIEW.values():
        names.update(study.parameters)
    names.discard("preset")
    parameters = get_all_parameters()
    return frozendict({name: parameters[name].default for name in parameters if name in names})


def select_initial_view(scenario: Scenario) -> str:
    """Return the view that the app opens if none is requested: Luck if `scenario` has real wins."""
    if any(scenario.get(name) for name in ("file", "wins", "expected")):
        return "luck"
    return "epoch"


def get_app_parameter(name: str) -> Parameter:
    """Return the parameter `name` with its flag in the app, which is always named after the key.

    Two commands may use one flag for different keys, as with --level, and the app accepts both keys.
    """
    return replace(get_all_parameters()[name], flag_name="", positional=False)


def get_unused_app_parameters(scenario: Scenario) -> dict[str, str]:
    """Return the reason for each parameter that has no effect on any view with these values."""
    reasons = dict.fromkeys(scenario, "no view uses it")
    used_names: set[str] = set()
    for study in reversed(STUDIES_BY_VIEW.values()):  # the first view's reason takes precedence
        study_reasons = study.options_class.from_scenario(scenario).get_unused_parameters()
        reasons |= study_reasons
        used_names |= study.parameters.keys() - study_reasons.keys()
    return {name: reason for name, reason in reasons.items() if name not in used_names}
