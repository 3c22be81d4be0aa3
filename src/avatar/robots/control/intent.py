"""What the operator means by a frame, which is not all that their trackers do.

A hand's motion is meant only if it is motion both in the room and against the body, and no jump. So a
controller that lies on a desk means nothing, wherever its owner goes; nor does one that is carried along as
they walk, sit down or recentre the headset; nor does a tracker that flips.
"""

import math

import numpy as np
from numpy.typing import NDArray

from avatar.core.jit import State, kernel
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, SHOULDER
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import IDENTITY, has_orientation, has_position
from avatar.kinematics.axes import wrap

TRACKED, LOST, OUT_OF_REACH = range(3)
INTENT = np.dtype(
    [
        ("tracking", "i8"),  # one of the above
        ("motion", "f8", 7),  # the sum of all meant motion; only its changes matter
        ("pose", "f8", 7),  # a hand from its relaxed shoulder, the head on the chest, the chest as it faces
        ("bend", "f8", 3),  # the way that the elbow points; shorter than 1 as the arm straightens
        ("swivel", "f8"),  # the same as an angle about the arm, from elbow down, without wrapping
        ("usual_swivel", "f8"),  # what the arm's direction alone would give, less a constant
        ("speed", "f8"),  # m/s of meant motion
        ("left_behind", "?"),  # whether the body or the head moves without the hand, and so drags the elbow
        ("leaps", "i8"),  # how often the hand has turned up somewhere else after a loss or a jump
    ]
)
"""One row for each of the roles before `ELBOW`. Axes are the chest's, or those of `Operator.facing`."""

Intents = NDArray[np.void]

_RECENT = 0.15  # s of motion by which a hand is judged to ride on the body
_NOISE = 0.002  # m in that time: less is no motion
_TURN_NOISE = 0.0003  # The same for a turn, which counts only in a hand that rides anyway.
_LEFT_BEHIND = 3.0  # times its own motion that the body makes, when a hand is left behind
_RIDES, _FREE = 0.35, 0.7  # The share of a hand's motion left unexplained when it rides, and when it is free.
_JUMP = (0.008, 60.0)  # m, plus m/s²: more than a step can exceed the last by, with noise
_FLIP = (0.12, 600.0)  # likewise in rad and rad/s², for a wrist
_RECENTRE = (0.02, 100.0)  # and for the head's heading
_SETTLE = 0.15  # s for which a hand that jumped may still come back
_LEAP, _LEVER = 0.03, 0.15  # m that are worth ramping to, and m that a radian counts as
_NECK: Vec = (-0.09, 0.0, -0.08)  # m from the eyes to the point that the head turns about
_BEYOND = 0.3  # m past the outstretched wrist at which a controller can be in nobody's hand
_SURE_BEND = 0.04  # m between the elbow and the line to the wrist; less says little about the swivel
_FLARE = (0.7, 0.85)  # rad by which the network's elbow goes out as the arm turns outwards, and upwards
_DOWN: Vec = (0.0, 0.0, -1.0)

_BODY = np.dtype(
    [
        ("width", "f8"),
        ("reach", "f8"),
        ("upright", "?"),  # whether `pose` leaves out the chest's tilt
        ("fixed_axes", "?"),  # whether `motion` is in the axes of `facing`
        ("facing", "f8"),
        ("heading", "f8"),  # the head's, when last seen
        ("heading_step", "f8"),  # NaN after a loss
        ("source", "i8"),  # the role that `pivot` is from, or -1
        ("pivot", "f8", 7),  # the chest if it is tracked, and otherwise the neck with the head's heading
        ("period", "f8"),  # the usual seconds between frames
    ]
)
_HAND = np.dtype(
    [
        ("last", "f8", 7),  # NaN after a loss
        ("moved", "f8", 3),  # its recent motion
        ("shifted", "f8", 3),  # what the pivot's shifting would have given it
        ("turned", "f8", 3),  # and the pivot's turning
        ("pending", "f8", 7),  # motion since the last frame that was believed
        ("doubted", "f8"),  # seconds since then
        ("pace", "f8", 2),  # m/s and rad/s
        ("believed", "f8", (2, 7)),  # its pose in that frame: in the room, and on the pivot
        ("interrupted", "?"),
    ]
)


