"""What the person is asked to do, and when."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from avatar.core.recording import Recording
from avatar.core.types import Array

GET_READY = 5.0
"""Seconds before each step, in which to read it and get into place."""
PATIENCE = 10.0
"""Seconds without a pose after which a guided session gives up."""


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
    Step("arms", 18.0, "Lock elbows and wrists. Circle your arms: out to shoulder height, ahead, down."),
    Step("head", 8.0, "Let your arms hang. Slowly nod, and then shake your head."),
)
ALIGN = Step("align", 15.0, "Hold the two trackers firmly together. Slowly move and turn them every way.")


def steps_for(exact: Collection[str]) -> Sequence[Step]:
    """A headset knows where the eyes are, so its wearer skips the last step."""
    return STEPS[:-1] if "head" in exact else STEPS


def cue(steps: Sequence[Step], elapsed: float) -> tuple[str, str] | None:
    """The instruction at `elapsed` seconds and the countdown that goes with it, or None after the end."""
    for number, step in enumerate(steps, 1):
        if elapsed < GET_READY + step.seconds:
            stage, end = (
                ("Get ready", GET_READY) if elapsed < GET_READY else ("Now", GET_READY + step.seconds)
            )
            return f"{number}/{len(steps)} {step.text}", f"{stage}: {math.ceil(end - elapsed)}"
        elapsed -= GET_READY + step.seconds
    return None


class Guide:
    """Leads a person through `steps` at the pace of the frames that it is given, and records them.

    `say(instruction, countdown, fresh)` is called when either text changes; `fresh` if the first has.
    """

    def __init__(self, steps: Sequence[Step], say: Callable[[str, str, bool], object]) -> None:
        self.steps, self.done, self._say = steps, False, say
        self._times: list[float] = []
        self._frames: list[Array] = []
        self._clock, self._said = 0.0, ("", "")

    def add(self, time: float, frame: Array) -> None:
        """Go on by one frame `(8, 7)`, at `time` in seconds. Once `done`, it is ignored."""
        if self.done:
            return
        step, self._clock = time - self._clock, time
        jumped = not 0.0 <= step <= PATIENCE  # the clock did: the wearer has not skipped a pose
        self._times.append(self._times[-1] + (0.0 if jumped else step) if self._times else 0.0)
        self._frames.append(frame)
        now = cue(self.steps, self._times[-1])
        self.done = now is None
        if now and now != self._said:
            self._say(*now, now[0] != self._said[0])
            self._said = now

    @property
    def recording(self) -> Recording:
        """All the frames so far, from time 0."""
        return Recording(np.array(self._times), np.array(self._frames))
