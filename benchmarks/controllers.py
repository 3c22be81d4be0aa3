"""The setpoints that the real controllers of ros2_control give mock hardware, while the bridge drives them.

Run it where ros2_control is installed: `python -m benchmarks.controllers`. Every controller has its defaults.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import yaml
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool

from avatar.kinematics.source import urdf_source
from avatar.nodes.support.messages import from_time
from avatar.robots.model.limits import SPEED
from tests.robots.bench import FORWARD, robot_named
from tests.ros.harness import EVERYTHING, Graph
from tests.ros.wearer import Operator

ROBOT = robot_named("demo")
JOINTS = [*ROBOT.joints, "finger"]
SPEEDS = np.r_[ROBOT.limits[SPEED], ROBOT.tree.speed[ROBOT.tree.joints.index("finger")]]
ARMS = {
    "trajectory": (
        "joint_trajectory_controller/JointTrajectoryController",
        {"command_interfaces": ["position"], "state_interfaces": ["position", "velocity"]},
    ),
    "position": ("forward_command_controller/ForwardCommandController", {"interface_name": "position"}),
}
GRIPPERS = {"trajectory": "parallel_gripper_action_controller", "position": "position_controllers"}
SAG = 0.01  # rad by which the arm's state differs from the setpoint. Without any, no controller would saw.
STILL = 1e-7  # rad


def hardware(name, values, sag):
    joints = "".join(
        f'<joint name="{joint}"><command_interface name="position"/><state_interface name="velocity"/>'
        f'<state_interface name="position"><param name="initial_value">{value}</param></state_interface>'
        "</joint>"
        for joint, value in values
    )
    return (
        f'<ros2_control name="{name}" type="system"><hardware><plugin>mock_components/GenericSystem</plugin>'
        f'<param name="position_state_following_offset">{sag}</param></hardware>{joints}</ros2_control>'
    )


def description():
    arm, hand = (
        hardware("arm", zip(ROBOT.joints, ROBOT.home, strict=True), SAG),
        hardware("hand", [("finger", 0.0)], 0.0),
    )
    return urdf_source(ROBOT.urdf).replace("</robot>", f"{arm}{hand}</robot>")


def start_robot(graph, output, rate):
    plugin, settings = ARMS[output]
    nodes = {
        "robot_state_publisher": {"robot_description": description()},
        "controller_manager": {
            "update_rate": rate,
            "states": {"type": "joint_state_broadcaster/JointStateBroadcaster"},
            "arm": {"type": plugin},
            "hand": {"type": f"{GRIPPERS[output]}/GripperActionController"},
        },
        "arm": {"joints": list(ROBOT.joints[::-1]), **settings},
        "hand": {"joint": "finger"},
    }
    file = graph.folder / "robot.yaml"
    file.write_text(yaml.safe_dump({name: {"ros__parameters": values} for name, values in nodes.items()}))
    for program in ("robot_state_publisher robot_state_publisher", "controller_manager ros2_control_node"):
        graph.run("ros2", "run", *program.split(), "--ros-args", "--params-file", file)
    spawner = graph.run("ros2", "run", "controller_manager", "spawner", "states", "arm", "hand")
    assert spawner.wait() == 0, spawner.output


def drive(output, rate, speed, seconds):
    """The states, the bridge's commands, and why it disengaged if it did."""
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder)) as graph:
        start_robot(graph, output, rate)
        graph.start("robot_bridge", tip="tool", output=output, speed=speed)
        operator, states, commands = Operator(graph), [], []
        operator.engage()
        for topic, kept in (("/joint_states", states), ("robot/joint_command", commands)):
            graph.node.create_subscription(JointState, topic, kept.append, EVERYTHING, raw=True)
        began, closed = time.monotonic(), False
        while (now := time.monotonic() - began) < seconds:
            operator.goal = FORWARD + np.sin(now * np.array([1.1, 1.7, 2.3])) * (0.08, 0.12, 0.1)
            graph.spin(0.01)
            if closed != (now % 4 > 2):
                closed = not closed
                graph.call("grip", SetBool, data=closed)
        status = operator.status
        graph.call("engage", SetBool, data=False)
        graph.spin(1.0)
    return table(states), table(commands), status


def table(raw):
    messages = [deserialize_message(data, JointState) for data in raw]
    rows = [dict(zip(each.name, each.position, strict=True)) for each in messages]
    stamps = np.array([from_time(each.header.stamp) for each in messages])
    return stamps * 1e-9, np.array([[row.get(joint, np.nan) for joint in JOINTS] for row in rows])


def reversals(q):
    steps = [step[np.abs(step) > STILL] for step in np.diff(q, axis=0).T]
    return sum(int((step[1:] * step[:-1] < 0).sum()) for step in steps)


def smoothness(states, commands, rate):
    """The table's cells. A speed's error is from that of the commands, once those are delayed to match."""
    (time, q), (sent, command) = states, commands

    def commanded(delay):
        return np.column_stack([np.interp(time - delay, sent, column) for column in command[:, :-1].T])

    delay = min(np.arange(0, 0.15, 0.001), key=lambda delay: np.std(q[:, :-1] - commanded(delay)))
    cycle = np.maximum(np.diff(time), 1 / rate)[:, None]
    speeds = np.diff(q, axis=0) / cycle
    share = np.abs(speeds).max(axis=0) / SPEEDS
    error = np.abs(speeds[:, :-1] - np.diff(commanded(delay), axis=0) / cycle).max(axis=1)
    return (
        f"{reversals(q)}, {reversals(command)} | {share[:-1].max():.2f}, {share[-1]:.2f} "
        f"| {np.percentile(error, 99):.2f}, {error.max():.2f} | {1000 * delay:.0f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20.0)
    parser.add_argument("--rates", type=int, nargs="+", default=[100, 500, 1000])
    parser.add_argument("--outputs", nargs="+", default=list(ARMS))
    parser.add_argument("--speed", type=float, default=50.0, help="the bridge's, in rad/s")
    options = parser.parse_args()
    print(
        "| Output | Loop, Hz | Reversals: setpoints, commands | Largest step over the limit: arm, gripper "
        "| Speed's error, rad/s: p99, worst | Delay, ms |\n|---|---|---|---|---|---|"
    )
    for output in options.outputs:
        for rate in options.rates:
            states, commands, status = drive(output, rate, options.speed, options.seconds)
            assert "disengaged" not in status, status
            print(f"| `{output}` | {rate} | {smoothness(states, commands, rate)} |", flush=True)


if __name__ == "__main__":
    main()
