"""How hot loops are compiled. Numba keeps the machine code on disk, so only the first run waits."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., object])

State = Any
"""One element of a structured array: what a kernel remembers between frames, in named fields."""


def kernel(function: _Function) -> _Function:
    """Compile `function`. Division by zero gives inf or NaN, as in NumPy."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def simd_kernel(function: _Function) -> _Function:
    """Like `kernel`, but sums may be reordered so that they vectorise. NaN still works."""
    jit = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    return cast(_Function, jit(function))


def lean_kernel(function: _Function) -> _Function:
    """For a kernel that makes no arrays. It then counts no references, which are a sixth of a small solve."""
    options: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}
    return cast(_Function, numba.njit(**options)(function))


def compiled_for(function: _Function, *examples: object) -> _Function:
    """A kernel that skips Numba's look at its arguments, which takes microseconds for a large state.

    Nothing checks them any more: each must have its example's type, dimensions and memory layout.
    """
    return cast(Any, function).compile(tuple(map(numba.typeof, examples)))


class _FirstRunNotice(event.Listener):
    """Explains the pause, once. Numba raises the event only when its cache misses."""

    said = False

    def on_start(self, event: event.Event) -> None:
        if not self.said and event.data["dispatcher"].py_func.__module__.startswith("avatar."):
            self.said = True
            print("avatar: compiling for this machine; later runs start at once.", file=sys.stderr)

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _FirstRunNotice())
