"""One stream of frames from the messages of several drivers, for bags and live topics alike.

The newest pose of each role counts, and the hands' driver sets the pace. A role that a driver leaves
out is lost at once. Messages do not name their driver, so drivers are told apart by the roles they send.
"""

from dataclasses import dataclass

import numpy as np

from avatar.core.recording import empty_frames
from avatar.core.roles import HAND, HEAD
from avatar.core.types import Array

HOLD = 0.25
"""Seconds for which a silent driver's last poses still count."""

_HANDS = frozenset((HAND, HAND + 1))
_MAIN = _HANDS | {HEAD}


@dataclass(eq=False)
class _Driver:
    roles: frozenset[int]  # all that it has sent
    latest: frozenset[int]
    time: float
    frame: Array

    def could_send(self, roles: frozenset[int]) -> bool:
        # A lone chest or elbow is likelier a second driver than the loss of the head and both hands.
        return roles <= self.roles and bool(roles & _MAIN or not self.latest & _MAIN)


class Merger:
    """Give it each message in the order of arrival."""

    def __init__(self) -> None:
        self._drivers: list[_Driver] = []

    def add(self, time: float, frame: Array) -> Array | None:
        """The merged frame `(8, 7)` if this message sets the pace, and None otherwise."""
        self._drivers = [driver for driver in self._drivers if abs(time - driver.time) <= HOLD]
        roles = frozenset(row for row, x in enumerate(frame[:, 0].tolist()) if x == x)
        if not roles and len(self._drivers) > 1:
            return None
        sender = self._sender(roles, time, frame)
        if len(self._drivers) == 1:
            return frame
        if sender is not max(self._drivers, key=lambda driver: bool(driver.roles & _HANDS)):
            return None
        merged = empty_frames()
        for driver in sorted(self._drivers, key=lambda driver: driver.time):
            np.copyto(merged, driver.frame, where=~np.isnan(driver.frame[:, :1]))
        return merged

    def _sender(self, roles: frozenset[int], time: float, frame: Array) -> _Driver:
        known = [driver for driver in self._drivers if not roles or driver.could_send(roles)]
        if known:
            sender = min(known, key=lambda driver: len(driver.latest ^ roles))
            sender.latest, sender.time, sender.frame = roles, time, frame
        else:
            sender = _Driver(roles, roles, time, frame)
            self._drivers = [driver for driver in self._drivers if not driver.roles <= roles] + [sender]
        return sender
