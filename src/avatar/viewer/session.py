"""One avatar's state behind the page: who moves it, how it is solved, and where it has walked."""

from dataclasses import replace

import numpy as np

from avatar.core.recording import Recording
from avatar.core.roles import ELBOW, HAND, SHOULDER
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry.poses import IDENTITY, pose
from avatar.pipeline import Avatar, Method, Poses, Targets
from avatar.pipeline.predictor import ModelLike
from avatar.scene.layout import Layout
from avatar.scene.world import Scene
from avatar.trackers.synthetic.manual import POSING_KEYS, ManualBody
from avatar.viewer.sources import Source


class Session:
    """While `tracking`, the source moves the body. Otherwise the keyboard and mouse do, through `manual`.

    Attributes:
        poses: The body now.
        true_elbows: `(2, 3)` as the source measured them; NaN if it did not.
        fuse: Whether the solver is given those.
    """

    def __init__(self, source: Source, layout: Layout, user: User, model: ModelLike, method: Method) -> None:
        self.source, self.scene, self.manual = source, Scene(layout), ManualBody(user)
        self.tracking, self.fuse = True, source.live
        self.true_elbows = np.full((2, 3), np.nan)
        self.user, self.avatar = user, self._new_avatar(user, model, method)
        self.poses = self.avatar.step(0.0, self.manual.goal)
        self.configure()

    def configure(
        self, user: User | None = None, model: ModelLike = None, method: Method | None = None
    ) -> None:
        """Change what is given, and solve afresh. If that raises, nothing has changed."""
        user = user or self.user
        self.avatar = self._new_avatar(
            user, model or self.avatar.predictor.model, method or self.avatar.method
        )
        if user.size != self.user.size:
            self.manual.resize(user)
        self.user = user
        self.source.fit(user)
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
        frame = self.poses.targets.frame.copy()
        frame[HAND : HAND + 2, :3] = self.poses.wrists
        frame[ELBOW : ELBOW + 2] = pose(self.poses.elbows)
        frame[SHOULDER : SHOULDER + 2] = pose(self.poses.shoulders)
        return frame

    def step(self, now: float) -> None:
        """Solve what has fallen due, then walk and grasp."""
        posed, keys = self.manual.step(now)
        due = self.source.read()
        if due is not None and not self.source.live and not self.tracking:
            self.tracking = True  # the timeline was moved
            self.configure()
            due = self.source.read()
        if not self.tracking:
            self.poses = self.avatar.step(now, posed)
        elif due is not None:
            self._follow(due)
        self.manual.solved = self.body
        self.scene.press(now, keys, "keyboard")
        if due is not None and due.buttons is not None and self.source.live:
            for buttons in due.buttons:
                self.scene.press(now, buttons)
        self.scene.step(now, self.manual.solved)

    def _follow(self, due: Recording) -> None:
        self.poses = _last(self.avatar.step(due.time, (due if self.fuse else due.withheld()).frames))
        self.true_elbows = due.frames[-1, ELBOW : ELBOW + 2, :3].copy()
        self.source.show(self.poses)

    @staticmethod
    def _new_avatar(user: User, model: ModelLike, method: Method) -> Avatar:
        # The source calibrates, since manual poses and the true elbows are in the calibrated frames.
        return Avatar(replace(user, offsets={}, world=IDENTITY), model, method)


def _last(poses: Poses) -> Poses:
    targets = Targets(poses.targets.frame[-1], poses.targets.tracked[-1], poses.targets.covariance[-1])
    return Poses(float(np.asarray(poses.time)[-1]), poses.joints[-1], poses.arms[-1], targets)
