"""A robot's commands, as each kind of controller takes them. Stamps are nanoseconds on the ROS clock."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.task import Future
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from avatar.core.errors import AvatarError
from avatar.geometry.poses import compose, invert
from avatar.nodes.support.messages import to_nanoseconds, to_pose, to_seconds, to_time
from avatar.nodes.support.node import AvatarNode
from avatar.nodes.support.streams import STREAM_OUT
from avatar.robots import Robot
from avatar.robots.model.limits import SPEED
from avatar.robots.setpoints import Setpoints
from avatar.robots.teleop import LONGEST_STEP

_TRANSIT = 0.005  # s that a trajectory may take to reach its controller
_PAST = 0.04  # s by which a trajectory begins before now, lest the controller's clock is behind
_SLEW = 0.001  # s a second by which the robot's clock is followed: far more than crystals drift apart
_PHASE_GAIN = 0.05  # share of its lateness that a setpoint makes up, so that a hiccup makes no step
_SAME_CYCLE = 0.6  # cycles within which a second setpoint would overwrite the first
_KEPT = 0.25  # s of setpoints, for a controller that has fallen behind
_GOAL_LOST = 0.5  # s, after which a gripper's goal is sent again


class Route(NamedTuple):
    """Where some joints' commands go.

    Attributes:
        kind: A key of `OUTLETS`.
        joints: In the controller's order.
        rate: The controller's, in Hz, if it is known.
        link: The one whose pose is sent.
    """

    kind: str
    topic: str
    joints: tuple[str, ...]
    rate: float = 0.0
    link: str = ""


@dataclass
class Plant:
    """The robot, as the bridge knows it.

    Attributes:
        period: Seconds between commands.
        skew: Seconds by which the robot's clock is ahead of ours.
        state: Every joint's measured value.
    """

    robot: Robot
    period: float
    skew: float = 0.0
    state: dict[str, float] = field(default_factory=dict)


class Outlet:
    """Sends one route's messages."""

    message: Any = JointState

    def __init__(self, node: AvatarNode, plant: Plant, route: Route) -> None:
        self._node, self._plant, self._route = node, plant, route
        self._open()

    def _open(self) -> None:
        self._publisher = self._node.create_publisher(self.message, self._route.topic, STREAM_OUT)

    def connected(self) -> bool:
        """Whether a message would arrive."""
        return self._publisher.get_subscription_count() > 0

    def begin(self, stamp: int, values: Mapping[str, float]) -> None:
        """Before the first `send` of an engagement. The joints that are never commanded keep `values`."""
        self._held = {joint: values[joint] for joint in self._route.joints}

    def send(self, stamp: int, command: Mapping[str, float]) -> None:
        """Take the command of each period: the arms' joints, and each gripper that was asked to move."""
        raise NotImplementedError

    def cycle(self, stamp: int) -> bool:
        """The robot's control loop has just run. Returns whether there is more to send between commands."""
        return False

    def close(self) -> None:
        """Leave the graph."""
        self._node.destroy_publisher(self._publisher)

    def _values(self, command: Mapping[str, float]) -> list[float]:
        return [command.get(joint, held) for joint, held in self._held.items()]


class Joints(Outlet):
    """A `JointState`, which has room for the grippers."""

    def send(self, stamp: int, command: Mapping[str, float]) -> None:
        """The route's joints, and then the grippers'."""
        arms = self._plant.robot.joints
        names = [*self._route.joints, *(joint for joint in command if joint not in arms)]
        positions = [command[joint] for joint in names]
        self._publisher.publish(
            JointState(header=Header(stamp=to_time(stamp)), name=names, position=positions)
        )


class Trajectory(Outlet):
    """The recent commands as one delayed curve, which each message repeats and extends.

    A trajectory controller starts from the measured state if a message's first point is yet to come, and
    so saws under a stream. Here the first point has always passed, and messages agree where they overlap.
    """

    message = JointTrajectory

    def begin(self, stamp: int, values: Mapping[str, float]) -> None:
        """At rest until now."""
        super().begin(stamp, values)
        period, self._skew = self._plant.period, self._plant.skew
        self._delay = LONGEST_STEP + period + _TRANSIT  # what even the latest command cannot have changed
        self._curve = Setpoints(
            period, self._delay + _PAST, to_seconds(stamp), np.array(self._values(values))
        )
        times = [Duration(seconds=index * period).to_msg() for index in range(len(self._curve.knots()[0]))]
        self._points = [JointTrajectoryPoint(time_from_start=time) for time in times]

    def send(self, stamp: int, command: Mapping[str, float]) -> None:
        """It ends at rest, as the controller demands."""
        period, most = self._plant.period, _SLEW * self._plant.period
        self._skew += min(max(self._plant.skew - self._skew, -most), most)
        self._curve.add(to_seconds(stamp), np.array(self._values(command)))
        for point, position, velocity in zip(self._points, *self._curve.knots(), strict=True):
            point.positions, point.velocities = position.tolist(), velocity.tolist()
        start = stamp + to_nanoseconds(self._skew + self._delay - (len(self._points) - 1.5) * period)
        header = Header(stamp=to_time(max(start, 1)))  # Simulated time begins at zero, which means now.
        self._publisher.publish(
            JointTrajectory(header=header, joint_names=list(self._held), points=self._points)
        )


