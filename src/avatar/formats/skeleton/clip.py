"""A skeleton and its motion, in the file's own axes and units. BVH and ASF/AMC both come to this."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from avatar.core.errors import FileError
from avatar.core.jit import kernel
from avatar.core.types import Array, PathName
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import IDENTITY, compose, invert

MAX_JOINTS = 2000
MAX_DEPTH = 200
MAX_CHANNELS = 9
_STRETCH = 4096  # Frames whose poses are worked out at a time, which bounds the memory.


@dataclass(frozen=True)
class SkeletonJoint:
    """Where a bone starts. With every channel at zero, all joints have the file's orientation.

    Attributes:
        parent: The index of an earlier joint, or -1.
        offset: The rest position in the parent's frame.
        turns: `(axis, column)` of each rotation, outermost first, with axis 0, 1 or 2.
        shifts: `(axis, column)` of each channel that takes the place of a part of `offset`.
        axes: The frame in which `turns` are given, as a pose.
    """

    name: str
    parent: int
    offset: tuple[float, ...]
    turns: tuple[tuple[int, int], ...] = ()
    shifts: tuple[tuple[int, int], ...] = ()
    axes: tuple[float, ...] = IDENTITY


@dataclass(frozen=True, eq=False)
class Clip:
    """A stretch of one file's motion.

    Attributes:
        channels: `(N, columns)`, with angles in radians.
        period: Seconds from frame to frame.
        unit: Metres per unit of length, if the file says.
    """

    path: PathName
    joints: tuple[SkeletonJoint, ...]
    channels: Array
    period: float
    unit: float | None = None
    _poses: dict[int, Array] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.channels)

    def __getitem__(self, rows: slice) -> "Clip":
        return replace(self, channels=self.channels[rows])

    def chain(self, index: int) -> list[int]:
        """The joints from the root down to `index`."""
        chain = [index]
        while self.joints[chain[-1]].parent >= 0:
            chain.append(self.joints[chain[-1]].parent)
            if len(chain) > MAX_DEPTH:
                raise FileError(self.path, f"its joints are nested deeper than the limit of {MAX_DEPTH}")
        return chain[::-1]

    def rest(self, index: int) -> Array:
        """A joint's position `(3,)` in the rest pose."""
        return np.array(
            [sum(axis) for axis in zip(*(self.joints[k].offset for k in self.chain(index)), strict=True)]
        )

    def poses(self, index: int) -> Array:
        """`T_file_joint`, `(N, 7)`."""
        if index not in self._poses:
            *above, _ = self.chain(index)
            local = self._local(self.joints[index])
            self._poses[index] = compose(self.poses(above[-1]), local) if above else local
        return self._poses[index]

    def _local(self, joint: SkeletonJoint) -> Array:
        local = euler([(axis, self.channels[:, column]) for axis, column in joint.turns], len(self))
        if joint.axes != IDENTITY:
            local = compose(joint.axes, compose(local, invert(joint.axes)))
        local[:, :3] = joint.offset
        for axis, column in joint.shifts:
            local[:, axis] = self.channels[:, column]
        return local


def clips(clip: Clip) -> Iterator[Clip]:
    """`clip` in stretches that are short enough to hold every joint's poses."""
    return (clip[start : start + _STRETCH] for start in range(0, len(clip), _STRETCH))


def to_radians(channels: Array, joints: Iterable[SkeletonJoint]) -> None:
    """Convert the joints' rotation channels from degrees, in place."""
    turns = [column for joint in joints for _, column in joint.turns]
    channels *= np.where(np.isin(np.arange(channels.shape[1]), turns), np.pi / 180, 1)


def euler(turns: list[tuple[int, Array]], count: int) -> Array:
    """Poses `(count, 7)` that turn about each `(axis, angles)`, outermost first."""
    total = np.zeros((count, 7))
    total[:, 6] = 1.0
    for axis, angles in turns:
        _turn(total, axis, np.array(angles, float))
    return total


@kernel
def _turn(poses: Array, axis: int, angles: Array) -> None:
    for row in range(len(poses)):
        turn = quat.about(vec.X if axis == 0 else vec.Y if axis == 1 else vec.Z, angles[row])
        quat.store(poses[row], quat.multiply(quat.load(poses[row]), turn))
