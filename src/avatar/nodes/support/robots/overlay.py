"""What a headset's wearer sees of a robot and its cameras, gathered from the graph."""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, Image, JointState
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.formats.bag.preview import preview_of
from avatar.formats.bag.transforms import Flags
from avatar.geometry.poses import compose, invert
from avatar.nodes.support.calibration import follow_text
from avatar.nodes.support.messages import from_transform
from avatar.nodes.support.node import AvatarNode, parameter
from avatar.nodes.support.robots.parameters import RobotParameters, camera_topics
from avatar.nodes.support.streams import LATEST, STREAM_IN
from avatar.robots.status import ADVICE
from avatar.robots.view import REPOSE, OperatorView
from avatar.simulation.shapes import appearance
from avatar.trackers.overlay import Overlay

_SERVICES = {REPOSE: "repose", "Keep": "episode/keep", "Discard": "episode/discard", "Reset": "episode/reset"}
_CAMERA_LASTS = 1.0  # s, after which a frozen picture would mislead


@dataclass(frozen=True)
class OverlayParameters(RobotParameters):
    """What to show in a headset."""

    robot: str = parameter("", "The robot to show, named as for robot_bridge. Empty for none.")
    cameras: tuple[str, ...] = parameter((), "Image topics to show, each as NAME=TOPIC. Empty for a task's.")


class RobotOverlay:
    """With no robot and no word from a bridge, the buttons are taken to walk and grasp."""

    def __init__(self, node: AvatarNode) -> None:
        self._node, params = node, node.params
        self._texts = {"episode_status": "", "robot_status": "", "refusal": ""}
        for topic in ("episode_status", "robot_status"):
            follow_text(node, topic, partial(self._texts.__setitem__, topic))
        self._clients = {choice: node.create_client(Trigger, name) for choice, name in _SERVICES.items()}
        self._model = _Model(node) if params.robot else None
        self._images: dict[str, tuple[bytes | str, float]] = {}
        simulated = self._model.robot if self._model and params.task else None
        for name, topic in camera_topics(params.cameras, simulated).items():
            self._images[name] = (f"Nothing has come on {topic}.", np.inf)
            kind = CompressedImage if topic.endswith("/compressed") else Image
            node.create_subscription(kind, topic, partial(self._see, name), LATEST)

    @property
    def _engaged(self) -> bool:
        return not (self._texts["robot_status"] or "disengaged").startswith("disengaged")

    def follow(self, frame: Array, tracked: Flags) -> None:
        """Take the operator's body `(8, 7)`."""
        if self._model:
            self._model.view.follow(frame, tracked, self._engaged)

    def choose(self, choice: str) -> None:
        """Call the choice's service. A refusal is shown until the next choice."""

        def answered(future: Any) -> None:
            self._texts["refusal"] = "" if future.result().success else f"Refused: {future.result().message}."

        self._clients[choice].call_async(Trigger.Request()).add_done_callback(answered)

    def overlay(self) -> Overlay:
        """As things stand now."""
        now = time.monotonic()
        seen = {
            name: image if now - when < _CAMERA_LASTS else f"The {name} camera has stopped."
            for name, (image, when) in self._images.items()
        }
        lines = [*self._texts.values(), *(fault for fault in seen.values() if isinstance(fault, str))]
        overlay = Overlay(
            images={name: image for name, image in seen.items() if isinstance(image, bytes)},
            status="\n".join(filter(None, lines)),
            engaged=self._engaged,
            choices=self._choices(),
            walking=not (self._model or self._texts["robot_status"]),
        )
        return self._model.added_to(overlay) if self._model else overlay

    def _choices(self) -> tuple[str, ...]:
        """Engaging starts an episode, and discarding one lays a task out again."""
        choices = (
            ("Keep", "Discard")
            if self._texts["episode_status"]
            else ("Reset",) * bool(self._node.params.task)
        )
        return (REPOSE, *choices[1:]) if ADVICE in self._texts["robot_status"] else choices

    def _see(self, name: str, message: Image | CompressedImage) -> None:
        try:
            self._images[name] = (preview_of(message), time.monotonic())
        except AvatarError as error:
            self._images[name] = (f"The {name} camera: {error}.", time.monotonic())


class _Model:
    """The robot's links and a task's objects, where the graph says that they are."""

    def __init__(self, node: AvatarNode) -> None:
        params = node.params
        self.robot = robot = params.load(node)
        self._joints: dict[str, float] = {}
        self._objects: dict[str, Array] = {}
        work, objects = None, []
        if params.task:
            from avatar.simulation.dynamics import Simulation
            from avatar.simulation.robot_model import PREFIX
            from avatar.simulation.task import load_task

            simulation = Simulation(robot, task=load_task(params.task))  # for its shapes alone
            objects, work = (
                [part for part in simulation.parts if not part.name.startswith(PREFIX)],
                simulation.workspace.centre,
            )
            self._objects = {
                f"{node.prefix}robot/objects/{part.name}": np.full(7, np.nan) for part in objects
            }
            node.create_subscription(TFMessage, "/tf", self._locate, STREAM_IN, raw=True)
        self.view = OperatorView(robot, work)
        self._parts = self.view.link_meshes(appearance) + [part.meshes for part in objects]
        node.create_subscription(JointState, params.states, self._measure, STREAM_IN)

    def added_to(self, overlay: Overlay) -> Overlay:
        """The robot is not drawn until its joints are known."""
        robot, tree = self.robot, self.robot.tree
        links = tree.poses(tree.configuration(self._joints), robot.mount)
        if not self._joints.keys() >= set(robot.joints):
            links[:] = np.nan
        objects = compose(invert(robot.beside_avatar), np.reshape(list(self._objects.values()), (-1, 7)))
        return self.view.placed(replace(overlay, parts=self._parts, poses=np.vstack([links, objects])))

    def _measure(self, message: JointState) -> None:
        values = zip(message.name, message.position, strict=False)
        self._joints |= {
            name: value for name, value in values if name in self.robot.tree.joints and np.isfinite(value)
        }

    def _locate(self, data: bytes) -> None:
        if b"robot/objects/" in data:  # most of `/tf` is not worth decoding
            for each in deserialize_message(data, TFMessage).transforms:
                if each.child_frame_id in self._objects:
                    self._objects[each.child_frame_id] = from_transform(each)
