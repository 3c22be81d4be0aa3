"""What the columns of the 2002 training and testing files mean. `docs/2002.md` gives the axes and units."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from avatar.body.arm_space import Size, point_to_arm, pose_to_arm, relaxed_shoulder
from avatar.core.errors import AvatarError
from avatar.core.jit import kernel
from avatar.core.recording import TAKE_GAP, Recording, empty_frames
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD
from avatar.core.types import Array
from avatar.core.user import User
from avatar.data.text2002.rows import KINDS
from avatar.elbow import classic
from avatar.formats.skeleton.clip import euler
from avatar.geometry import vector as vec
from avatar.geometry.poses import pose

Origin = Literal["shoulder", "back"]
Unit = Literal["degrees", "radians", "normalised"]

RATE = 30.0
"""Frames a second, which the files do not record."""
JUMP = 0.15
"""Metres that the hand must move between two rows for them to be in different takes."""

_TURN = 2 * np.pi
_MOST_RADIANS = 6.3  # a turn, and room for rounding
_MOST_PITCH = 3.15  # half a turn, likewise
_GOOD_FIT, _WORST_FIT = 0.15, 0.3  # shares of the forearm by which elbow and hand may be too near or too far
_CHEST_HEIGHT = 0.8  # as a share of standing height
_CUBE = 2.4  # reaches from the back: both ways, and a fifth more
_LOW = np.array([-np.pi, -np.pi, -np.pi, 0, 0, 0])  # The angles that normalise to 0...
_SPAN = np.array([_TURN, _TURN, _TURN, _TURN, np.pi, _TURN])  # ...and how much more makes 1.
_YAW_AND_PITCH = {"degrees": (np.pi / 180,) * 2, "radians": (1.0, 1.0), "normalised": (_TURN, np.pi)}
_EYES = (0.09, 0.0, 0.16)


@dataclass(frozen=True, eq=False)
class ArmRows:
    """Poses of a right arm in the chest's frame, and the form that their rows take.

    Attributes:
        hands: `(N, 3)` metres.
        angles: `(N, 3)` the hand's roll, pitch and yaw in radians, or `(N, 0)` if they were dropped.
        elbows: `(N, 3)` metres.
        rolls: `(N,)` the upper arm's roll in radians, which is only passed through.
    """

    hands: Array
    angles: Array
    elbows: Array
    rolls: Array
    user: User
    origin: Origin = "shoulder"
    unit: Unit = "degrees"

    @classmethod
    def from_rows(cls, rows: Array, user: User, usually: Origin = "shoulder") -> "ArmRows":
        """The angles are from `usually`, unless only the other origin gives a forearm of the right length."""
        if rows.shape[1] not in (6, 9):
            raise AvatarError(f"this needs training data, and was given {KINDS[rows.shape[1]][0]}")
        arms = {
            origin: min((cls._read(rows, user, origin, unit) for unit in units_of(rows)), key=cls.misfit)
            for origin in get_args(Origin)
        }
        other = arms["back" if usually == "shoulder" else "shoulder"]
        clear = other.misfit() < min(0.5 * arms[usually].misfit(), _GOOD_FIT * user.forearm)
        return other if clear else arms[usually]

    @classmethod
    def from_recording(cls, recording: Recording, user: User) -> "ArmRows":
        """Each measured right arm of a calibrated recording, then each left one, mirrored."""
        values = np.empty((2, len(recording), 9))
        _measure(np.ascontiguousarray(recording.frames), user.size, values)
        values = values[::-1][np.isfinite(values[::-1]).all(axis=2)]
        if not len(values):
            raise AvatarError("no frame has a chest, a hand and that hand's elbow together")
        return cls(values[:, :3], values[:, 3:6], values[:, 6:], np.zeros(len(values)), user)

    def misfit(self) -> float:
        """Metres by which the forearm's length usually differs from the user's."""
        return float(np.median(np.abs(np.linalg.norm(self.hands - self.elbows, axis=1) - self.user.forearm)))

    def rows(self) -> Array:
        """`(N, 9)`, or `(N, 6)` without the hand's angles."""
        start = relaxed_shoulder(self.user.size) if self.origin == "shoulder" else vec.ZERO
        places = self.hands[:, [0, 2, 1]]
        angles = np.column_stack([self.angles, self.rolls, pitches_and_yaws(self.elbows - start)])
        if self.unit == "normalised":
            low, span = _LOW[-angles.shape[1] :], _SPAN[-angles.shape[1] :]
            return np.hstack([(0.5 + places / _extent(self.user)).clip(0, 1), (angles - low) % _TURN / span])
        angles[:, -1] -= (self.origin == "back") * np.pi / 2
        return np.hstack([places, np.degrees(angles) if self.unit == "degrees" else angles])

    def recording(self) -> Recording:
        """The arm on a body that stands still, with a new take wherever the hand jumps."""
        if not self.angles.size:
            raise AvatarError("its hand angles were dropped, and a recording needs them")
        if self.misfit() > _WORST_FIT * self.user.forearm:
            cause = f"its elbows are {100 * self.misfit():.0f} cm off a forearm's length from its hands"
            raise AvatarError(f"{cause}; give this person's --user file, and positions in metres")
        frames = empty_frames(len(self.hands))
        frames[:, CHEST], frames[:, HEAD], frames[:, ELBOW + 1] = pose(), pose(_EYES), pose(self.elbows)
        frames[:, HAND + 1] = euler([(axis, self.angles[:, axis]) for axis in (2, 1, 0)], len(frames))
        frames[:, HAND + 1, :3] = self.hands
        frames[..., 2] += _CHEST_HEIGHT * self.user.height
        steps = np.where(self.jumps(), 2 * TAKE_GAP, 1 / RATE)
        return Recording(
            np.cumsum(np.append(0, steps)), frames, replace(self.user, offsets={}, world=User.world)
        )

    def jumps(self) -> np.ndarray:
        """`(N - 1,)` whether each row but the first fails to follow on from the one before."""
        return np.linalg.norm(np.diff(self.hands, axis=0), axis=1) > JUMP

    @classmethod
    def _read(cls, rows: Array, user: User, origin: Origin, unit: Unit) -> "ArmRows":
        places, angles = rows[:, :3], rows[:, 3:].copy()
        if unit == "normalised":
            places = (places - 0.5) * _extent(user)
            angles = _LOW[-angles.shape[1] :] + angles * _SPAN[-angles.shape[1] :]
        else:
            angles = np.radians(angles) if unit == "degrees" else angles
            angles[:, -1] += (origin == "back") * np.pi / 2
        elbows = np.empty((len(rows), 3))
        _elbows(np.ascontiguousarray(angles[:, -2:]), user.size, origin == "back", elbows)
        return cls(places[:, [0, 2, 1]], angles[:, :-3], elbows, angles[:, -3], user, origin, unit)


