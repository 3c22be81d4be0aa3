"""One operator, one simulated robot and one task, from trackers to episodes. It knows no ROS and no page."""

import gc
import secrets
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from threading import Event, Thread
from typing import Protocol

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.types import Array, PathName
from avatar.episodes.buttons import EpisodeButtons, episode_line
from avatar.episodes.notes import FAILURE, KEPT, SUCCESS
from avatar.formats.image import Image
from avatar.pipeline import Avatar, Poses
from avatar.robots import Robot, Teleop
from avatar.robots.recorded import warm_up
from avatar.simulation.cameras import FRAME_RATE, Cameras
from avatar.simulation.dynamics import SEEDS, Simulation
from avatar.simulation.judge import Judge
from avatar.simulation.recording import SessionRecorder
from avatar.simulation.task import Task
from avatar.trackers.driver import Sample
from avatar.trackers.mounting import Mounting

PERIOD = 1 / 120
"""Seconds. The cameras take every fourth step, so each image has a state of the same moment."""
REQUESTS = ("engage", "disengage", "repose", "start", "keep", "discard", "reset")
DISCARDED = "discarded"

_STEPS_A_FRAME = round(1 / (PERIOD * FRAME_RATE))
_STEPS_A_STATUS = 12  # a tenth of a second
_LONGEST_STALL = 12  # frames. After a longer one the clock skips on, rather than catch up.
_SWITCH_INTERVAL = 0.001  # s that another thread may keep the control loop waiting; Python's own is 0.005


class Source(Protocol):
    """Trackers and buttons: devices, a mouse, or the scripted operator."""

    @property
    def mounting(self) -> Mounting:
        """How its trackers sit on the body."""

    def read(self, timeout: float) -> list[Sample]:
        """What has come since the last call, stamped on `time.monotonic`."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What there is to show of one moment. Poses are in the robot's room frame.

    Attributes:
        time: Seconds.
        poses: `(parts, 7)`.
        joints: The measured values of `robot.joints`.
        status: The robot's, in a line. `episode` is the task's and the recording's.
        reached: How many of the task's goals have been reached.
        body: The operator, in their own world, once they have been seen.
    """

    time: float
    poses: Array
    joints: Array
    status: str
    episode: str
    engaged: bool
    recording: bool
    reached: int
    body: Poses | None
    robot: Robot

    @property
    def tools(self) -> Array:
        """`T_room_tool` `(arms, 7)`."""
        return self.robot.hands(self.joints)