class Operator:
    """Reads intents from frames.

    With `fixed_axes`, motion is along axes that stay put in the room, and otherwise along the chest's.
    """

    def __init__(self, user: User, fixed_axes: bool) -> None:
        self._body, self._hands = np.zeros(1, _BODY), np.zeros(2, _HAND)
        self._body["width"], self._body["reach"] = user.shoulder, user.upper_arm + user.forearm
        self._body["fixed_axes"] = self._body["upright"] = fixed_axes
        self._body["facing"] = self._body["heading"] = self._hands["believed"] = np.nan
        self._intents = np.zeros(ELBOW, INTENT)
        self._intents["motion"] = self._intents["pose"] = IDENTITY
        self._intents["tracking"] = LOST

    @property
    def facing(self) -> float:
        """The heading in the operator's world that is the robot's forward, in radians. NaN until tracked."""
        return float(self._body["facing"][0])

    def face_forward(self) -> None:
        """Take the way that the operator now faces as the robot's forward."""
        if self._body["source"][0] >= 0:
            self._body["facing"] = _heading(quat.load(self._body["pivot"][0]))

    def read(self, dt: float, frame: Array, tracked: NDArray[np.bool_]) -> Intents:
        """The intents of a `frame` `(8, 7)` that comes `dt` after the last: infinity after a silence."""
        _read(self._body, self._hands, dt, frame, tracked, self._intents)
        return self._intents.copy()


@kernel
def _read(
    bodies: np.ndarray, hands: np.ndarray, dt: float, frame: Array, tracked: NDArray[np.bool_], out: Intents
) -> None:
    body, source = bodies[0], -1
    if _sound(frame[CHEST]):
        source = CHEST if tracked[CHEST] else HEAD if tracked[HEAD] and _sound(frame[HEAD]) else -1
    if math.isinf(dt):
        body.source, body.heading_step = -1, math.nan
    else:
        body.period += (dt - body.period) * min(dt / _RECENT if body.period else 1.0, 1.0)
    before, shift, turn = _move_pivot(body, frame, source)
    for side in range(2):
        seen = source >= 0 and tracked[HAND + side] and _sound(frame[HAND + side])
        away = vec.norm(vec.sub(vec.load(frame[HAND + side]), vec.load(body.pivot))) - body.width - body.reach
        out[HAND + side].tracking = LOST if not seen else OUT_OF_REACH if away > _BEYOND else TRACKED
        if out[HAND + side].tracking != TRACKED or math.isinf(dt):
            hands[side].last[0], hands[side].interrupted = math.nan, True
        _remember(hands[side], frame[HAND + side], before, shift, turn, dt)
    _keep_facing(body, hands, frame[HEAD], tracked[HEAD] and source >= 0, dt)

    # The head also turns by itself, so only both hands can show that the body turned with it.
    turning = 1.0 if source == CHEST else min(_turns_along(hands[0]), _turns_along(hands[1]))
    for side in range(2):
        if out[HAND + side].tracking == TRACKED:
            _read_hand(body, hands[side], frame, side, before, shift, turn, turning, dt, out[HAND + side])
    _read_trunk(body, hands, frame, out)


@kernel
def _sound(pose: Array) -> bool:
    """False for NaN, and for the zeros that some devices send before they track."""
    return has_position(pose) and has_orientation(pose) and vec.norm(vec.load(pose)) > 0.0


@kernel
def _turn_of(pose: Array) -> Quat:
    return quat.normalise(quat.load(pose))


@kernel
def _heading(turn: Quat) -> float:
    return quat.swing_twist(turn, vec.Z)[1]


@kernel
def _move_pivot(body: State, frame: Array, source: int) -> tuple[Vec, Vec, Quat]:
    """Where the pivot was, and how it has shifted and turned since."""
    before, was, steady = vec.load(body.pivot), quat.load(body.pivot), source == body.source
    body.source = source
    if source < 0:
        return before, vec.ZERO, quat.IDENTITY
    position, turn = vec.load(frame[source]), _turn_of(frame[source])
    if source == HEAD:
        position, turn = vec.add(position, quat.rotate(turn, _NECK)), quat.about(vec.Z, _heading(turn))
    vec.store(body.pivot, position)
    quat.store(body.pivot, turn)
    if not steady:
        return position, vec.ZERO, quat.IDENTITY
    return before, vec.sub(position, before), quat.multiply(turn, quat.inverse(was))


