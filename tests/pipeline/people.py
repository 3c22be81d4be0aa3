"""Trackers on a person who stands still, for tests that move one thing."""

import numpy as np
from scipy.spatial.transform import Rotation

from avatar import Recording, User
from avatar.core.recording import empty_frames
from avatar.core.roles import CHEST, HAND, HEAD

USER = User(0.19, 0.30, 0.26)
ARM = USER.upper_arm + USER.forearm
RIGHT_SHOULDER = np.array([0.0, -0.19, 1.4])
LEFT, RIGHT = 0, 1


def standing(seconds, rate=60.0, chest=True):
    """Forearms forward, palms inward."""
    frames = empty_frames(round(seconds * rate))
    frames[:, HEAD] = (0.09, 0, 1.6, 0, 0, 0, 1)
    if chest:
        frames[:, CHEST] = (0, 0, 1.4, 0, 0, 0, 1)
    for side, sign in enumerate((1, -1)):
        frames[:, HAND + side] = (0.32, 0.2 * sign, 1.12, *Rotation.from_euler("x", -sign * 1.3).as_quat())
    return Recording(np.arange(len(frames)) / rate, frames, USER)


def distance(a, b):
    return np.linalg.norm(a - b, axis=-1)


def steps(values):
    return distance(values[1:], values[:-1])
