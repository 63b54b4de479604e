"""The one place that says how kernels are compiled.

Kernels release the GIL and cannot allocate: their Python callers do, from the budget. That also
keeps reference counting out of the inner loops. The subclasses here reach below numba's public
interface, for time and memory alone.
"""

import contextlib
import functools
import gc
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

Function = TypeVar("Function", bound=Callable)

# 64-bit casts. An unsigned index needs no test for being negative, which inner loops would feel.
# A variable must stay one or the other: numba makes a float of one that is both.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint64)

_FLAGS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first load all that compiling takes: 0.2 s and 25 MB for nothing.
        return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # A full disk need not end the run.
            super().save_overload(sig, data)
        gc.collect(1)  # Compiling leaves cycles, 30 MB of them in a run.


class _OnlyLinked(JITCodeLibrary):
    """numba would optimize and assemble a callee for itself, and again for each caller above it."""

    def _optimize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # Which keeps a copy.
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "internal"  # And so unused, and dropped.
        super()._optimize_final_module()


class _CalleeCompiler(Compiler):
    def compile_extra(self, func: Callable) -> Any:
        self.state.library = _OnlyLinked(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


_CALLEE_FLAGS = {**_FLAGS, "no_cpython_wrapper": True, "pipeline_class": _CalleeCompiler}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, on first use, and cache the code on disk."""
    # numba names cache files by this, and on its own would miss a change in a callee's file.
    function.__qualname__ += f"_{_digest(function.__module__):08x}"
    compiled = numba.njit(**_FLAGS)(function)
    with contextlib.suppress(RuntimeError):  # No folder is writable.
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a small function that only kernels call, into its callers."""
    return cast(Function, numba.njit(**_CALLEE_FLAGS, forceinline=True)(function))


def view(function: Function) -> Function:
    """Compile a one-line helper that returns part of an array, which a call could not."""
    return cast(Function, numba.njit(**_FLAGS, inline="always")(function))


def routine(function: Function) -> Function:
    """Compile a larger function that only kernels call."""
    return cast(Function, numba.njit(**_CALLEE_FLAGS)(function))


@contextlib.contextmanager
def on_compiling(tell: Callable[[], None]) -> Iterator[None]:
    """Call `tell` before each function is compiled, in the thread that needs it."""

    with numba.core.event.install_listener("numba:compile", _CompileListener(tell)):
        yield


class _CompileListener(numba.core.event.Listener):
    def __init__(self, tell: Callable[[], None]) -> None:
        self._tell = tell

    def on_start(self, event: Any) -> None:
        if event.data["dispatcher"].py_func.__module__.startswith("streamfim."):
            self._tell()

    def on_end(self, event: Any) -> None:
        pass


@functools.cache
def _digest(module_name: str) -> int:
    """Checksum a module, the modules whose compiled code it uses, and the bounds-check setting."""
    module = sys.modules[module_name]
    used = {
        value.__module__
        for value in vars(module).values()
        if (hasattr(value, "__wrapped__") or hasattr(value, "_fields"))
        and value.__module__.startswith("streamfim.")
    }
    others = [_digest(name) for name in sorted(used - {module_name})]
    settings = repr((others, _FLAGS, os.environ.get("NUMBA_BOUNDSCHECK")))
    return zlib.crc32(Path(str(module.__file__)).read_bytes() + settings.encode())
