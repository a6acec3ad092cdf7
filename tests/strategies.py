"""Hypothesis strategies for the whole range of the parameters."""

import math

from hypothesis import strategies as st

from stakescope.config.value_types import ChoiceType
from stakescope.registry import get_all_parameters
from stakescope_tui.app_scenario import get_app_defaults

_STEP_COUNT = 10**6


def log_uniform_floats(low, high):
    """Return a strategy for log-uniform floats that also samples `low` and `high` exactly."""

    def interpolate_step(step):
        return min(high, low * math.exp(step / _STEP_COUNT * math.log(high / low)))

    return st.integers(0, _STEP_COUNT).map(interpolate_step) | st.sampled_from([low, high])


def log_uniform_integers(low, high):
    return log_uniform_floats(low, high).map(round)


def _make_choice_strategies():
    """Return a strategy for each of the app's parameters that has a fixed set of values, by name."""
    strategies = {}
    for name, parameter in get_all_parameters().items():
        value_type = parameter.value_type
        if isinstance(value_type, ChoiceType) and name in get_app_defaults():
            strategies[name] = st.sampled_from(value_type.choices).map(value_type.parse_text)
    return strategies


shares = st.just(1.0) | log_uniform_floats(1e-6, 1.0)
_probabilities_near_one = log_uniform_floats(1e-9, 0.1).map(lambda complement: 1 - complement)
active_slots = st.just(0.05) | log_uniform_floats(1e-4, 0.9) | _probabilities_near_one

scenarios = st.builds(
    lambda **values: get_app_defaults() | values,
    observed=st.just(1.0) | log_uniform_floats(1e-9, 1.0),
    threshold=st.just(0.0) | log_uniform_floats(1e-15, 1.0),
    tolerance=log_uniform_floats(0.01, 0.999),
    active_slots=active_slots | st.sampled_from([1e-9, 1 - 1e-12]),
    slots=log_uniform_integers(1, 10**5),
    epochs=log_uniform_integers(1, 10),
    seed=st.integers(0, 2**63 - 1),
    nodes=log_uniform_integers(1, 200),
    shape=st.none() | log_uniform_floats(0.1, 100.0),
    top=st.integers(0, 8),
    near=st.integers(0, 8),
    watch_stake=st.lists(log_uniform_floats(1e-15, 1.0), max_size=2).map(tuple),
    stake=st.lists(log_uniform_floats(1e-15, 1.0), max_size=2).map(tuple),
    checkpoints=log_uniform_integers(1, 30),
    trials=st.sampled_from([0, 1, 50]),
    level=log_uniform_floats(0.001, 0.999999),
    observers=log_uniform_integers(2, 40),
    rounds=log_uniform_integers(1, 300),
    truth=st.sampled_from([-3.0, 0.0, 1e-9, 0.5, 0.999, 1e6]),
    samples=log_uniform_integers(1, 1000),
    **_make_choice_strategies(),
)
