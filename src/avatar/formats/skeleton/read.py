"""A skeleton's motion as the poses that calibrated trackers would report."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from avatar.core.errors import AvatarError, FileError
from avatar.core.opening import OPENING, body_lengths, first_typical
from avatar.core.parameter import SettingError, parameter
from avatar.core.recording import Recording
from avatar.core.roles import ELBOW, HEAD, ROLES
from avatar.core.types import Array, PathName
from avatar.core.user import User
from avatar.formats.roles_file import Roles, read_roles, roles_file, stating
from avatar.formats.skeleton.amc import read_amc
from avatar.formats.skeleton.axes import AXES, SkeletonAxes
from avatar.formats.skeleton.bvh import read_bvh
from avatar.formats.skeleton.clip import Clip
from avatar.formats.skeleton.joint_names import find_joints, unmapped
from avatar.formats.skeleton.mvnx import read_mvnx
from avatar.formats.skeleton.zeroing import Average, centre_chest, overall, so_far, straighten_hands
from avatar.geometry import quaternion as quat
from avatar.geometry.poses import compose, transform

MOCAP_SUFFIXES = (".bvh", ".amc", ".mvnx")
_EYES = (0.09, 0.0, 0.03)  # Metres from the head's joint.
_UNITS = (1.0, 0.01, 0.001, 0.0254, 0.0254 / 0.45)  # The last is CMU's.
_ARMS = (0.40, 0.68)  # Metres from shoulder to wrist, in adults.
_ANY_ARMS = (0.24, 0.884)  # The same in children and giants, for whom a stated unit is still believed.
_ROWS = 2**16  # Frames that are moved at a time, which bounds the memory.
_VAST = 1e9  # No unit makes an arm longer than this, or shorter than its inverse.


@dataclass(frozen=True)
class _SkeletonRoles(Roles):
    unit: float | None = parameter(None, "Metres in one of the file's units.")
    up: str = parameter("", "The axis.", choices=tuple(AXES), words={f"+{axis}": axis for axis in AXES})
    rate: float | None = parameter(None, "Frames a second.")

    def __post_init__(self) -> None:
        for key, value in (("unit", self.unit), ("rate", self.rate)):
            if value is not None and value <= 0:
                raise SettingError(f"{key} must be above zero", key)


def read_mocap(path: PathName, causal: bool = True, stated: Mapping[str, object] = {}) -> Recording:
    """Read BVH, MVNX, or AMC with the ASF beside it. What is `stated` overrules the roles file.

    The chest, the hands and the size are zeroed on the frames so far if `causal`, or else on the whole clip.
    """
    usual = so_far if causal else overall
    recording = read_skeleton(path, usual, stated)
    centre_chest(recording.frames, usual)
    straighten_hands(recording.frames, usual)
    return recording


def read_skeleton(path: PathName, usual: Average = overall, stated: Mapping[str, object] = {}) -> Recording:
    """Head, chest, hands, elbows, shoulders and size. Chest and hands are as the skeleton has them."""
    if Path(path).suffix.lower() == ".mvnx":
        read_roles(None, Roles, stated)  # It has nothing to state.
        time, frames = read_mvnx(path)
        blame: Callable[[str], FileError] = partial(FileError, path)
    else:
        clips = read_bvh(path) if Path(path).suffix.lower() == ".bvh" else read_amc(path)
        opening, roles = next(clips), read_roles(roles_file(path), _SkeletonRoles, stated)
        with stating(path, roles):
            frames = _posed(opening, clips, roles)
        time = np.arange(len(frames), dtype=float) * (1 / roles.rate if roles.rate else opening.period)
        blame = partial(unmapped, opening)
    for start in range(0, len(frames), _ROWS):
        heads = frames[start : start + _ROWS, HEAD]
        heads[:, :3] = transform(heads, _EYES)
    frames[:, ELBOW:, 3:] = quat.IDENTITY
    lengths = body_lengths(frames[:OPENING]) if usual is so_far else usual(body_lengths(frames))
    shoulder, upper_arm, forearm = (round(length, 4) for length in first_typical(lengths).tolist())
    try:
        return Recording(time, frames, User(shoulder, upper_arm, forearm))
    except AvatarError as error:
        raise blame(f"its joints do not make a human arm ({error})") from None


def _posed(opening: Clip, rest: Iterable[Clip], roles: _SkeletonRoles) -> Array:
    """Frames `(N, 8, 7)` in metres and our axes, with the head at its joint."""
    skeleton = SkeletonAxes(opening, find_joints(opening, roles))
    unit = roles.unit or _unit(skeleton)
    T_world_file = skeleton.world(AXES[roles.up] if roles.up else skeleton.up(unit))
    mounts, poses = skeleton.mounts(), bytearray()
    for clip in chain([opening], rest):
        T_file_roles = [compose(clip.poses(joint), T_joint_role) for joint, T_joint_role in mounts]
        frames = compose(T_world_file, np.stack(T_file_roles, axis=1))
        frames[..., :3] *= unit
        poses += frames.data
    return np.frombuffer(poses).reshape(-1, len(ROLES), 7)


def _unit(skeleton: SkeletonAxes) -> float:
    """The usual unit that gives a human arm; failing that, whatever gives an average one."""
    arm = skeleton.arm_length()
    if not 1 / _VAST < arm < _VAST:
        raise unmapped(skeleton.clip, "its arms have no length")
    if skeleton.clip.unit and _ANY_ARMS[0] <= arm * skeleton.clip.unit <= _ANY_ARMS[1]:
        return skeleton.clip.unit
    average = sum(User.from_height().size[1:]) / arm
    return next((unit for unit in _UNITS if _ARMS[0] <= arm * unit <= _ARMS[1]), average)