@kernel
def _keep_facing(body: State, hands: np.ndarray, head: Array, tracked: bool, dt: float) -> None:
    """When the head turns as no head can, or while all is lost, it is the tracking's axes that turned."""
    if body.source >= 0 and math.isnan(body.facing):
        body.facing = _heading(quat.load(body.pivot))
    if not (tracked and _sound(head)):
        body.heading_step = math.nan
        return
    heading = _heading(_turn_of(head))
    step = 0.0 if math.isnan(body.heading) else wrap(heading - body.heading, 0.0)
    if math.isnan(body.heading_step):
        body.facing += step if hands[0].interrupted and hands[1].interrupted else 0.0
        body.heading_step = math.inf
    elif abs(step) > body.heading_step * max(dt / body.period, 1.0) + _RECENTRE[0] + _RECENTRE[1] * dt * dt:
        body.facing += step
    else:
        body.heading_step = abs(step)
    body.heading = heading


@kernel
def _swept(point: Vec, centre: Vec, turn: Quat) -> Vec:
    """How far `turn` about `centre` takes `point`."""
    lever = vec.sub(point, centre)
    return vec.sub(quat.rotate(turn, lever), lever)


@kernel
def _remember(hand: State, pose: Array, before: Vec, shift: Vec, turn: Quat, dt: float) -> None:
    last, kept = vec.load(hand.last), math.exp(-dt / _RECENT)
    steps = (vec.sub(vec.load(pose), last), shift, _swept(last, before, turn))
    for index, recent in enumerate((hand.moved, hand.shifted, hand.turned)):
        vec.store(
            recent, vec.ZERO if math.isnan(last[0]) else vec.along(steps[index], vec.load(recent), kept)
        )


@kernel
def _rides(moved: Vec, carried: Vec, noise: float) -> float:
    """From 0 to 1: how surely a hand that has `moved` was only `carried`."""
    left = math.hypot(vec.norm(vec.sub(moved, carried)), noise) / math.hypot(vec.norm(moved), noise)
    return min(max((_FREE - left) / (_FREE - _RIDES), 0.0), 1.0)


@kernel
def _turns_along(hand: State) -> float:
    return _rides(vec.sub(vec.load(hand.moved), vec.load(hand.shifted)), vec.load(hand.turned), _TURN_NOISE)


@kernel
def _read_hand(
    body: State,
    hand: State,
    frame: Array,
    side: int,
    before: Vec,
    shift: Vec,
    turn: Quat,
    turning: float,
    dt: float,
    out: State,
) -> None:
    position, R_world_hand = vec.load(frame[HAND + side]), _turn_of(frame[HAND + side])
    last, was = vec.load(hand.last), quat.load(hand.last)
    vec.store(hand.last, position)
    quat.store(hand.last, R_world_hand)
    moved, carried = vec.load(hand.moved), vec.along(vec.load(hand.shifted), vec.load(hand.turned), turning)
    if math.isnan(last[0]):
        _forget(hand)
        hand.pace[0] = hand.pace[1] = 0.0
    else:
        riding = _rides(moved, carried, _NOISE)
        ride = vec.scale(vec.along(shift, _swept(last, before, turn), turning), riding)
        was = quat.multiply(quat.slerp(quat.IDENTITY, turn, riding * turning), was)
        step, twist = vec.sub(vec.sub(position, last), ride), quat.multiply(R_world_hand, quat.inverse(was))
        if not _believe(hand, step, twist, dt, max(dt, body.period)):
            out.tracking = LOST
            return
    R_world_chest = _turn_of(frame[CHEST])
    axes = quat.about(vec.Z, body.facing) if body.fixed_axes else R_world_chest
    spin = quat.exp(quat.unrotate(axes, quat.log(quat.load(hand.pending))))
    vec.store(out.motion, vec.add(vec.load(out.motion), quat.unrotate(axes, vec.load(hand.pending))))
    quat.store(out.motion, quat.normalise(quat.multiply(spin, quat.load(out.motion))))
    _forget(hand)
    out.speed = max(min(vec.norm(moved), vec.norm(vec.sub(moved, carried))) - _NOISE, 0.0) / _RECENT
    astir = vec.norm(vec.load(hand.shifted)) + vec.norm(vec.load(hand.turned))
    out.left_behind = astir > _LEFT_BEHIND * max(vec.norm(moved), _NOISE)
    out.leaps += _has_leapt(body, hand)
    _read_arm(
        body, frame, side, quat.about(vec.Z, _heading(R_world_chest)) if body.upright else R_world_chest, out
    )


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
        distance <= hand.pace[0] * span + _JUMP[0] + _JUMP[1] * period * period
        and angle <= hand.pace[1] * span + _FLIP[0] + _FLIP[1] * period * period
    ):
        hand.pace[0], hand.pace[1] = (
            max(distance / span, 0.5 * hand.pace[0]),
            max(angle / span, 0.5 * hand.pace[1]),
        )
        return True
    hand.doubted += dt
    if hand.doubted < _SETTLE:
        return False
    _forget(hand)
    hand.pace[0], hand.pace[1], hand.interrupted = (
        vec.norm(step) / period,
        vec.norm(quat.log(twist)) / period,
        True,
    )
    return True