class Positions(Outlet):
    """One setpoint for each cycle of a controller that passes them on as they come.

    Each is sent as the robot's state shows that a cycle has run, or else by a timer.
    """

    message = Float64MultiArray

    def _open(self) -> None:
        super()._open()
        robot, route = self._plant.robot, self._route
        self._cycle = 1 / route.rate if route.rate else self._plant.period
        speeds = dict(zip(robot.joints, robot.limits[SPEED], strict=True))
        self._most = self._cycle * np.array([speeds.get(joint, math.inf) for joint in route.joints])
        self._timer = self._node.every(self._cycle, lambda: self.cycle(self._node.now()))
        self._timer.cancel()

    def begin(self, stamp: int, values: Mapping[str, float]) -> None:
        """At rest until now."""
        super().begin(stamp, values)
        self._setpoint = np.array(self._values(values))
        self._played = self._sent = to_seconds(stamp)
        self._curve = Setpoints(self._plant.period, _KEPT, self._played, self._setpoint)

    def send(self, stamp: int, command: Mapping[str, float]) -> None:
        """`cycle` does the sending."""
        self._curve.add(to_seconds(stamp), np.array(self._values(command)))
        if self._timer.is_canceled():
            self._timer.reset()

    def cycle(self, stamp: int) -> bool:
        """Send the next setpoint, unless this cycle has had one."""
        if self._timer.is_canceled():
            return False
        now, cycle = to_seconds(stamp), self._cycle
        self._timer.reset()
        if 0 <= now - self._sent < _SAME_CYCLE * cycle:
            return True
        due = self._played + cycle
        self._played, self._sent = min(due + _PHASE_GAIN * (now - due), now + cycle / 2), now
        time = self._played - 2 * self._plant.period - cycle / 2  # where the curve is settled
        step = self._curve.at(time) - self._setpoint
        self._setpoint = self._setpoint + step / max(np.max(np.abs(step) / self._most), 1.0)
        self._publisher.publish(Float64MultiArray(data=self._setpoint.tolist()))
        if time > self._curve.time + self._plant.period:
            self._timer.cancel()
        return True

    def close(self) -> None:
        """Leave the graph."""
        super().close()
        self._node.destroy_timer(self._timer)


class Pose(Outlet):
    """Where our own solution, which keeps the limits and the clearance, puts a link."""

    message = PoseStamped

    def send(self, stamp: int, command: Mapping[str, float]) -> None:
        """In the frame of the arms' base."""
        robot, tree, joints = self._plant.robot, self._plant.robot.tree, {**self._plant.state, **command}
        poses = tree.poses(tree.configuration({name: joints[name] for name in tree.joints if name in joints}))
        T_base_link = compose(invert(poses[tree.index(robot.base)]), poses[tree.index(self._route.link)])
        header = Header(stamp=to_time(stamp), frame_id=robot.base)
        self._publisher.publish(PoseStamped(header=header, pose=to_pose(T_base_link)))


class Gripper(Outlet):
    """A `GripperCommand` goal for each change of one joint's command, as fast as they are answered."""

    action = "GripperCommand"

    def _open(self) -> None:
        try:
            from control_msgs import action
        except ImportError:
            raise AvatarError(f"to drive {self._route.topic}, install control_msgs") from None
        self._kind = getattr(action, self.action)
        self._client = ActionClient(self._node, self._kind, self._route.topic)

    def connected(self) -> bool:
        """Whether a goal would arrive."""
        return self._client.server_is_ready()

    def begin(self, stamp: int, values: Mapping[str, float]) -> None:
        """No goal is sent until the operator has asked for one."""
        self._goal, self._sent = math.nan, stamp
        self._answer: Future | None = None

    def send(self, stamp: int, command: Mapping[str, float]) -> None:
        """Each goal replaces the one before."""
        joint, waiting = self._route.joints[0], bool(self._answer and not self._answer.done())
        if joint not in command or (waiting and to_seconds(stamp - self._sent) < _GOAL_LOST):
            return
        if waiting or command[joint] != self._goal:
            self._goal, self._sent, goal = command[joint], stamp, self._kind.Goal()
            self._fill(goal.command, joint)
            self._answer = self._client.send_goal_async(goal)

    def _fill(self, command: Any, joint: str) -> None:
        # A controller that commands effort would not move at all with a most effort of zero.
        effort = next(edge.effort for edge in self._plant.robot.tree.edges if edge.name == joint)
        command.position, command.max_effort = self._goal, float(effort) if math.isfinite(effort) else 0.0

    def close(self) -> None:
        """Leave the graph."""
        self._client.destroy()


class ParallelGripper(Gripper):
    """The same by `ParallelGripperCommand`, at the controller's own speed and effort."""

    action = "ParallelGripperCommand"

    def _fill(self, command: Any, joint: str) -> None:
        command.name, command.position = [joint], [self._goal]


OUTLETS: dict[str, type[Outlet]] = {
    "simulator": Joints,
    "joint_state": Joints,
    "position": Positions,
    "trajectory": Trajectory,
    "pose": Pose,
    "gripper": Gripper,
    "parallel_gripper": ParallelGripper,
}
