"""Tracker CSV: `time`, then `<role>_x _y _z _qx _qy _qz _qw` for each role."""

import numpy as np

from avatar.errors import FileError
from avatar.formats.output import PathName
from avatar.formats.recording import BUTTONS, ELBOW, HAND, HEAD, ROLES, TAKE_GAP, Recording, empty_frames
from avatar.formats.table import Table, concatenated, read_blocks, write_table
from avatar.geometry import Array

FIELDS = ("x", "y", "z", "qx", "qy", "qz", "qw")
_COLUMNS = [[f"{role}_{field}" for field in FIELDS] for role in ROLES]
_MAX_SPAN = 3.0  # Metres between two parts of one body.


def read_tracker_csv(path: PathName) -> Recording:
    """Read whichever roles the file has. A pose with an empty cell or an all-zero quaternion is lost."""
    poses, rest = bytearray(), []  # Block by block, since an hour of columns is as large as its frames.
    for block in read_blocks(path, ["time"], [name for names in (*_COLUMNS, BUTTONS) for name in names]):
        poses += _frames(block).data
        rest.append(
            Table(
                path, {name: block[name].copy() for name in ("time", *BUTTONS) if name in block}, block.lines
            )
        )
    table, frames = concatenated(rest), np.frombuffer(poses).reshape(-1, len(ROLES), 7)
    time = table.time()
    _check_units(table, time, frames)
    if not any(name in table for name in BUTTONS):
        return Recording(time, frames)
    pressed = [np.nan_to_num(table[name]) if name in table else np.zeros(len(table)) for name in BUTTONS]
    return Recording(time, frames, buttons=np.column_stack(pressed))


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
    write_table(path, columns)


def _frames(table: Table) -> Array:
    present = [row for row, names in enumerate(_COLUMNS) if any(name in table for name in names)]
    if not present:
        raise FileError(table.path, "has no tracker columns, such as head_x or left_hand_qw")
    frames = empty_frames(len(table))
    for row in present:
        frames[:, row] = _poses(table, row)
    return frames


def _poses(table: Table, row: int) -> Array:
    position, orientation = _COLUMNS[row][:3], _COLUMNS[row][3:]
    poses = np.empty((len(table), 7))
    poses[:, :3], poses[:, 3:] = table.stack(position), (0, 0, 0, 1)
    if row < ELBOW or any(name in table for name in orientation):
        zero = (table.stack(orientation) == 0).all(axis=1)
        table[orientation[0]][zero] = poses[zero] = np.nan
        turned = table.quaternions(orientation)
        poses[:, 3:] = turned if row < ELBOW else np.where(np.isnan(turned), poses[:, 3:], turned)
    poses[np.isnan(poses).any(axis=1)] = np.nan
    return poses


def _check_units(table: Table, time: Array, frames: Array) -> None:
    for first, second in ((HEAD, HAND), (HEAD, HAND + 1), (HAND, HAND + 1)):
        span = np.linalg.norm(frames[:, first, :3] - frames[:, second, :3], axis=1)
        if (span > _MAX_SPAN).sum() > 0.9 * np.isfinite(span).sum():
            row = int((span > _MAX_SPAN).argmax())
            cause = (
                f"{ROLES[first]} and {ROLES[second]} are {span[row]:.4g} apart; positions must be in metres"
            )
            raise table.error(row, f"{cause}, not millimetres or centimetres")
    steps = np.diff(time)
    if len(steps) >= 10 and steps.min() > TAKE_GAP and np.median(steps) > 4 and _is_smooth(frames):
        cause = f"time steps by {steps[0]:.4g} although the motion is continuous; time must be in seconds"
        raise table.error(1, f"{cause}, not milliseconds")


def _is_smooth(frames: Array) -> bool:
    """Whether the rows follow on from each other, unlike a list of separate poses."""
    moves = np.linalg.norm(np.diff(frames[:, : HAND + 2, :3], axis=0), axis=2)
    return bool((moves > 0).any() and (moves > 0.1).mean() < 0.02)
