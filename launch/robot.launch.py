"""The operator drives a robot: simulated by default, or a real one through `output`. It waits for engage."""

from launch import Action, LaunchContext, LaunchDescription

from avatar.core.errors import AvatarError
from avatar.nodes.support.launch import (
    argument,
    avatar_arguments,
    avatar_graph,
    describe,
    node,
    number,
    rviz,
    value,
)

_OUTPUTS = ["simulator", "position", "trajectory", "joint_state", "pose"]


def generate_launch_description() -> LaunchDescription:
    """See `ros2 launch avatar robot.launch.py --show-args`."""
    return describe(
        _actions,
        *avatar_arguments(),
        argument("robot", "demo", "A preset (demo, panda, iiwa, ur5, g1), a robot file, or a URDF."),
        argument("urdf", "", "Your own description of the preset's robot."),
        argument("base", "", "The link that the arms are mounted on."),
        argument("tip", "", "The link that follows the right hand."),
        argument("left_tip", "", "The link that follows the left hand."),
        argument("lift", "", "Metres to raise the hands by, to work above a table."),
        argument("output", "simulator", "MuJoCo, or the kind of controller that your robot has.", _OUTPUTS),
        argument("topics", "", "The controller's topic, or one for each arm with a comma between."),
        argument("state_topic", "", "The robot's JointState, if it is not /joint_states."),
    )


def _actions(context: LaunchContext) -> list[Action]:
    robot = {name: value(context, name) for name in ("robot", "urdf", "base", "tip", "left_tip")}
    robot["lift"] = number(context, "lift")
    wiring = {name: value(context, name) for name in ("output", "state_topic")}
    topics = value(context, "topics")
    simulated = wiring["output"] == "simulator"
    if not (simulated or robot["urdf"] or "." in robot["robot"] or robot["robot"] == "demo"):
        raise AvatarError("A real robot needs its own description, with its own limits: give urdf:=FILE")
    return [
        *avatar_graph(context),
        node(context, "robot_bridge", **robot, **wiring, topics=topics and topics.split(",")),
        *([node(context, "robot_simulator", **robot)] if simulated else []),
        *rviz(context, "robot.rviz"),
    ]
