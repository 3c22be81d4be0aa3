"""The bridge against nodes that answer as ros2_control's and MoveIt's do."""

import itertools

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionServer
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header, String
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory

from avatar.geometry.poses import compose, invert
from avatar.nodes.support.controllers.outlets import Plant, Positions, Route
from avatar.nodes.support.messages import from_pose, from_time, from_transform, to_time
from avatar.nodes.support.node import AvatarNode
from avatar.nodes.support.streams import LATCHED, STREAM_OUT
from tests.robots.bench import robot_named
from tests.ros.harness import EVERYTHING, NoParameters
from tests.ros.wearer import AWAY, PATIENT, Operator

action = pytest.importorskip("control_msgs.action")
manager_msgs = pytest.importorskip("controller_manager_msgs.msg")
manager_srvs = pytest.importorskip("controller_manager_msgs.srv")

FORWARD = "forward_command_controller/ForwardCommandController"
TRAJECTORY = "ur_controllers/ScaledJointTrajectoryController"


class Rig:
    """A robot that goes where it is told, and whatever nodes a test gives it."""

    def __init__(self, graph, robot="demo", clock=0.0):
        self.graph, self.robot, self.operator = graph, robot_named(robot), Operator(graph)
        self.state = dict(zip(self.robot.joints, self.robot.home.tolist(), strict=True))
        self.state |= {joint: float(ends[0]) for joint, ends in self.robot.grippers[0].items()}
        self._listed, self._clock = {}, round(clock * 1e9)
        self._states = graph.node.create_publisher(JointState, "/joint_states", STREAM_OUT)
        graph.node.create_timer(0.02, self._report)

    def _report(self):
        header = Header(stamp=to_time(self.graph.node.now() + self._clock))
        self._states.publish(JointState(header=header, name=list(self.state), position=self.state.values()))

    def node(self, name, **parameters):
        namespace, _, name = name.rpartition("/")
        node = Node(name, namespace=namespace, context=self.graph.context)
        for key, value in parameters.items():
            node.declare_parameter(key, value)
        self.graph.executor.add_node(node)
        return node

    def load(self, name, plugin, joints, interface="position", state="active"):
        namespace, _, name = name.rpartition("/")
        if namespace not in self._listed:
            listed = self._listed[namespace] = []
            self.node(f"{namespace}/controller_manager", update_rate=250).create_service(
                manager_srvs.ListControllers,
                "~/list_controllers",
                lambda *_: manager_srvs.ListControllers.Response(controller=listed),
            )
        interfaces = [f"{joint}/{interface}" for joint in joints]
        entry = manager_msgs.ControllerState(
            name=name, state=state, type=plugin, required_command_interfaces=interfaces
        )
        self._listed[namespace].append(entry)
        return entry

    def forward(self, name, joints, **listing):
        """The controller's entry, and a list of what it gets."""
        got = []

        def take(message):
            got.append(np.array(message.data))
            self.state.update(zip(joints, message.data, strict=True))

        self.graph.node.create_subscription(Float64MultiArray, f"{name}/commands", take, EVERYTHING)
        return self.load(name, FORWARD, joints, **listing), got


