"""Invented motion over the arm's whole reach, since motion capture seldom puts a hand behind the back."""

import numpy as np
from scipy.interpolate import PchipInterpolator

from avatar.body.arm_space import R_CHEST_SIDEWAYS, RELAXED_EYES, relaxed_shoulder
from avatar.body.solids import arm_depth, depth, head_solid
from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.learning.motion import MOTION, RATE

_TAKE = 240  # frames

_SIZE = (0.34, 0.53, 0.47)  # a typical body, in arm lengths
_PAUSES = (0.5, 1.8)  # seconds from one pose to the next

# The shoulder's range, by the parts of the upper arm's direction. Pairs are for a low arm and a raised one.
# The twist's is in degrees, and its middle turns outward as the arm goes forward or up.
_TWIST_MIDDLE, _TWIST_FORWARD, _TWIST_UP = 20.0, 45.0, (45.0, 85.0)
_TWIST_RANGE, _TWIST_NARROWING = 92.0, 25.0  # degrees each way, and fewer for an arm that is forward
_BACK, _BACK_UP = -0.45, (0.5, 0.3)  # how far back it goes
_ACROSS, _ACROSS_FORWARD = 0.15, 0.5  # how far across the body
_RAISING_COST = 1.3  # people keep their elbows low
# Each joint's beta distribution over its range, which makes the ends rare; and the ranges, in degrees.
_TWIST_SHAPE, _ELBOW_SHAPE, _FOREARM_SHAPE = (1.7, 1.7), (1.3, 1.2), (2.2, 2.6)
_ELBOW_RANGE, _FOREARM_RANGE, _PRONATION = 150.0, 195.0, 112.0


def invent_motion(frames: int, rng: np.random.Generator) -> np.ndarray:
    """A standing person whose arms wander between random possible poses, at `RATE`."""
    motion = np.zeros(frames, MOTION)
    motion["dt"] = np.where(np.arange(frames) % _TAKE, 1.0 / RATE, np.inf)
    motion["weight"], motion["bend"] = 1.0, np.nan
    motion["chest"], motion["head"] = (
        (0, 0, -RELAXED_EYES[2], *quat.IDENTITY),
        (*RELAXED_EYES, *quat.IDENTITY),
    )
    for side in range(2):
        knots = np.cumsum(rng.uniform(*_PAUSES, int(frames / RATE) + 8)) - 2.0
        angles = PchipInterpolator(knots, _possible_poses(len(knots), rng))(np.arange(frames) / RATE)
        upper_arm, forearm, inside = _posed(angles)
        motion["upper_arm"][:, side], motion["forearm"][:, side] = upper_arm, forearm
        motion["measured"][:, side] = ~inside
    return motion


def _possible_poses(count: int, rng: np.random.Generator) -> Array:
    """`(count, 5)`: the upper arm's swing from the T-pose (2) and twist, the elbow, the forearm's twist."""
    direction = rng.normal(size=(40 * count, 3))
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    forward, inward, up = direction.T
    swing = np.arccos(-inward) / np.hypot(forward, up)
    middle = np.radians(_TWIST_MIDDLE + _TWIST_FORWARD * forward + np.where(up < 0.0, *_TWIST_UP) * up)
    half_range = np.radians(_TWIST_RANGE - _TWIST_NARROWING * np.maximum(forward, 0.0))
    twist = middle + half_range * (2.0 * rng.beta(*_TWIST_SHAPE, len(up)) - 1.0)
    elbow = np.radians(_ELBOW_RANGE * rng.beta(*_ELBOW_SHAPE, len(up)))
    forearm = np.radians(_FOREARM_RANGE * rng.beta(*_FOREARM_SHAPE, len(up)) - _PRONATION)
    angles = np.column_stack([-up * swing, forward * swing, twist, elbow, forearm])

    farthest_back = _BACK + np.where(up < 0.0, *_BACK_UP) * up
    anatomical = (forward > farthest_back) & (inward < _ACROSS + _ACROSS_FORWARD * forward)
    comfortable = rng.random(len(up)) < np.exp(-_RAISING_COST * (up + 1.0))
    return angles[anatomical & comfortable & ~_posed(angles)[2]][:count]


def _posed(angles: Array) -> tuple[Array, Array, np.ndarray]:
    """The upper arm's direction, the forearm's orientation, and whether the arm is inside the body."""
    upper_arms, forearms, inside = (
        np.empty((len(angles), 3)),
        np.empty((len(angles), 4)),
        np.empty(len(angles), bool),
    )
    _pose_all(np.ascontiguousarray(angles), upper_arms, forearms, inside)
    return upper_arms, forearms, inside


@kernel
def _pose_all(angles: Array, upper_arms: Array, forearms: Array, inside: np.ndarray) -> None:
    shoulder, head = relaxed_shoulder(_SIZE), head_solid(RELAXED_EYES, quat.IDENTITY, _SIZE)
    for row in range(len(angles)):
        down, forward, twist, flexion, forearm_twist = angles[row]
        swung = quat.multiply(R_CHEST_SIDEWAYS, quat.exp((0.0, down, forward)))
        upper = quat.multiply(swung, quat.about(vec.X, twist))
        fore = quat.multiply(
            quat.multiply(upper, quat.about(vec.Z, flexion)), quat.about(vec.X, forearm_twist)
        )
        vec.store(upper_arms[row], quat.rotate(upper, vec.X))
        quat.store(forearms[row], fore, 0)
        elbow = vec.along(shoulder, quat.rotate(upper, vec.X), _SIZE[1])
        wrist = vec.along(elbow, quat.rotate(fore, vec.X), _SIZE[2])
        inside[row] = max(arm_depth(shoulder, elbow, wrist, head, _SIZE), depth(wrist, head, _SIZE)) > 0.0
