"""One avatar's state behind the page: who moves it, how it is solved, and where it has walked."""

from dataclasses import replace

import numpy as np

from avatar.core.roles import ELBOW, HAND
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry.poses import IDENTITY
from avatar.pipeline import Avatar, Method
from avatar.pipeline.predictor import ModelLike
from avatar.scene.layout import Layout
from avatar.scene.world import Scene
from avatar.trackers.synthetic.manual import POSING_KEYS, ManualBody
from avatar.viewer.sources import Source


class AvatarState:
    """While `tracking`, the source moves the body. Otherwise the keyboard and mouse do, through `manual`.

    Attributes:
        poses: The body now.
        true_elbows: `(2, 3)` as the source measured them; NaN if it did not.
        fuse: Whether the solver is given those.
        buttons: `(N, 6)` a live source's, since the step before.
        walking: Whether those walk and grasp. Beside a robot they drive that instead.
        avatar: Solves the manual body. The source has one of its own, with the same settings.
    """

    def __init__(self, source: Source, layout: Layout, user: User, model: ModelLike, method: Method) -> None:
        self.source, self.scene, self.manual = source, Scene(layout), ManualBody(user)
        self.tracking, self.fuse, self.walking = True, source.live, True
        self.true_elbows = np.full((2, 3), np.nan)
        self.buttons: Array | tuple[()] = ()
        self.user, self.avatar = user, self._new_avatar(user, model, method)
        self.poses = self.avatar.step(0.0, self.manual.goal)
        self.configure()

    def configure(
        self, user: User | None = None, model: ModelLike = None, method: Method | None = None
    ) -> None:
        """Change what is given, and solve afresh. If that raises, nothing has changed."""
        user, method = user or self.user, method or self.avatar.method
        self.avatar = self._new_avatar(user, model or self.avatar.predictor.model, method)
        if user.size != self.user.size:
            self.manual.resize(user)
        self.user = user
        self.source.restart(user, lambda own: Avatar(own, self.avatar.predictor.model, method), self.fuse)
        if not self.tracking:
            self.source.track(False)

    def track(self, tracking: bool) -> None:
        """Hand the body to the source, or take it over in the pose that it has."""
        if tracking != self.tracking:
            self.tracking = tracking
            self.source.track(tracking)
            self.manual.take_over(self.body)
            self.true_elbows[:] = np.nan
            self.avatar = self._new_avatar(self.user, self.avatar.predictor.model, self.avatar.method)

    def press(self, key: str) -> None:
        """Pass a key to the manual body. One that poses the body switches tracking off."""
        if key in POSING_KEYS:
            self.track(False)
        self.manual.press(key)

    @property
    def body(self) -> Array:
        """The frame `(8, 7)` of the body as drawn. A hand stops short of a target out of reach."""
        frame = self.poses.frame
        frame[HAND:ELBOW, :3] = self.poses.wrists
        return frame

    def step(self, now: float) -> None:
        """Solve what has fallen due, then walk and grasp."""
        posed, keys = self.manual.step(now)
        moment = self.source.read()
        if moment and not self.source.live:
            self.tracking = True  # if it was off, the timeline has been moved
        if not self.tracking:
            self.poses = self.avatar.step(now, posed)
        elif moment:
            self.poses, self.true_elbows = moment.poses, moment.true_elbows
        self.buttons = moment.buttons if moment else ()
        self.manual.solved = self.body
        self.scene.press(now, keys, "keyboard")
        for buttons in self.buttons if self.walking else ():
            self.scene.press(now, buttons)
        self.scene.step(now, self.manual.solved)

    @staticmethod
    def _new_avatar(user: User, model: ModelLike, method: Method) -> Avatar:
        # Manual poses are calibrated ones, and have the user's size.
        return Avatar(replace(user, offsets={}, world=IDENTITY, estimated=False), model, method)
