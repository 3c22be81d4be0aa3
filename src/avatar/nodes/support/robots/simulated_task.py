"""What the simulator adds for a task: its cameras' topics, the judging of success, and resets."""

import json
import secrets
from array import array

from sensor_msgs.msg import CameraInfo, CompressedImage
from sensor_msgs.msg import Image as RawImage
from std_msgs.msg import Header, String
from std_srvs.srv import SetBool

from avatar.formats.bag.images import JPEG_FORMAT
from avatar.formats.image import Image
from avatar.nodes.support.messages import to_nanoseconds, to_time
from avatar.nodes.support.node import AvatarNode
from avatar.nodes.support.robots.parameters import CAMERAS, TASK_STATE
from avatar.nodes.support.streams import LATCHED, STREAM_OUT
from avatar.simulation.cameras import DISTORTION, HEIGHT, WIDTH, Cameras, lens_matrices
from avatar.simulation.dynamics import SEEDS, Simulation
from avatar.simulation.judge import Judge

_QUIET = 0.3  # s without a command, after which the robot has been let go
_LONGEST_WAIT = 3.0  # s for that, since whatever commands the robot may not be our bridge
_TOPICS = {"image_raw": RawImage, "image_raw/compressed": CompressedImage, "camera_info": CameraInfo}


class CameraTopics:
    """Each camera's `image_raw`, `image_raw/compressed` and `camera_info`, under `robot/cameras/NAME`."""

    def __init__(self, node: AvatarNode, simulation: Simulation) -> None:
        self.frames = {name: f"{node.prefix}{CAMERAS}/{name}" for name in simulation.cameras}
        self._lenses = {name: lens_matrices(simulation, name) for name in self.frames}
        self._publishers = {
            name: [
                node.create_publisher(kind, f"{CAMERAS}/{name}/{topic}", STREAM_OUT)
                for topic, kind in _TOPICS.items()
            ]
            for name in self.frames
        }
        self.cameras = Cameras(simulation, self._publish)

    @property
    def watched(self) -> bool:
        """Whether anyone subscribes."""
        return any(each.get_subscription_count() for own in self._publishers.values() for each in own)

    def _publish(self, images: dict[str, Image]) -> None:
        for name, image in images.items():
            raw, compressed, lens = self._publishers[name]
            header = Header(stamp=to_time(to_nanoseconds(image.time)), frame_id=self.frames[name])
            if raw.get_subscription_count():
                size = {"height": HEIGHT, "width": WIDTH, "step": image.rgb[0].size}
                raw.publish(
                    RawImage(header=header, encoding="rgb8", data=array("B", image.rgb.tobytes()), **size)
                )
            compressed.publish(
                CompressedImage(header=header, format=JPEG_FORMAT, data=array("B", image.jpeg))
            )
            matrices = {key: values.tolist() for key, values in self._lenses[name].items()}
            lens.publish(
                CameraInfo(header=header, width=WIDTH, height=HEIGHT, distortion_model=DISTORTION, **matrices)
            )


class Rounds:
    """Lays the task out again after a success or on `episode/reset`, once the bridge has let go.

    `robot/task` says how things stand, as JSON with the `seed` and whether it has `succeeded`.
    """

    def __init__(self, node: AvatarNode, simulation: Simulation, seed: int) -> None:
        self._node, self._simulation = node, simulation
        self._state, self._engage = (
            node.create_publisher(String, TASK_STATE, LATCHED),
            node.create_client(SetBool, "engage"),
        )
        node.offer("episode/reset", self._ask_to_reset)
        last = node.keep("seed", lambda: self._seed)
        self._lay_out(last + 1 if last is not None else seed if seed >= 0 else secrets.randbelow(SEEDS))

    def commanded(self) -> None:
        """Note that a command has come."""
        self._quiet = 0.0

    def advance(self, seconds: float) -> None:
        """Look at the simulation, which has gone on by this long."""
        self._quiet += seconds
        if self._waited is None:
            self._judge.watch(seconds)
            if self._judge.succeeded:
                self._node.get_logger().info("Success.")
                self._say()
                self._ask_to_reset()
        elif self._quiet > _QUIET or self._waited > _LONGEST_WAIT:
            self._lay_out(self._seed + 1)
        else:
            self._waited += seconds

    def _ask_to_reset(self) -> None:
        self._waited: float | None = 0.0
        self._quiet = 0.0
        if self._engage.service_is_ready():
            self._engage.call_async(SetBool.Request(data=False))

    def _lay_out(self, seed: int) -> None:
        self._simulation.reset(seed)
        self._seed, self._judge, self._waited, self._quiet = seed, Judge(self._simulation), None, 0.0
        self._say()

    def _say(self) -> None:
        self._state.publish(String(data=json.dumps({"seed": self._seed, "succeeded": self._judge.succeeded})))
