"""Kernels as plain Python that behaves as the compiled code does. Loaded only with `NUMBA_DISABLE_JIT=1`.

Numba differs from Python in two ways that kernels rely on: a record's fields are attributes, and arithmetic
gives inf or NaN where Python's floats would raise.
"""

import math
from collections.abc import Callable
from functools import wraps
from types import SimpleNamespace
from typing import Any

import numpy as np

_QUIET = {"sqrt": np.sqrt, "exp": np.exp, "log": np.log, "sin": np.sin, "cos": np.cos, "tan": np.tan}
_QUIET |= {"asin": np.arcsin, "acos": np.arccos, "atan2": np.arctan2}
_MATH = SimpleNamespace(**vars(math) | _QUIET)
np.seterr(all="ignore")


def interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, given NumPy's floats and mathematics, and records with attributes."""
    if function.__globals__.get("math") is math:
        function.__globals__["math"] = _MATH
    return wraps(function)(lambda *values, **named: function(*map(_as_compiled, values), **named))


class _Record(np.void):
    """Unlike `np.record`, it lets a field be called `mean` or `size`."""

    def __getattribute__(self, name: str) -> Any:
        if name in super().__getattribute__("dtype").names:
            return _as_compiled(self[name])
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


def _as_compiled(value: Any) -> Any:
    if type(value) is float:
        return np.float64(value)
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(_as_compiled, value))
    if isinstance(value, np.ndarray | np.void) and value.dtype.names and value.dtype.type is not _Record:
        return np.asarray(value).view((_Record, value.dtype))[()]
    return value
