"""A skeleton and its motion, in the file's own axes and units. BVH and ASF/AMC both come to this."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from avatar.formats.output import PathName
from avatar.geometry import Array
from avatar.geometry.poses import IDENTITY, compose, invert, pose

MAX_JOINTS = 2000


@dataclass(frozen=True)
class Joint:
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
    """One file's motion.

    Attributes:
        channels: `(N, columns)`, with angles in radians.
        period: Seconds from frame to frame.
        unit: Metres per unit of length, if the file says.
    """

    path: PathName
    joints: tuple[Joint, ...]
    channels: Array
    period: float
    unit: float | None = None
    _poses: dict[int, Array] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.channels)

    def chain(self, index: int) -> list[int]:
        """The joints from the root down to `index`."""
        chain = [index]
        while self.joints[chain[-1]].parent >= 0:
            chain.append(self.joints[chain[-1]].parent)
        return chain[::-1]

    def rest(self, index: int) -> Array:
        """A joint's position `(3,)` in the rest pose."""
        return np.sum([self.joints[k].offset for k in self.chain(index)], axis=0)

    def poses(self, index: int) -> Array:
        """`T_file_joint`, `(N, 7)`."""
        chain = self.chain(index)
        known = max((place for place, k in enumerate(chain) if k in self._poses), default=0)
        poses = (
            self._poses[chain[known]] if chain[known] in self._poses else self._local(self.joints[chain[0]])
        )
        for k in chain[known + 1 :]:
            poses = compose(poses, self._local(self.joints[k]))
        self._poses[index] = poses
        return poses

    def _local(self, joint: Joint) -> Array:
        local = euler([(axis, self.channels[:, column]) for axis, column in joint.turns], len(self))
        if joint.axes != IDENTITY:
            local = compose(joint.axes, compose(local, invert(joint.axes)))
        local[:, :3] = joint.offset
        for axis, column in joint.shifts:
            local[:, axis] = self.channels[:, column]
        return local


def to_radians(channels: Array, joints: Iterable[Joint]) -> None:
    """Convert the joints' rotation channels from degrees, in place."""
    turns = [column for joint in joints for _, column in joint.turns]
    channels *= np.where(np.isin(np.arange(channels.shape[1]), turns), np.pi / 180, 1)


def euler(turns: list[tuple[int, Array]], count: int) -> Array:
    """Poses `(count, 7)` that turn about each `(axis, angles)`, outermost first."""
    total = pose(np.zeros((count, 3)))
    for k, (axis, angles) in enumerate(turns):
        turn = np.zeros((count, 7))
        turn[:, 3 + axis], turn[:, 6] = np.sin(angles / 2), np.cos(angles / 2)
        total = compose(total, turn) if k else turn
    return total
