"""A robot in MuJoCo: `robot/joint_command` in, `robot/joint_states` out, and a picture of it for RViz."""

from dataclasses import dataclass

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker

from avatar.core.errors import AvatarError
from avatar.formats.bag.transforms import encode
from avatar.geometry.poses import compose
from avatar.kinematics.description import Shape
from avatar.nodes.support.messages import marker, to_time
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.picture import Picture
from avatar.nodes.support.robot import SIMULATED_COMMAND, SIMULATED_STATE, RobotParameters
from avatar.nodes.support.streams import STREAM_IN, STREAM_OUT
from avatar.simulation.dynamics import Simulation

_DRAWN = 1 / 30  # s between updates of TF
_LONGEST_STEP = 0.1
_GREY = (0.8, 0.8, 0.82, 1.0)


@dataclass(frozen=True)
class Parameters(RobotParameters):
    """Of `robot_simulator`."""

    rate: float = parameter(100.0, "States a second.", bounds=(10, 500))
    lag: float = parameter(0.05, "Seconds by which the joints trail their commands.", bounds=(0.02, 2))
    start: tuple[float, ...] = parameter((), "The arms' first joint values. Empty for the home pose.")


class RobotSimulator(AvatarNode[Parameters]):
    """The robot stands beside the avatar. Its TF frames are `<prefix>robot/<link>`."""

    def __init__(self) -> None:
        super().__init__("robot_simulator", Parameters)
        self._robot = robot = self.params.load()
        left_at = self.keep("joints", lambda: [self._simulation.positions[joint] for joint in robot.joints])
        start = np.array(left_at or self.params.start or robot.home)
        if start.shape != robot.home.shape or not np.isfinite(start).all():
            raise AvatarError(f"start needs one value for each of {', '.join(robot.joints)}")
        self._simulation, self._last = Simulation(robot, self.params.lag, start), self.now()
        self._frames = [f"{self.prefix}robot/{link}" for link in robot.tree.links]
        self._root = compose(robot.beside_avatar, robot.mount)
        self._states = self.create_publisher(JointState, SIMULATED_STATE, STREAM_OUT)
        self._tf = self.create_publisher(TFMessage, "/tf", STREAM_OUT)
        Picture(self, "robot_markers").show(self._picture())
        self.create_subscription(JointState, SIMULATED_COMMAND, self._command, STREAM_IN)
        self.every(1.0 / self.params.rate, self._step)
        self.every(_DRAWN, self._draw)

    def _command(self, message: JointState) -> None:
        self._simulation.command(dict(zip(message.name, message.position, strict=False)))

    def _step(self) -> None:
        last, self._last = self._last, self.now()
        self._simulation.advance(min(max((self._last - last) * 1e-9, 0.0), _LONGEST_STEP))
        position, velocity, effort = (values.tolist() for values in self._simulation.state)
        header, names = Header(stamp=to_time(self._last)), self._simulation.joints
        self._states.publish(
            JointState(header=header, name=names, position=position, velocity=velocity, effort=effort)
        )

    def _draw(self) -> None:
        if self._tf.get_subscription_count():
            tree = self._robot.tree
            poses = tree.poses(tree.configuration(self._simulation.positions), self._root)
            self._tf.publish(encode(self.now(), self.world, self._frames, poses))

    def _picture(self) -> list[Marker]:
        robot = self._robot
        shapes = [
            (frame, shape)
            for frame, link in zip(self._frames, robot.tree.parts, strict=True)
            for shape in link.visuals
        ]
        shapes += [(self.world, shape) for shape in robot.furniture]
        return [
            _marker(frame, index, shape)
            for index, (frame, shape) in enumerate(shapes)
            if shape.kind != "mesh" or shape.mesh
        ]


def _marker(frame: str, index: int, shape: Shape) -> Marker:
    width, last = 2 * shape.size[0], shape.size[-1]
    kind, scale = {
        "box": (Marker.CUBE, shape.size),
        "mesh": (Marker.MESH_RESOURCE, shape.size),
        "sphere": (Marker.SPHERE, (width,) * 3),
    }.get(shape.kind, (Marker.CYLINDER, (width, width, last)))
    drawn = marker(frame, "robot", index, kind, scale, shape.rgba or _GREY, pose=shape.origin)
    if shape.mesh:
        drawn.mesh_resource, drawn.mesh_use_embedded_materials = (
            shape.mesh.resolve().as_uri(),
            shape.rgba is None,
        )
    return drawn


def main() -> None:
    """Run the node."""
    run(RobotSimulator)
