"""Generated motion: a person of any size who reaches and gestures, with true elbows and shoulders."""

import math

import numpy as np

from avatar.body.joints import neck_shape
from avatar.core.errors import AvatarError
from avatar.core.jit import kernel
from avatar.core.recording import Recording, empty_frames
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, SHOULDER
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose_into
from avatar.trackers.synthetic.gestures import Key, performance

# Where each part's numbers start in a posture, which is a flattened `Key`.
_LEFT, _RIGHT, _TORSO, _GAZE, _END = 0, 7, 14, 17, 19
# Seconds by which parts trail the gaze, as a person's do.
_LAGS = ((slice(_GAZE, _END), 0.0), (slice(_LEFT, _TORSO), 0.12), (slice(_TORSO, _GAZE), 0.18))
_REST = Key(move=1.1, hold=0.2)
_HIPS, _TRUNK = 0.53, 0.287  # shares of standing height
_FORWARD, _UP = 0, 2  # within an arm's numbers

# These make the motion look natural; none is measured.
_BULGE = 0.6  # of a hand's rise or fall: how far it swings forward on the way, clear of the body
_ARM_SWAY = (0.006, 0.006, 0.004, 0.03, 0.04, 0.03, 0.02)  # in the units of `ArmKey`
_SWAY = (*_ARM_SWAY, *_ARM_SWAY, 0.025, 0.01, 0.012, 0.02, 0.015)  # and then the torso's and gaze's radians
_SWAY_RATES = (0.12, 0.35)  # Hz
_BALANCE = 0.7  # share of a lean that moves the chest; the hips give way for the rest
_NECK_NOD = 0.45  # share of a nod that bends the neck
_SHRUG, _SHRUG_FROM = 0.1, -0.5  # the collar bone's radians for a squared arm length above this height
_PROTRACT, _PROTRACT_FROM = 0.3, 0.4  # the same, ahead of this distance
_EASY_REACH, _LAST_REACH = 0.93, 0.06  # shares of the reach: followed exactly, and eased into


def simulate(
    user: User | None = None, *, seed: int = 0, duration: float = 30.0, rate: float = 120.0
) -> Recording:
    """A person standing at the origin, facing +x, with every role tracked and calibrated.

    The motion loops: the frame after the last is the first. One seed always gives the same motion.

    Args:
        user: Only the size counts. By default, an average person.
        seed: Chooses the gestures' order and targets.
        duration: Seconds.
        rate: Frames a second.
    """
    if not (duration > 0 and rate > 0 and math.isfinite(duration * rate)):
        raise AvatarError(f"duration and rate must be above zero, but are {duration:g} and {rate:g}")
    user = User(*(user or User.from_height()).size)
    time = np.arange(max(1, round(duration * rate))) / rate
    period = len(time) / rate
    random = np.random.default_rng(seed)
    postures = _perform(_choose_keys(random, period), time / period, period)
    return Recording(time, _frames(user, postures + _sway(random, time, period)), user)


def rest_frame(user: User) -> Array:
    """The frame `(8, 7)` of that person standing still, with the forearms forward."""
    return _frames(user, _posture(_REST)[None])[0]


def _posture(key: Key) -> Array:
    return np.array([*key.left, *key.right, *key.torso, *key.gaze])


def _choose_keys(random: np.random.Generator, period: float) -> list[Key]:
    """As many keys as fit in `period` seconds, but at least one, and then the rest posture."""
    keys: list[Key] = []
    left = period - _REST.move - _REST.hold
    for key in performance(random):
        left -= key.move + key.hold
        if keys and left < 0:
            break
        keys.append(key)
    return [*keys, _REST]


def _perform(keys: list[Key], phase: Array, period: float) -> Array:
    """Postures `(N, 19)` at `phase`, from 0 to 1: the sum of one minimum-jerk movement for each key."""
    starts = np.cumsum([0.0, *(key.move + key.hold for key in keys)])
    time = phase * starts[-1]
    changes = np.diff([_posture(key) for key in (_REST, *keys)], axis=0)
    under_way, finished = np.zeros((2, len(time) + 1, _END))
    for key, start, change in zip(keys, starts, changes, strict=False):
        bulge = np.zeros(_END)
        bulge[[_LEFT + _FORWARD, _RIGHT + _FORWARD]] = _BULGE * np.abs(change[[_LEFT + _UP, _RIGHT + _UP]])
        for part, lag in _LAGS:
            first, last = np.searchsorted(time, (start + lag, start + lag + key.move))
            u = (time[first:last, None] - start - lag) / key.move
            share = u**3 * (10 - 15 * u + 6 * u**2)
            under_way[first:last, part] += share * (change[part] + (1 - share) * bulge[part])
            finished[last, part] += change[part]
    # In a very short loop the movement is made smaller, so that it is not made faster.
    size = min(1.0, period / starts[-1])
    return _posture(_REST) + size * (under_way + np.cumsum(finished, axis=0))[:-1]


