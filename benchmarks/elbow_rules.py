"""The rules that the elbow model is compared with. They are written apart from the product, in NumPy."""

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.core.roles import CHEST, HAND, HEAD

EYES_TO_NECK, NECK_TO_CHEST = (-0.09, 0, -0.03), (0, 0, -0.12)


def plain_torso(frames):
    """The chest's position and rotation: its tracker's or, without one, upright under the head."""
    if np.isfinite(frames[:, CHEST]).all():
        return frames[:, CHEST, :3], Rotation.from_quat(frames[:, CHEST, 3:])
    head = Rotation.from_quat(frames[:, HEAD, 3:])
    left = head.apply((0, 1, 0))
    heading = Rotation.from_rotvec(np.outer(np.arctan2(-left[:, 0], left[:, 1]), (0, 0, 1)))
    return frames[:, HEAD, :3] + head.apply(EYES_TO_NECK) + NECK_TO_CHEST, heading


def rule_elbows(rule, frames, torso, size, side):
    """World elbows `(N, 3)`. A rule gives the direction of the bend, for a right arm in the chest's frame."""
    (origin, chest), (width, upper, fore), mirror = torso, size, np.array([1, 2 * side - 1, 1])
    hands = frames[:, HAND + side]
    hands = hands[np.maximum.accumulate(np.where(np.isfinite(hands[:, 0]), np.arange(len(hands)), 0))]
    shoulder = np.array([0, -width, 0])
    reach = chest.inv().apply(hands[:, :3] - origin) * mirror - shoulder
    fingers = (chest.inv() * Rotation.from_quat(hands[:, 3:])).apply((1, 0, 0)) * mirror
    chord = np.linalg.norm(reach, axis=1, keepdims=True)
    foot = np.clip((upper**2 - fore**2 + chord**2) / (2 * chord), -upper, upper)
    bend = _across(rule(reach, fingers, upper + fore), reach / chord)
    return origin + chest.apply(
        (shoulder + foot * reach / chord + np.sqrt(upper**2 - foot**2) * bend) * mirror
    )


def behind_the_hand(reach, fingers, arm):
    """The elbow that bends the wrist least."""
    return -fingers


def parger(reach, fingers, arm):
    """Parger et al. 2018, "Human upper-body inverse kinematics for increased embodiment in consumer-grade
    virtual reality", without its terms for the hand's rotation.
    """
    line = reach / np.linalg.norm(reach, axis=1, keepdims=True)
    ahead, out, up = (reach * (1, -1, 1) / arm).T
    lean = 0.5 * _share((0.4 - ahead) / 0.8) * _share(10 * up - 1) * _share(1 - out)
    zero = _across(np.column_stack([0.2 * lean, lean, np.ones_like(lean)]), line)
    degrees = (
        135 - 60 * up - 50 * (0.1 - out).clip(0) + np.where(up > 0, 260, 100) * up * (0.6 - ahead).clip(0)
    )
    degrees = np.maximum(degrees, 23) - 30 * np.log((24 - degrees).clip(1))
    bend = Rotation.from_rotvec(line * np.radians(degrees)[:, None]).apply(zero)
    # Near the vertical through the shoulder, and behind it, the elbow turns to a fixed direction.
    fixed = np.array([-2, -0.3, -1])
    near = _share(2 * _share(1 - 2 * np.hypot(out, ahead)) + _share(0.3 - 3 * reach[:, 0])) * _share(
        1 - 10 * up
    )
    angle = np.arctan2((np.cross(bend, fixed) * line).sum(axis=1), bend @ fixed)
    return Rotation.from_rotvec(line * (near * angle)[:, None]).apply(bend)


def _across(vectors, line):
    rest = vectors - line * (vectors * line).sum(axis=1, keepdims=True)
    return rest / np.linalg.norm(rest, axis=1, keepdims=True).clip(1e-9)


def _share(values):
    return values.clip(0, 1)
