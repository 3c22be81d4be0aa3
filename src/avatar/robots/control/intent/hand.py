"""The part of a hand's motion that is meant: not a ride on the body, and not a jump."""

import math

import numpy as np

from avatar.core.jit import State, kernel
from avatar.core.types import Array
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.robots.control.intent.pivot import Sway, swept, turn_of

_RECENT = 0.15  # s of motion by which a hand is judged to ride on the body
_NOISE = 0.002  # m in that time: less is no motion
_TURN_NOISE = 0.0003  # The same for a turn, which counts only in a hand that rides anyway.
_LEFT_BEHIND = 3.0  # times its own motion that the body makes, when a hand is left behind
_RIDES, _FREE = 0.35, 0.7  # The share of a hand's motion left unexplained when it rides, and when it is free.
_JUMP = (0.008, 60.0)  # m, plus m/s²: more than a step can exceed the last by, with noise
_FLIP = (0.12, 600.0)  # likewise in rad and rad/s², for a wrist
_SETTLE = 0.15  # s for which a hand that jumped may still come back
_LEAP, _LEVER = 0.03, 0.15  # m that are worth ramping to, and m that a radian counts as
_SPURT = 4.0  # times its recent speed that a hand may have reached
_PACE_KEPT = 0.5  # of the last pace, so that a repeated frame does not make the next a jump

HAND_STATE = np.dtype(
    [
        ("last", "f8", 7),  # NaN after a loss
        ("moved", "f8", 3),  # its recent motion
        ("shifted", "f8", 3),  # what the pivot's shifting would have given it
        ("turned", "f8", 3),  # and the pivot's turning
        ("pending", "f8", 7),  # motion since the last frame that was believed
        ("doubted", "f8"),  # seconds since then
        ("pace", "f8", 2),  # m/s and rad/s
        ("believed", "f8", (2, 7)),  # its pose in that frame: in the room, and on the pivot
        ("believed_source", "i8"),
        ("interrupted", "?"),
    ]
)


@kernel
def remember(hand: State, pose: Array, sway: Sway, dt: float) -> None:
    """Add this frame to the hand's recent motion, and to what the body would have given it."""
    last, kept = vec.load(hand.last), math.exp(-dt / _RECENT)
    steps = (vec.sub(vec.load(pose), last), sway.shift, swept(sway, last))
    most = _most_step(_SPURT * speed_of(vec.load(hand.moved)), dt, dt)
    share = most / max(vec.norm(steps[0]), most)  # All of a jump would drown the motion that follows it.
    for index, recent in enumerate((hand.moved, hand.shifted, hand.turned)):
        so_far = vec.along(vec.scale(steps[index], share), vec.load(recent), kept)
        vec.store(recent, vec.ZERO if math.isnan(last[0]) else so_far)


@kernel
def speed_of(recent: Vec) -> float:
    """The m/s of some `recent` motion, beyond noise."""
    return max(vec.norm(recent) - _NOISE, 0.0) / _RECENT


@kernel
def _rides(moved: Vec, carried: Vec, noise: float) -> float:
    """From 0 to 1: how surely a hand that has `moved` was only `carried`."""
    left = math.hypot(vec.norm(vec.sub(moved, carried)), noise) / math.hypot(vec.norm(moved), noise)
    return min(max((_FREE - left) / (_FREE - _RIDES), 0.0), 1.0)


@kernel
def turns_along(hand: State) -> float:
    """From 0 to 1: how surely the hand has been turning with the pivot."""
    return _rides(vec.sub(vec.load(hand.moved), vec.load(hand.shifted)), vec.load(hand.turned), _TURN_NOISE)


