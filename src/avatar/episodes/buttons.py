"""Ending an episode from the controllers, whose six buttons all work the robot while it is engaged."""

import math
from collections.abc import Sequence

from avatar.core.roles import BUTTONS

HOLD = 1.0
"""Seconds for which a button must be held, so that no slip of a finger discards an episode."""

_PRESSED = 0.9  # of a trigger's travel. A relaxed bare hand gives about half.
_REQUESTS = {"trigger": "keep", "grip": "discard"}
_MEANINGS = [_REQUESTS.get(button.partition("_")[2]) for button in BUTTONS]


class EpisodeButtons:
    """While the robot is disengaged, holding a trigger asks to `keep`, and holding a grip to `discard`."""

    def __init__(self) -> None:
        # A button that was down already, as on a gripped object, never counts: it is due at infinity.
        self._due = dict.fromkeys(range(len(BUTTONS)), math.inf)

    def request(self, now: float, buttons: Sequence[float], engaged: bool) -> str | None:
        """What `buttons`, in the order of `BUTTONS`, ask for at `now` seconds, if anything."""
        self._due = {
            index: math.inf if engaged else self._due.get(index, now + HOLD)
            for index, value in enumerate(buttons)
            if _MEANINGS[index] and value > _PRESSED
        }
        ripe = {_MEANINGS[index] for index, due in self._due.items() if due <= now}
        if not ripe:
            return None
        held = {_MEANINGS[index] for index in self._due}
        self._due = dict.fromkeys(self._due, math.inf)
        return ripe.pop() if len(held) == 1 else None  # A fist around the controller means neither.


def episode_line(begun: bool, engaged: bool, kept: int) -> str:
    """What to tell the operator: how things stand, and what the buttons would do."""
    if not begun:
        return f"Kept {kept}. Engage to begin."
    return (
        f"Episode {kept + 1}." if engaged else "Hold a trigger to keep this episode, or a grip to discard it."
    )
