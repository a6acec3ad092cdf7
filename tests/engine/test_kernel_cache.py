"""The disk cache of compiled kernels."""

import os
import subprocess
import sys

import pytest

from stakescope.runtime import kernel_cache
from stakescope.warmup import _get_ready_marker_path

# This calls the kernel that compiles fastest from several threads at once. It prints the distinct results and
# whether Numba was imported.
SCRIPT = """
import sys
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from stakescope.numerics.alias_tables import allocate_table_plan
from stakescope.numerics.monte_carlo import _compute_scratch_size
def call_kernel(_):
    return _compute_scratch_size(np.array([[1.0, 0.1]]), 1, *allocate_table_plan())
print(set(ThreadPoolExecutor(4).map(call_kernel, range(8))), "numba" in sys.modules)
"""
OUTPUT_WITH_NUMBA = "{256} True"
OUTPUT_WITHOUT_NUMBA = "{256} False"


def run_script(cache_directory, setup_code=""):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache_directory)}
    command = [sys.executable, "-c", setup_code + SCRIPT]
    process = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout.strip()


def test_cached_kernel_loads_without_numba_and_is_recompiled_if_corrupt(tmp_path):
    assert run_script(tmp_path) == OUTPUT_WITH_NUMBA
    assert run_script(tmp_path) == OUTPUT_WITHOUT_NUMBA
    (object_path,) = tmp_path.rglob("*.o")
    os.truncate(object_path, object_path.stat().st_size // 2)
    assert run_script(tmp_path) == OUTPUT_WITH_NUMBA
    assert run_script(tmp_path) == OUTPUT_WITHOUT_NUMBA


def test_kernel_runs_when_disk_is_full(tmp_path):
    limit_file_size = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    assert run_script(tmp_path, limit_file_size) == OUTPUT_WITH_NUMBA
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_kernel_runs_when_jit_is_disabled(tmp_path):
    assert run_script(tmp_path, "import os; os.environ['NUMBA_DISABLE_JIT'] = '1'") == OUTPUT_WITH_NUMBA
    assert not list(tmp_path.iterdir())


def test_cache_rejects_modified_and_moved_files(tmp_path, monkeypatch):
    directory = tmp_path / "original"
    monkeypatch.setattr(kernel_cache, "get_cache_directory", lambda: directory)
    kernel_cache.write_cached_kernel("a.kernel", b"code")
    assert kernel_cache.read_cached_kernel("a.kernel") == b"code"
    assert kernel_cache.read_cached_kernel("another") is None

    (object_path,) = directory.iterdir()
    contents = object_path.read_bytes()
    for corrupted in (b"", contents[:-1], contents + b"x", contents[:-1] + b"x", b"x" * len(contents)):
        object_path.write_bytes(corrupted)
        assert kernel_cache.read_cached_kernel("a.kernel") is None

    object_path.write_bytes(contents)
    directory = directory.rename(tmp_path / "other processor")
    assert kernel_cache.read_cached_kernel("a.kernel") is None

    directory = directory / object_path.name / "below a file"  # Even root cannot write to this path.
    kernel_cache.write_cached_kernel("a.kernel", b"code")
    assert kernel_cache.read_cached_kernel("a.kernel") is None


@pytest.mark.parametrize(
    ("target", "replacement"),
    [
        ("llvmlite.__version__", "0.1"),
        ("sys.version", "3.99"),
        ("llvmlite.binding.get_host_cpu_name", lambda: "another"),
        ("llvmlite.binding.get_host_cpu_features", lambda: kernel_cache.binding.FeatureMap(avx=False)),
        ("pathlib.Path.read_bytes", lambda _: b"from stakescope.runtime.jit import jitable"),
    ],
)
def test_cache_is_invalidated_when_a_dependency_changes(target, replacement, monkeypatch):
    original_path = _get_ready_marker_path()
    monkeypatch.setattr(kernel_cache, "get_cache_directory", kernel_cache.get_cache_directory.__wrapped__)
    assert _get_ready_marker_path() == original_path
    monkeypatch.setattr(target, replacement)
    assert _get_ready_marker_path() != original_path