def test_positions_go_to_the_active_controller_in_its_order_and_at_its_rate(graph):
    rig, diagnostics = Rig(graph), graph.listen("/diagnostics", DiagnosticArray)
    robot, operator = rig.robot, rig.operator
    order, rig.state["rail"] = [*robot.joints[::-1], "rail", "finger"], 0.25
    start = [rig.state[joint] for joint in order]
    _, wrong = rig.forward("/velocities", robot.joints, interface="velocity")
    entry, got = rig.forward("/arm", order, state="inactive")
    graph.start("robot_bridge", output="position", rate=25, **PATIENT)
    operator.refused("/velocities is one that takes velocities or efforts, /arm is not active")

    def robots_level():
        return [each.status[0].level for each in diagnostics if each.status[0].name.endswith(": robot")][-1]

    graph.wait(lambda: diagnostics and robots_level() == DiagnosticStatus.WARN)
    entry.state = "active"
    operator.engage()
    graph.call("grip", SetBool, data=True)
    graph.wait(lambda: rig.state["finger"] == pytest.approx(0.036))
    graph.wait(lambda: robots_level() == DiagnosticStatus.OK)
    assert got[0] == pytest.approx(start, abs=1e-3)
    assert {message[-2] for message in got} == {0.25}
    assert (np.abs(np.diff(got, axis=0))[:, 6::-1] <= robot.limits[2] / 250 + 1e-9).all()
    steps = np.abs(np.diff(got, axis=0))[:, :7].max(axis=1)
    assert np.median(steps[steps > 1e-3]) < 0.7 * 0.5 / 25  # well under a command's, at the first speed

    entry.state = "inactive"
    operator.wait_for("disengaged: no position controller is active")
    graph.wait(lambda: robots_level() == DiagnosticStatus.ERROR)
    graph.drain(got)
    entry.state, count = "active", len(got)
    graph.spin(0.5)
    assert (len(got), wrong) == (count, [])


def test_steady_commands_give_a_faster_controller_even_steps(graph):
    robot, got = robot_named("demo"), graph.listen("/arm/commands", Float64MultiArray)
    joint, millisecond = robot.joints[0], 10**6
    node = AvatarNode("bridge", NoParameters, context=graph.context)  # never spun, so our stamps pace it
    outlet = Positions(node, Plant(robot, 0.01), Route("position", "/arm/commands", (joint,), rate=250))
    graph.wait(outlet.connected)
    outlet.begin(0, {joint: 0.0})
    for time in range(1, 401):
        if time % 10 == 0:
            outlet.send(time * millisecond, {joint: 0.5 * time / 1000})
        if time % 4 == 0 and outlet.cycle(time * millisecond):
            count = len(got)
            graph.wait(lambda count=count: len(got) > count)
    assert np.diff([message.data[0] for message in got[-40:]]) == pytest.approx([0.5 / 250] * 39, rel=0.02)


def test_of_two_robots_of_one_make_only_the_chosen_one_moves(graph):
    rig = Rig(graph)
    arms = {side: rig.forward(f"/{side}/arm", rig.robot.joints)[1] for side in ("a", "b")}
    hands = {side: rig.forward(f"/{side}/hand", ["finger"])[1] for side in ("a", "b")}
    graph.spin(0.2)
    unsure = graph.start("robot_bridge", output="position", **PATIENT)
    rig.operator.wait_for("several controller managers have")
    unsure.interrupt()
    graph.start("robot_bridge", output="position", topics=["/b/arm/commands"], **PATIENT)
    graph.wait(lambda: graph.call("engage", SetBool, data=True).success and arms["b"] and hands["b"])
    assert (arms["a"], hands["a"]) == ([], [])


def test_trajectories_agree_where_they_overlap_and_have_begun_on_the_robots_clock(graph):
    rig, got = Rig(graph, clock=-0.2), []
    robot = rig.robot

    def take(message):
        got.append(message)
        rig.state.update(zip(message.joint_names, message.points[-1].positions, strict=True))

    graph.node.create_subscription(JointTrajectory, "/scaled/joint_trajectory", take, EVERYTHING)
    rig.load("/scaled", TRAJECTORY, robot.joints)
    commands = graph.listen("robot/joint_command", JointState)
    bridge = graph.start("robot_bridge", output="trajectory", **PATIENT)
    rig.operator.goal = AWAY
    rig.operator.engage()
    graph.wait(lambda: len(got) > 50 and commands)
    assert bridge.interrupt() == 0
    graph.drain(got, commands)

    def knots(message):
        times = [from_time(point.time_from_start) for point in message.points]
        values = [[*point.positions, *point.velocities] for point in message.points]
        return from_time(message.header.stamp) + np.array(times), np.array(values)

    for (old_times, old), (new_times, new) in itertools.pairwise(map(knots, got)):
        shift = round((new_times[0] - old_times[0]) / 1e7)
        assert abs(new_times[0] - old_times[0] - shift * 1e7) < 2e4
        assert new[: -shift - 1] == pytest.approx(old[shift:-1])
        assert not new[-1, 7:].any()
    times, values = knots(got[-1])
    robots_now = from_time(commands[-1].header.stamp) - 0.2e9
    assert times[0] < robots_now < times[-2]
    assert np.abs(values[-2, 7:]).max() < 0.01
    assert 0.1 < max(np.abs(knots(message)[1][:, 7:]).max() for message in got) < 0.501


