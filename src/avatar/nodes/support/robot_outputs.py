"""A robot's command, as each kind of controller takes it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.geometry.poses import compose
from avatar.nodes.support.messages import to_pose, to_time
from avatar.nodes.support.node import AvatarNode
from avatar.nodes.support.robot import COMMAND
from avatar.nodes.support.streams import STREAM_OUT
from avatar.robots import Robot


class Kind(NamedTuple):
    """An output's message type and its customary topic."""

    message: type
    topic: str


OUTPUTS = {
    "simulator": Kind(JointState, COMMAND),
    "joint_state": Kind(JointState, "/joint_command"),
    "position": Kind(Float64MultiArray, "/forward_position_controller/commands"),
    "trajectory": Kind(JointTrajectory, "/joint_trajectory_controller/joint_trajectory"),
    "pose": Kind(PoseStamped, "/servo_node/pose_target_cmds"),
}


class Output:
    """Publishes on one topic for all joints, or on one for each arm.

    `order` is the controller's order of the joints. A trajectory's point is `ahead` seconds away.
    """

    def __init__(
        self,
        node: AvatarNode,
        robot: Robot,
        output: str,
        topics: Sequence[str],
        order: Sequence[str],
        ahead: float,
    ) -> None:
        self._robot, self._kind = robot, OUTPUTS[output].message
        topics, order = topics or [OUTPUTS[output].topic], order or robot.joints
        if sorted(order) != sorted(robot.joints):
            raise AvatarError(f"joints must name each of these once: {', '.join(robot.joints)}")
        if len(topics) != len(robot.arms) and (len(topics) > 1 or self._kind is PoseStamped):
            raise AvatarError(f"topics needs one for each arm: {', '.join(arm.side for arm in robot.arms)}")
        groups = [arm.joints for arm in robot.arms] if len(topics) > 1 else [robot.joints]
        self._groups = [[joint for joint in order if joint in group] for group in groups]
        self._publishers = [node.create_publisher(self._kind, topic, STREAM_OUT) for topic in topics]
        self._copy = None if COMMAND in topics else node.create_publisher(JointState, COMMAND, STREAM_OUT)
        self._ahead = Duration(sec=int(ahead), nanosec=int(ahead % 1 * 1e9))

    def refusal(self) -> str:
        """Why a command would be lost, or nothing."""
        deaf = [
            publisher.topic_name for publisher in self._publishers if not publisher.get_subscription_count()
        ]
        return f"no controller listens on {', '.join(deaf)}" if deaf else ""

    def publish(self, stamp: int, q: Array, grippers: Mapping[str, float]) -> None:
        """Send the arms' joints `q`. Only a `JointState` has room for the `grippers`."""
        values = dict(zip(self._robot.joints, q.tolist(), strict=True))
        for arm, (publisher, names) in enumerate(zip(self._publishers, self._groups, strict=True)):
            if self._kind is PoseStamped:
                publisher.publish(self._pose(stamp, q, arm))
            else:
                publisher.publish(self._joints(stamp, {name: values[name] for name in names}, grippers))
        if self._copy and self._copy.get_subscription_count():
            self._copy.publish(_joint_state(stamp, {**values, **grippers}))

    def _joints(self, stamp: int, values: dict[str, float], grippers: Mapping[str, float]) -> Any:
        if self._kind is Float64MultiArray:
            return Float64MultiArray(data=list(values.values()))
        if self._kind is JointTrajectory:  # No stamp means now, and positions alone suit every release.
            point = JointTrajectoryPoint(positions=list(values.values()), time_from_start=self._ahead)
            return JointTrajectory(joint_names=list(values), points=[point])
        return _joint_state(stamp, {**values, **grippers})

    def _pose(self, stamp: int, q: Array, arm: int) -> PoseStamped:
        robot = self._robot
        T_base_tip = compose(robot.T_base_room, robot.chain.pose(q, robot.arms[arm].tip))
        return PoseStamped(header=Header(stamp=to_time(stamp), frame_id=robot.base), pose=to_pose(T_base_tip))


def _joint_state(stamp: int, values: Mapping[str, float]) -> JointState:
    return JointState(header=Header(stamp=to_time(stamp)), name=list(values), position=list(values.values()))
