"""Where the page's motion comes from: a recording, our generator, or a tracking device."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from avatar.body.calibrated import calibrated
from avatar.core.recording import Recording
from avatar.core.user import User
from avatar.pipeline import Poses, user_for
from avatar.trackers.simulated import simulate
from avatar.viewer.stage import PANEL_PERIOD, Stage, set_value
from avatar.viewer.timeline import Timeline

if TYPE_CHECKING:
    from avatar.trackers.rig import Rig

_RUN_UP = 2.0  # seconds that are solved before a frame that was jumped to, since the solver has a memory
_DEMO_SECONDS = 45.0


class Source(ABC):
    """Calibrated frames, as they fall due.

    Attributes:
        live: Whether a person is being tracked now. Their buttons then count, and so do their elbows.
    """

    live = False

    @abstractmethod
    def fit(self, user: User) -> None:
        """Serve this person from now on."""

    @abstractmethod
    def read(self) -> Recording | None:
        """The frames since the last call, if there are any."""

    @abstractmethod
    def track(self, tracking: bool) -> None:
        """Called when tracking is switched on or off."""

    @abstractmethod
    def show(self, poses: Poses) -> None:
        """Called with what the frames last read were solved to."""


class Recorded(Source):
    """A recording, under a timeline."""

    def __init__(self, stage: Stage, recording: Recording) -> None:
        self.timeline = Timeline(stage, recording.time)
        self._raw = self._recording = recording
        self._shown = -1

    def fit(self, user: User) -> None:
        """Calibrate the recording as `avatar solve` would for this user."""
        self._recording, self._shown = replace(self._raw, user=user_for(self._raw, user)), -1

    def read(self) -> Recording | None:
        """Every frame up to the timeline's, so that the solver sees what it would see live."""
        index, time = self.timeline.index, self._recording.time
        if index == self._shown:
            return None
        start = int(np.searchsorted(time, time[index] - _RUN_UP))
        if start <= self._shown < index:
            start = self._shown + 1
        self._shown = index
        return calibrated(self._recording[start : index + 1])

    def track(self, tracking: bool) -> None:
        """Play or pause."""
        self.timeline.play(tracking)
        self._shown = -1 if tracking else self.timeline.index

    def show(self, poses: Poses) -> None:
        """A recording has no use for them."""


class Generated(Recorded):
    """The simulated person."""

    def __init__(self, stage: Stage, seed: int = 0) -> None:
        super().__init__(stage, simulate(seed=seed, duration=_DEMO_SECONDS))
        self._seed = seed

    def fit(self, user: User) -> None:
        """Make the same gestures at this person's size."""
        self._recording, self._shown = simulate(user, seed=self._seed, duration=_DEMO_SECONDS), -1


class Live(Source):
    """Tracking devices, with the state of each role on the panel."""

    live = True

    def __init__(self, stage: Stage, rig: "Rig") -> None:
        self._rig, self._user = rig, User.from_height()
        with stage.gui.add_folder("Trackers"):
            self._health = stage.gui.add_text("State", "", multiline=True, disabled=True)
        stage.every_frame(self._report, period=PANEL_PERIOD)

    def fit(self, user: User) -> None:
        """Use this person's calibration, and the device's usual offsets where they have none."""
        self._user = user

    def read(self) -> Recording | None:
        """All that has arrived."""
        samples = [(sample.time, sample.frame, sample.buttons) for sample in self._rig.read(timeout=0)]
        if not samples:
            return None
        time, frames, buttons = map(np.array, zip(*samples, strict=True))
        return calibrated(Recording(time, frames, self._rig.mounting.applied_to(self._user), buttons))

    def track(self, tracking: bool) -> None:
        """The device is read either way, so that nothing piles up."""

    def show(self, poses: Poses) -> None:
        """Let a headset draw the arms."""
        self._rig.show(poses.shoulders, poses.elbows, poses.wrists, self._rig.mounting.applied_to(self._user))

    def _report(self, _now: float) -> None:
        roles = (f"{health.role}: {health.state}, {health.rate:.0f} Hz" for health in self._rig.report())
        set_value(self._health, "\n".join([self._rig.status, *roles]).strip())
