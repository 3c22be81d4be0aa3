"""Where a robot is drawn for the person who drives it, so that it moves the way that their hand does."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from avatar.core.roles import CHEST, HEAD
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, invert, pose, transform
from avatar.kinematics.description import Link
from avatar.kinematics.meshes import Mesh
from avatar.robots.model.robot import Robot
from avatar.trackers.overlay import Overlay

REPOSE = "Change posture"
"""The choice to offer while a robot advises it."""

_HANGING = 0.6  # reaches from the table to a shoulder, above which an arm hangs from a body as ours do
_FACE = np.array([-0.25, 0.25, 0.15])  # m from a right shoulder: back, so that the neck need not bend far
# For an arm on a table, in reaches from the work to the eyes. One arm is seen from aside, past its base.
_OVER_THE_TABLE = np.array([-0.95, 0.7, 0.7])
_LEAST_REACH = 0.5  # m: a smaller arm is not held up to the face
_BOARD = np.array([1.6, 0.0, -0.3])  # m from the eyes: beyond the work, and in sight with it
_WALKED, _TURNED = 0.5, math.radians(60)  # m and rad, after which a robot at rest is brought round again


class OperatorView:
    """The robot's room before the operator. It stays where it is for as long as the robot is engaged.

    Args:
        work: `(3,)` the middle of the work in the room. By default, on the table under the tools at home.

    Attributes:
        eyes: `(3,)` where in the room the operator looks from, facing along x.
        hidden: The links not to draw: a body or a post, in whose place the operator stands.
        T_world_room: `(7,)` NaN until the operator has been seen.
    """

    def __init__(self, robot: Robot, work: Array | None = None) -> None:
        sides, reach = {arm.side for arm in robot.arms}, robot.arms[0].reach
        mirror = (1, ("right" in sides) - ("left" in sides), 1)
        shoulder = np.mean([arm.shoulder for arm in robot.arms], axis=0)
        self.hidden: set[str] = set()
        self._links = robot.tree.parts
        if work is None:
            work = np.r_[robot.hands(robot.home)[:, :2].mean(axis=0), robot.table]
        if shoulder[2] - robot.table > _HANGING * reach:
            self.eyes, tree = shoulder + _FACE * mirror, robot.tree
            firsts = {arm.joints[0] for arm in robot.arms}
            arms = {tree.index(joint.child) for joint in tree.edges if joint.name in firsts}
            self.hidden = {link for link in tree.links if arms.isdisjoint(tree.path(link))}
        else:
            self.eyes = work + max(reach, _LEAST_REACH) * _OVER_THE_TABLE * mirror
        self.T_world_room = np.full(7, np.nan)
        self._place, self._heading, self._engaged = np.full(3, np.nan), math.nan, False

    def link_meshes(self, appearance: Callable[[Link], list[Mesh]]) -> list[list[Mesh]]:
        """An overlay's parts: one for each of the tree's links."""
        return [[] if link.name in self.hidden else appearance(link) for link in self._links]

    def follow(self, frame: Array, tracked: np.ndarray, engaged: bool) -> None:
        """Take the operator's frame `(8, 7)` in their world, and which roles are `tracked` `(8,)`."""
        if not tracked[HEAD]:
            return
        # Engaging makes this the robot's forward.
        x, y, _ = quat.rotate(quat.load(frame[CHEST if tracked[CHEST] else HEAD]), vec.X)
        heading, place = math.atan2(y, x), frame[HEAD, :3]
        near = math.dist(place, self._place) < _WALKED
        facing = abs(math.remainder(heading - self._heading, math.tau)) < _TURNED
        if not (self._engaged if engaged else near and facing):
            self._place, self._heading = self._place if near else place.copy(), heading
            self.T_world_room = compose(
                pose(self._place, quat.about(vec.Z, heading)), invert(pose(self.eyes))
            )
        self._engaged = engaged

    def placed(self, overlay: Overlay) -> Overlay:
        """An overlay of the room frame, in the operator's world and with its board behind the work."""
        T = self.T_world_room
        balls = [ball._replace(position=transform(T, ball.position)) for ball in overlay.balls]
        board = compose(T, pose(self.eyes + _BOARD))
        return replace(overlay, poses=compose(T, overlay.poses), balls=balls, board=board)
