"""The one way that kernels are compiled, and the notice that compiling has begun.

Kernels that call each other must share a file: numba's cache does not see an edit in another.
"""

import sys
from collections.abc import Callable
from functools import cache
from typing import TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable)


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, keep the result on disk, and run it without the GIL."""
    # These two flags let sums use vector instructions; plain fastmath=True would also hide NaN.
    flags = {"reassoc", "contract"}
    compiled = numba.njit(function, cache=True, nogil=True, fastmath=flags, error_model="numpy")
    return cast(Function, compiled)


@cache
def _announce() -> None:
    print("dlkit: compiling for this machine, once for each solver.", file=sys.stderr)


class _Announcer(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("dlkit."):
            _announce()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
