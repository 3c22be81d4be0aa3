import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Float64, Float64MultiArray, Header, String
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory

from avatar.core.roles import HAND
from avatar.formats.user import user_to_yaml
from avatar.nodes.support.messages import from_pose, from_time, to_time
from avatar.nodes.support.streams import LATCHED, STREAM_OUT, FramePublisher
from tests.robots.bench import FORWARD, USER, frame, robot_named, wrists

PATIENT = {"timeout": 2.0, "state_timeout": 4.0, "patience": 300.0}  # for a loaded machine
AWAY = (0.25, -0.25, 0.15)


class Operator:
    """Sends the body at 60 Hz while the graph spins, moving the hand towards `goal`."""

    def __init__(self, graph):
        self.graph, self.hand, self.goal = graph, np.array(FORWARD), FORWARD
        self.tracked, self.silent = np.ones(8, bool), False
        self._out, self._statuses = (
            FramePublisher(graph.node, "body"),
            graph.listen("robot_status", String, LATCHED),
        )
        graph.node.create_publisher(String, "calibration", LATCHED).publish(String(data=user_to_yaml(USER)))
        graph.node.create_timer(1 / 60, self._send)

    def _send(self):
        self.hand += np.clip(self.goal - self.hand, -0.003, 0.003)
        if not self.silent:
            self._out.publish(self.graph.node.now(), frame(self.hand), self.tracked)

    def engage(self):
        def following():
            self.graph.call("engage", SetBool, data=True)
            self.graph.spin(0.2)
            return self._statuses and self._statuses[-1].data == "right following"

        self.graph.wait(following)

    def wait_for(self, status):
        self.graph.wait(lambda: self._statuses and status in self._statuses[-1].data)


def test_the_lagging_mujoco_robot_through_engage_loss_and_return(graph):
    pytest.importorskip("mujoco")
    robot, start = robot_named("demo"), [0.3, 0.2, 0.0, 0.5, 0.0, 0.0, 0.0]
    states, commands = (
        graph.listen("robot/joint_states", JointState),
        graph.listen("robot/joint_command", JointState),
    )
    bridge, operator = graph.start("robot_bridge", **PATIENT), Operator(graph)
    refusal = graph.call("engage", SetBool, data=True)
    assert (refusal.success, refusal.message[:14]) == (False, "no fresh state")
    simulator = graph.start("robot_simulator", lag=0.15, start=start)
    graph.wait(lambda: len(states) > 50)
    assert not commands
    assert states[-1].position[:7] == pytest.approx(start, abs=1e-3)

    def is_at(hand):
        expected = robot.arms[0].shoulder + np.multiply(hand, 0.96 * 0.6 / 0.56)
        return np.linalg.norm(wrists(robot, states[-1].position[:7]) - expected) < 5e-3

    operator.engage()
    graph.wait(lambda: is_at(FORWARD))
    assert commands[0].position == pytest.approx(start, abs=0.03)

    operator.tracked[HAND + 1] = False  # The avatar carries the hand along.
    operator.wait_for("holding")
    operator.goal = AWAY
    graph.wait(lambda: np.allclose(operator.hand, AWAY))
    assert is_at(FORWARD)
    operator.tracked[HAND + 1] = True
    graph.wait(lambda: is_at(AWAY))

    operator.silent, operator.goal = True, FORWARD
    operator.wait_for("holding")
    assert is_at(AWAY)
    operator.silent = False
    graph.wait(lambda: is_at(FORWARD))

    closed = graph.listen("right_gripper", Float64)
    graph.call("grip", SetBool, data=True)
    graph.wait(lambda: min(states[-1].position[7:]) > 0.035 and closed and closed[-1].data == 1)
    graph.call("clutch", SetBool, data=True)
    operator.wait_for("clutched")
    simulator.kill()
    operator.wait_for("the robot's state is stale")
    time = (
        np.array(
            [from_time(command.header.stamp) - from_time(commands[0].header.stamp) for command in commands]
        )
        * 1e-9
    )
    q = np.array([command.position[:7] for command in commands])
    assert (np.abs(np.diff(q, axis=0)) <= robot.limits[2] * np.diff(time)[:, None]).all()
    assert bridge.interrupt() == 0


def test_a_table_arm_follows_changes_at_a_live_scale_and_says_what_blocks_it(graph):
    robot, operator = robot_named("panda"), Operator(graph)
    graph.start("robot_bridge", robot="panda", urdf=str(robot.urdf), output="joint_state", **PATIENT)
    commands, states = (
        graph.listen("/joint_command", JointState),
        graph.publisher("/joint_states", JointState),
    )

    def q():
        return commands[-1].position[:7] if commands else robot.home.tolist()

    graph.node.create_timer(0.02, lambda: states.publish(JointState(name=robot.joints, position=q())))
    operator.engage()
    assert q() == pytest.approx(robot.home, abs=1e-4)
    graph.set("robot_bridge", scale=2.0)
    operator.goal = np.add(FORWARD, (0, -0.05, 0))
    moved = robot.hands(robot.home)[0, :3] + (0, -0.1, 0)
    graph.wait(lambda: np.linalg.norm(robot.hands(q())[0, :3] - moved) < 2e-3)
    operator.goal = np.add(FORWARD, (0, -0.05, -0.2))
    operator.wait_for("off: the table")
    assert graph.call("repose", Trigger).success


