"""How hot loops are compiled. Numba keeps the machine code on disk, so only the first run waits."""

import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., object])
_IMPORT = re.compile(r"^from avatar\.([\w.]+) import (\([^)]*|.*)", re.MULTILINE)
_PACKAGE = Path(__file__).parent

State = Any
"""One element of a structured array: what a kernel remembers between frames, in named fields."""


def kernel(function: _Function) -> _Function:
    """Compile `function`. Division by zero gives inf or NaN, as in NumPy."""
    return _compile(function)


def simd_kernel(function: _Function) -> _Function:
    """Like `kernel`, but sums may be reordered so that they vectorise. NaN still works."""
    return _compile(function, fastmath={"reassoc", "contract"})


def lean_kernel(function: _Function) -> _Function:
    """A kernel that counts no references, which are a fifth of a small solve.

    Neither it nor any kernel that it calls may make an array, or return one.
    """
    return _compile(function, _nrt=False)


def compiled_for(function: _Function, *examples: object) -> _Function:
    """A kernel that skips Numba's look at its arguments, which takes microseconds for a large state.

    Nothing checks them any more: each must have its example's type, dimensions and memory layout.
    """
    return cast(Any, function).compile(tuple(map(numba.typeof, examples)))


def _compile(function: _Function, **options: Any) -> _Function:
    options |= {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(**options)(function)
    # Numba watches only a kernel's own file, and would run stale code after a change to one that it calls.
    compiled._cache._cache_file._source_stamp = _stamp(Path(function.__code__.co_filename))
    return compiled


@cache
def _stamp(source: Path) -> list[int]:
    """When `source` was changed, and each of our modules that it imports, directly or not."""
    found, new = set(), {source}
    while new:
        found |= new
        new = {imported for path in new for imported in _imports(path)} - found
    return [path.stat().st_mtime_ns for path in sorted(found)]


@cache
def _imports(source: Path) -> list[Path]:
    modules = [
        _PACKAGE.joinpath(*module.split("."), name)
        for module, names in _IMPORT.findall(source.read_text("utf-8"))
        for name in ("", "__init__", *re.findall(r"\w+", names))
    ]
    return [path for module in modules if (path := module.with_suffix(".py")).is_file()]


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
