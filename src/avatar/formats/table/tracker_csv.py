"""Tracker CSV: `time`, then `<role>_x _y _z _qx _qy _qz _qw` for each role."""

import logging
from dataclasses import replace

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.recording import TAKE_GAP, Recording, wrong_unit
from avatar.core.roles import BUTTONS, ELBOW, HAND, ROLES
from avatar.core.types import Array, PathName
from avatar.core.user import User
from avatar.formats.table.sheet import Table, concatenated, read_blocks, write_table

FIELDS = ("x", "y", "z", "qx", "qy", "qz", "qw")
_COLUMNS = [[f"{role}_{field}" for field in FIELDS] for role in ROLES]
_SIZE = ("user_shoulder", "user_upper_arm", "user_forearm")
_ALIASES = {"head": "hmd", "left_hand": "left_wrist", "right_hand": "right_wrist"}
_MAX_SPAN = 3.0  # Metres between two parts of one body.
_SAMPLE = 4000  # Rows that are enough to tell the unit by.
_log = logging.getLogger(__name__)


def read_tracker_csv(path: PathName) -> Recording:
    """Read whichever roles the file has. A pose with an empty cell or an all-zero quaternion is lost."""
    poses = bytearray()  # Filled block by block, since an hour of columns is as large as its frames.
    rest: list[Table] = []
    for block in read_blocks(
        path, ["time"], [name for names in (*_COLUMNS, BUTTONS, _SIZE) for name in names]
    ):
        if not rest:
            _check_roles(block)
            user = _user(block)
        poses += _frames(block).data
        kept = {name: block[name].copy() for name in ("time", *BUTTONS) if name in block}
        rest.append(replace(block, columns=kept))
    table, frames = concatenated(rest), np.frombuffer(poses).reshape(-1, len(ROLES), 7)
    time = table.time()
    if fault := wrong_unit(frames, _MAX_SPAN):
        raise table.error(*fault)
    _check_seconds(table, time, frames)
    if not any(name in table for name in BUTTONS):
        return Recording(time, frames, user)
    pressed = [np.nan_to_num(table[name]) if name in table else np.zeros(len(table)) for name in BUTTONS]
    return Recording(time, frames, user, np.column_stack(pressed))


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
    if user := recording.user:
        columns.update(
            {name: np.full(len(recording), size) for name, size in zip(_SIZE, user.size, strict=True)}
        )
        if user.limits:
            _log.warning("A table cannot hold the person's own limit maps; give --user when you solve it.")
    write_table(path, columns)


def _user(table: Table) -> User | None:
    if not any(name in table for name in _SIZE):
        return None
    shoulder, upper_arm, forearm = table.stack(_SIZE)[0].tolist()
    try:
        return User(shoulder, upper_arm, forearm)
    except AvatarError as error:
        raise table.error(0, str(error)) from None


def _check_roles(table: Table) -> None:
    """Unknown columns are ignored, but a tracker must not be lost to a slip in its name."""
    for role, names in zip(ROLES[:ELBOW], _COLUMNS, strict=False):
        if not any(name in table for name in names):
            for name in (f"{alias}_qw" for alias in (role, _ALIASES.get(role, role))):
                if like := table.header.likeness(name, table.columns, 0.85):
                    raise table.header.lacks(table.path, [f"{role}_qw"], like)
    if not any(name in table for names in _COLUMNS[:ELBOW] for name in names):
        like = table.header.likeness("head_x", table.columns)
        raise table.header.lacks(table.path, ["head_x", "left_hand_x", "right_hand_x"], like)


def _frames(table: Table) -> Array:
    frames = np.empty((len(ROLES), 7, len(table)))
    for row, poses in enumerate(frames):
        if any(name in table for name in _COLUMNS[row]):
            _fill(table, row, poses)
        else:
            poses.fill(np.nan)
    return np.ascontiguousarray(frames.transpose(2, 0, 1))


def _fill(table: Table, row: int, poses: Array) -> None:
    """Write one role's `poses` `(7, N)`."""
    names, turns = _COLUMNS[row], poses[3:]
    oriented = row < ELBOW or any(name in table for name in names[3:])
    for values, name in zip(poses, names if oriented else names[:3], strict=False):
        values[:] = table[name]
    if oriented:
        poses[:, ~turns.any(axis=0)] = np.nan
        turns /= table.unit_lengths(names[3:], turns)
    if row >= ELBOW:
        np.copyto(turns, [[0], [0], [0], [1]], where=np.isnan(turns[3]) if oriented else True)
    poses[:, np.isnan(poses.sum(axis=0))] = np.nan


def _check_seconds(table: Table, time: Array, frames: Array) -> None:
    steps = np.diff(time[:_SAMPLE])
    if len(steps) >= 10 and (step := np.median(steps)) > 4 * TAKE_GAP and _is_smooth(frames[:_SAMPLE]):
        cause = f"time steps by {step:.4g} although the motion is continuous"
        raise table.error(1, f"{cause}; time must be in seconds, not milliseconds")


def _is_smooth(frames: Array) -> bool:
    """Whether the rows follow on from each other, unlike a list of separate poses."""
    moves = np.linalg.norm(np.diff(frames[:, : HAND + 2, :3], axis=0), axis=2)
    return bool((moves > 0).any() and (moves > 0.1).mean() < 0.02)
