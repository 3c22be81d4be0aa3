"""A target that leads one hand through its reach, and goes back to where the trackers were lost."""

from collections import Counter, deque

import numpy as np

from avatar.core.roles import CHEST, ELBOW, HAND
from avatar.core.types import Array
from avatar.core.user import User
from avatar.data.coverage import Coverage
from avatar.geometry.poses import transform

LEG = 2.5
"""Seconds from one stop to the next: an unhurried reach, and a moment's rest."""
NEAR = 0.15
"""Metres from the target to a wrist whose hand touches it."""

_MOVING = 0.75  # share of a leg in which the target moves
_ENOUGH = 0.5  # share of a leg through which the hand and the elbow must be tracked
_TRIES = 3  # at one stop: some cannot be seen by a headset's cameras at all
_LONGEST_STEP = 0.25  # seconds that one frame can count for, so that a stall skips nothing


class Tour:
    """About `seconds` of stops for one side's hand. One that is missed comes again at the end.

    Attributes:
        target: `(3,)` where the hand should be now, in the world. NaN before the first frame.
        stops: How many there are.
        reached: How many the hand came to while it and its elbow were tracked.
    """

    def __init__(self, user: User, side: int, seconds: float) -> None:
        self._side, self._places = side, _spread_out(Coverage.centres(side, user.sizes[side]))
        self.stops, self.reached = round(seconds / LEG), 0
        self._waiting, self._tries = deque(range(self.stops)), Counter[int]()
        self.target = self._start = self._end = np.full(3, np.nan)
        self._clock, self._elapsed, self._tracked, self._touched = np.inf, 0.0, 0.0, False

    @property
    def done(self) -> bool:
        """Whether each stop has been reached or given up."""
        return not self._waiting

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return 1.0 - len(self._waiting) / self.stops

    @property
    def again(self) -> bool:
        """Whether the present stop was missed before."""
        return bool(self._waiting and self._tries[self._waiting[0]])

    def step(self, time: float, body: Array, tracked: np.ndarray) -> None:
        """Go on to `time`, given the body's world poses `(8, 7)` and `(8,)` which of them are tracked."""
        if self.done:
            return
        wrist = body[HAND + self._side, :3]
        if np.isnan(self._end[0]):  # Set once a leg, since an estimated chest sways with the hands.
            self._start = wrist if np.isnan(self.target[0]) else self.target
            self._end = transform(body[CHEST], self._places[self._waiting[0] % len(self._places)])
        seconds, self._clock = min(max(time - self._clock, 0.0), _LONGEST_STEP), time
        self._elapsed += seconds
        self._tracked += seconds * (tracked[HAND + self._side] and tracked[ELBOW + self._side])
        self._touched |= bool(np.linalg.norm(wrist - self._end) < NEAR)
        share = (1.0 - np.cos(np.pi * min(self._elapsed / (_MOVING * LEG), 1.0))) / 2
        self.target = self._start + share * (self._end - self._start)
        if self._elapsed >= LEG:
            self._end_leg()

    def _end_leg(self) -> None:
        stop = self._waiting.popleft()
        self._tries[stop] += 1
        if self._touched and self._tracked >= _ENOUGH * LEG:
            self.reached += 1
        elif self._tries[stop] < _TRIES:
            self._waiting.append(stop)
        self._end, self._elapsed, self._tracked, self._touched = np.full(3, np.nan), 0.0, 0.0, False


def _spread_out(places: Array) -> Array:
    """The places `(N, 3)`, in an order in which each is as far as can be from all before it.

    Those behind the shoulder are left out, since nobody could see the target there.
    """
    places = places[places[:, 0] > 0]
    order, gaps = [], places[:, 0] + np.ptp(places)  # so the first is straight ahead
    for _ in places:
        order.append(gaps.argmax())
        gaps = np.minimum(gaps, np.linalg.norm(places - places[order[-1]], axis=1))
    return places[order]
