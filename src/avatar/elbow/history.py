"""What the networks remember of the recent past, in forms that do not depend on the frame rate.

A time step `dt` of infinity marks the first frame of a take.
"""

import math

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import Vec
from avatar.geometry import vector as vec

SPANS = (0.15, 0.7, 3.0)
"""Seconds over which a signal is averaged."""

_SLACK = 0.01  # metres of movement that mean nothing
_SETTLE = 20.0  # seconds in which a held estimate is renewed even though nothing moves


def trail_field(name: str, signals: int) -> tuple[str, type, tuple[int, int, int]]:
    """A state's field for `follow`: one trail for each of `signals` vectors."""
    return (name, np.float64, (signals, len(SPANS) + 1, 3))


@kernel
def follow(trail: Array, value: Vec, dt: float) -> None:
    """Update `trail`: for each span, the signal's moving average less its value; last, the value itself."""
    change = vec.sub(value, vec.load(trail[-1]))
    for i in range(len(SPANS)):
        kept = math.exp(-dt / SPANS[i])
        lag = vec.along(vec.scale(vec.load(trail[i]), kept), change, (kept - 1.0) * SPANS[i] / dt)
        vec.store(trail[i], lag)
    vec.store(trail[-1], value)


@kernel
def renewal(moved: float, dt: float) -> float:
    """The share of a held estimate to renew, when what it rests on has `moved` metres since.

    Nearly none for jitter, and all for real movement.
    """
    return 1.0 - math.exp(-dt * (1.0 / _SETTLE + 2.0 * (moved / _SLACK) ** 4))
