"""A skeleton's motion as the poses that calibrated trackers would report."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.opening import OPENING, body_lengths, first_typical
from avatar.core.parameter import SettingError, parameter
from avatar.core.recording import Recording
from avatar.core.roles import ELBOW, HEAD, ROLES
from avatar.core.types import Array, PathName
from avatar.core.user import User
from avatar.formats.roles_file import Roles, read_roles
from avatar.formats.skeleton.amc import read_amc
from avatar.formats.skeleton.axes import AXES, SkeletonAxes
from avatar.formats.skeleton.bvh import read_bvh
from avatar.formats.skeleton.clip import Clip
from avatar.formats.skeleton.joint_names import find_joints, unmapped
from avatar.formats.skeleton.zeroing import Average, centre_chest, overall, so_far, straighten_hands
from avatar.geometry.poses import compose, transform

MOCAP_SUFFIXES = (".bvh", ".amc")
_EYES = (0.09, 0.0, 0.03)  # Metres from the head's joint.
_UNITS = (1.0, 0.01, 0.001, 0.0254, 0.0254 / 0.45)  # The last is CMU's.
_ARMS = (0.40, 0.68)  # Metres from shoulder to wrist, in adults.
_ANY_ARMS = (0.24, 0.884)  # The same in children and giants, for whom a stated unit is still believed.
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


def read_mocap(path: PathName, causal: bool = True) -> Recording:
    """Read BVH, or AMC with the ASF beside it.

    The chest, the hands and the size are zeroed on the frames so far if `causal`, or else on the whole clip.
    """
    usual = so_far if causal else overall
    recording = read_skeleton(path, usual)
    centre_chest(recording.frames, usual)
    straighten_hands(recording.frames, usual)
    return recording


def read_skeleton(path: PathName, usual: Average = overall) -> Recording:
    """Head, chest, hands, elbows, shoulders and size. Chest and hands are as the skeleton has them."""
    clips = read_bvh(path) if Path(path).suffix.lower() == ".bvh" else read_amc(path)
    opening, roles = next(clips), read_roles(path, _SkeletonRoles)
    skeleton = SkeletonAxes(opening, find_joints(opening, roles))
    unit = roles.unit or _unit(skeleton)
    period = 1 / roles.rate if roles.rate else opening.period
    T_world_file, mounts = (
        skeleton.world(AXES[roles.up] if roles.up else skeleton.up(unit)),
        skeleton.mounts(),
    )
    poses = bytearray()
    for clip in chain([opening], clips):
        poses += _frames(clip, T_world_file, mounts, unit).data
    frames = np.frombuffer(poses).reshape(-1, len(ROLES), 7)
    return Recording(np.arange(len(frames), dtype=float) * period, frames, _size(opening, frames, usual))


def _frames(clip: Clip, T_world_file: Array, mounts: list[tuple[int, Array]], unit: float) -> Array:
    T_file_roles = np.stack([compose(clip.poses(joint), T_joint_role) for joint, T_joint_role in mounts], 1)
    frames = compose(T_world_file, T_file_roles)
    frames[..., :3] *= unit
    frames[:, HEAD, :3] = transform(frames[:, HEAD], _EYES)
    frames[:, ELBOW:, 3:] = (0, 0, 0, 1)
    return frames


def _unit(skeleton: SkeletonAxes) -> float:
    """The usual unit that gives a human arm; failing that, whatever gives an average one."""
    arm = skeleton.arm_length()
    if not 1 / _VAST < arm < _VAST:
        raise unmapped(skeleton.clip, "its arms have no length")
    if skeleton.clip.unit and _ANY_ARMS[0] <= arm * skeleton.clip.unit <= _ANY_ARMS[1]:
        return skeleton.clip.unit
    average = sum(User.from_height().size[1:]) / arm
    return next((unit for unit in _UNITS if _ARMS[0] <= arm * unit <= _ARMS[1]), average)


def _size(clip: Clip, frames: Array, usual: Average) -> User:
    try:
        size = first_typical(
            body_lengths(frames[:OPENING]) if usual is so_far else usual(body_lengths(frames))
        )
        return User(*(round(length, 4) for length in size.tolist()))  # type: ignore[arg-type]
    except AvatarError as error:
        raise unmapped(clip, f"its joints do not make a human arm ({error})") from None
