"""What the person is asked to do, and when."""

import math
from typing import NamedTuple

GET_READY = 5.0
"""Seconds before each step, in which to read it and get into place."""


class Step(NamedTuple):
    """One pose or movement."""

    name: str
    seconds: float
    text: str


STEPS = (
    Step("stand", 3.0, "Stand still and look ahead, with your arms hanging and your shoulders relaxed."),
    Step("T-pose", 3.0, "Hold your arms straight out to the sides, palms down, wrists straight."),
    Step("wrists", 8.0, "Point your forearms ahead and keep them still. Circle your hands at the wrists."),
    Step("elbows", 10.0, "Press your elbows to your sides. With stiff wrists, draw big forearm circles."),
    Step("arms", 18.0, "Lock your elbows and wrists. Circle your arms: out to shoulder height, ahead, down."),
    Step("head", 6.0, "Let your arms hang. Slowly nod, then shake your head."),
)


class Guide:
    """The steps against the clock. A headset knows where the eyes are, so it needs no head step."""

    def __init__(self, headset: bool) -> None:
        self.steps = STEPS[:-1] if headset else STEPS
        self.seconds = sum(GET_READY + step.seconds for step in self.steps)

    def at(self, elapsed: float) -> tuple[str, str]:
        """The instruction at `elapsed` seconds, and the countdown that goes with it."""
        for number, step in enumerate(self.steps, 1):
            if elapsed < GET_READY + step.seconds or number == len(self.steps):
                break
            elapsed -= GET_READY + step.seconds
        ready = elapsed < GET_READY
        left = max(math.ceil(GET_READY - elapsed + (0 if ready else step.seconds)), 0)
        return f"{number}/{len(self.steps)} {step.text}", f"{'Get ready' if ready else 'Keep it up'}: {left}"
