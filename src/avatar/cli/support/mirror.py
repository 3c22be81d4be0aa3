"""A wearer who also sees their own arms and an overlay, in the headset and on a page."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from avatar.body.calibration.guide import PATIENCE
from avatar.cli.support.wearer import Wearer
from avatar.core.roles import ELBOW
from avatar.core.user import User
from avatar.pipeline import Avatar, Poses
from avatar.trackers.driver import Sample
from avatar.trackers.overlay import GREEN, Ball, Overlay
from avatar.trackers.rig import Rig
from avatar.viewer.guide import GuidePage
from avatar.viewer.stage import Stage

REACHED, SOUGHT, UNTRACKED = GREEN, (255, 160, 30), (230, 50, 50)
"""The colours of the ball that the hand follows."""

_ABOUT = "You are teaching the avatar your own elbows. Follow the instructions here or in your headset."


class Mirror(Wearer):
    """Use it within `with stage.running():`.

    Attributes:
        user: As their file has them. `worn` adds the devices' usual offsets.
        strapped: The row of a controller that is no longer in its hand, if any.
        poses: The body as last solved, with no measured elbow. None before the first frame.
        entered: Whether Enter was pressed on the page.
    """

    def __init__(self, rig: Rig, stage: Stage, user: User) -> None:
        super().__init__(rig)
        self.user, self.entered = user, False
        self.strapped: int | None = None
        self.poses: Poses | None = None
        self._avatar, self._overlay = Avatar(self.worn), Overlay()
        self._page = GuidePage(stage, rig, _ABOUT)
        stage.hud.explain(SOUGHT, "The ball to reach for")
        stage.hud.explain(REACHED, "Your hand is on it")
        stage.hud.explain(UNTRACKED, "Your hand or elbow is not tracked")
        stage.command("go on", "enter", lambda: setattr(self, "entered", True))

    @property
    def worn(self) -> User:
        """The user, as the trackers sit on them now."""
        return self.rig.mounting.applied_to(self.user)

    def say(self, instruction: str, detail: str = "") -> None:
        """The page shows it too."""
        super().say(instruction, detail)
        self._display_now(prompt=f"{instruction}\n{detail}".strip())

    def show(self, balls: Sequence[Ball] = (), progress: float = math.nan) -> None:
        """Draw these balls, in the calibrated world, and a bar from 0 to 1."""
        self._display_now(balls=balls, progress=progress)

    def read(self, patience: float = PATIENCE) -> list[Sample]:
        """The body follows what is read."""
        samples = super().read(patience)
        if self.worn != self._avatar.user:
            self._avatar = Avatar(self.worn)
        for sample in samples:
            frame = sample.frame.copy()
            frame[ELBOW:] = np.nan
            if self.strapped is not None:
                frame[self.strapped] = np.nan
            self.poses = self._avatar.step(sample.time, frame)
        self._display_now()
        return samples

    def _display_now(self, **changes: Any) -> None:
        self._overlay = replace(self._overlay, **changes)
        self._page.show(self._overlay, self.user, self.poses)
