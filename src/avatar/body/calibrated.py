"""From the trackers' own poses to those of the body's parts."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from avatar.core.jit import kernel
from avatar.core.recording import Recording
from avatar.core.roles import ELBOW, ROLES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry import quaternion as quat
from avatar.geometry.poses import IDENTITY, compose, compose_into, has_orientation, has_position


def mounting(user: User) -> Array:
    """`(9, 7)`: each role's `T_tracker_part`, then `T_world_source`."""
    return np.array([*(user.offsets.get(role, IDENTITY) for role in ROLES), user.world], dtype=float)


def followed_by(user: User, offsets: Mapping[str, tuple[float, ...]]) -> User:
    """`user`, with each of these poses, by role, applied after the offset that they already have."""
    joined = {role: compose(user.offsets.get(role, IDENTITY), pose) for role, pose in offsets.items()}
    return replace(user, offsets={**user.offsets, **{role: tuple(T.tolist()) for role, T in joined.items()}})


def calibrated(recording: Recording) -> Recording:
    """The recording with its user's calibration applied. Its user keeps only their size and limits."""
    if recording.user is None:
        return recording
    frames = np.array(recording.frames, dtype=float)
    _calibrate_all(mounting(recording.user), frames)
    return replace(recording, frames=frames, user=replace(recording.user, offsets={}, world=IDENTITY))


@kernel
def calibrate(mounts: Array, raw: Array, frame: Array) -> None:
    """Write the parts' poses into `frame`. A pose that is not finite, or has no orientation, is lost."""
    for role in range(len(frame)):
        part = frame[role]
        for i in range(3):
            part[i] = raw[role, i]
        oriented = has_orientation(raw[role])
        quat.store(part, quat.normalise(quat.load(raw[role])) if oriented else quat.IDENTITY)
        if (oriented or role >= ELBOW) and has_position(part):
            compose_into(part, mounts[role], part)
            compose_into(mounts[-1], part, part)
        else:
            part.fill(math.nan)


@kernel
def _calibrate_all(mounts: Array, frames: Array) -> None:
    for frame in frames:
        calibrate(mounts, frame, frame)
