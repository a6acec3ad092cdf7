"""Calls that mypy checks as part of `make lint`, and that never run.

Every documented way to call the API must pass. Strict mypy reports an unused `type: ignore`, so each call
that has one must fail.
"""

from pathlib import Path

import numpy as np

import stakescope


def call_with_valid_keywords(amounts: dict[str, int], wins: dict[int, int], shares: list[float]) -> None:
    stakescope.epoch(observed=0.1, slots=1e6, all_nodes=True, watch="n1", scenario=Path("talk.toml"))
    stakescope.epoch(observed="10%", all_nodes="true", watch=["n1", "n2"], hostile_nodes=None)
    stakescope.accuracy(stake=shares, trials=np.int64(5), seed=np.arange(2), preset=("logos", "mina"))
    stakescope.exposure(stake=["1%", 0.0225], observed=[1, 0.1], epochs=range(1, 4), duration=[None, "18w"])
    stakescope.threshold(hostile_stake="5M", total_stake="sum", stakes="pools.xlsx", records=2)
    stakescope.nodes(stakes=amounts)
    stakescope.nodes(stakes=[30, 90.5, "5"])
    stakescope.nodes(stakes=np.ones(3))
    stakescope.nodes(stakes=[None, "pools.csv", Path("other.csv"), {"ann": 30}, amounts])
    stakescope.observers(graph=Path("edges.txt"), data=["a.csv", Path("b.csv")], rule=["mle", "fast"])
    stakescope.infer("blocks.csv", coverage=0.9)
    stakescope.infer(file=[Path("a.csv"), "b.csv"])
    stakescope.infer(wins=wins, expected=9)
    stakescope.infer(wins=[7, 3], stake={501: "20M", 502: 4e7}, total_stake="20B")


def call_with_invalid_keywords() -> None:
    stakescope.epoch(treshold=0.1)  # type: ignore[call-arg]
    stakescope.epoch(rule="fast")  # type: ignore[call-arg]
    stakescope.infer(seed=1)  # type: ignore[call-arg]
    stakescope.epoch(preset=1)  # type: ignore[arg-type]
    stakescope.epoch(observed=Path("a.csv"))  # type: ignore[arg-type]
    stakescope.nodes(stakes=0.5)  # type: ignore[arg-type]
