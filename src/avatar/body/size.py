"""A person's size, when no user file gives it."""

import numpy as np

from avatar.errors import AvatarError
from avatar.formats.recording import ELBOW, HAND, HEAD, SHOULDER, Recording
from avatar.formats.user import User

_EYE_HEIGHT = 0.935  # as a share of standing height
_STANDING = (1.45, 2.10)


def guess_user(recording: Recording) -> User:
    """The recording's own user, or else one sized from its measured arms or from the head's height.

    Only the first usable frame counts, so the rest of a recording never changes how its start is solved.
    """
    if recording.user is not None:
        return recording.user
    places = recording.frames[..., :3]
    spans = [
        np.linalg.norm(places[:, SHOULDER, None] - places[:, SHOULDER + 1, None], axis=2) / 2,
        np.linalg.norm(places[:, SHOULDER : SHOULDER + 2] - places[:, ELBOW : ELBOW + 2], axis=2),
        np.linalg.norm(places[:, ELBOW : ELBOW + 2] - places[:, HAND : HAND + 2], axis=2),
    ]
    for size in _first_finite(np.column_stack([span.mean(axis=1) for span in spans])):
        try:
            return User(*size.tolist())
        except AvatarError as error:
            raise AvatarError(f"Going by the measured shoulders and elbows, {error}") from None
    for (height,) in _first_finite(places[:, HEAD, 2:] / _EYE_HEIGHT):
        if _STANDING[0] <= height <= _STANDING[1]:
            return User.from_height(float(height))
    return User.from_height()


def _first_finite(rows: np.ndarray) -> np.ndarray:
    return rows[np.isfinite(rows).all(axis=1)][:1]
