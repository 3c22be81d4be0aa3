"""Where the page's motion comes from: a recording, our generator, or a tracking device."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from avatar.body.calibrated import calibrated, followed_by
from avatar.core.recording import Recording
from avatar.core.roles import ELBOW
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry.poses import IDENTITY
from avatar.pipeline import Avatar, Poses, Targets, user_for
from avatar.trackers.overlay import Overlay
from avatar.trackers.simulated import simulate
from avatar.viewer.displays.trackers import TrackersDisplay
from avatar.viewer.stage import Stage
from avatar.viewer.timeline import Timeline

if TYPE_CHECKING:
    from avatar.trackers.rig import Rig

_DEMO_SECONDS = 45.0
_BLOCK = 256  # frames solved at a time: well within one drawn frame
_BLOCKS_A_TICK = 16  # so that the page still answers on the way to a frame far ahead

AvatarMaker = Callable[[User], Avatar]


class Moment(NamedTuple):
    """A solved frame, the measured elbows `(2, 3)` or NaN, and the buttons `(N, 6)` since the last moment."""

    poses: Poses
    true_elbows: Array
    buttons: Array | tuple[()] = ()


class Source(ABC):
    """Solved frames, as they fall due.

    Attributes:
        live: Whether a person is being tracked now. Their buttons then count, and so do their elbows.
        about: What the page shows, in a sentence.
        learning: As `Avatar.learning`.
    """

    live, learning = False, True
    about: str

    @abstractmethod
    def restart(self, user: User, make_avatar: AvatarMaker, fuse: bool) -> None:
        """Solve afresh, for this person. With `fuse`, the solver is given the measured elbows."""

    @abstractmethod
    def read(self) -> Moment | None:
        """The newest moment, if there is a new one."""

    @abstractmethod
    def track(self, tracking: bool) -> None:
        """Called when tracking is switched on or off."""

    @abstractmethod
    def learnt_user(self) -> User:
        """The person, with all that has been learnt of them so far."""

    def display(self, overlay: Overlay) -> None:  # noqa: B027
        """Show this to the person being tracked, if there is one."""


class Recorded(Source):
    """A recording, under a timeline. It is solved from its start, so a frame is what `avatar solve` gives."""

    about = "The body that avatar solve finds for this file, from its head, hands and any chest."

    def __init__(self, stage: Stage, recording: Recording) -> None:
        self.timeline = Timeline(stage, recording.time)
        self._stage, self._recording = stage, recording
        self._solved: list[Poses] = []
        self._shown = -1

    def restart(self, user: User, make_avatar: AvatarMaker, fuse: bool) -> None:
        """Forget what was solved."""
        user = user_for(self._recording, user)
        self._avatar, self._user, self._fuse = make_avatar(user), user, fuse
        self._solved, self._shown = [], -1

    def read(self) -> Moment | None:
        """The timeline's frame, once all before it have been solved."""
        index = self.timeline.index
        if index == self._shown:
            return None
        block, row = divmod(index, _BLOCK)
        self._avatar.learning = self.learning
        for number in range(len(self._solved), block + 1)[:_BLOCKS_A_TICK]:
            part = self._recording[number * _BLOCK : (number + 1) * _BLOCK]
            self._solved.append(
                self._avatar.step(part.time, (part if self._fuse else part.withheld()).frames)
            )
        if block >= len(self._solved):
            self._stage.hud.show(prompt="Solving up to this frame…", progress=len(self._solved) / (block + 1))
            return None
        self._stage.hud.show(prompt="", progress=None)
        self._shown = index
        measured = calibrated(replace(self._recording[index : index + 1], user=self._user))
        return Moment(_row(self._solved[block], row), _elbows(measured))

    def learnt_user(self) -> User:
        """As far as the recording has been solved."""
        return self._avatar.user

    def track(self, tracking: bool) -> None:
        """Play or pause."""
        self.timeline.play(tracking)
        self._shown = -1 if tracking else self.timeline.index


class Generated(Recorded):
    """The simulated person."""

    about = "A generated person. Only the head, chest and hands are tracked: avatar finds the elbows."

    def __init__(self, stage: Stage, seed: int = 0) -> None:
        super().__init__(stage, simulate(seed=seed, duration=_DEMO_SECONDS))
        self._seed = seed

    def restart(self, user: User, make_avatar: AvatarMaker, fuse: bool) -> None:
        """Make the same gestures at this person's size."""
        user = replace(user, offsets={}, world=IDENTITY, estimated=False)
        self._recording = simulate(user, seed=self._seed, duration=_DEMO_SECONDS)
        super().restart(user, make_avatar, fuse)


class Live(Source):
    """Tracking devices. A headset is shown the arms."""

    live = True
    about = "Your own movement, from the trackers. avatar finds the joints that they do not measure."

    def __init__(self, stage: Stage, rig: "Rig") -> None:
        self._rig, self._user = rig, User.from_height()
        TrackersDisplay(stage, rig)

    def restart(self, user: User, make_avatar: AvatarMaker, fuse: bool) -> None:
        """Use this person's calibration, and the device's usual offsets where they have none."""
        # The offsets change as controllers give way to hands, so they are applied here.
        self._avatar = make_avatar(replace(user, offsets={}, world=IDENTITY))
        self._user, self._fuse = user, fuse

    def read(self) -> Moment | None:
        """Solve all that has arrived."""
        samples = [(sample.time, sample.frame, sample.buttons) for sample in self._rig.read(timeout=0)]
        if not samples:
            return None
        time, frames, buttons = map(np.array, zip(*samples, strict=True))
        due = calibrated(Recording(time, frames, self._rig.mounting.applied_to(self._user)))
        self._avatar.learning = self.learning
        poses = _row(self._avatar.step(time, (due if self._fuse else due.withheld()).frames), -1)
        self._rig.show(poses.shoulders, poses.elbows, poses.wrists, self._user)
        return Moment(poses, _elbows(due), buttons)

    def learnt_user(self) -> User:
        """What has been learnt comes on top of the device's usual offsets."""
        learnt = self._avatar.user
        return followed_by(self._rig.mounting.applied_to(self._user), learnt.offsets).resized(learnt.size)

    def track(self, tracking: bool) -> None:
        """The device is read either way, so that nothing piles up."""

    def display(self, overlay: Overlay) -> None:
        """Draw it in the headset."""
        self._rig.display(overlay, self._user)


def _row(poses: Poses, row: int) -> Poses:
    aims = poses.targets
    size = None if aims.size is None else aims.size[row]
    targets = Targets(aims.frame[row], aims.tracked[row], aims.covariance[row], size)
    return Poses(float(np.asarray(poses.time)[row]), poses.joints[row], poses.arms[row], targets)


def _elbows(recording: Recording) -> Array:
    return recording.frames[-1, ELBOW : ELBOW + 2, :3].copy()