def test_a_real_robot_needs_a_listener_and_the_same_clock_and_starts_slow(graph):
    robot, operator, late = robot_named("demo"), Operator(graph), [60]
    graph.start("robot_bridge", output="joint_state", **PATIENT)
    states, commands = graph.publisher("/joint_states", JointState), []

    def report():
        header = Header(stamp=to_time(graph.node.now() - late[0] * 10**9))
        q = commands[-1].position[:7] if commands else [0.3, 0.2, 0.0, 0.5, 0.0, 0.0, 0.0]
        states.publish(JointState(header=header, name=robot.joints, position=q))

    def refused(words):
        graph.wait(lambda: words in graph.call("engage", SetBool, data=True).message)

    graph.node.create_timer(0.02, report)
    refused("s behind this clock")
    late[0] = 0
    refused("no controller listens on /joint_command")
    commands = graph.listen("/joint_command", JointState)
    operator.engage()
    time = np.array([from_time(each.header.stamp) - from_time(commands[0].header.stamp) for each in commands])
    speeds = np.diff([each.position[:7] for each in commands], axis=0) / np.diff(time)[:, None] * 1e9
    assert 0.4 < np.abs(speeds).max() < 0.501


def test_a_held_thumb_engages_once_beside_an_idle_device(graph):
    robot, operator = robot_named("demo"), Operator(graph)
    bridge = graph.start("robot_bridge", output="joint_state", **PATIENT)
    graph.listen("/joint_command", JointState)
    states, buttons = graph.publisher("/joint_states", JointState), graph.publisher("buttons", Joy)

    def hold(thumb):
        for _ in range(8):
            states.publish(JointState(name=robot.joints, position=robot.home.tolist()))
            buttons.publish(Joy(header=Header(frame_id="idle"), buttons=[0] * 6))
            buttons.publish(Joy(header=Header(frame_id="headset"), buttons=[0, 0, 0, 0, 0, thumb]))
            graph.spin(0.05)

    def engaged():
        """One press. It is refused until the bridge has heard the robot and the operator."""
        hold(0)
        before = bridge.output
        graph.wait(lambda: hold(1) or bridge.output != before)
        return "right" in bridge.output.rpartition("not engaged yet")[2]

    operator.wait_for("not engaged yet")
    hold(0)
    graph.wait(engaged)
    hold(1)
    assert "on request" not in bridge.output


@pytest.mark.parametrize(
    ("output", "topic", "kind"),
    [
        ("position", "/forward_position_controller/commands", Float64MultiArray),
        ("trajectory", "/joint_trajectory_controller/joint_trajectory", JointTrajectory),
        ("joint_state", "/joint_command", JointState),
        ("pose", "/servo_node/pose_target_cmds", PoseStamped),
    ],
)
def test_each_controller_gets_the_message_that_it_expects(graph, output, topic, kind):
    robot = robot_named("demo")
    order, q = list(robot.joints[::-1]), robot.home
    got, operator = graph.listen(topic, kind), Operator(graph)
    states = graph.node.create_publisher(JointState, "/joint_states", STREAM_OUT)
    graph.node.create_timer(
        0.05,
        lambda: states.publish(JointState(name=sorted(order), position=q[np.argsort(robot.joints)].tolist())),
    )
    graph.start("robot_bridge", output=output, joints=order, **PATIENT)
    graph.call("clutch", SetBool, data=True)
    graph.wait(lambda: graph.call("engage", SetBool, data=True).success and got)
    operator.wait_for("clutched")
    message = got[-1]
    if output == "position":
        assert message.data == pytest.approx(q[::-1])
    elif output == "trajectory":
        (point,) = message.points
        assert (message.joint_names, from_time(message.header.stamp), len(point.velocities)) == (order, 0, 0)
        assert (from_time(point.time_from_start), *point.positions) == pytest.approx((4e7, *q[::-1]))
    elif output == "joint_state":
        assert dict(zip(message.name, message.position, strict=True)) == pytest.approx(
            dict(zip(robot.joints, q, strict=True))
        )
    else:
        assert message.header.frame_id == "stand"
        assert 0 <= graph.node.now() - from_time(message.header.stamp) < 60e9
        assert from_pose(message.pose) == pytest.approx(robot.chain.pose(q, "tool"))
