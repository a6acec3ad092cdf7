"""Kernels: plain Python functions that Numba compiles once, and that later processes load without Numba.

A kernel takes positional arguments only: arrays, and scalars annotated as `int`, `float`, `bool` or
`np.uint64`. It returns an `int` or None. It must not allocate an array or be able to raise an exception (as
assigning one array to another can), because both need Numba's runtime. The caller therefore supplies all
scratch and output arrays. A kernel that breaks this rule still runs, but every process must compile it.
"""

import ctypes
import inspect
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

import numpy as np

from stakescope.runtime.progress import COMPILING_TASK, report_progress
lazy from stakescope.runtime.compiler import (
    JIT_DISABLED,
    compile_c_function,
    emit_object_code,
    register_jitable,
)
lazy from stakescope.runtime.kernel_cache import (
    KernelSignature,
    load_object_code,
    read_cached_kernel,
    write_cached_kernel,
)

type _ArgumentTypes = tuple[tuple[Any, int], ...]
"""The dtype and ndim of each argument: a KernelSignature whose dtypes are not yet normalized."""

type _NativeFunction = Callable[..., int]

_SCALAR_DTYPES = {int: "int64", float: "float64", bool: "bool", np.uint64: "uint64"}
_LOADER_MODULE = "llvmlite.binding"  # Importing this module is nearly the whole cost of loading a kernel.
_LOAD_SECONDS = 0.02
_COMPILE_SECONDS = 0.3

_load_lock = threading.Lock()
_force_compiled = ContextVar("force_compiled", default=False)
_unregistered_functions: list[Callable[..., Any]] = []
_uncached_functions: list[Any] = []  # This keeps alive the compiled kernels that need Numba's runtime.

if hasattr(os, "register_at_fork"):  # A child process must not inherit a partially loaded kernel.
    os.register_at_fork(
        before=_load_lock.acquire, after_in_parent=_load_lock.release, after_in_child=_load_lock.release
    )


