"""How hot loops are compiled. Numba keeps the machine code on disk, so only the first run waits.

With `NUMBA_DISABLE_JIT=1` the kernels run as plain Python, for a debugger or for coverage.
"""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba._dispatcher import compute_fingerprint
from numba.core import event
from numba.extending import is_jitted

from avatar.core.compiler import Kernel
from avatar.core.first_run import NOTICE

_Function = TypeVar("_Function", bound=Callable[..., object])
_SOURCES = Path(__file__).parents[2]  # the folder that holds the package
_IMPORT = re.compile(r"(?:from\s+(\.*)([\w.]*)\s+)?import\s*(\([^)]*|[^;\n]*)")
# Unless `fastmath` is stated, a kernel takes it from whichever caller happens to be compiled first.
_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": False,
    "no_cfunc_wrapper": True,
}
_entries: dict[object, Any] = {}

State = Any
"""One element of a structured array: what a kernel remembers between frames, in named fields."""


def kernel(function: _Function) -> _Function:
    """Compile `function`. Division by zero gives inf or NaN, as in NumPy."""
    return _compile(function)


def simd_kernel(function: _Function) -> _Function:
    """Like `kernel`, but sums may be reordered so that they vectorise. NaN still works."""
    return _compile(function, fastmath={"reassoc", "contract"})


def compiled_for(function: _Function, *examples: object) -> _Function:
    """A kernel that skips Numba's look at its arguments, which takes microseconds for a large state.

    Nothing checks them any more: each must have its example's type, dimensions and memory layout.
    """
    if not is_jitted(function):
        return function
    if (key := (function, compute_fingerprint(cast(Any, examples)))) not in _entries:  # `typeof` is slow.
        _entries[key] = cast(Any, function).compile(tuple(map(numba.typeof, examples)))
    return _entries[key]


def _compile(function: _Function, **options: Any) -> _Function:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        from avatar.core.interpreted import interpreted

        return cast(_Function, interpreted(function))
    compiled: Any = Kernel(function, _OPTIONS | options)
    with suppress(RuntimeError):  # No folder can be written, so every run compiles.
        compiled.enable_caching()
        # Numba watches only a kernel's own file, and would run stale code after a change to its callees.
        compiled._cache._cache_file._source_stamp = _stamp(function.__code__.co_filename)
    return compiled


@cache
def _stamp(source: str) -> list[bytes]:
    """A digest of the file `source`, and one of each of our modules that it imports, directly or not."""
    found, new = set(), {source}
    while new:
        found |= new
        new = {imported for path in new for imported in _study(path)[1]} - found
    return [_study(path)[0] for path in sorted(found)]


@cache
def _study(source: str) -> tuple[bytes, list[str]]:
    """A module's digest, and the files of our own that it imports."""
    text = Path(source).read_bytes()
    return hashlib.sha256(text).digest(), [
        file for name in _imported(text.decode(), source) for file in _files(name)
    ]


def _imported(text: str, source: str) -> Iterator[str]:
    """The full name of all that is imported. Parsing would take 0.1 s, and a name too many does no harm."""
    for dots, module, names in _IMPORT.findall(re.sub(r"#.*|\\\n", "", text)):
        package = Path(os.path.relpath(source, _SOURCES)).parts[: -len(dots)] if dots else ()
        prefix = ".".join(filter(None, (*package, module)))
        yield from (prefix, *(f"{prefix}.{name}".lstrip(".") for name in re.findall(r"[\w.]+", names)))


@cache
def _files(name: str) -> list[str]:
    """The file of the module `name`, if it is one of ours."""
    if name.partition(".")[0] != "avatar":
        return []
    path = _SOURCES.joinpath(*name.split("."))
    return [file for file in (f"{path}.py", f"{path}{os.sep}__init__.py") if Path(file).is_file()]


class _Announcer(event.Listener):
    """Numba raises the event only when its cache misses."""

    def on_start(self, event: event.Event) -> None:
        if (dispatcher := event.data["dispatcher"]).py_func.__module__.startswith("avatar."):
            NOTICE.begin(kept=dispatcher.stats.cache_path is not None)

    def on_end(self, event: event.Event) -> None:
        if event.data["dispatcher"].py_func.__module__.startswith("avatar."):
            NOTICE.end()


event.register("numba:compile", _Announcer())
