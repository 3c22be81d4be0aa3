"""A person's size, when no user file gives it."""

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.opening import OPENING, body_lengths, first_typical
from avatar.core.recording import Recording
from avatar.core.roles import HAND, HEAD
from avatar.core.types import Array
from avatar.core.user import User

_EYE_HEIGHT = 0.935  # as a share of standing height
_STANDING = (1.45, 2.10)


def guess_user(recording: Recording) -> User:
    """The recording's own user, or else one sized from its measured arms or from the head's height.

    Only the opening counts, so the rest of a recording never changes how its start is solved. A size that
    was not measured is `estimated`.
    """
    if recording.user is not None:
        return recording.user
    seen = np.isfinite(recording.frames[..., :3].sum(axis=2))
    if len(rows := np.flatnonzero(seen[:, HAND:].all(axis=1))[:OPENING]):
        return _measured(recording.frames[rows])
    if len(rows := np.flatnonzero(seen[:, HEAD])[:OPENING]):
        height = first_typical(recording.frames[rows, HEAD, 2:3]).item() / _EYE_HEIGHT
        if _STANDING[0] <= height <= _STANDING[1]:
            return User.unknown(height)
    return User.unknown()


def _measured(frames: Array) -> User:
    try:
        return User(*first_typical(body_lengths(frames)).tolist())
    except AvatarError as error:
        raise AvatarError(f"Going by the measured shoulders and elbows, {error}") from None
