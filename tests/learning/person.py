"""A generated person in four takes, for the tests of preparing and scoring data."""

from dataclasses import replace
from functools import cache

import numpy as np

from avatar.core.user import User
from avatar.trackers.simulated import simulate

USER = User(0.19, 0.31, 0.26)


@cache
def _motion():
    return simulate(USER, seed=3, duration=16, rate=30)


def person():
    motion = _motion()
    pauses = 5 * (np.arange(len(motion)) // (len(motion) // 4))
    return replace(motion, time=motion.time + pauses, frames=motion.frames.copy())
