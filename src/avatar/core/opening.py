"""The start of a recording, from which a person's size is taken so that later frames never change it."""

import numpy as np

from avatar.core.roles import ELBOW, HAND, SHOULDER
from avatar.core.types import Array

OPENING = 60
"""Rows that are compared: enough to outvote the frames that a tracker sends before it has locked on."""
_AGREEMENT = 0.05  # As a share. A standing head bobs by less, and so do measured bones.


def body_lengths(frames: Array) -> Array:
    """`(N, 3)`: half the shoulders' width, the upper arm and the forearm in each of `frames` `(N, 8, 7)`."""
    wrists, elbows, shoulders = (frames[:, role : role + 2, :3] for role in (HAND, ELBOW, SHOULDER))
    bones = ((shoulders - shoulders[:, ::-1]) / 2, shoulders - elbows, elbows - wrists)
    return np.column_stack([np.linalg.norm(bone, axis=2).mean(axis=1) for bone in bones])


def first_typical(lengths: Array) -> Array:
    """The first row of `lengths` `(N, K)` that agrees with the median of the opening, or else that median."""
    opening = lengths[:OPENING]
    median = np.median(opening, axis=0)
    agrees = np.linalg.norm(opening - median, axis=1) <= _AGREEMENT * np.linalg.norm(median)
    return opening[agrees.argmax()] if agrees.any() else median
