"""Reading the intents of a whole frame."""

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
from avatar.geometry.poses import IDENTITY, has_position
from avatar.kinematics.axes import wrap
from avatar.robots.control.intent.fields import INTENT, LOST, OUT_OF_REACH, TRACKED, Intents
from avatar.robots.control.intent.hand import HAND_STATE, read_motion, remember, speed_of, turns_along
from avatar.robots.control.intent.pivot import (
    BODY_STATE,
    heading_of,
    is_sound,
    keep_facing,
    move_pivot,
    turn_of,
)

_BEYOND = 0.3  # m past the outstretched wrist at which a controller can be in nobody's hand
_SURE_BEND = 0.04  # m between the elbow and the line to the wrist; less says little about the swivel
_FLARE = (0.7, 0.85)  # rad by which the network's elbow goes out as the arm turns outwards, and upwards
_DOWN: Vec = (0.0, 0.0, -1.0)
_PERIOD_MEMORY = 0.15  # s over which the time between frames is averaged


class Operator:
    """Reads intents from frames.

    With `fixed_axes`, motion is along axes that stay put in the room, and otherwise along the chest's.
    """

    def __init__(self, user: User, fixed_axes: bool) -> None:
        self._body, self._hands = np.zeros(1, BODY_STATE), np.zeros(2, HAND_STATE)
        self._body["width"], self._body["reach"] = user.shoulder, user.upper_arm + user.forearm
        self._body["fixed_axes"] = fixed_axes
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
            self._body["facing"] = heading_of(quat.load(self._body["pivot"][0]))

    def read(self, dt: float, frame: Array, tracked: NDArray[np.bool_]) -> Intents:
        """The intents of a `frame` `(8, 7)` that comes `dt` after the last: infinity after a silence."""
        _read(self._body, self._hands, dt, frame, tracked, self._intents)
        return self._intents.copy()


@kernel
def _read(
    bodies: np.ndarray, hands: np.ndarray, dt: float, frame: Array, tracked: NDArray[np.bool_], out: Intents
) -> None:
    body, source = bodies[0], -1
    if is_sound(frame[CHEST]):
        source = CHEST if tracked[CHEST] else HEAD if tracked[HEAD] and is_sound(frame[HEAD]) else -1
    if math.isinf(dt):
        body.source, body.heading_step = -1, math.nan
    else:
        body.period += (dt - body.period) * min(dt / _PERIOD_MEMORY if body.period else 1.0, 1.0)
    sway = move_pivot(body, frame, source)
    for side in range(2):
        seen = source >= 0 and tracked[HAND + side] and is_sound(frame[HAND + side])
        away = vec.norm(vec.sub(vec.load(frame[HAND + side]), vec.load(body.pivot))) - body.width - body.reach
        out[HAND + side].tracking = LOST if not seen else OUT_OF_REACH if away > _BEYOND else TRACKED
        if out[HAND + side].tracking != TRACKED or math.isinf(dt):
            hands[side].last[0], hands[side].interrupted = math.nan, True
        remember(hands[side], frame[HAND + side], sway, dt)
    hands_lost = hands[0].interrupted and hands[1].interrupted
    keep_facing(body, frame[HEAD], tracked[HEAD] and source >= 0, hands_lost, dt)

    for side in range(2):
        if out[HAND + side].tracking == TRACKED:
            _read_hand(body, hands, frame, side, dt, out[HAND + side])
    _read_trunk(body, hands, frame, out)


@kernel
def _read_hand(body: State, hands: np.ndarray, frame: Array, side: int, dt: float, out: State) -> None:
    turning = turns_along(hands[side])
    if body.source == HEAD:  # It also turns by itself, so only both hands can show that the body turned too.
        turning = min(turning, turns_along(hands[1 - side]))
    along = R_world_chest = turn_of(frame[CHEST])
    if body.fixed_axes:
        along, R_world_chest = quat.about(vec.Z, body.facing), quat.about(vec.Z, heading_of(R_world_chest))
    if read_motion(body, hands[side], frame[HAND + side], turning, along, dt, out):
        _read_arm(body, frame, side, R_world_chest, out)
    else:
        out.tracking = LOST


@kernel
def _read_arm(body: State, frame: Array, side: int, axes: Quat, out: State) -> None:
    wrist = vec.load(frame[HAND + side])
    relaxed = vec.along(
        vec.load(frame[CHEST]), quat.rotate(turn_of(frame[CHEST]), vec.Y), body.width * (1 - 2 * side)
    )
    vec.store(out.pose, quat.unrotate(axes, vec.sub(wrist, relaxed)))
    quat.store(out.pose, quat.relative(axes, turn_of(frame[HAND + side])))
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
        quat.store(out[CHEST].pose, quat.relative(quat.about(vec.Z, body.facing), turn_of(frame[CHEST])))
        out[CHEST].speed = min(speed_of(vec.load(hands[0].moved)), speed_of(vec.load(hands[1].moved)))
    if out[HEAD].tracking == TRACKED:
        quat.store(out[HEAD].pose, quat.relative(turn_of(frame[CHEST]), turn_of(frame[HEAD])))
