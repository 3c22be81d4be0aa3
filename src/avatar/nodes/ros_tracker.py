"""Any ROS source on `trackers` and `buttons`: `PoseStamped` topics or TF frames, and `Joy`."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, cast

import numpy as np
from geometry_msgs.msg import PoseStamped
from numpy.typing import ArrayLike
from rclpy.exceptions import InvalidTopicNameException
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Joy
from tf2_msgs.msg import TFMessage

from avatar.core.errors import AvatarError
from avatar.core.merge import HOLD
from avatar.core.recording import empty_frames
from avatar.core.roles import BUTTONS, HAND, ROLES, SIDES
from avatar.core.types import Array
from avatar.geometry.frame_tree import chain, locate
from avatar.geometry.poses import IDENTITY, compose
from avatar.nodes.support.driver import DriverNode
from avatar.nodes.support.messages import from_pose, from_transform
from avatar.nodes.support.node import parameter, run
from avatar.nodes.support.streams import STREAM_IN
from avatar.trackers.axes import AXES, Pose
from avatar.trackers.cycle import Cycle
from avatar.trackers.driver import POLL, WORN, Driver, DriverSettings, Sample, frame_of
from avatar.trackers.mounting import GRIPS, SENSORS, VIVE, Mounting

_MOUNTINGS = {"none": Mounting(), "sensors": SENSORS, "grips": GRIPS, "vive": VIVE}
_TF = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)
_TF_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_CONTROL = re.compile(r"(-?axis)?(\d+)|none")
_HANDS = slice(HAND, HAND + 2)
_HAND_HOLD = 0.06  # seconds: covers the gap between the two hands' messages, but hides no dropout
_HOLDS = np.array([_HAND_HOLD if role.endswith("hand") else HOLD for role in ROLES])


@dataclass(frozen=True)
class Parameters(DriverSettings):
    """Of `ros_tracker`."""

    head: str = parameter("poses/head", "The head's PoseStamped topic, or tf:FRAME.")
    chest: str = parameter("", "The same for the chest.")
    left_hand: str = parameter("poses/left_hand", "The same for the left hand.")
    right_hand: str = parameter("poses/right_hand", "The same for the right hand.")
    left_elbow: str = parameter("", "The same for the left elbow.")
    right_elbow: str = parameter("", "The same for the right elbow.")
    base_frame: str = parameter("", "The TF frame to take all poses in. Empty: as sent, or in the TF root.")
    axes: str = parameter("ros", "The source's axes.", choices=tuple(AXES))
    scale: float = parameter(1.0, "Metres in one of the source's units.", bounds=(1e-6, 1e3))
    mounting: str = parameter("none", "Which default offsets to use.", choices=tuple(_MOUNTINGS))
    joy: str = parameter("joy", "The Joy topic. Empty: none.")
    right_joy: str = parameter("", "The right hand's Joy topic, if it has its own.")
    buttons: tuple[str, ...] = parameter(
        ("0", "1", "2", "3", "4", "5"), "For each of our six buttons: a Joy button N, axisN, -axisN or none."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.buttons) != len(BUTTONS) or not all(map(_CONTROL.fullmatch, self.buttons)):
            raise AvatarError(f"buttons needs N, axisN, -axisN or none for each of {', '.join(BUTTONS)}")


class _Relay(Driver[Parameters]):
    """The driver that subscriptions feed."""

    Settings = Parameters

    def __init__(self, settings: Parameters) -> None:
        super().__init__(settings)
        self.sources = {
            role: name for role in WORN if role in settings.roles and (name := getattr(settings, role))
        }
        unmoved = Mounting(dict.fromkeys(WORN, IDENTITY))
        self.mounting = (unmoved | _MOUNTINGS[settings.mounting]).only(self.sources)
        self._arrivals: SimpleQueue[tuple[float, dict[int, Pose]]] = SimpleQueue()
        self._cycle: Cycle[int, Pose] = Cycle()
        self._time = 0.0

    def connect(self) -> None:
        self.notice = f"Following {', '.join(self.sources.values()) or 'buttons only'}."

    def put(self, poses: dict[str, Array]) -> None:
        convert, scale = AXES[self.settings.axes], self.settings.scale
        rows = {ROLES.index(role): convert(*scale * pose[:3], *pose[3:]) for role, pose in poses.items()}
        self._arrivals.put((time.monotonic(), rows))

    def read(self) -> list[Sample]:
        try:
            self._time, poses = self._arrivals.get(timeout=POLL)
            cycles = self._cycle.add(poses)
        except Empty:
            cycles = self._cycle.flush()
        return [Sample(self._time, frame_of(cycle)) for cycle in cycles]

    def close(self) -> None:
        pass


class RosTracker(DriverNode):
    """The sources may run at different rates: the hands set the pace, and the newest of the rest counts."""

    def __init__(self) -> None:
        super().__init__("ros", _Relay)
        self._held, self._held_at = empty_frames(), np.full(len(ROLES), -np.inf)
        self._relay = cast(_Relay, self.device.driver)
        self._given = self._relay.settings
        self._parents: dict[str, str] = {}
        self._in_parent: dict[str, Array] = {}
        self._fixed: set[str] = set()
        self._tf_frames = {}
        for role, source in self._relay.sources.items():
            if source.startswith("tf:"):
                self._tf_frames[role] = source.removeprefix("tf:").strip(" /")
            else:
                self._follow(PoseStamped, source, partial(self._on_pose, role))
        if self._tf_frames or self._given.base_frame:
            self.create_subscription(TFMessage, "/tf", partial(self._on_tf, False), _TF)
            self.create_subscription(TFMessage, "/tf_static", partial(self._on_tf, True), _TF_STATIC)
        self._pressed = np.zeros((2, 3))
        left_sides = (0,) if self._given.right_joy else (0, 1)
        for topic, sides in ((self._given.joy, left_sides), (self._given.right_joy, (1,))):
            if topic:
                self._follow(Joy, topic, partial(self._on_joy, sides))

    def publish(self, sample: Sample) -> None:
        """Fill in the roles that are between two of their messages."""
        fresh = ~np.isnan(sample.frame[:, 0])
        self._held[fresh], self._held_at[fresh] = sample.frame[fresh], sample.time
        valid = sample.time - self._held_at <= _HOLDS
        if fresh[_HANDS].any() or not valid[_HANDS].any():
            super().publish(sample._replace(frame=np.where(valid[:, None], self._held, np.nan)))

    def publish_buttons(self, stamp: int, buttons: ArrayLike) -> None:
        """Poses carry no buttons here: those go out as each `Joy` comes in."""

    def _follow(self, kind: type, topic: str, callback: Callable[[Any], None]) -> None:
        try:
            self.create_subscription(kind, topic, callback, STREAM_IN)
        except InvalidTopicNameException as error:
            raise AvatarError(f"{topic!r} is not a topic's name. For a TF frame, write tf:{topic}") from error

    def _on_pose(self, role: str, message: PoseStamped) -> None:
        pose = from_pose(message.pose)
        if not self._given.base_frame:
            self._relay.put({role: pose})
        elif (T_base_parent := self._find(message.header.frame_id.lstrip("/"))) is not None:
            self._relay.put({role: compose(T_base_parent, pose)})

    def _on_tf(self, fixed: bool, message: TFMessage) -> None:
        moved = set()
        for link in message.transforms:
            moved.add(child := link.child_frame_id.lstrip("/"))
            self._parents[child], self._in_parent[child] = (
                link.header.frame_id.lstrip("/"),
                from_transform(link),
            )
        if fixed:
            self._fixed |= moved
        found = {
            role: self._find(frame)
            for role, frame in self._tf_frames.items()
            if self._carrier(frame) in moved
        }
        if poses := {role: pose for role, pose in found.items() if pose is not None}:
            self._relay.put(poses)

    def _carrier(self, frame: str) -> str:
        """The nearest frame at or above `frame` that moves. News of that one is news of `frame`."""
        return next((name for name in chain(self._parents, frame) if name not in self._fixed), frame)

    def _find(self, frame: str) -> Array | None:
        pose = locate(self._parents, self._in_parent.__getitem__, frame, self._given.base_frame)
        if pose is None:
            self._relay.complain(f"TF does not join {frame} to {self._given.base_frame}")
        return pose

    def _on_joy(self, sides: tuple[int, ...], message: Joy) -> None:
        # libsurvive sends both controllers on one topic, each under its own TF frame.
        named = [
            side for side in sides if self._tf_frames.get(f"{SIDES[side]}_hand") == message.header.frame_id
        ]
        for side in named or sides:
            self._pressed[side] = [_down(message, control) for control in self._given.buttons[3 * side :][:3]]
        super().publish_buttons(self.now(), self._pressed.ravel())


def _down(message: Joy, control: str) -> bool:
    if control == "none":
        return False
    values = message.axes if "axis" in control else message.buttons
    index, sign = int(control.rpartition("s")[2]), -1 if control.startswith("-") else 1
    return index < len(values) and sign * values[index] > 0.5


def main() -> None:
    """Run the node."""
    run(RosTracker)