@kernel
def read_motion(
    body: State, hand: State, pose: Array, turning: float, axes: Quat, dt: float, out: State
) -> bool:
    """Add the meant motion to the intent `out`, along `axes`. False while the hand's `pose` is in doubt.

    `turning` is the share of the pivot's turn that is the whole body's.
    """
    last, was = vec.load(hand.last), quat.load(hand.last)
    vec.store(hand.last, vec.load(pose))
    quat.store(hand.last, turn_of(pose))
    moved, carried = vec.load(hand.moved), vec.along(vec.load(hand.shifted), vec.load(hand.turned), turning)
    if math.isnan(last[0]):
        _forget(hand)
        hand.pace[0] = hand.pace[1] = 0.0
    else:
        free = 1.0 - _rides(moved, carried, _NOISE)  # A hand that rides also wobbles, and that is not meant.
        step = vec.scale(vec.sub(vec.load(pose), last), free)
        twist = quat.slerp(quat.IDENTITY, quat.multiply(turn_of(pose), quat.inverse(was)), free)
        if not _believe(hand, step, twist, dt, max(dt, body.period)):
            return False
    spin = quat.exp(quat.unrotate(axes, quat.log(quat.load(hand.pending))))
    vec.store(out.motion, vec.add(vec.load(out.motion), quat.unrotate(axes, vec.load(hand.pending))))
    quat.store(out.motion, quat.normalise(quat.multiply(spin, quat.load(out.motion))))
    _forget(hand)
    out.speed = min(speed_of(moved), speed_of(vec.sub(moved, carried)))
    astir = vec.norm(vec.load(hand.shifted)) + vec.norm(vec.load(hand.turned))
    out.left_behind = astir > _LEFT_BEHIND * max(vec.norm(moved), _NOISE)
    out.leaps += _has_leapt(body, hand)
    return True


@kernel
def _most_step(pace: float, span: float, period: float) -> float:
    """The metres that a hand at `pace` can go in `span` seconds, with frames `period` apart."""
    return pace * span + _JUMP[0] + _JUMP[1] * period * period


@kernel
def _forget(hand: State) -> None:
    vec.store(hand.pending, vec.ZERO)
    quat.store(hand.pending, quat.IDENTITY)
    hand.doubted = 0.0


@kernel
def _believe(hand: State, step: Vec, twist: Quat, dt: float, period: float) -> bool:
    """Add a step to the pending motion, and say whether a hand could have made it all.

    If not, it waits for the tracker to come back. If that stays away, the jump is dropped.
    """
    vec.store(hand.pending, vec.add(vec.load(hand.pending), step))
    quat.store(hand.pending, quat.multiply(twist, quat.load(hand.pending)))
    distance, angle = vec.norm(vec.load(hand.pending)), vec.norm(quat.log(quat.load(hand.pending)))
    span = hand.doubted + period
    if (
        distance <= _most_step(hand.pace[0], span, period)
        and angle <= hand.pace[1] * span + _FLIP[0] + _FLIP[1] * period * period
    ):
        hand.pace[0] = max(distance / span, _PACE_KEPT * hand.pace[0])
        hand.pace[1] = max(angle / span, _PACE_KEPT * hand.pace[1])
        return True
    hand.doubted += dt
    if hand.doubted < _SETTLE:
        return False
    _forget(hand)
    hand.pace[0], hand.pace[1] = vec.norm(step) / period, vec.norm(quat.log(twist)) / period
    hand.interrupted = True
    return True


@kernel
def _has_leapt(body: State, hand: State) -> bool:
    """Whether an interruption has left the hand elsewhere, both in the room and against the body."""
    position, turn, pivot = vec.load(hand.last), quat.load(hand.last), quat.load(body.pivot)
    on_pivot = quat.unrotate(pivot, vec.sub(position, vec.load(body.pivot))), quat.relative(pivot, turn)
    leapt = hand.interrupted and hand.believed_source == body.source
    for index, (here, facing) in enumerate(((position, turn), on_pivot)):
        was = hand.believed[index]
        angle = vec.norm(quat.log(quat.relative(quat.load(was), facing)))
        leapt = leapt and vec.norm(vec.sub(here, vec.load(was))) + _LEVER * angle > _LEAP
        vec.store(was, here)
        quat.store(was, facing)
    hand.interrupted, hand.believed_source = False, body.source
    return leapt