def _sway(random: np.random.Generator, time: Array, period: float) -> Array:
    """The slow drift `(N, 19)` of someone who is standing, in whole cycles of the loop."""
    cycles = np.round(period * random.uniform(*_SWAY_RATES, _END))
    return np.array(_SWAY) * np.sin(2 * np.pi * (cycles * time[:, None] / period + random.random(_END)))


def _frames(user: User, postures: Array) -> Array:
    frames = empty_frames(len(postures))
    _pose_all(postures, user.size, user.height, neck_shape(user.size), frames)
    return frames


@kernel
def _pose_all(postures: Array, size: Vec, height: float, neck: Array, frames: Array) -> None:
    for index in range(len(postures)):
        posture, frame = postures[index], frames[index]
        turn, lean, tilt = vec.load(posture, _TORSO)
        R_world_chest = quat.multiply(quat.about(vec.Z, turn), quat.exp((tilt, lean, 0.0)))
        trunk = quat.rotate(R_world_chest, (0.0, 0.0, _TRUNK * height))
        chest = (_BALANCE * trunk[0], _BALANCE * trunk[1], trunk[2] + _HIPS * height)
        vec.store(frame[CHEST], chest)
        quat.store(frame[CHEST], R_world_chest)
        _pose_head(posture[_GAZE], posture[_GAZE + 1], neck, frame)
        for side in range(2):
            _pose_arm(posture[_RIGHT * side :], size, side, frame)


@kernel
def _pose_head(look: float, nod: float, neck: Array, frame: Array) -> None:
    R_chest_head = quat.multiply(quat.about(vec.Z, look), quat.about(vec.Y, nod))
    top = vec.add(vec.load(neck), quat.rotate(quat.about(vec.Y, _NECK_NOD * nod), (0.0, 0.0, neck[6])))
    _attach(
        frame[CHEST], vec.add(top, quat.rotate(R_chest_head, vec.load(neck, 3))), R_chest_head, frame[HEAD]
    )


@kernel
def _pose_arm(arm: Array, size: Vec, side: int, frame: Array) -> None:
    """Pose a right arm in the chest's frame from the numbers of an `ArmKey`, and mirror it for the left."""
    width, upper_arm, forearm = size
    forward, out, up = vec.load(arm)
    swivel, pronation, flexion, deviation = quat.load(arm)
    # The collar bone follows a hand that is high, or far forward.
    collar = (
        -_SHRUG * max(up - _SHRUG_FROM, 0.0) ** 2,
        0.0,
        _PROTRACT * max(forward - _PROTRACT_FROM, 0.0) ** 2,
    )
    shoulder = quat.rotate(quat.exp(collar), (0.0, -width, 0.0))

    axis, wanted = vec.unit((forward, -out, up)), vec.norm((forward, out, up))
    reach = min(wanted, _EASY_REACH) + _LAST_REACH * math.tanh(max(wanted - _EASY_REACH, 0.0) / _LAST_REACH)
    shortest = abs(upper_arm - forearm)
    distance = shortest + reach * (upper_arm + forearm - shortest)
    along = (distance**2 + upper_arm**2 - forearm**2) / (2.0 * distance)
    pole = quat.rotate(quat.between(vec.X, axis), (0.0, -math.sin(swivel), -math.cos(swivel)))
    elbow = vec.along(vec.along(shoulder, axis, along), pole, math.sqrt(upper_arm**2 - along**2))
    wrist = vec.along(shoulder, axis, distance)

    fingers = vec.unit(vec.sub(wrist, elbow))
    thumb_up = quat.from_axes(fingers, vec.cross(vec.cross(pole, axis), fingers))
    bend = quat.multiply(quat.about(vec.X, -pronation), quat.exp((0.0, flexion, deviation)))
    sign = 2.0 * side - 1.0
    R_chest_hand = quat.mirror(quat.multiply(thumb_up, bend), sign)
    _attach(frame[CHEST], vec.mirror(wrist, sign), R_chest_hand, frame[HAND + side])
    upright = quat.inverse(quat.load(frame[CHEST]))
    _attach(frame[CHEST], vec.mirror(elbow, sign), upright, frame[ELBOW + side])
    _attach(frame[CHEST], vec.mirror(shoulder, sign), upright, frame[SHOULDER + side])


@kernel
def _attach(T_world_chest: Array, position: Vec, R_chest_part: Quat, T_world_part: Array) -> None:
    vec.store(T_world_part, position)
    quat.store(T_world_part, R_chest_part)
    compose_into(T_world_chest, T_world_part, T_world_part)
