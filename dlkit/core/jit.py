"""The one way that kernels are compiled, and the notice that compiling has begun.

numba's cache notices an edit in a kernel's own file only. After editing a step that other files
inline, delete their `__pycache__`.
"""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable)

# These two flags let sums use vector instructions; plain fastmath=True would also hide NaN.
ARITHMETIC: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, keep the result on disk, and run it without the GIL."""
    return cast(Function, numba.njit(function, cache=True, nogil=True, **ARITHMETIC))


def inlined(function: Function) -> Function:
    """Make `function` a step that kernels can take. It may not allocate an array.

    That spares numba from counting references to arrays, which in a short step costs more than the
    arithmetic. Called from Python, the function runs uncompiled.
    """
    return register_jitable(_nrt=False, forceinline=True, **ARITHMETIC)(function)


@cache
def _announce() -> None:
    print("dlkit: compiling for this machine, once for each solver.", file=sys.stderr)


class _Announcer(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if str(started.data["dispatcher"].py_func.__module__).startswith("dlkit."):  # may be None
            _announce()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
