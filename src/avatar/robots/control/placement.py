"""Fitting a whole recording into a table arm's workspace. Live, the operator does that with the clutch."""

import math

import numpy as np
from numpy.typing import NDArray

from avatar.core.roles import HAND, SIDES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry import quaternion as quat
from avatar.robots.control.intent.fields import TRACKED
from avatar.robots.control.intent.operator import Operator
from avatar.robots.control.mapping import Mappings, new_mappings
from avatar.robots.model.robot import Robot

_SAMPLE = 2000  # frames that stand for the recording
_TAIL = 0.5  # percent of them that may fall outside, so that one wild frame does not shrink the rest
_ROOM = 0.3  # reaches about home in which a tool can go anywhere
_HEADROOM = 0.15  # reaches above the table, which a tool needs when it is tilted


def placed_mappings(robot: Robot, user: User, frames: Array, tracked: NDArray[np.bool_]) -> Mappings:
    """Mappings under which each hand's usual pose is its tool's home, at the largest scale up to 1 that fits.

    A robot file's `scale` is kept, and its `offset` added.
    """
    operator, mappings = Operator(user, fixed_axes=True), new_mappings(robot, user)
    rows = range(0, len(frames), len(frames) // _SAMPLE + 1)
    intents = np.array([operator.read(math.inf, frames[row], tracked[row]) for row in rows])
    for mapping, arm, home in zip(mappings, robot.arms, robot.hands(robot.home), strict=False):
        hand, profile = intents[:, HAND + SIDES.index(arm.side)], robot.profile.arms[arm.side]
        poses = hand["pose"][hand["tracking"] == TRACKED]
        if not len(poses):
            continue
        low, high = np.percentile(poses[:, :3], (_TAIL, 100 - _TAIL), axis=0)
        centre = (low + high) / 2
        radius = np.percentile(np.linalg.norm(poses[:, :3] - centre, axis=1), 100 - _TAIL)
        scale = profile.scale or _ROOM * arm.reach / max(radius, _ROOM * arm.reach)
        origin = home[:3] - scale * centre
        origin[2] = max(origin[2], robot.table + _HEADROOM * arm.reach - scale * low[2])
        usual = np.linalg.eigh(poses[:, 3:].T @ poses[:, 3:])[1][:, -1]
        mapping["anchored"], mapping["scale"], mapping["origin"] = True, scale, origin + profile.offset
        mapping["grip"] = quat.relative(tuple(usual), quat.load(home))
    return mappings