class Session:
    """Engaging starts an episode. Success, `keep` or `discard` ends it, disengages, and lays out the next.

    Use it in a `with` block. Any thread may set `source`, call `request`, and read `snapshot` and `images`.

    Args:
        avatar: Solves the operator's body. By default, a person of usual size.
        seed: Places the first episode's objects; each further one takes the next. By default, random.
        record: The folder of the bags and the LeRobot data set.
        cameras: Whether they are drawn.
        episodes: How many to keep before `finished` is set.

    Attributes:
        source: Whom the robot follows. Changing it disengages.
        images: Each camera's newest view.
        outcomes: Of each episode so far: `success`, `failure`, `kept` or `discarded`.
        finished: Set when there are enough episodes, or the loop has failed. Setting it stops the loop.
    """

    def __init__(
        self,
        robot: Robot,
        task: Task,
        avatar: Avatar | None = None,
        seed: int | None = None,
        record: PathName | None = None,
        cameras: bool = True,
        episodes: int | None = None,
    ) -> None:
        self.simulation = Simulation(robot, task=task)
        self.robot, self.task, self.parts = self.simulation.robot, task, self.simulation.parts
        self._avatar = avatar or Avatar()
        self._user, self._mounting, self._episodes = self._avatar.user, Mounting(), episodes
        self.seed = secrets.randbelow(SEEDS) if seed is None else seed
        self.source: Source | None = None
        self._source: Source | None = None
        self._body: Poses | None = None
        self.images: dict[str, Image] = {}
        self.outcomes: list[str] = []
        self.finished, self._requests = Event(), deque[str]()
        self._start, self._steps, self._heard, self._real_time = time.monotonic(), 0, 0.0, False
        self._buttons, self._notice = EpisodeButtons(), ""
        self.teleop = Teleop(self.robot, self._user)
        self._lay_out()
        with ExitStack() as closing:
            self.recorder = self.cameras = None
            if record is not None:
                self.recorder = SessionRecorder(record, self.simulation, self.simulation.cameras * cameras)
                closing.callback(self.recorder.collection.close)
            if cameras:
                self.cameras = Cameras(self.simulation, self._receive)
                closing.callback(self.cameras.close)
            self._closing = closing.pop_all()
        self.snapshot = self._snapshot()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    @property
    def time(self) -> float:
        """Of the next step, in seconds. While `running`, it keeps up with `time.monotonic`."""
        return self._start + self._steps * PERIOD

    @property
    def kept(self) -> int:
        """How many episodes have been."""
        return len(self.outcomes) - self.outcomes.count(DISCARDED)

    def request(self, name: str) -> None:
        """Ask for one of `REQUESTS`, at the next step. A refusal appears in the snapshot's `episode`."""
        if name not in REQUESTS:
            raise AvatarError(f"there is no request {name!r}; there are {', '.join(REQUESTS)}")
        self._requests.append(name)

    def step(self) -> None:
        """Go on by one `PERIOD`."""
        self._listen()
        now, teleop, simulation = self._now, self.teleop, self.simulation
        if teleop.engaged and not self._open:
            self._begin()
        teleop.measure(now, simulation.positions)
        command = None
        if (q := teleop.step(now)) is not None:
            command = dict(zip(self.robot.joints, q.tolist(), strict=True)) | teleop.grippers()
            simulation.command(command)
        if self.recorder:
            if self.recorder.collection.lost:
                raise AvatarError(self.recorder.collection.lost)
            self.recorder.robot(self.time, command, teleop.closed)
        if self.cameras and not self._steps % _STEPS_A_FRAME:
            self.cameras.capture(self.time, wait=not self._real_time)
        simulation.advance(PERIOD)
        self._steps += 1
        self._judge.watch(PERIOD)
        if self._judge.succeeded:
            self._end(SUCCESS)
        self.snapshot = self._snapshot()

    @contextmanager
    def running(self) -> Iterator[None]:
        """Step in real time, in a thread, until the block ends or `finished` is set. Its error is raised."""
        errors: list[Exception] = []

        def loop() -> None:
            try:
                self._keep_time()
            except Exception as error:
                errors.append(error)
            self.finished.set()

        warm_up(self.robot)
        gc.freeze()  # else each full collection walks Numba's objects, and stalls the loop
        thread, usual = Thread(target=loop, name="control"), sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_INTERVAL)
        thread.start()
        try:
            yield
        finally:
            self.finished.set()
            thread.join()
            sys.setswitchinterval(usual)
        if errors:
            raise errors[0]

    def _keep_time(self) -> None:
        self._real_time = True
        while not self.finished.is_set():
            late = time.monotonic() - self.time
            if late > _LONGEST_STALL / FRAME_RATE:
                self._steps += _STEPS_A_FRAME * int(late * FRAME_RATE)
            time.sleep(max(-late, 0))
            self.step()

    @property
    def _now(self) -> float:
        """The controller's time, which a late step must not put before the newest sample's."""
        return max(self.time, self._heard)

    def _listen(self) -> None:
        if (source := self.source) is not self._source:
            self._source = source
            self.teleop.disengage("the operator changed")
        if source is not None:
            samples = source.read(0)
            if samples and (mounting := source.mounting) != self._mounting:
                self._mount(mounting)
            for sample in samples:
                self._follow(sample)
        while self._requests:
            with self._refusable():
                self._answer(self._requests.popleft())

    def _mount(self, mounting: Mounting) -> None:
        user = mounting.applied_to(self._user)
        self._avatar, self._mounting = self._avatar.fresh(user), mounting
        self.teleop.set_user(user)
        if self.recorder:
            self.recorder.calibration(self.time, user)

    def _follow(self, sample: Sample) -> None:
        self._avatar.learning = not self.teleop.engaged
        self._heard, self._body = max(self._heard, sample.time), self._avatar.step(sample.time, sample.frame)
        self.teleop.observe(sample.time, self._body.frame, self._body.tracked)
        with self._refusable():
            self.teleop.press(self._now, sample.buttons)
        if request := self._buttons.request(sample.time, sample.buttons, self.teleop.engaged):
            self.request(request)
        if self.recorder:
            self.recorder.operator(sample, self._body)

    @contextmanager
    def _refusable(self) -> Iterator[None]:
        try:
            yield
        except AvatarError as error:
            self._notice = f"Refused: {error}."

    def _answer(self, request: str) -> None:
        match request:
            case "engage":
                self.teleop.engage(self._now)
            case "disengage":
                self.teleop.disengage()
            case "repose":
                self.teleop.repose()
            case "start" if not self._open:
                self._begin()
            case "keep" if not (self._open and self._moved):
                raise AvatarError("there is nothing to keep, since the robot has not been engaged")
            case "keep":
                self._end(FAILURE if self.task.goals else KEPT)
            case "discard" | "reset":
                self._end(DISCARDED)

    def _begin(self) -> None:
        self._open, self._notice = True, ""
        if self.recorder:
            self.recorder.start(self.time, self.seed, self._avatar.user)

    def _end(self, outcome: str) -> None:
        if self._open:
            self.outcomes.append(outcome)
            self._notice = f"Last episode: {outcome}."
        if self.recorder and outcome == DISCARDED:
            self.recorder.collection.discard()
        elif self.recorder:
            if self.cameras:
                self.cameras.finish()
            self.recorder.collection.keep(outcome)
        if self.kept == self._episodes:
            self.finished.set()
        self.seed += 1
        self._lay_out()

    def _lay_out(self) -> None:
        """The robot jumps home, which no controller could follow, so it gets a new one."""
        self.simulation.reset(self.seed)
        teleop = Teleop(self.robot, self._avatar.user)
        teleop.scale, teleop.speed = self.teleop.scale, self.teleop.speed
        self._judge, self.teleop, self._status = Judge(self.simulation), teleop, teleop.status
        self._open = self._moved = False

    def _receive(self, images: dict[str, Image]) -> None:
        self.images = images
        if self.recorder:
            self.recorder.images(images)

    def _snapshot(self) -> Snapshot:
        teleop, positions = self.teleop, self.simulation.positions
        if not (teleop.engaged and self._moved and self._steps % _STEPS_A_STATUS):  # It is slow to word.
            self._status = teleop.status
        self._moved |= teleop.engaged
        words = [self.task.instruction, episode_line(self._open, teleop.engaged, self.kept), self._notice]
        words.append(self.recorder.collection.behind if self.recorder else "Nothing is being saved.")
        return Snapshot(
            time=self.time,
            poses=self.simulation.poses,
            joints=np.array([positions[joint] for joint in self.robot.joints]),
            status=self._status,
            episode=" ".join(filter(None, words)),
            engaged=teleop.engaged,
            recording=self._open,
            reached=self._judge.reached,
            body=self._body,
            robot=self.robot,
        )
