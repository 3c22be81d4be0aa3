"""A modelled operator, who watches with a delay and acts only through a headset and two controllers."""

import math
from collections import deque

import numpy as np

from avatar.core.recording import empty_frames
from avatar.core.roles import HAND, HEAD, SIDES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import pose
from avatar.simulation.script import Script
from avatar.simulation.session import PERIOD, Session, Snapshot
from avatar.simulation.steering import Steering
from avatar.trackers.driver import GRIP, RELEASED, THUMB, TRIGGER, Sample, with_button
from avatar.trackers.mounting import exactly

SEEN_LATE = 0.15
"""Seconds from something happening to the operator's hand answering it."""

_TICK = 2 * PERIOD  # s between samples, as from a headset at 60 Hz
_EYES, _LOOK_DOWN = (0.1, 0.0, 1.6), 0.35  # m and rad
_SHOULDER_HEIGHT = 1.39  # m
_REST = np.array([0.3, 0.0, -0.24])  # m: a wrist from its shoulder
_COMFORT, _COMFORT_TURN = np.array([0.17, 0.25, 0.22]), 1.5  # m and rad from rest, beyond which they clutch
_RETURN = 0.6  # s to bring a hand back, with the clutch held
_GAIN = 2.2  # 1/s: the hand's speed for each metre or radian of error seen. More would overshoot.
_FASTEST, _FASTEST_TURN = 0.35, 1.5  # m/s and rad/s
_INERTIA = 0.05  # s that a hand takes to change speed
_NOISE = 1e-4  # m, of the trackers


class _Hand:
    """One hand, which moves to cancel the error that is seen at its tool."""

    def __init__(self, side: int, clutches: bool) -> None:
        across = User.from_height().shoulder * (1 - 2 * side)
        self._rest = np.array([0, across, _SHOULDER_HEIGHT]) + _REST
        self._clutches = clutches
        self._shift, self._turn, self._velocity = np.zeros(3), quat.IDENTITY, np.zeros(6)
        self._returning = 0  # ticks to go

    @property
    def pose(self) -> Array:
        return pose(self._rest + self._shift, self._turn)

    @property
    def clutching(self) -> bool:
        return self._returning > 0

    @property
    def strained(self) -> bool:
        return bool(self._shift.any())

    def relax(self) -> None:
        self._returning, self._velocity = round(_RETURN / _TICK), np.zeros(6)

    def move(self, error: Array) -> None:
        """`error` `(6,)` is the tool's, in metres and radians."""
        if self._returning:
            share = 2 / (self._returning + 1)  # which slows evenly to a stop
            self._shift, self._turn = (1 - share) * self._shift, quat.slerp(self._turn, quat.IDENTITY, share)
            self._returning -= 1
            return
        wanted = np.concatenate(
            [_capped(_GAIN * error[:3], _FASTEST), _capped(_GAIN * error[3:], _FASTEST_TURN)]
        )
        self._velocity += (wanted - self._velocity) * _TICK / _INERTIA
        self._shift = self._shift + _TICK * self._velocity[:3]
        self._turn = quat.multiply(quat.exp(tuple(_TICK * self._velocity[3:])), self._turn)
        strain = max(math.hypot(*self._shift / _COMFORT), vec.norm(quat.log(self._turn)) / _COMFORT_TURN)
        if self._clutches and strain > 1:
            self.relax()


class ScriptedOperator:
    """A source for `session`, which does its task over and over. `seed` chooses the trackers' noise.

    Given `steering`, its hands do what that says instead.
    """

    mounting = exactly("head", "left_hand", "right_hand")

    def __init__(self, session: Session, seed: int = 0, steering: Steering | None = None) -> None:
        self._session, self._rng, self._due = session, np.random.default_rng(seed), -math.inf
        self._hands = [_Hand(side, session.robot.mapping == "tool") for side in range(len(SIDES))]
        self._script = steering or Script(session.simulation)
        self._seen: deque[Snapshot] = deque(maxlen=round(SEEN_LATE / _TICK) + 1)

    def read(self, timeout: float = 0.0) -> list[Sample]:
        """The next sample, if one is due."""
        now = self._session.time
        if now < self._due:
            return []
        self._due = now + _TICK - PERIOD / 2
        self._seen.append(self._session.snapshot)
        intent = self._script.decide(self._seen[0])
        frame, buttons = empty_frames(), RELEASED
        frame[HEAD] = pose(_EYES, quat.about(vec.Y, _LOOK_DOWN))
        for index, (side, hand) in enumerate(zip(SIDES, self._hands, strict=True)):
            if intent.resting and not hand.clutching and hand.strained:
                hand.relax()
            hand.move(intent.errors.get(side, np.zeros(6)))
            frame[HAND + index] = hand.pose
            buttons = with_button(buttons, index, TRIGGER, side in intent.closed)
            buttons = with_button(
                buttons, index, GRIP, intent.discarding or (hand.clutching and not intent.resting)
            )
        frame[:, :3] += self._rng.normal(scale=_NOISE, size=(len(frame), 3))
        return [Sample(now, frame, with_button(buttons, SIDES.index("right"), THUMB, intent.thumb))]


def _capped(vector: Array, most: float) -> Array:
    return vector * (most / max(math.hypot(*vector), most))
