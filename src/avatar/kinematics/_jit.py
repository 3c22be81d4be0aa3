"""A variant of `avatar.jit.kernel` for the solver's inner loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., object])


def lean_kernel(function: _Function) -> _Function:
    """For a kernel that makes no arrays. It then counts no references, which are a sixth of a small solve."""
    options: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}
    return cast(_Function, numba.njit(**options)(function))
