"""One stream of frames from the messages of several drivers, for bags and live topics alike.

The newest pose of each role counts, and the hands' driver sets the pace. A role that a driver leaves
out is lost at once.

Messages do not name their driver, and a driver's roles come and go. But a driver keeps its beat: whatever
comes in place of its next message is its own, while a second driver's messages come between the first's.
"""

import math
from dataclasses import dataclass

import numpy as np

from avatar.core.recording import empty_frames
from avatar.core.roles import HAND, HEAD
from avatar.core.types import Array

HOLD = 0.25
"""Seconds for which a silent driver's last poses still count."""

_DUE = 0.75  # Periods. Of two drivers at one rate, one always follows the other within a half.
_MISSED = 1.75  # Periods after which a driver has missed a beat.
_HANDS = frozenset((HAND, HAND + 1))
_MAIN = _HANDS | {HEAD}


@dataclass(eq=False)
class _Driver:
    roles: frozenset[int]  # all that it is known to have
    latest: frozenset[int]  # those of its last message
    first: float  # seconds
    time: float
    frame: Array
    count: int = 0  # of messages after the first

    def is_silent(self, time: float, periods: float) -> bool:
        period = (self.time - self.first) / self.count if self.count else math.inf
        return time - self.time >= periods * period

    def is_like(self, roles: frozenset[int]) -> bool:
        """Whether `roles` are its own, give or take a dropout, and so need not wait for its beat."""
        nested = roles <= self.roles or roles >= self.roles
        return nested and (not roles or not self.latest or bool(roles & _MAIN) == bool(self.latest & _MAIN))


class Merger:
    """Give it each message in the order of arrival."""

    def __init__(self) -> None:
        self._drivers: list[_Driver] = []

    def add(self, time: float, frame: Array) -> Array | None:
        """The merged frame `(8, 7)` if this message, stamped `time` seconds, sets the pace; or else None."""
        self._drivers = [driver for driver in self._drivers if abs(time - driver.time) <= HOLD]
        roles = frozenset(row for row, x in enumerate(frame[:, 0].tolist()) if x == x)
        if not roles and len(self._drivers) > 1:
            return None
        sender = self._sender(roles, time, frame)
        self._drivers = [
            driver  # One that fell silent for good as the sender began was the sender, with other roles.
            for driver in self._drivers
            if driver is sender or driver.time > sender.first or not driver.is_silent(time, _MISSED)
        ]
        if len(self._drivers) == 1:
            return frame
        if sender is not max(self._drivers, key=lambda driver: bool(driver.roles & _HANDS)):
            return None
        merged = empty_frames()
        for driver in sorted(self._drivers, key=lambda driver: driver.time):
            np.copyto(merged, driver.frame, where=~np.isnan(driver.frame[:, :1]))
        return merged

    def _sender(self, roles: frozenset[int], time: float, frame: Array) -> _Driver:
        alike = [driver for driver in self._drivers if driver.is_like(roles)]
        due = alike or [driver for driver in self._drivers if driver.is_silent(time, _DUE)]
        if not due:
            self._drivers.append(_Driver(roles, roles, time, time, frame))
            return self._drivers[-1]
        sender = min(due, key=lambda driver: len(driver.latest ^ roles))
        sender.roles = sender.roles | roles if alike else roles
        sender.latest, sender.time, sender.frame, sender.count = roles, time, frame, sender.count + 1
        return sender