@kernel
def _has_leapt(body: State, hand: State) -> bool:
    """Whether an interruption has left the hand elsewhere, both in the room and against the body."""
    position, turn, pivot = vec.load(hand.last), quat.load(hand.last), quat.load(body.pivot)
    on_pivot = quat.unrotate(pivot, vec.sub(position, vec.load(body.pivot))), quat.relative(pivot, turn)
    leapt = hand.interrupted
    for index, (here, facing) in enumerate(((position, turn), on_pivot)):
        was = hand.believed[index]
        angle = vec.norm(quat.log(quat.relative(quat.load(was), facing)))
        leapt = leapt and vec.norm(vec.sub(here, vec.load(was))) + _LEVER * angle > _LEAP
        vec.store(was, here)
        quat.store(was, facing)
    hand.interrupted = False
    return leapt


@kernel
def _read_arm(body: State, frame: Array, side: int, axes: Quat, out: State) -> None:
    wrist = vec.load(frame[HAND + side])
    relaxed = vec.along(
        vec.load(frame[CHEST]), quat.rotate(_turn_of(frame[CHEST]), vec.Y), body.width * (1 - 2 * side)
    )
    vec.store(out.pose, quat.unrotate(axes, vec.sub(wrist, relaxed)))
    quat.store(out.pose, quat.relative(axes, _turn_of(frame[HAND + side])))
    shoulder = vec.load(frame[SHOULDER + side]) if has_position(frame[SHOULDER + side]) else relaxed
    line = quat.unrotate(axes, vec.unit(vec.sub(wrist, shoulder)))
    bend = vec.reject(quat.unrotate(axes, vec.sub(vec.load(frame[ELBOW + side]), shoulder)), line)
    if not has_position(frame[ELBOW + side]):
        bend = vec.ZERO
    vec.store(out.bend, vec.scale(bend, 1.0 / max(vec.norm(bend), _SURE_BEND)))
    if vec.norm(bend) > _SURE_BEND:
        # Down, as an arm would carry it from straight ahead: that is undefined only straight behind.
        down = quat.rotate(quat.between(vec.X, line), _DOWN)
        out.swivel = wrap(vec.angle_about(line, down, bend), out.swivel)
        out.usual_swivel = _FLARE[0] * line[1] + _FLARE[1] * line[2] * (1 - 2 * side)


@kernel
def _read_trunk(body: State, hands: np.ndarray, frame: Array, out: Intents) -> None:
    out[CHEST].tracking = TRACKED if body.source >= 0 else LOST
    out[HEAD].tracking = LOST if math.isnan(body.heading_step) else TRACKED
    if out[CHEST].tracking == TRACKED:
        quat.store(out[CHEST].pose, quat.relative(quat.about(vec.Z, body.facing), _turn_of(frame[CHEST])))
        moved = min(vec.norm(vec.load(hands[0].moved)), vec.norm(vec.load(hands[1].moved)))
        out[CHEST].speed = max(moved - _NOISE, 0.0) / _RECENT
    if out[HEAD].tracking == TRACKED:
        quat.store(out[HEAD].pose, quat.relative(_turn_of(frame[CHEST]), _turn_of(frame[HEAD])))
