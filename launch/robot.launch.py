"""The operator drives a robot: simulated by default, or a real one through `output`. It waits for engage."""

from typing import Any

from launch import Action, LaunchContext, LaunchDescription

from avatar.core.errors import AvatarError
from avatar.nodes.support.launch import (
    BOOLEAN,
    argument,
    avatar_arguments,
    avatar_graph,
    describe,
    frame_prefix,
    node,
    number,
    rviz,
    value,
)

_OUTPUTS = ["simulator", "position", "trajectory", "joint_state", "pose"]
_TEXTS = ("robot", "urdf", "base", "tip", "left_tip", "xacro", "mapping", "task", "description_topic")


def generate_launch_description() -> LaunchDescription:
    """See `ros2 launch avatar robot.launch.py --show-args`."""
    return describe(
        _actions,
        *avatar_arguments(),
        argument("robot", "demo", "A preset, such as panda or g1, a robot file, or a URDF, xacro or MJCF."),
        argument("urdf", "", "Your own description of the preset's robot."),
        argument("base", "", "The link that the arms are mounted on."),
        argument("tip", "", "The link that follows the right hand."),
        argument("left_tip", "", "The link that follows the left hand."),
        argument("xacro", "", "Arguments for a xacro file, as name:=value with spaces between."),
        argument("mapping", "", "tool or body. By default, what suits the robot's build."),
        argument("lift", "", "Metres to raise the hands by. It implies the body mapping."),
        argument("waist", "false", "Whether a humanoid's waist follows the chest.", BOOLEAN),
        argument("neck", "false", "Whether a humanoid's neck follows the head.", BOOLEAN),
        argument("output", "simulator", "MuJoCo, or the kind of controller that your robot has.", _OUTPUTS),
        argument("topics", "", "The controller's, or one for each arm with a comma between, to choose."),
        argument("state_topic", "", "The robot's JointState, if it is not /joint_states."),
        argument("description_topic", "", "A real robot's URDF, if it is not on /robot_description."),
        argument("joints", "", "Their order, with commas between, for a listener outside ros2_control."),
        argument("pose_links", "", "For output:=pose, each arm's link. By default Servo's, or else the tip."),
        argument("scale", "", "Multiplies how far the tool moves for the hand's motion."),
        argument("speed", "", "The most rad/s for any joint. By default 0.5, except in the simulator."),
        argument("task", "", "For the simulator: pick, stack, handover, a task file or an MJCF scene."),
        argument("seed", "", "Places the first episode's objects. By default, random."),
        argument("record", "", "A folder for the episodes, which becomes a LeRobot data set."),
        argument("instruction", "", "What the operator is to do, if there is no task."),
        argument("cameras", "", "Cameras to show and record, each as NAME=TOPIC, with commas between."),
    )


def _actions(context: LaunchContext) -> list[Action]:
    robot: dict[str, Any] = {name: value(context, name) for name in _TEXTS}
    robot |= {name: value(context, name) == "true" or "" for name in ("waist", "neck")}
    robot["lift"] = number(context, "lift")
    wiring: dict[str, Any] = {name: value(context, name) for name in ("output", "state_topic")}
    wiring |= {name: _listed(context, name) for name in ("topics", "joints", "pose_links")}
    wiring |= {name: number(context, name) for name in ("scale", "speed")}
    simulated = wiring["output"] == "simulator"
    if not simulated and value(context, "parent_frame") == "world":
        # The robot's own frames may have a `world`, at its base. The bridge hangs this frame from them.
        context.launch_configurations["parent_frame"] = f"{frame_prefix(context)}beside_robot"
    if robot["task"] and not simulated:
        raise AvatarError("task:= is for the simulator. For a real robot's episodes, give instruction:=")
    state = "robot/joint_states" if simulated else wiring["state_topic"]
    return [
        *avatar_graph(context, **robot, state_topic=state, cameras=_listed(context, "cameras")),
        node(context, "robot_bridge", **robot, **wiring),
        *([node(context, "robot_simulator", **robot, seed=number(context, "seed"))] if simulated else []),
        *_recorder(context, robot, state),
        *rviz(context, "robot.rviz", images=bool(robot["task"])),
    ]


def _recorder(context: LaunchContext, robot: dict[str, Any], state_topic: str) -> list[Action]:
    if not (folder := value(context, "record")):
        return []
    own = {"instruction": value(context, "instruction"), "cameras": _listed(context, "cameras")}
    return [node(context, "recorder", **robot, **own, episodes=folder, state_topic=state_topic)]


def _listed(context: LaunchContext, name: str) -> list[str] | str:
    text = value(context, name)
    return text and [item.strip() for item in text.split(",")]
