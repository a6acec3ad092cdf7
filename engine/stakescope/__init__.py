"""How much stake a proof-of-stake leader lottery leaks.

There is one function for each command, and it returns the same numbers. Its keywords are the keys of a
scenario file, as values or as text, and `scenario=` names such a file. A list of values compares them.
Invalid input raises `InputError`. The adversary is stated by `observed`, `hostile_nodes` or `hostile_stake`.

>>> import stakescope
>>> stakescope.exposure(stake="1%", preset="paper").rows["split"].tolist()
[4]
"""

from stakescope.api import accuracy, epoch, exposure, infer, mitigate, nodes, observers, threshold
from stakescope.errors import InputError

__all__ = [
    "InputError",
    "accuracy",
    "epoch",
    "exposure",
    "infer",
    "mitigate",
    "nodes",
    "observers",
    "threshold",
]
