"""The list of studies, from which the commands and the app's views are derived.

A study's package is imported on first use, so that a command loads only its own study.
"""

from functools import cache

from stakescope.config.options import DISTRIBUTION_PARAMETERS
from stakescope.config.parameters import Parameter
from stakescope.studies.base import SHARED_PARAMETERS, AnyStudy, Study
lazy from stakescope.studies import accuracy, epoch, exposure, infer, mitigate, nodes, observers, threshold

_REGISTERED_STUDIES: tuple[AnyStudy, ...] = (
    Study(
        name="epoch",
        description="Watch an adversary estimate stakes as an epoch unfolds.",
        load=lambda: epoch.IMPLEMENTATION,
        view_name="epoch",
    ),
    Study(
        name="accuracy",
        description="How often each estimator is right, and how far off: exact and simulated.",
        load=lambda: accuracy.IMPLEMENTATION,
        view_name="accuracy",
    ),
    Study(
        name="nodes",
        description="The population: every node's stake and how well it is known.",
        load=lambda: nodes.IMPLEMENTATION,
        view_name="nodes",
    ),
    Study(
        name="exposure",
        description="How long a stake stays private, and how many nodes are exposed.",
        load=lambda: exposure.IMPLEMENTATION,
        view_name="exposure",
    ),
    Study(
        name="mitigate",
        description="What would keep a stake hidden, and at what cost.",
        load=lambda: mitigate.IMPLEMENTATION,
    ),
    Study(
        name="observers",
        description="Partial observers pool what they saw by gossip.",
        load=lambda: observers.IMPLEMENTATION,
        view_name="observers",
    ),
    Study(
        name="threshold",
        description="Which minimum stake to choose: what it buys, and what it costs.",
        load=lambda: threshold.IMPLEMENTATION,
        view_name="threshold",
    ),
    Study(
        name="infer",
        description="Real block counts: bad luck or a broken node, and what they say of a stake.",
        load=lambda: infer.IMPLEMENTATION,
        view_name="luck",
        rejected_parameters=("observed", "seed", *DISTRIBUTION_PARAMETERS),
    ),
)
STUDIES = {study.name: study for study in _REGISTERED_STUDIES}
STUDIES_BY_VIEW = {study.view_name: study for study in _REGISTERED_STUDIES if study.view_name}


@cache
def get_all_parameters() -> frozendict[str, Parameter]:
    """Return the parameters of all studies by name. This imports every study.

    If several studies declare a name, the first declaration is used, unless a later one is a history
    (`by_epoch`), which accepts more values.
    """
    parameters = dict(SHARED_PARAMETERS)
    for study in STUDIES.values():
        for name, parameter in study.parameters.items():
            if name not in parameters or parameter.by_epoch:
                parameters[name] = parameter
    return frozendict(parameters)
