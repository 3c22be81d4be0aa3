import numpy as np
import pytest
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Float64, Header
from std_srvs.srv import SetBool, Trigger

from avatar.core.roles import HAND
from avatar.nodes.support.messages import from_time, to_time
from tests.robots.bench import FORWARD, robot_named, wrists
from tests.ros.wearer import AWAY, PATIENT, Operator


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

    assert graph.set("robot_bridge", lift=0.1).successful
    graph.wait(lambda: is_at(np.add(FORWARD, (0, 0, 0.1 * 0.56 / 0.96 / 0.6))))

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
    assert "use the clutch" in graph.set("robot_bridge", lift=0.1).reason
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

    graph.node.create_timer(0.02, report)
    operator.refused("s behind this clock")
    late[0] = 0
    operator.refused("no controller listens on /joint_command")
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
