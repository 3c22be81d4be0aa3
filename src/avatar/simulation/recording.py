"""A session's episodes as the messages that the live graph would have published."""

import time
from functools import partial

import numpy as np

from avatar.core.roles import ROLES
from avatar.core.types import Array, PathName
from avatar.core.user import User
from avatar.episodes.collection import Collection
from avatar.episodes.notes import Notes
from avatar.formats.bag import transforms
from avatar.formats.bag.images import JPEG_FORMAT
from avatar.formats.bag.messages import JOY, NANOSECOND, STRING, TF, header, serialise, typestore
from avatar.formats.bag.writer import calibration_message
from avatar.formats.image import Image
from avatar.pipeline import Poses
from avatar.simulation.cameras import DISTORTION, FRAME_RATE, HEIGHT, WIDTH, lens_matrices
from avatar.simulation.dynamics import Simulation
from avatar.simulation.gripper import open_fingers
from avatar.trackers.driver import Sample

_SPACE, _WORLD = "/avatar", "avatar/world"
_TRACKERS, _BODY, _BUTTONS, _CALIBRATION, _STATE, _COMMAND = (
    f"{_SPACE}/{name}"
    for name in ("trackers", "body", "buttons", "calibration", "robot/joint_states", "robot/joint_command")
)
_JOINTS, _JPEG, _LENS = (
    f"sensor_msgs/msg/{name}" for name in ("JointState", "CompressedImage", "CameraInfo")
)
_FLOAT = "std_msgs/msg/Float64"
_RAW = [f"avatar/tracker/{role}" for role in ROLES]
_NONE = np.zeros(0)


class SessionRecorder:
    """Times are seconds on the session's clock. The messages are put together in the collection's thread."""

    def __init__(self, folder: PathName, simulation: Simulation, cameras: list[str]) -> None:
        self._simulation, self._epoch = simulation, time.time_ns() - time.monotonic_ns()
        robot, task = simulation.robot, simulation.task
        self._cameras = {name: f"{_SPACE}/robot/cameras/{name}" for name in cameras}
        self._grippers = [f"{_SPACE}/{arm.side}_gripper" for arm in robot.arms]
        notes = Notes(
            robot.tree.name,
            robot.joints,
            _STATE,
            _COMMAND,
            fingers=open_fingers(robot),
            cameras={name: f"{topic}/image_raw/compressed" for name, topic in self._cameras.items()},
            fps=FRAME_RATE,
            task=task.name if task else "",
            instruction=task.instruction if task else "",
        )
        self.notes, self.collection = notes, Collection(folder, notes, _SPACE)
        self._topics = {_TRACKERS: TF, _BODY: TF, _BUTTONS: JOY, _CALIBRATION: STRING}
        self._topics |= dict.fromkeys((_STATE, _COMMAND), _JOINTS) | dict.fromkeys(self._grippers, _FLOAT)
        self._topics |= dict.fromkeys(notes.cameras.values(), _JPEG)
        self._topics |= {f"{topic}/camera_info": _LENS for topic in self._cameras.values()}
        self._buttons: tuple[float, ...] = ()
        self._began = 0

    def stamp(self, seconds: float) -> int:
        """Nanoseconds since 1970."""
        return self._epoch + round(seconds / NANOSECOND)

    def start(self, now: float, seed: int, user: User) -> None:
        """Open an episode."""
        self._began, self._buttons = self.stamp(now), ()
        self.collection.start(self._began, self._topics, seed=seed)
        self.calibration(now, user)
        for name, topic in self._cameras.items():
            lens = partial(_lens, self._began, name, lens_matrices(self._simulation, name))
            self.collection.write(f"{topic}/camera_info", self._began, lens)

    def calibration(self, now: float, user: User) -> None:
        """Note whose the trackers are from here on."""
        self.collection.write(_CALIBRATION, self.stamp(now), partial(calibration_message, user))

    def operator(self, sample: Sample, body: Poses) -> None:
        """Add the raw trackers, the solved body, and the buttons if they have changed."""
        stamp, write = self.stamp(sample.time), self.collection.write
        if sample.buttons != self._buttons:
            self._buttons, values = sample.buttons, np.array(sample.buttons, np.float32)
            pressed = (values > 1 / 2).astype(np.int32)
            write(
                _BUTTONS, stamp, partial(serialise, JOY, header=header(stamp), axes=values, buttons=pressed)
            )
        write(_TRACKERS, stamp, partial(transforms.encode, stamp, _WORLD, _RAW, sample.frame))
        write(_BODY, stamp, partial(_body, stamp, body))

    def robot(self, now: float, command: dict[str, float] | None, closed: Array) -> None:
        """Add the robot's state, and what it and its grippers `(arms,)` are being told, if anything."""
        stamp, write, simulation = self.stamp(now), self.collection.write, self._simulation
        write(_STATE, stamp, partial(_joints, stamp, simulation.joints, *simulation.state))
        if command:
            write(_COMMAND, stamp, partial(_joints, stamp, list(command), np.array(list(command.values()))))
            for topic, value in zip(self._grippers, closed.tolist(), strict=True):
                if not np.isnan(value):
                    write(topic, stamp, partial(serialise, _FLOAT, data=value))

    def images(self, images: dict[str, Image]) -> None:
        """Add the cameras' views, unless they were taken before the episode began."""
        for name, image in images.items():
            if (stamp := self.stamp(image.time)) >= self._began:
                data, about = np.frombuffer(image.jpeg, np.uint8), header(stamp, _frame(name))
                message = partial(serialise, _JPEG, header=about, format=JPEG_FORMAT, data=data)
                self.collection.write(self.notes.cameras[name], stamp, message)


def _frame(camera: str) -> str:
    return f"avatar/robot/cameras/{camera}"


def _body(stamp: int, body: Poses) -> bytes:
    folders = ("body" if tracked else "estimate" for tracked in body.tracked)
    names = [f"avatar/{folder}/{role}" for folder, role in zip(folders, ROLES, strict=True)]
    return transforms.encode(stamp, _WORLD, names, body.frame)


def _joints(stamp: int, names: list[str], q: Array, velocity: Array = _NONE, effort: Array = _NONE) -> bytes:
    return serialise(_JOINTS, header=header(stamp), name=names, position=q, velocity=velocity, effort=effort)


def _lens(stamp: int, camera: str, matrices: dict[str, Array]) -> bytes:
    whole = typestore().types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    size = {"width": WIDTH, "height": HEIGHT, "binning_x": 0, "binning_y": 0, "roi": whole}
    return serialise(
        _LENS, header=header(stamp, _frame(camera)), distortion_model=DISTORTION, **size, **matrices
    )