@pytest.mark.parametrize(
    ("plugin", "name"),
    [
        ("position_controllers", "GripperCommand"),
        ("parallel_gripper_action_controller", "ParallelGripperCommand"),
    ],
)
def test_a_gripper_controller_gets_goals_only_once_asked_and_from_where_it_is(graph, plugin, name):
    rig, kind, goals = Rig(graph), getattr(action, name), []

    def execute(handle):
        goals.append(handle.request.command)
        handle.succeed()
        return kind.Result()

    server = ActionServer(graph.node, kind, "/hand/gripper_cmd", execute)
    rig.forward("/arm", rig.robot.joints)
    rig.load("/hand", f"{plugin}/GripperActionController", ["finger"])
    graph.start("robot_bridge", output="position", **PATIENT)
    rig.operator.engage()
    assert not goals
    graph.call("grip", SetBool, data=True)
    graph.wait(lambda: goals and np.isclose(goals[-1].position, 0.036))
    assert np.ravel(goals[0].position)[0] < 0.002
    assert goals[-1].max_effort == 40 if name == "GripperCommand" else goals[-1].name == ["finger"]
    server.destroy()


@pytest.mark.parametrize("servo", [True, False], ids=["servo", "another listener"])
def test_a_published_panda_stands_beside_the_avatar_and_its_pose_is_for_the_listeners_link(graph, servo):
    rig, poses = Rig(graph, "panda"), []
    robot, static = rig.robot, graph.listen("/tf_static", TFMessage, LATCHED)
    semantic = """<robot><group name="both"><group name="arm"/><link name="panda_hand"/></group>
        <group name="arm"><chain base_link="panda_link0" tip_link="panda_link8"/></group></robot>"""
    parameters = {
        "moveit_servo.move_group_name": "both",
        "moveit_servo.active_subgroup": "arm",
        "robot_description_semantic": semantic,
    }
    listener = rig.node("/servo_node", **(parameters if servo else {}))
    listener.create_subscription(PoseStamped, "~/pose_target_cmds", poses.append, 10)
    bridge = graph.start("robot_bridge", robot="panda", output="pose", **PATIENT)
    graph.wait(lambda: "Waiting for the robot's description" in bridge.output)
    text = robot.urdf.read_text().replace('<robot name="panda"', '<robot name="published"')
    graph.node.create_publisher(String, "/robot_description", LATCHED).publish(String(data=text))
    graph.wait(lambda: graph.call("engage", SetBool, data=True).success and poses and static)
    assert "of published" in bridge.output
    link, q = "panda_link8" if servo else robot.arms[0].tip, robot.tree.configuration(rig.state)
    assert poses[0].header.frame_id == "panda_link0"
    assert from_pose(poses[0].pose) == pytest.approx(robot.tree.pose(q, link), abs=1e-4)
    (place,) = static[0].transforms
    assert (place.header.frame_id, place.child_frame_id) == ("panda_link0", "avatar/beside_robot")
    assert invert(from_transform(place)) == pytest.approx(compose(robot.beside_avatar, robot.mount))


def test_a_listener_outside_ros2_control_gets_the_stated_order(graph):
    rig, got = Rig(graph), graph.listen("/forward_position_controller/commands", Float64MultiArray)
    graph.start("robot_bridge", output="position", joints=list(rig.robot.joints[::-1]), **PATIENT)
    graph.call("clutch", SetBool, data=True)
    graph.wait(lambda: graph.call("engage", SetBool, data=True).success and got)
    assert got[-1].data == pytest.approx(rig.robot.home[::-1])