def jitable[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Mark `function` as callable from kernels. It remains an ordinary function for Python callers."""
    _unregistered_functions.append(function)
    return function


class Kernel[**P, R]:
    """A decorator that makes a function an entry point into compiled code, which runs without the GIL."""

    def __init__(self, function: Callable[P, R]) -> None:
        self._function = jitable(function)
        signature = inspect.signature(function)
        parameters = signature.parameters.values()
        self._scalar_dtypes = [_SCALAR_DTYPES.get(parameter.annotation) for parameter in parameters]
        if signature.return_annotation not in (int, None):
            raise TypeError(f"{function.__name__}: a kernel's return annotation must be int or None")
        self._has_result = signature.return_annotation is int
        self._native_functions: dict[_ArgumentTypes, _NativeFunction | None] = {}
        self._total_interpreted_seconds = 0.0

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run the compiled kernel, compiling it first if it is not cached."""
        return self._run_compiled(args, allow_compile=True)

    def run_interpreted(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run the kernel as plain Python."""
        # Compiled code gives no floating-point warnings, and the random streams overflow by design.
        with np.errstate(all="ignore"):
            return self._function(*args, **kwargs)

    def select_implementation(self, interpreted_seconds: float) -> Callable[P, R]:
        """Return a function that interprets, loads or compiles the kernel, whichever finishes first.

        Args:
            interpreted_seconds: A rough estimate of the job's run time as plain Python.
        """
        if _force_compiled.get():
            return self

        def run_fastest(*args: P.args, **kwargs: P.kwargs) -> R:
            # The measured total accounts for many small jobs, and for one that was underestimated.
            seconds = max(interpreted_seconds, self._total_interpreted_seconds)
            if seconds < _LOAD_SECONDS and _LOADER_MODULE not in sys.modules:
                return self._run_interpreted_timed(args)
            return self._run_compiled(args, allow_compile=seconds > _COMPILE_SECONDS)

        return run_fastest

    def _run_interpreted_timed(self, args: Any) -> R:
        start_time = time.thread_time()
        result = self.run_interpreted(*args)  # type: ignore[call-arg]
        self._total_interpreted_seconds += time.thread_time() - start_time
        return result

    def _run_compiled(self, args: tuple[Any, ...], allow_compile: bool) -> R:
        """Call the native function for the types of `args`, or interpret the kernel if there is none."""
        argument_types, c_arguments, copied_arrays = self._marshal_arguments(args)
        if argument_types not in self._native_functions:
            self._load_native_function(argument_types, allow_compile)
        native_function = self._native_functions.get(argument_types)
        if native_function is None:
            return self._run_interpreted_timed(args)

        result = ctypes.c_int64()
        if not native_function(*c_arguments, result):
            raise RuntimeError(f"{self._function.__name__}: the compiled kernel raised an exception")
        for original, copy in copied_arrays:
            if original.flags.writeable:
                original[...] = copy
        return cast(R, result.value if self._has_result else None)

    def _marshal_arguments(
        self, args: tuple[Any, ...]
    ) -> tuple[_ArgumentTypes, list[Any], list[tuple[np.ndarray, np.ndarray]]]:
        """Convert `args` to the calling convention of `compiler.compile_c_function`.

        Returns:
            The argument types, the C arguments, and an (original, copy) pair for each array that had to be
            copied because it was not contiguous and aligned.
        """
        argument_types: list[tuple[Any, int]] = []
        c_arguments = []
        copied_arrays = []
        for index, (scalar_dtype, argument) in enumerate(zip(self._scalar_dtypes, args, strict=True)):
            if scalar_dtype:
                argument_types.append((scalar_dtype, 0))
                c_arguments.append(argument)
                continue
            array = argument
            if not (array.ndim and array.dtype.isnative):
                raise TypeError(
                    f"{self._function.__name__}: argument {index} needs ndim >= 1 and native byte order; "
                    f"got ndim={array.ndim}, dtype={array.dtype}"
                )
            if not (array.flags.c_contiguous and array.flags.aligned):
                array = argument.copy()
                copied_arrays.append((argument, array))
            argument_types.append((array.dtype, array.ndim))
            c_arguments += [array.ctypes.data, *array.shape]
        return tuple(argument_types), c_arguments, copied_arrays

    def _load_native_function(self, argument_types: _ArgumentTypes, allow_compile: bool) -> None:
        """Add an entry to `_native_functions` from the disk cache or, if `allow_compile`, by compiling."""
        signature = tuple((np.dtype(dtype).str, ndim) for dtype, ndim in argument_types)
        type_suffix = "".join(f"{dtype[1:]}x{ndim}" for dtype, ndim in signature)
        cache_name = f"{self._function.__module__}.{self._function.__name__}-{type_suffix}"
        object_code = read_cached_kernel(cache_name)
        if not object_code:
            if not allow_compile:
                return
            report_progress(COMPILING_TASK)

        with _load_lock:
            if argument_types in self._native_functions:  # Another thread has loaded it.
                return
            if object_code:
                native_function = _wrap_address(load_object_code(object_code), signature)
            elif JIT_DISABLED:
                native_function = None
            else:
                native_function = _wrap_address(self._compile_kernel(cache_name, signature), signature)
            self._native_functions[argument_types] = native_function

    def _compile_kernel(self, cache_name: str, signature: KernelSignature) -> int:
        """Compile the kernel, cache it on disk if possible, and return the address of its entry point."""
        while _unregistered_functions:
            register_jitable(_unregistered_functions.pop())
        c_function = compile_c_function(self._function, signature, self._has_result)
        if object_code := emit_object_code(c_function):
            write_cached_kernel(cache_name, object_code)
            return load_object_code(object_code)
        _uncached_functions.append(c_function)
        return int(c_function.address)


def _wrap_address(address: int, signature: KernelSignature) -> _NativeFunction:
    """Return a ctypes function that calls the entry point at `address`."""
    parameter_types: list[Any] = []
    for dtype, ndim in signature:
        if ndim:
            parameter_types += [ctypes.c_void_p] + [ctypes.c_int64] * ndim
        else:
            parameter_types.append(np.ctypeslib.as_ctypes_type(dtype))
    prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *parameter_types, ctypes.POINTER(ctypes.c_int64))
    return prototype(address)


@contextmanager
def force_compiled_kernels() -> Iterator[None]:
    """Make `Kernel.select_implementation` choose compiled code in this context, however small the job."""
    with _force_compiled.set(True):
        yield
