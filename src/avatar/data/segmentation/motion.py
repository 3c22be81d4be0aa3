"""What the model observes: a few numbers for each limb, at a steady rate."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, maximum_filter

from avatar.body.calibrated import calibrated
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.roles import CHEST, HAND
from avatar.core.types import Array
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, invert, pose, transform
from avatar.pipeline import user_for
from avatar.pipeline.inputs import UserLike
from avatar.pipeline.predictor import Predictor

RATE = 25.0
"""Frames a second. Deliberate movement has little above 5 Hz."""

# A feature is divided by about as much as it differs between people who do the same thing.
_PLACE = 0.25  # Arm lengths.
_PACE = 0.2  # The square root of arm lengths a second.
_POINTING = 0.4  # Of a unit vector along the fingers.
_SAME_PLACE = 0.1  # Arm lengths, about 5 cm: as near as a hand comes back to where it rested.
_STILL = 0.15  # Arm lengths a second, about 8 cm/s: a hand that is slower is only swaying.
_SMOOTHING = 0.06  # Seconds: the deviation of the Gaussian over which a velocity is taken.
_LEVER = 0.1  # Metres along the fingers, to the point that shows a jump in a hand's orientation.
_AROUND = (
    5  # Frames each way, with whose steps one is compared. A glitch or a stutter has its like among them.
)
_NOISE = 1e-4  # Metres: the least step that is assumed, since generated motion may have none.
_JUMP = 4.0  # A step this many times as long as any around it is no movement: two recordings were spliced.


@dataclass(frozen=True, eq=False)
class Motion:
    """An unbroken stretch of motion.

    Attributes:
        time: `(T,)` seconds on the recording's clock, about `1 / RATE` apart.
        end: The time of the recording's last frame.
        features: `(T, limbs, D)`. A left arm is mirrored, so that it looks like a right one.
        places: `(T, limbs, P)` where each limb is. Places less than 1 apart count as the same.
        speeds: `(T, limbs)`, below 1 where the limb is still.
        jumps: `(T,)` above 1 where the poses jump on the way to this frame, and the more so the clearer.
        grips: `(T, G)` how far each gripper is closed, from 0 to 1. A person has none.
    """

    time: Array
    end: float
    features: Array
    places: Array
    speeds: Array
    jumps: Array
    grips: Array

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice) -> "Motion":
        arrays = {name: value[rows] for name, value in vars(self).items() if name != "end"}
        later = self.time[rows.stop :] if rows.stop is not None else self.time[:0]
        return replace(self, end=float(later[0]) if len(later) else self.end, **arrays)

    @property
    def moving(self) -> NDArray[np.bool_]:
        """`(T,)` whether any limb moves."""
        return np.asarray((self.speeds >= 1).any(axis=1))

    @property
    def leading(self) -> int:
        """The limb that moves most."""
        return int(self.speeds.sum(axis=0).argmax())


def hand_motion(recording: Recording, user: UserLike = None) -> list[Motion]:
    """The hands as the chest sees them, for each take in which one is tracked.

    A lost hand is bridged, and an untracked chest estimated. Elbows are not used.
    """
    person = user_for(recording, user)
    takes = replace(recording, user=person).takes()
    motions = [_hands(take) for take in takes if np.isfinite(take.frames[:, HAND : HAND + 2]).any()]
    if not motions:
        raise AvatarError("has no tracked hand")
    return motions


def steady(time: Array, values: Array, splices: np.ndarray) -> tuple[Array, Array, Array]:
    """Times `(T,)` at `RATE`, and the smoothed `values` `(N, ...)` and their rates of change at those.

    Nothing is smoothed across the rows `splices`, each of which begins a new recording.
    """
    ticks = time[0] + np.arange(int((time[-1] - time[0]) * RATE) + 1) / RATE
    rows = np.searchsorted(time, ticks).clip(max=len(time) - 1)
    period = max((time[-1] - time[0]) / len(time), vec.TINY)
    width = min(max(_SMOOTHING / period, 1.0), len(time))
    smooth, rates = (
        np.concatenate(
            [
                gaussian_filter1d(values[start:end], width, axis=0, order=order, mode="nearest")
                for start, end in pairwise([0, *splices, len(time)])
            ]
        )[rows]
        for order in (0, 1)
    )
    return ticks, smooth, rates / period


def signed_root(velocities: Array) -> Array:
    """Vectors `(..., D)` with the square root of their length, so that slow movement counts too."""
    return velocities / np.sqrt(np.linalg.norm(velocities, axis=-1, keepdims=True) + vec.TINY)


def _hands(take: Recording) -> Motion:
    assert take.user
    frames = calibrated(take).frames[:, CHEST : HAND + 2]
    if (absent := np.isnan(frames[..., 0]).all(axis=0)).any():
        estimated = Predictor(take.user, method="rule").step(take.time, take.withheld().frames).frame
        frames[:, absent] = estimated[:, CHEST : HAND + 2][:, absent]
    for poses in frames.swapaxes(0, 1):
        _bridge(take.time, poses)
    jumps = _jumps(transform(frames, (_LEVER, 0.0, 0.0)))
    T_chest_hands = compose(invert(frames[:, :1]), frames[:, 1:])
    arm = take.user.upper_arm + take.user.forearm
    fingers = transform(pose(orientation=T_chest_hands[..., 3:]), vec.X)
    mirror = np.array([(1, -1, 1), (1, 1, 1)])
    both = np.stack([T_chest_hands[..., :3] * mirror / arm, fingers * mirror], axis=1)
    time, values, rates = steady(take.time, both, np.flatnonzero(jumps > 1))
    (places, fingers), velocities = values.swapaxes(0, 1), rates[:, 0]
    features = [places / _PLACE, signed_root(velocities) / _PACE, fingers / _POINTING]
    clearest = np.zeros(len(time))
    np.maximum.at(clearest, np.searchsorted(time, take.time).clip(max=len(time) - 1), jumps)
    speeds, no_grips = np.linalg.norm(velocities, axis=-1) / _STILL, np.empty((len(time), 0))
    return Motion(time, take.time[-1], np.dstack(features), places / _SAME_PLACE, speeds, clearest, no_grips)


def _bridge(time: Array, poses: Array) -> None:
    """Fill the lost rows of `poses` `(N, 7)` from those on either side."""
    if (lost := np.isnan(poses[:, 0])).any():
        seen = poses[~lost]
        seen[1:, 3:] *= np.cumprod(np.copysign(1, np.sum(seen[1:, 3:] * seen[:-1, 3:], axis=1)))[:, None]
        poses[lost] = np.column_stack([np.interp(time[lost], time[~lost], column) for column in seen.T])
        poses[:, 3:] /= np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)


def _jumps(points: Array) -> Array:
    """`(N,)` the step to each of `points` `(N, P, 3)`, in `_JUMP`s of the longest around it."""
    steps = np.linalg.norm(np.diff(points, axis=0, prepend=points[:1]), axis=-1)
    others = np.arange(-_AROUND, _AROUND + 1)[:, None] != 0
    return (
        np.mean(steps / (maximum_filter(steps, footprint=others, mode="constant") + _NOISE), axis=1) / _JUMP
    )
