"""The arms' lengths, and the offsets of the trackers on them."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.body.calibration.bones import Arc, fit_elbow, fit_shoulders
from avatar.body.calibration.pivots import Rows, Turn
from avatar.body.calibration.stance import Stance, mean_pose
from avatar.core.errors import AvatarError
from avatar.core.roles import ELBOW, HAND, SIDES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, invert, pose, transform

_MIRRORS = np.array([(1.0, 1.0, 1.0), (1.0, -1.0, 1.0)])
_UNEVEN = 0.05  # metres between the two forearms: more is a bad movement, not a body
_FOREARM, _SHOULDER = (0.38, 0.55), (0.22, 0.48)  # arm lengths, well beyond any person's
_FEWEST_FRAMES = 5  # of a step


class JointCentres(NamedTuple):
    """One arm's three movements."""

    wrist: Turn
    elbow: Turn
    shoulder: Turn


class ArmsFit(NamedTuple):
    """What the arms' movements give.

    Attributes:
        user: The lengths.
        chest: `(3,)` midway between the relaxed shoulders, in the body's frame.
        offsets: By role, `T_tracker_part`.
        residuals: By joint, in metres RMS.
    """

    user: User
    chest: Array
    offsets: dict[str, Array]
    residuals: dict[str, float]


def fit_arms(
    frames: Array, joints: dict[int, JointCentres], stance: Stance, present: Collection[int]
) -> ArmsFit:
    """Fit `frames` `(N, 8, 7)`, which are in the body's frame, given each tracked side's movements."""
    arms = [_CirclingArm(frames, side, turns) for side, turns in joints.items()]
    forearms = np.array([arm.elbow.length for arm in arms])
    if np.ptp(forearms) > _UNEVEN:
        raise AvatarError(f"the forearms differ by {100 * np.ptp(forearms):.0f} cm. Keep the elbows stiller")
    straight = [arm.arc(arm.joints.shoulder.rows, stance.stand, stance.t_pose) for arm in arms]
    guesses = np.array([arm.centre(arm.joints.shoulder) for arm in arms])
    shoulders = fit_shoulders(straight, guesses, forearms.mean())

    offsets, residuals = {}, {}
    for arm, shoulder in zip(arms, shoulders, strict=True):
        name = SIDES[arm.side]
        offsets[f"{name}_hand"] = arm.hand_offset(shoulder.axis + arm.elbow.axis / 3, stance.t_pose)
        residuals[f"{name} wrist"] = arm.joints.wrist.residual
        residuals[f"{name} elbow"], residuals[f"{name} shoulder"] = arm.elbow.residual, shoulder.residual
        if ELBOW + arm.side in present:
            offsets[f"{name}_elbow"], residuals[f"{name} elbow tracker"] = arm.elbow_offset()

    centres = np.array([shoulder.centre for shoulder in shoulders])
    # With one arm, the middle of the body is taken to be below the top of the neck.
    chest = (centres * _MIRRORS[list(joints)]).mean(axis=0) * (1, len(arms) == 2, 1)
    return ArmsFit(
        _sized(centres[:, 1].mean(), shoulders[0].length, forearms.mean()), chest, offsets, residuals
    )


class _CirclingArm:
    def __init__(self, frames: Array, side: int, joints: JointCentres) -> None:
        self.side, self.joints = side, joints
        self._hands, self._upper_arms = frames[:, HAND + side], frames[:, ELBOW + side]
        self.elbow = fit_elbow(self.arc(joints.elbow.rows), self.centre(joints.elbow))
        if self.centre(joints.wrist)[0] < self.elbow.centre[0]:
            raise AvatarError("the forearms pointed backwards, so left and right are swapped")

    def arc(self, *steps: Rows) -> Arc:
        seen = [rows[~np.isnan(self._hands[rows, 0])] for rows in steps]
        if min(map(len, seen)) < _FEWEST_FRAMES:
            raise AvatarError("a tracker was lost for a whole step")
        hands, mirror = self._hands[np.concatenate(seen)], _MIRRORS[self.side]
        rotations = mirror[:, None] * Rotation.from_quat(hands[:, 3:]).as_matrix()
        wrists = transform(hands, self.joints.wrist.pivot) * mirror
        return Arc(wrists, rotations, np.cumsum([len(rows) for rows in seen[:-1]], dtype=int))

    def centre(self, turn: Turn) -> Array:
        return mean_pose(compose(self._hands[turn.rows], pose(turn.pivot)))[:3] * _MIRRORS[self.side]

    def hand_offset(self, along: Array, t_pose: Rows) -> Array:
        """The fingers point `along` the straight arm, and in the T-pose the back of the hand is up."""
        up = quat.unrotate(quat.load(mean_pose(self._hands[t_pose])), vec.Z)
        fingers = vec.unit(vec.load(along))
        return pose(self.joints.wrist.pivot, quat.from_axes(fingers, vec.unit(vec.cross(up, fingers))))

    def elbow_offset(self) -> tuple[Array, float]:
        """While the wrist is stiff, the hand's tracker says where the elbow is."""
        rows, in_hand = self.joints.elbow.rows, self.joints.wrist.pivot - self.elbow.length * self.elbow.axis
        found = transform(invert(self._upper_arms[rows]), transform(self._hands[rows], in_hand))
        centre = mean_pose(pose(found))[:3]
        return pose(centre), float(np.sqrt(np.nanmean((found - centre) ** 2)))


def _sized(shoulder: float, arm: float, forearm: float) -> User:
    lengths = [round(float(length), 4) for length in (shoulder, arm - forearm, forearm)]
    if not all(low < part / arm < high for part, (low, high) in ((forearm, _FOREARM), (shoulder, _SHOULDER))):
        found = ", ".join(f"{100 * length:.0f}" for length in lengths)
        raise AvatarError(f"a shoulder, upper arm and forearm of {found} cm are not a person's proportions")
    return User(lengths[0], lengths[1], lengths[2])
