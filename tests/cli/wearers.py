"""A person with habits of their own, who does what `avatar personalise` asks."""

import numpy as np
from scipy.spatial.transform import Rotation

from avatar import Avatar, Recording, User
from avatar.core.roles import CHEST, ELBOW, HAND, ROLES, SHOULDER
from avatar.geometry.poses import IDENTITY, compose, invert, pose, transform
from avatar.trackers.mounting import offset
from avatar.trackers.simulated import rest_frame

STRAP = offset(-0.12, 0.06, 0.03, roll=40, pitch=-70, yaw=110)  # from the elbow, along the upper arm's axes


class Follower:
    """Moves the right wrist towards a target, with the elbow held out and the wrist bent.

    Attributes:
        frame: The true poses. The right elbow's has the upper arm's orientation.
    """

    def __init__(self, user, start=None):
        self.user, self.frame = user, rest_frame(user) if start is None else start.copy()
        self.towards(self.frame[HAND + 1, :3], 0.0)

    def towards(self, target, most):
        """Move by at most `most` metres."""
        _, upper, fore = self.user.size
        wrist, shoulder = self.frame[HAND + 1, :3], self.frame[SHOULDER + 1, :3]
        way = np.asarray(target) - wrist
        reach = wrist + way * min(1.0, most / max(np.linalg.norm(way), 1e-9)) - shoulder
        line = reach / np.linalg.norm(reach)
        chord = np.clip(np.linalg.norm(reach), 0.3 * (upper + fore), 0.97 * (upper + fore))
        out = Rotation.from_quat(self.frame[CHEST, 3:]).apply((-0.3, -0.9, -0.7))
        bend = out - line * (out @ line)
        along = (chord**2 + upper**2 - fore**2) / (2 * chord)
        elbow = shoulder + along * line + np.sqrt(upper**2 - along**2) * bend / np.linalg.norm(bend)
        wrist = shoulder + chord * line
        upper_arm = _frame(elbow - shoulder, wrist - elbow)
        hand = _frame(wrist - elbow, shoulder - elbow) * Rotation.from_euler("xy", (-30, 35), degrees=True)
        self.frame[ELBOW + 1], self.frame[HAND + 1] = (
            pose(elbow, upper_arm.as_quat()),
            pose(wrist, hand.as_quat()),
        )

    @property
    def strap(self):
        return compose(self.frame[ELBOW + 1], STRAP)

    def wander(self, seconds, rate=30):
        """The frames of reaching to places that no tour has."""
        random, frames = np.random.default_rng(1), []
        for _ in range(seconds):
            target = compose(self.frame[CHEST], pose(random.uniform((0.15, -0.5, -0.35), (0.45, 0.05, 0.25))))
            for _ in range(rate):
                self.towards(target[:3], 0.5 / rate)
                frames.append(self.frame.copy())
        return np.arange(len(frames)) / rate, np.array(frames)


def as_worn(frames, truth):
    """What the trackers of someone with this true calibration report."""
    mounts = [truth.offsets.get(role, IDENTITY) for role in ROLES]
    return compose(invert(truth.world), compose(frames, invert(mounts)))


def errors(user, truth):
    """The right elbow's on other motion, with the shipped model and with the user's."""
    times, frames = Follower(User(*truth.size)).wander(10)
    trackers = Recording(times, as_worn(frames, truth)).withheld()
    trackers.frames[:, CHEST] = np.nan
    elbows = transform(compose(user.world, invert(truth.world)), frames[:, ELBOW + 1, :3])
    solved = (Avatar(user, model).solve(trackers) for model in ("default", None))
    return [np.linalg.norm(poses.elbows[:, 1] - elbows, axis=1).mean() for poses in solved]


def _frame(x, towards_y):
    return Rotation.align_vectors([x, towards_y], np.eye(3)[:2], weights=[np.inf, 1])[0]
