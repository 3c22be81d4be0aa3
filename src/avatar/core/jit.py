"""How hot loops are compiled. Numba keeps the machine code on disk, so only the first run waits.

With `NUMBA_DISABLE_JIT=1` the kernels run as plain Python, for a debugger or for coverage.
"""

import ast
import hashlib
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import is_jitted

_Function = TypeVar("_Function", bound=Callable[..., object])
_SOURCES = Path(__file__).parents[2]  # the folder that holds the package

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
    if not is_jitted(function):
        return function
    return cast(Any, function).compile(tuple(map(numba.typeof, examples)))


def _compile(function: _Function, **options: Any) -> _Function:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(**options)(function)
    if compiled is not function:
        with suppress(RuntimeError):  # No folder can be written, so every run compiles.
            compiled.enable_caching()
            # Numba watches only a kernel's own file, and would run stale code after a change to its callees.
            compiled._cache._cache_file._source_stamp = _stamp(Path(function.__code__.co_filename))
    return compiled


@cache
def _stamp(source: Path) -> list[bytes]:
    """A digest of `source`, and one of each of our modules that it imports, directly or not."""
    found, new = set(), {source}
    while new:
        found |= new
        new = {imported for path in new for imported in _study(path)[1]} - found
    return [_study(path)[0] for path in sorted(found)]


@cache
def _study(source: Path) -> tuple[bytes, list[Path]]:
    """A module's digest, and the files of our own that it imports."""
    text = source.read_bytes()
    modules = [
        module for module in _imported(ast.parse(text), source) if module.is_relative_to(_SOURCES / "avatar")
    ]
    files = [file for module in modules for file in (module.with_suffix(".py"), module / "__init__.py")]
    return hashlib.sha256(text).digest(), [file for file in files if file.is_file()]


def _imported(node: ast.AST, source: Path) -> Iterator[Path]:
    """Where each name that is imported below `node` would be, if it were a module."""
    if isinstance(node, ast.Import):
        yield from (_SOURCES.joinpath(*alias.name.split(".")) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        start = source.parents[node.level - 1] if node.level else _SOURCES
        module = start.joinpath(*(node.module or "").split("."))
        yield from (module, *(module / alias.name for alias in node.names))
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):  # No expression holds an import.
            yield from _imported(child, source)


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
