"""Compile a kernel to object code that runs without Numba.

Importing this module imports Numba, which is slow, so `jit` imports it only on a cache miss.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding

from stakescope.runtime.kernel_cache import ENTRY_SYMBOL, KernelSignature, create_target_machine

# fastmath stays off: NaN represents a missing value, and a seed must give the same counts on every processor.
_NUMBA_OPTIONS: dict[str, Any] = {"error_model": "numpy"}

# External symbols with these prefixes resolve only in a process that has loaded Numba.
_RUNTIME_SYMBOL_PREFIXES = ("numba", "nrt", "py", "svml")
# A global with this prefix holds an address that is valid only in the current process.
_DYNAMIC_GLOBAL_PREFIX = "numba.dynamic.globals"

JIT_DISABLED = bool(numba.config.DISABLE_JIT)
"""Whether the host program has disabled Numba, for example to debug or to measure coverage."""


def register_jitable(function: Callable[..., Any]) -> None:
    """Make `function` callable from compiled code."""
    numba.extending.register_jitable(**_NUMBA_OPTIONS)(function)


def compile_c_function(kernel: Callable[..., Any], signature: KernelSignature, has_result: bool) -> Any:
    """Compile a wrapper with a C calling convention around `kernel`.

    The wrapper takes a pointer and the dimensions for each array, a value for each scalar, and finally a
    pointer to an int64 result. For a matrix and a scalar, its generated source is:

        def entry(arg0, arg0_dim0, arg0_dim1, arg1, result):
            result[0] = kernel(carray(arg0, (arg0_dim0, arg0_dim1,)), arg1)
            return 1

    Numba makes the wrapper return 0 if the kernel raises an exception.

    Returns:
        The Numba `CFunc` object.
    """
    parameter_types = {}
    kernel_arguments = []
    for index, (dtype, ndim) in enumerate(signature):
        name = f"arg{index}"
        element_type = numba.from_dtype(np.dtype(dtype))
        if ndim == 0:
            parameter_types[name] = element_type
            kernel_arguments.append(name)
            continue
        dimension_names = [f"{name}_dim{axis}" for axis in range(ndim)]
        parameter_types[name] = numba.types.CPointer(element_type)
        parameter_types |= dict.fromkeys(dimension_names, numba.int64)
        kernel_arguments.append(f"carray({name}, ({', '.join(dimension_names)},))")
    parameter_types["result"] = numba.types.CPointer(numba.int64)

    statement = f"kernel({', '.join(kernel_arguments)})"
    if has_result:
        statement = f"result[0] = {statement}"
    namespace = {"kernel": kernel, "carray": numba.carray}
    exec(f"def entry({', '.join(parameter_types)}):\n    {statement}\n    return 1", namespace)
    c_signature = numba.int64(*parameter_types.values())
    return numba.cfunc(c_signature, **_NUMBA_OPTIONS)(namespace["entry"])


def emit_object_code(c_function: Any) -> bytes | None:
    """Return standalone object code for `c_function`, exported as ENTRY_SYMBOL.

    Return None if the code depends on more than the C library, as it does if it can raise or allocate.
    """
    module = binding.parse_assembly(c_function.inspect_llvm())
    for symbol in _list_symbols(module):
        if symbol.name.startswith(_DYNAMIC_GLOBAL_PREFIX):
            return None
        if symbol.name == c_function.native_name:
            symbol.name = ENTRY_SYMBOL
        elif not symbol.is_declaration and not symbol.name.startswith("llvm."):
            symbol.linkage = "internal"

    # With internal linkage, LLVM sees every caller and removes unused reference counting and error paths.
    machine = create_target_machine()
    pass_builder = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(speed_level=3))
    pass_builder.getModulePassManager().run(module, pass_builder)

    for symbol in _list_symbols(module):
        if symbol.is_declaration and symbol.name.lower().lstrip("_").startswith(_RUNTIME_SYMBOL_PREFIXES):
            return None
    return bytes(machine.emit_object(module))


def _list_symbols(module: Any) -> list[Any]:
    return [*module.functions, *module.global_variables]
