"""Elbows by rule, in arm space: the `rule` method, and the baselines that the network must beat."""

import math

import numpy as np

from avatar.body.arm import elbow_towards
from avatar.body.arm_space import Size, point_to_world, pose_to_arm, relaxed_shoulder
from avatar.body.swivel_limits import eased
from avatar.core.jit import kernel
from avatar.core.roles import CHEST, HAND
from avatar.core.types import Array
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec

_AHEAD: Vec = (0.96, -0.28, 0.0)
_DOWN_AND_OUT: Vec = (-0.14, -0.48, -0.87)
_FARTHEST = math.radians(90.0)  # of swivel from the fixed rule


@kernel
def fixed_rule(wrist: Vec, size: Size) -> Vec:
    """The elbow hangs down and out when the hand is ahead, and swings with the arm from there.

    Unlike a pole vector, this flips only when the arm points back through the body.
    """
    shoulder = relaxed_shoulder(size)
    return elbow_towards(shoulder, wrist, _usual_bend(vec.unit(vec.sub(wrist, shoulder))), size)


@kernel
def unwound(bend: Vec, line: Vec, dt: float) -> Vec:
    """The unit vector `bend`, turned about the arm's `line` towards the fixed rule's if it is far from that.

    An elbow that only keeps near its last place would wind the arm up a little with each circle of the hand.
    """
    bend = vec.perpendicular(line, bend)
    angle = vec.angle_about(line, bend, _usual_bend(line))
    excess = angle - min(max(angle, -_FARTHEST), _FARTHEST)
    return quat.rotate(quat.about(line, eased(0.0, excess, dt)), bend)


@kernel
def _usual_bend(line: Vec) -> Vec:
    return quat.rotate(quat.between(_AHEAD, line), _DOWN_AND_OUT)


@kernel
def behind_hand(wrist: Vec, R_chest_hand: Quat, size: Size) -> Vec:
    """The elbow that bends the wrist least."""
    return elbow_towards(relaxed_shoulder(size), wrist, quat.rotate(R_chest_hand, (-1.0, 0.0, 0.0)), size)


def rule_elbows(targets: Array, size: Size) -> dict[str, Array]:
    """Each rule's elbows `(N, 2, 3)` in the world, for the frames `(N, 8, 7)` of a `Targets`."""
    elbows = np.empty((2, len(targets), 2, 3))
    _apply_rules(targets, size, elbows)
    return {"fixed rule": elbows[0], "behind the hand": elbows[1]}


@kernel
def _apply_rules(frames: Array, size: Size, elbows: Array) -> None:
    for row in range(len(frames)):
        chest = frames[row, CHEST]
        for side in range(2):
            wrist, hand = pose_to_arm(chest, side, frames[row, HAND + side])
            vec.store(elbows[0, row, side], point_to_world(chest, side, fixed_rule(wrist, size)))
            vec.store(elbows[1, row, side], point_to_world(chest, side, behind_hand(wrist, hand, size)))
