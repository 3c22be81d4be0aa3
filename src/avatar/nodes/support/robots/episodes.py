"""The recorder's episodes, of a real robot or a simulated one."""

import json
import time
from dataclasses import dataclass
from functools import partial

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState
from std_msgs.msg import Float64, String
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.episodes.buttons import EpisodeButtons, episode_line
from avatar.episodes.collection import Collection
from avatar.episodes.notes import FAILURE, KEPT, SUCCESS, Notes
from avatar.nodes.support.messages import type_name
from avatar.nodes.support.node import STEADY, AvatarNode, parameter
from avatar.nodes.support.robots.parameters import COMMAND, TASK_STATE, RobotParameters, camera_topics
from avatar.nodes.support.streams import LATCHED, subscribe_buttons
from avatar.simulation.gripper import open_fingers
from avatar.simulation.task import load_task

_QUEUED = QoSProfile(depth=60, reliability=ReliabilityPolicy.BEST_EFFORT)  # two seconds of a camera
_STATUS_PERIOD = 0.2  # s


@dataclass(frozen=True)
class EpisodeParameters(RobotParameters):
    """What to record of a robot."""

    episodes: str = parameter("", "A folder for a robot's episodes, which becomes a LeRobot data set.")
    instruction: str = parameter("", "What the operator is to do. Empty for the task's.", live=True)
    cameras: tuple[str, ...] = parameter((), "Each as NAME=TOPIC. Empty for the simulator's, if any.")
    fps: int = parameter(30, "The data set's frames a second.", bounds=(1, 240))


class Episodes:
    """Engaging starts one. A service, a held button or the simulator's word of success ends it.

    `shared` has the types of the topics that the node subscribes to itself, and passes to `write`.
    """

    def __init__(self, node: AvatarNode, shared: dict[str, type]) -> None:
        self._node, params, full = node, node.params, node.resolve_topic_name
        self._task = load_task(params.task) if params.task else None
        robot = params.load(node)
        cameras = camera_topics(params.cameras, robot if self._task else None)
        state = params.states
        grippers = {
            f"{arm.side}_gripper": bool(own) for arm, own in zip(robot.arms, robot.grippers, strict=True)
        }
        notes = Notes(
            robot.tree.name,
            robot.joints,
            full(state),
            full(COMMAND),
            open_fingers(robot),
            tuple(full(topic) for topic, has_joints in grippers.items() if not has_joints),
            {name: full(topic) for name, topic in cameras.items()},
            params.fps,
            self._task.name if self._task else "",
        )
        self._instruction()
        self._collection = Collection(params.episodes, notes, node.get_namespace())
        own = {"body": TFMessage, state: JointState, COMMAND: JointState} | dict.fromkeys(grippers, Float64)
        for topic in cameras.values():
            raw = topic.removesuffix("/compressed")
            own[topic] = Image if topic == raw else CompressedImage
            own["/".join([*raw.split("/")[:-1], "camera_info"])] = CameraInfo
        self._names = {topic: full(topic) for topic in shared | own}
        self._types = {full(topic): type_name(kind) for topic, kind in (shared | own).items()}
        self._needed, self._heard = {COMMAND, state, *cameras.values()}, set[str]()
        self._opening: dict[str, bytes] = {}
        self._engaged, self._kept, self._seed, self._epoch, self._said = False, 0, -1, 0, ""
        self._buttons: dict[str, EpisodeButtons] = {}
        self._status = node.create_publisher(String, "episode_status", LATCHED)
        self._reset = node.create_client(Trigger, "episode/reset")
        for topic, kind in own.items():
            node.create_subscription(kind, topic, partial(self.write, topic), _QUEUED, raw=True)
        node.create_subscription(String, "robot_status", self._follow_robot, LATCHED)
        node.create_subscription(String, TASK_STATE, self._follow_task, LATCHED)
        subscribe_buttons(node, self._press)
        node.offer("episode/start", self._start)
        node.offer("episode/keep", self._keep)
        node.offer("episode/discard", self._discard)
        node.create_timer(_STATUS_PERIOD, self._say, clock=STEADY)

    def write(self, topic: str, data: bytes, latched: bool = False) -> None:
        """Add a message to the open episode. The newest that is `latched` also opens each later one."""
        if latched:
            self._opening[topic] = data
        self._heard.add(topic)
        self._collection.write(self._names[topic], self._epoch + time.monotonic_ns(), data)

    def close(self) -> None:
        """Wait for the data set."""
        self._collection.close()
        self._say()

    def _instruction(self) -> str:
        if not (text := self._node.params.instruction or (self._task and self._task.instruction)):
            raise AvatarError("episodes need an instruction, such as instruction:='Fold the towel.'")
        return text

    def _start(self) -> None:
        if self._collection.recording:
            raise AvatarError("an episode is open; keep it or discard it first")
        self._epoch, self._heard = time.time_ns() - time.monotonic_ns(), set()
        self._collection.start(time.time_ns(), self._types, seed=self._seed, instruction=self._instruction())
        for topic, data in self._opening.items():
            self.write(topic, data)

    def _keep(self, outcome: str = "") -> None:
        if not self._collection.recording:
            raise AvatarError("no episode is open")
        if silent := self._needed - self._heard:
            raise AvatarError(f"this episode has nothing from {', '.join(sorted(silent))}")
        self._collection.keep(outcome or (FAILURE if self._task and self._task.goals else KEPT))
        self._kept += 1
        if not outcome:
            self._lay_out()

    def _discard(self) -> None:
        self._collection.discard()
        self._lay_out()

    def _lay_out(self) -> None:
        if self._reset.service_is_ready():
            self._reset.call_async(Trigger.Request())

    def _follow_robot(self, status: String) -> None:
        was, self._engaged = self._engaged, not status.data.startswith("disengaged")
        if self._engaged and not (was or self._collection.recording):
            self._start()

    def _follow_task(self, message: String) -> None:
        try:
            state = json.loads(message.data)
        except ValueError as error:
            raise AvatarError(f"{TASK_STATE} is not JSON") from error
        match state:
            case {"seed": self._seed, "succeeded": True} if self._collection.recording:
                self._keep(SUCCESS)
            case {"seed": int(seed)} if seed != self._seed:  # The scene was reset under this episode.
                self._seed = seed
                self._collection.discard()

    def _press(self, buttons: Array, device: str) -> None:
        own = self._buttons.setdefault(device, EpisodeButtons())
        if request := own.request(time.monotonic(), buttons.tolist(), self._engaged):
            (self._keep if request == "keep" else self._discard)()

    def _say(self) -> None:
        collection = self._collection
        line = episode_line(collection.recording, self._engaged, self._kept)
        words = (self._instruction(), line, collection.lost, collection.behind)
        if (text := " ".join(filter(None, words))) != self._said:
            self._said = text
            self._status.publish(String(data=text))
            self._node.get_logger().info(text)
