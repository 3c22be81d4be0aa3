"""A skeleton's motion as the poses that calibrated trackers would report."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from avatar.errors import AvatarError
from avatar.formats.amc import parse_amc, parse_asf, skeleton_for
from avatar.formats.bvh import read_bvh
from avatar.formats.joint_names import find_joints, unmapped
from avatar.formats.output import PathName
from avatar.formats.recording import ELBOW, HAND, HEAD, ROLES, SHOULDER, Recording
from avatar.formats.roles_file import read_roles
from avatar.formats.settings import Settings
from avatar.formats.skeleton import Clip
from avatar.formats.skeleton_axes import AXES, Rig, usual_direction
from avatar.formats.text import read_text
from avatar.formats.user import User
from avatar.geometry import Array
from avatar.geometry.poses import compose, pose

MOCAP_SUFFIXES = (".bvh", ".amc")
_EYES = (0.09, 0.0, 0.03)  # Metres from the head's joint.
_UNITS = (1.0, 0.01, 0.001, 0.0254, 0.0254 / 0.45)  # The last is CMU's.
_ARMS = (0.40, 0.68)  # Metres from shoulder to wrist, in adults.


def read_mocap(path: PathName) -> Recording:
    """Read BVH, or AMC with the ASF beside it."""
    return zero_hands([to_recording(read_clip(Path(path)))])[0]


def read_clip(path: Path) -> Clip:
    """The whole skeleton, as the file has it."""
    if path.suffix.lower() == ".bvh":
        return read_bvh(path)
    asf = skeleton_for(path)
    return parse_amc(path, read_text(path), parse_asf(asf, read_text(asf)))


def to_recording(clip: Clip) -> Recording:
    """Head, chest, hands, elbows, shoulders and size. The hands are as the skeleton has them."""
    roles = read_roles(clip.path, ("unit", "up", "rate"))
    rig = Rig(clip, find_joints(clip, roles))
    unit = _positive(roles, "unit") if "unit" in roles else _unit(rig)
    if "up" in roles and roles.text("up").lower().lstrip("+") not in AXES:
        raise roles.error("up", f"up must be one of {', '.join(AXES)}")
    up = AXES[roles.text("up").lower().lstrip("+")] if "up" in roles else rig.up(unit)
    frames = np.empty((len(clip), len(ROLES), 7))
    T_world_file = rig.world(up)
    for row, role in enumerate(ROLES):
        frames[:, row] = compose(T_world_file, rig.poses(role))
    frames[..., :3] *= unit
    frames[:, HEAD] = compose(frames[:, HEAD], pose(_EYES))
    frames[:, ELBOW:, 3:] = (0, 0, 0, 1)
    period = 1 / _positive(roles, "rate") if "rate" in roles else clip.period
    return Recording(np.arange(len(clip), dtype=float) * period, frames, _size(clip, frames))


def zero_hands(recordings: Sequence[Recording]) -> list[Recording]:
    """Turn each hand, by one turn for all of a person's recordings, so that x is the mean forearm direction.

    This stands in for a calibration pose: a fitted skeleton's hand can sit 50 degrees off the real one.
    """
    zeroed = [replace(recording, frames=recording.frames.copy()) for recording in recordings]
    for side in (0, 1):
        hands, elbows = (np.concatenate([r.frames[:, row + side] for r in zeroed]) for row in (HAND, ELBOW))
        if (seen := np.isfinite(hands[:, 0] + elbows[:, 0])).any():
            x, y, z = usual_direction(hands[seen], hands[seen, :3] - elbows[seen, :3])
            swing = np.array([0, -z, y, 1 + x]) / np.hypot(np.hypot(y, z), 1 + x)
            for recording in zeroed:
                recording.frames[:, HAND + side] = compose(
                    recording.frames[:, HAND + side], pose(orientation=swing)
                )
    return zeroed


def _positive(roles: Settings, key: str) -> float:
    if roles.number(key) <= 0:
        raise roles.error(key, f"{key} must be above zero")
    return roles.number(key)


def _unit(rig: Rig) -> float:
    """The usual unit that gives a human arm; failing that, whatever gives an average one."""
    arm = rig.arm_length()
    if not 1e-9 < arm < 1e9:
        raise unmapped(rig.clip, "its arms have no length")
    if rig.clip.unit and 0.6 * _ARMS[0] <= arm * rig.clip.unit <= 1.3 * _ARMS[1]:
        return rig.clip.unit
    average = sum(User.from_height().size[1:]) / arm
    return next((unit for unit in _UNITS if _ARMS[0] <= arm * unit <= _ARMS[1]), average)


def _size(clip: Clip, frames: Array) -> User:
    def length(start: int, end: int) -> float:
        bones = frames[:, start : start + 2, :3] - frames[:, end : end + 2, :3]
        return round(float(np.linalg.norm(bones, axis=2).mean()), 4)

    shoulders = np.linalg.norm((frames[:, SHOULDER, :3] - frames[:, SHOULDER + 1, :3]), axis=1).mean()
    try:
        return User(round(float(shoulders) / 2, 4), length(SHOULDER, ELBOW), length(ELBOW, HAND))
    except AvatarError as error:
        raise unmapped(clip, f"its joints do not make a human arm ({error})") from None
