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
from avatar.nodes.support.messages import marker, to_seconds, to_time
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.picture import Picture
from avatar.nodes.support.robots.parameters import COMMAND, RobotParameters
from avatar.nodes.support.robots.simulated_task import CameraTopics, Rounds
from avatar.nodes.support.streams import STREAM_IN, STREAM_OUT
from avatar.simulation.cameras import FRAME_RATE, camera_poses
from avatar.simulation.dynamics import Simulation
from avatar.simulation.robot_model import PREFIX
from avatar.simulation.task import load_task

_LONGEST_STEP = 0.1  # s. After a longer stall the simulation goes on by only this much.
_GREY = (0.8, 0.8, 0.82, 1.0)


@dataclass(frozen=True)
class Parameters(RobotParameters):
    """Of `robot_simulator`."""

    rate: float = parameter(100.0, "States a second.", bounds=(10, 500))
    lag: float = parameter(0.05, "Seconds by which the joints trail their commands.", bounds=(0.02, 2))
    start: tuple[float, ...] = parameter((), "The arms' first joint values. Empty for the home pose.")
    seed: int = parameter(-1, "Places the first episode's objects. -1 for random.", bounds=(-1, 2**62))

    @property
    def simulated(self) -> bool:
        """Always."""
        return True


class RobotSimulator(AvatarNode[Parameters]):
    """The robot stands beside the avatar. Its TF frames are `<prefix>robot/<link>`.

    A task adds `<prefix>robot/objects/<name>`, and the optical frames `<prefix>robot/cameras/<name>`.
    """

    def __init__(self) -> None:
        super().__init__("robot_simulator", Parameters)
        self._robot = robot = self.params.load(self)
        left_at = self.keep("joints", lambda: [self._simulation.positions[joint] for joint in robot.joints])
        task = load_task(self.params.task) if self.params.task else None
        start = np.array((not task and left_at) or self.params.start or robot.home)
        if start.shape != robot.home.shape or not np.isfinite(start).all():
            raise AvatarError(f"start needs one value for each of {', '.join(robot.joints)}")
        self._simulation = simulation = Simulation(robot, self.params.lag, start, task)
        self._rounds = Rounds(self, simulation, self.params.seed) if task else None
        self._topics = CameraTopics(self, simulation) if task else None
        self._objects = {
            row: f"{self.prefix}robot/objects/{part.name}"
            for row, part in enumerate(simulation.parts)
            if not part.name.startswith(PREFIX)
        }
        self._frames = [f"{self.prefix}robot/{link}" for link in robot.tree.links]
        self._frames += [*self._objects.values(), *(self._topics.frames.values() if self._topics else ())]
        self._T_world_room, self._last = robot.beside_avatar, self.now()
        self._states = self.create_publisher(JointState, self.params.states, STREAM_OUT)
        self._tf = self.create_publisher(TFMessage, "/tf", STREAM_OUT)
        Picture(self, "robot_markers").show(self._picture())
        self.create_subscription(JointState, COMMAND, self._command, STREAM_IN)
        self.every(1.0 / self.params.rate, self._step)
        self.every(1.0 / FRAME_RATE, self._draw)

    def close(self) -> None:
        """Stop the cameras, which publish from a thread of their own."""
        if self._topics:
            self._topics.cameras.close()

    def _command(self, message: JointState) -> None:
        self._simulation.command(dict(zip(message.name, message.position, strict=False)))
        if self._rounds:
            self._rounds.commanded()

    def _step(self) -> None:
        last, self._last = self._last, self.now()
        seconds = min(max(to_seconds(self._last - last), 0.0), _LONGEST_STEP)
        self._simulation.advance(seconds)
        if self._rounds:
            self._rounds.advance(seconds)
        position, velocity, effort = (values.tolist() for values in self._simulation.state)
        header, names = Header(stamp=to_time(self._last)), self._simulation.joints
        self._states.publish(
            JointState(header=header, name=names, position=position, velocity=velocity, effort=effort)
        )

    def _draw(self) -> None:
        simulation, tree = self._simulation, self._robot.tree
        if self._topics and self._topics.watched:
            self._step()  # so that a state has the images' stamp
            self._topics.cameras.capture(to_seconds(self._last))
        if self._tf.get_subscription_count():
            poses = tree.poses(tree.configuration(simulation.positions), self._robot.mount)
            if self._topics:
                poses = np.vstack([poses, simulation.poses[list(self._objects)], camera_poses(simulation)])
            self._tf.publish(encode(self.now(), self.world, self._frames, compose(self._T_world_room, poses)))

    def _picture(self) -> list[Marker]:
        robot = self._robot
        shapes = [
            (frame, shape)
            for frame, link in zip(self._frames, robot.tree.parts, strict=False)
            for shape in link.visuals
        ]
        shapes += [(self.world, shape) for shape in robot.furniture if not self._objects]
        meshes = [
            (frame, mesh)
            for row, frame in self._objects.items()
            for mesh in self._simulation.parts[row].meshes
        ]
        objects = [
            marker(
                frame,
                "objects",
                index,
                Marker.TRIANGLE_LIST,
                1.0,
                np.divide(mesh.colour, 255).tolist(),
                points=mesh.vertices[mesh.faces],
            )
            for index, (frame, mesh) in enumerate(meshes)
        ]
        return objects + [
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