def units_of(rows: Array) -> tuple[Unit, ...]:
    """The units that the rows could be in. The files do not say, and small degrees look like radians."""
    training = rows.shape[1] >= 6
    values = rows if training else rows[:, -4:]
    if ((values >= 0) & (values <= 1)).all():
        return ("normalised",)
    angles, pitches = (rows[:, 3:], rows[:, -2]) if training else (values, values[:, 1])
    beyond = np.abs(angles).max() > _MOST_RADIANS or np.abs(pitches).max() > _MOST_PITCH
    return ("degrees",) if beyond else ("radians", "degrees")


def pitches_and_yaws(vectors: Array) -> Array:
    """`(N, 2)` radians for arm-space vectors `(N, 3)`. The yaw is from Z, from 0 to a whole turn."""
    angles = np.empty((len(vectors), 2))
    _angles(np.ascontiguousarray(vectors), angles)
    return angles


def testing_errors(rows: Array, unit: Unit) -> tuple[Array, Array]:
    """For each row of a testing file: radians between the two upper arms, and the squared error.

    The squared error is that of yaw (the short way round) plus that of pitch, in the rows' `unit`.
    """
    if rows.shape[1] not in (4, 5):
        raise AvatarError(f"this needs testing data, and was given {KINDS[rows.shape[1]][0]}")
    scale = np.array(_YAW_AND_PITCH[unit])
    true, predicted = rows[:, -4:-2] * scale, rows[:, -2:] * scale
    misses = (predicted - true + np.pi) % _TURN - np.pi
    half = (
        np.sin(misses[:, 1] / 2) ** 2
        + np.sin(true[:, 1]) * np.sin(predicted[:, 1]) * np.sin(misses[:, 0] / 2) ** 2
    )
    return 2 * np.arcsin(np.sqrt(half.clip(0, 1))), ((misses / scale) ** 2).sum(axis=1)


def _extent(user: User) -> float:
    """The width of the cube that normalises to 0 to 1. It has room for a shoulder that reaches too."""
    return _CUBE * sum(user.size)


@kernel
def _angles(vectors: Array, angles: Array) -> None:
    for row in range(len(vectors)):
        pitch, yaw = classic.pitch_and_yaw(vec.load(vectors[row]))
        angles[row, 0], angles[row, 1] = pitch, yaw + 0.5 * np.pi


@kernel
def _elbows(angles: Array, size: Size, from_back: bool, elbows: Array) -> None:
    for row in range(len(angles)):
        pitch, yaw = angles[row, 0], angles[row, 1] - 0.5 * np.pi
        if from_back:
            vec.store(elbows[row], classic.elbow_from_back(pitch, yaw, size))
        else:
            vec.store(elbows[row], vec.along(relaxed_shoulder(size), classic.direction(pitch, yaw), size[1]))


@kernel
def _measure(frames: Array, size: Size, values: Array) -> None:
    for row in range(len(frames)):
        chest = frames[row, CHEST]
        for side in range(2):
            wrist, R_chest_hand = pose_to_arm(chest, side, frames[row, HAND + side])
            vec.store(values[side, row], wrist)
            vec.store(values[side, row], classic.inputs(wrist, R_chest_hand, size)[3:], 3)
            vec.store(values[side, row], point_to_arm(chest, side, vec.load(frames[row, ELBOW + side])), 6)
