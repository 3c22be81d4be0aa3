"""A person's size, when no user file gives it."""

import math

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.roles import ELBOW, HAND, HEAD, SHOULDER
from avatar.core.types import Array
from avatar.core.user import User

_EYE_HEIGHT = 0.935  # as a share of standing height
_STANDING = (1.45, 2.10)


def guess_user(recording: Recording) -> User:
    """The recording's own user, or else one sized from its measured arms or from the head's height.

    Only the first usable frame counts, so the rest of a recording never changes how its start is solved.
    """
    if recording.user is not None:
        return recording.user
    seen = np.isfinite(recording.frames[..., :3].sum(axis=2))
    for row in np.flatnonzero(seen[:, HAND:].all(axis=1))[:1]:
        return _measured(recording.frames[row, :, :3])
    for row in np.flatnonzero(seen[:, HEAD])[:1]:
        height = float(recording.frames[row, HEAD, 2]) / _EYE_HEIGHT
        if _STANDING[0] <= height <= _STANDING[1]:
            return User.from_height(height)
    return User.from_height()


def _measured(places: Array) -> User:
    wrists, elbows, shoulders = (places[role : role + 2] for role in (HAND, ELBOW, SHOULDER))
    upper_arm, forearm = np.linalg.norm([shoulders - elbows, elbows - wrists], axis=2).mean(axis=1).tolist()
    try:
        return User(math.dist(*shoulders) / 2, upper_arm, forearm)
    except AvatarError as error:
        raise AvatarError(f"Going by the measured shoulders and elbows, {error}") from None
