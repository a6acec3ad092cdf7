"""Compile and load the kernels before their first use. `python -m stakescope.warmup` fills the cache."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from stakescope.runtime.jit import force_compiled_kernels
lazy from stakescope.runtime import kernel_cache
lazy from stakescope.studies.accuracy.compute import run_accuracy
lazy from stakescope.studies.accuracy.options import AccuracyOptions
lazy from stakescope.studies.epoch.compute import run_epoch
lazy from stakescope.studies.epoch.options import EpochOptions
lazy from stakescope.studies.exposure.compute import run_exposure
lazy from stakescope.studies.exposure.options import ExposureOptions
lazy from stakescope.studies.mitigate.compute import run_mitigate
lazy from stakescope.studies.nodes.compute import run_nodes
lazy from stakescope.studies.nodes.options import NodesOptions
lazy from stakescope.studies.observers.compute import run_observers
lazy from stakescope.studies.observers.options import ObserversOptions

_COMPILER_NICENESS = 10

# Its stake is under the cover limit and is known within the horizon, so every mitigation is searched.
_MITIGATE_SCENARIO = frozendict(
    nodes=9, hostile_stake=0.1, honest_nodes="many", hops=1, cover_rate=100.0, epochs=100
)
# The smallest scenario that calls every other kernel.
_WARMUP_SCENARIO: dict[str, object] = {
    "observed": 0.1,
    "nodes": 9,
    "trials": 1,
    "rule": "stream",
    "topology": "complete",
    "rounds": 2,
    "observers": 100,
}

_compiler_processes: list[subprocess.Popen[bytes]] = []


def warm_up_kernels() -> None:
    """Load every kernel, filling the cache first if necessary. Do nothing if the cache cannot be filled."""
    if _get_ready_marker_path().exists() or _compile_in_subprocess():
        load_kernels()


def stop_warmup() -> None:
    """Kill any compiler process that `warm_up_kernels` has started."""
    for process in _compiler_processes:
        process.kill()


def load_kernels() -> None:
    """Load or compile every kernel by running a small job of each study, the most frequently used first."""
    scenario = _WARMUP_SCENARIO
    with force_compiled_kernels():
        # Some results are lazy properties, whose kernels run only when they are read.
        _ = next(run_epoch(EpochOptions.from_scenario(scenario))).final_by_group
        _ = list(run_accuracy(AccuracyOptions.from_scenario(scenario)))[-1].points.metrics
        list(run_nodes(NodesOptions.from_scenario(scenario)))
        list(run_exposure(ExposureOptions.from_scenario(scenario)))
        next(run_mitigate(ExposureOptions.from_scenario(_MITIGATE_SCENARIO)))
        next(run_observers(ObserversOptions.from_scenario(scenario)))


def _compile_in_subprocess() -> bool:
    """Fill the cache, and return whether that succeeded.

    Compiling in this process would hold the GIL for seconds and freeze the user interface.
    """
    try:
        cache_directory = kernel_cache.get_cache_directory()
        cache_directory.mkdir(parents=True, exist_ok=True)
        if not os.access(cache_directory, os.W_OK):
            return False
        process = subprocess.Popen(
            [sys.executable, "-Pm", __name__],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    except OSError:
        return False
    _compiler_processes.append(process)
    return process.wait() == 0


def _get_ready_marker_path() -> Path:
    """Return the path of the file whose existence shows that every kernel is cached."""
    return kernel_cache.get_cache_directory() / "ready"


if __name__ == "__main__":
    with suppress(AttributeError):  # Windows has no os.nice.
        os.nice(_COMPILER_NICENESS)
    load_kernels()
    _get_ready_marker_path().touch()
