"""The disk cache of kernel object code, which llvmlite loads in a tenth of the time that Numba needs."""

import hashlib
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import platformdirs
from llvmlite import binding

KernelSignature = tuple[tuple[str, int], ...]
"""The dtype string and the ndim of each argument. A scalar has ndim 0."""

ENTRY_SYMBOL = "entry"
"""The name of the one function that a kernel's object code exports."""

KERNEL_PACKAGES = ("runtime", "model", "numerics", "gossip")
"""The packages that may define kernels. A change to any of their sources invalidates the cache."""

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_RELOCATION_MODELS = {"x86": "static", "ppc": "pic"}  # These are the models that Numba's own engine uses.
_execution_engines: list[Any] = []  # An engine owns the memory of its code, so it must stay alive.


def _get_host_cpu() -> tuple[str, str]:
    """Return the processor's name and its features, which are empty if LLVM cannot detect them."""
    features = ""
    with suppress(RuntimeError):
        features = binding.get_host_cpu_features().flatten()
    return binding.get_host_cpu_name(), features


def create_target_machine() -> Any:
    """Return an LLVM target machine that generates optimized code for this processor."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    cpu_name, cpu_features = _get_host_cpu()
    relocation_model = _RELOCATION_MODELS.get(target.name[:3], "default")
    return target.create_target_machine(
        cpu_name, cpu_features, opt=3, reloc=relocation_model, codemodel="jitdefault", jit=True
    )


@cache
def get_cache_directory() -> Path:
    """Return the cache directory, whose name is a hash of everything that the object code depends on.

    The llvmlite version substitutes for the Numba version, which would need a slow import. Each Numba release
    requires its own llvmlite release.
    """
    environment = (llvmlite.__version__, sys.version, binding.get_process_triple(), _get_host_cpu())
    digest = hashlib.sha256(repr(environment).encode())
    engine_directory = Path(__file__).parents[1]
    for package in KERNEL_PACKAGES:
        for source_path in sorted((engine_directory / package).rglob("*.py")):
            digest.update(source_path.read_bytes())
    cache_root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("stakescope")
    return Path(cache_root, digest.hexdigest()[:16])


def _compute_checksum(path: Path, code: bytes) -> bytes:
    """Hash `code` and its location, so that a file copied from another cache directory is rejected."""
    return hashlib.sha256(f"{path.parent.name}/{path.name}".encode() + code).digest()


def read_cached_kernel(name: str) -> bytes | None:
    """Return the object code cached as `name`, or None if it is missing, unreadable or corrupt."""
    try:
        path = get_cache_directory() / f"{name}.o"
        contents = path.read_bytes()
    except OSError:
        return None
    checksum = contents[:_CHECKSUM_BYTES]
    code = contents[_CHECKSUM_BYTES:]
    if checksum != _compute_checksum(path, code):
        return None
    return code


def write_cached_kernel(name: str, code: bytes) -> None:
    """Write `code` to the cache atomically. OSError is ignored, because a kernel also runs uncached."""
    path = get_cache_directory() / f"{name}.o"
    temporary_path = path.with_suffix(f".{os.getpid()}")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary_path.write_bytes(_compute_checksum(path, code) + code)
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)


def load_object_code(code: bytes) -> int:
    """Load `code` into this process, and return the address of its entry point."""
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), create_target_machine())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    _execution_engines.append(engine)
    return int(engine.get_function_address(ENTRY_SYMBOL))
