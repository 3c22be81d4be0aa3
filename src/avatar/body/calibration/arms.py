"""The arms' lengths, and the offsets of the trackers on them."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.body.calibration.bones import Arc, fit_elbow, fit_shoulders
from avatar.body.calibration.pivots import Rows, Turn
from avatar.body.calibration.stance import Stance, mean_pose
from avatar.errors import AvatarError
from avatar.formats.recording import ELBOW, HAND, SIDES
from avatar.formats.user import User
from avatar.geometry import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, invert, pose, transform

_MIRRORS = np.array([(1.0, 1.0, 1.0), (1.0, -1.0, 1.0)])


class Joints(NamedTuple):
    """One arm's three movements."""

    wrist: Turn
    elbow: Turn
    shoulder: Turn


class Arms:
    """Fitted to `frames` `(N, 8, 7)` in the body's frame, given each tracked side's movements.

    Attributes:
        user: The lengths.
        chest: `(3,)` midway between the relaxed shoulders.
        offsets: By role, `T_tracker_part`.
        residuals: By joint, in metres RMS.
    """

    def __init__(
        self, frames: Array, joints: dict[int, Joints], stance: Stance, present: Collection[int]
    ) -> None:
        self._frames, self._joints = frames, joints
        self.offsets: dict[str, Array] = {}
        self.residuals: dict[str, float] = {}
        elbows = {
            side: fit_elbow(self._arc(side, j.elbow.rows), self._centre(side, j.elbow))
            for side, j in joints.items()
        }
        if any(self._centre(side, turns.wrist)[0] < elbows[side].centre[0] for side, turns in joints.items()):
            raise AvatarError("the forearms pointed backwards, so left and right are swapped")
        forearms = [elbow.length for elbow in elbows.values()]
        if np.ptp(forearms) > 0.05:
            raise AvatarError(
                f"the two forearms differ by {100 * np.ptp(forearms):.0f} cm. Keep the elbows stiller"
            )

        straight = [
            self._arc(side, turns.shoulder.rows, stance.stand, stance.t_pose)
            for side, turns in joints.items()
        ]
        guesses = np.array([self._centre(side, turns.shoulder) for side, turns in joints.items()])
        shoulders = fit_shoulders(straight, guesses, float(np.mean(forearms)))
        centres = np.array([shoulder.centre for shoulder in shoulders])
        self.user = _sized(centres[:, 1].mean(), shoulders[0].length, np.mean(forearms))
        self.chest = (centres * _MIRRORS[list(joints)]).mean(axis=0) * (1, len(joints) - 1, 1)

        for (side, turns), shoulder in zip(joints.items(), shoulders, strict=True):
            name, elbow = SIDES[side], elbows[side]
            strays = {"wrist": turns.wrist, "elbow": elbow, "shoulder": shoulder}
            self.residuals.update({f"{name} {joint}": fit.residual for joint, fit in strays.items()})
            up = transform(pose(orientation=invert(mean_pose(frames[stance.t_pose, HAND + side]))[3:]), vec.Z)
            along = tuple(shoulder.axis)
            across = vec.unit(vec.cross(tuple(up), along))
            self.offsets[f"{name}_hand"] = pose(turns.wrist.pivot, quat.from_axes(along, across))
            if ELBOW + side in present:
                self._fit_elbow_tracker(side, turns.wrist.pivot - elbow.length * elbow.axis)

    def _arc(self, side: int, *steps: Rows) -> Arc:
        hands = self._frames[np.concatenate(steps), HAND + side]
        hands = hands[~np.isnan(hands[:, 0])]
        if len(hands) < 20:
            raise AvatarError("the head's or the chest's tracker was lost while the arms moved")
        wrists, mirror = transform(hands, self._joints[side].wrist.pivot), _MIRRORS[side]
        return Arc(wrists * mirror, mirror[:, None] * Rotation.from_quat(hands[:, 3:]).as_matrix())

    def _centre(self, side: int, turn: Turn) -> Array:
        return mean_pose(compose(self._frames[turn.rows, HAND + side], pose(turn.pivot)))[:3] * _MIRRORS[side]

    def _fit_elbow_tracker(self, side: int, elbow_in_hand: Array) -> None:
        """While the wrist is stiff, the hand's tracker says where the elbow is."""
        frames = self._frames[self._joints[side].elbow.rows]
        found = transform(invert(frames[:, ELBOW + side]), transform(frames[:, HAND + side], elbow_in_hand))
        centre = mean_pose(pose(found))[:3]
        self.offsets[f"{SIDES[side]}_elbow"] = pose(centre)
        self.residuals[f"{SIDES[side]} elbow tracker"] = float(np.sqrt(np.nanmean((found - centre) ** 2)))


def _sized(shoulder: float, arm: float, forearm: float) -> User:
    lengths = [round(float(length), 4) for length in (shoulder, arm - forearm, forearm)]
    if not (0.38 < forearm / arm < 0.55 and 0.22 < shoulder / arm < 0.48):
        found = ", ".join(f"{100 * length:.0f}" for length in lengths)
        raise AvatarError(f"a shoulder, upper arm and forearm of {found} cm are not a person's proportions")
    return User(lengths[0], lengths[1], lengths[2])
