"""Notices a robot that does not follow its commands: its controller is off, or it is stuck."""

import numpy as np

from avatar.core.types import Array

_PATIENCE = 1.0  # s, which is longer than any controller's delay
_PROGRESS = 0.005  # rad, which is more than an encoder's noise
_FIRST_LEAD = 0.05  # rad by which a robot that has not moved at all may be left behind
_TAUT = 0.9  # of the leash. Once it has moved, a smaller lead may be sag or contact.


class Watchdog:
    """Watches one engagement, from the robot's `measured` joints `(joints,)` in rad."""

    def __init__(self, now: float, measured: Array, leash: float) -> None:
        self._since, self._was, self._leash = now, measured.copy(), leash
        self._most = min(_FIRST_LEAD, _TAUT * leash)
        self._behind = False

    def stuck_joint(self, now: float, command: Array, measured: Array) -> int | None:
        """The index of a joint that has long been far from its command, with the robot standing still."""
        if now - self._since < _PATIENCE:
            return None
        moved, lead = np.abs(measured - self._was).max() > _PROGRESS, np.abs(command - measured)
        if moved:
            self._most = _TAUT * self._leash
        was_behind, self._behind = self._behind, lead.max() > self._most
        self._since, self._was = now, measured.copy()
        return int(lead.argmax()) if was_behind and self._behind and not moved else None
