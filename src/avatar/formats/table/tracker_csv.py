"""Tracker CSV: `time`, then `<role>_x _y _z _qx _qy _qz _qw` for each role. `formats.logs` reads it."""

import logging

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.roles import BUTTONS, ELBOW, ROLES
from avatar.core.types import PathName
from avatar.core.user import User
from avatar.formats.table.sheet import Sheet, write_table

FIELDS = ("x", "y", "z", "qx", "qy", "qz", "qw")
_COLUMNS = [[f"{role}_{field}" for field in FIELDS] for role in ROLES]
USER_COLUMNS = ("user_shoulder", "user_upper_arm", "user_forearm")
_log = logging.getLogger(__name__)


def write_tracker_csv(path: PathName, recording: Recording) -> None:
    """Write the poses as they are, leaving out roles that were never seen."""
    columns = {"time": recording.time}
    for row, names in enumerate(_COLUMNS):
        poses = recording.frames[:, row]
        if np.isfinite(poses[:, 0]).any():
            turns = row < ELBOW or (np.abs(poses[:, 3:6]) > 0).any()
            columns.update(zip(names if turns else names[:3], poses.T, strict=False))
    if recording.buttons is not None:
        columns.update(zip(BUTTONS, recording.buttons.T, strict=True))
    if (user := recording.user) and not user.estimated:
        columns.update(
            {name: np.full(len(recording), size) for name, size in zip(USER_COLUMNS, user.size, strict=True)}
        )
        if user.limits or user.sides or user.model:
            _log.warning(
                "The table keeps one size for both arms, and no limits or model; --user gives those."
            )
    write_table(path, columns)


def size_in(table: Sheet) -> User | None:
    """The person in the first row, if the table has `USER_COLUMNS`."""
    if not any(name in table for name in USER_COLUMNS):
        return None
    shoulder, upper_arm, forearm = table.stack(USER_COLUMNS)[0].tolist()
    try:
        return User(shoulder, upper_arm, forearm)
    except AvatarError as error:
        raise table.error(0, str(error)) from None
