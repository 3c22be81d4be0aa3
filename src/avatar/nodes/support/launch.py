"""What the launch files share. `ros2 launch` may run under a Python without NumPy, so import none here."""

import os
import signal
import sys
import tempfile
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

import yaml
from launch.action import Action
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction, Shutdown
from launch.events.process import ProcessExited
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from avatar.core.errors import AvatarError
from avatar.nodes import EXECUTABLES, MEMORY_VARIABLE
from avatar.resources import resource

DRIVERS = [name.removesuffix("_tracker") for name in EXECUTABLES if name.endswith("_tracker")]
_WITH_PORTS = ("fastrak", "flock", "liberty", "vmc", "webxr")
BOOLEAN = ["true", "false", "True", "False"]
"""The choices of an argument that is on or off. `value` gives it in lower case."""
_LOG_LEVELS = ["debug", "info", "warn", "error", "fatal"]
_LAUNCHS_OWN = ("launch-prefix", "launch-prefix-filter")  # options that `ros2 launch` turns into arguments
_ALIKE = 0.75  # share of letters in common from which a name counts as misspelt
_RESPAWN = 0.5  # seconds
_VMC_PORT = "39539"
_STATE_PUBLISHER = "robot_state_publisher"
_IMAGE = "rviz_default_plugins/Image"
_CANNOT_RUN = (1, 127)  # exit statuses: the node's own refusal, and the loader's for a missing library


def describe(
    actions: Callable[[LaunchContext], list[Action]], *own: DeclareLaunchArgument
) -> LaunchDescription:
    """A launch description with its `own` arguments, and those that every launch file has."""
    screen = "true" if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY") else "false"
    arguments = [
        *own,
        argument("rviz", screen, "Start RViz. Closing it stops everything.", BOOLEAN),
        argument("rviz_config", "", "An RViz configuration, in place of ours."),
        argument("log_level", "info", "Of every node.", _LOG_LEVELS),
        argument("params", "", "A ROS parameter file for any of the nodes, like config/nodes.yaml."),
        argument(
            "namespace", "avatar", "Of the topics, and the prefix of the TF frames. Empty means avatar."
        ),
        argument("parent_frame", "world", "The TF frame that the avatar stands in."),
        argument("use_sim_time", "false", "Follow /clock.", BOOLEAN),
    ]
    check = OpaqueFunction(function=_check_arguments, args=[[declared.name for declared in arguments]])
    # The group keeps our defaults from becoming those of a file that includes ours.
    return LaunchDescription([GroupAction([*arguments, check, OpaqueFunction(function=actions)])])


def avatar_arguments() -> list[DeclareLaunchArgument]:
    """The arguments that `avatar_graph` reads."""
    trackers = f"{', '.join(DRIVERS)}, several of them with commas between, a file to replay, or none."
    return [
        argument("tracker", "simulated", trackers),
        argument("port", "", "The first driver's serial device or network port."),
        argument("user", "", "A user file: size and calibration."),
        argument("model", "", "An elbow model, in place of the shipped one."),
        argument("method", "", "How elbows are found: network (the default), rule or correction."),
        argument("solver", "", "What poses each arm: analytic (the default), or a solver of `avatar ik`."),
        argument("view", "outside", "Where RViz looks from.", ["outside", "eyes"]),
        argument("limits", "false", "Draw the joint limits.", BOOLEAN),
        argument("target_tf", "false", "Also publish the targets on /tf.", BOOLEAN),
        argument("hri", "false", "Also publish the body as ROS4HRI expects it (REP 155).", BOOLEAN),
        argument("vmc", "", "Send the avatar over VMC to this port, or to HOST:PORT."),
    ]


def argument(
    name: str, default: str, description: str, choices: list[str] | None = None
) -> DeclareLaunchArgument:
    """One launch argument."""
    return DeclareLaunchArgument(name, default_value=default, description=description, choices=choices)


def value(context: LaunchContext, name: str) -> str:
    """A launch argument's value."""
    text = context.launch_configurations[name]
    return text.lower() if text in BOOLEAN else text


def number(context: LaunchContext, name: str) -> int | float | str:
    """A launch argument as a number. If it is none, it stays text, for the node to refuse."""
    text = value(context, name)
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text


def node(context: LaunchContext, executable: str, /, **parameters: Any) -> Node:
    """A node that restarts if it dies, and stops the launch if it refuses what the user gave it.

    Its parameters come from config/nodes.yaml, the mode's files, the `params` argument,
    and those of `parameters` that are not empty. Each overrides those before.
    """
    files = [
        resource(f"config/{name}.yaml") for name in ("nodes", *context.get_locals_as_dict().get("modes", ()))
    ]
    if own := value(context, "params"):
        files.append(_existing("params", own))
    # Text is marked as such, or launch would read a path such as `1.10` or `a: b` as YAML.
    given = {
        name: ParameterValue(item, value_type=str) if isinstance(item, str) else item
        for name, item in parameters.items()
        if item != ""
    }
    return Node(
        package=executable if executable == _STATE_PUBLISHER else "avatar",
        executable=executable,
        namespace=_namespace(context),
        parameters=[*files, {"use_sim_time": value(context, "use_sim_time") == "true", **given}],
        additional_env={"OPENBLAS_NUM_THREADS": "1", MEMORY_VARIABLE: str(_folder(context))},
        ros_arguments=_logging(context),
        output="screen",
        respawn=True,
        respawn_delay=_RESPAWN,
        on_exit=_stop_if_refused,
    )


def avatar_graph(
    context: LaunchContext, scene: str | None = None, modes: Sequence[str] = (), **headset: Any
) -> list[Action]:
    """The drivers, the two halves of the pipeline, the calibrator and the body's TF.

    Args:
        context: Holds the arguments of `describe` and `avatar_arguments`.
        scene: A scene file, or "" for the default one. With None there is no scene and no walking.
        modes: Each `config/<mode>.yaml` applies to these nodes, and to those made afterwards.
        headset: Parameters of `webxr_tracker`, if that is started.
    """
    context.extend_locals({"modes": modes})
    predictor: dict[str, Any] = {name: value(context, name) for name in ("user", "model", "method")}
    predictor["target_tf"] = value(context, "target_tf") == "true" or ""
    parent, prefix = value(context, "parent_frame"), frame_prefix(context)
    return [
        *drivers(context, **headset),
        node(context, "elbow_predictor", **predictor),
        node(context, "ik_correction", solver=value(context, "solver")),
        node(context, "calibrator"),
        # ik_correction replaces this description with one of the user's size.
        state_publisher(context, f'<robot name="avatar"><link name="{prefix}chest"/></robot>'),
        fixed_frame(context, parent, f"{prefix}world")
        if scene is None
        else node(context, "scene", file=scene, parent_frame=parent),
        *([node(context, "limit_markers")] if value(context, "limits") == "true" else []),
        *([node(context, "hri_body")] if value(context, "hri") == "true" else []),
        *_vmc_sender(context),
    ]


def _vmc_sender(context: LaunchContext) -> list[Node]:
    to, trackers = value(context, "vmc"), value(context, "tracker").replace(" ", "").lower().split(",")
    listening = value(context, "port") if trackers[0] == "vmc" else ""
    if "vmc" in trackers and to.removeprefix("127.0.0.1:").removeprefix("localhost:") == (
        listening or _VMC_PORT
    ):
        raise AvatarError(f"vmc:={to} is the port on which tracker:=vmc listens; choose another")
    return [node(context, "vmc_sender", to=to)] if to else []


def describe_session(*modes: str) -> LaunchDescription:
    """Training or testing: the avatar with a recorder and the monitor, set up by `config/<mode>.yaml`."""

    def actions(context: LaunchContext) -> list[Action]:
        start: dict[str, Any] = {"recording": True} if value(context, "recording") == "true" else {}
        return [
            *avatar_graph(context, value(context, "scene"), modes),
            node(context, "recorder", output=value(context, "output"), **start),
            node(context, "training_monitor"),
            *rviz(context),
        ]

    return describe(
        actions,
        *avatar_arguments(),
        argument("scene", "", "A scene file, in place of the default one."),
        argument("output", "", "The first bag's folder. By default it is named for the time."),
        argument("recording", "false", "Record from the start, without waiting for the trigger.", BOOLEAN),
    )


def drivers(context: LaunchContext, **headset: Any) -> list[Node]:
    """The nodes that the `tracker` argument names. `headset` holds parameters of `webxr_tracker`."""
    chosen, port = value(context, "tracker"), value(context, "port")
    first: dict[str, Any] = {"port": int(port) if port.isdigit() else port}
    names = list(dict.fromkeys(name.strip().lower() for name in chosen.split(",")))
    if port and names[0] not in _WITH_PORTS:
        if "port" in _given_directly(context):
            raise AvatarError(f"port:={port} needs a first tracker that has one: {', '.join(_WITH_PORTS)}")
        first = {}  # it is that of a file that includes ours
    if set(names) <= set(DRIVERS):
        own = {
            name: (first if name == names[0] else {}) | (headset if name == "webxr" else {}) for name in names
        }
        return [node(context, f"{name}_tracker", **parameters) for name, parameters in own.items()]
    if chosen == "none":
        return []
    if not Path(chosen).expanduser().exists():
        raise AvatarError(f"tracker:={chosen} is not a file, none, or one of {', '.join(DRIVERS)}")
    return [node(context, "replay_tracker", file=chosen)]


def state_publisher(context: LaunchContext, urdf: str) -> Node:
    """`robot_state_publisher`, for every frame: by default it sends 20 a second, and none after a rewind."""
    return node(context, _STATE_PUBLISHER, robot_description=urdf, ignore_timestamp=True)


def fixed_frame(context: LaunchContext, parent: str, child: str) -> Node:
    """Makes the TF frame `child` coincide with `parent`."""
    return Node(
        package="tf2_ros",
        executable="static_transform_publisher",
        namespace=_namespace(context),
        arguments=["--frame-id", parent, "--child-frame-id", child],
        ros_arguments=_logging(context),
        respawn=True,
        respawn_delay=_RESPAWN,
    )


def rviz(context: LaunchContext, config: str = "avatar.rviz", images: bool = False) -> list[Action]:
    """RViz, if it is wanted, with the user's configuration or else `config/<config>`.

    Without `images`, ours loses its image displays: RViz opens a panel even for a disabled one.
    """
    if value(context, "rviz") != "true":
        return []
    own = value(context, "rviz_config")
    file = _existing("rviz_config", own) if own else _rviz_config(context, config, images)
    return [
        Node(
            package="rviz2",
            executable="rviz2",
            namespace=_namespace(context),
            arguments=["--display-config", str(file)],
            ros_arguments=_logging(context),
            parameters=[{"use_sim_time": value(context, "use_sim_time") == "true"}],
            on_exit=_stop_with_rviz,
        ),
    ]


def _rviz_config(context: LaunchContext, config: str, images: bool) -> Path:
    """A copy of `config/<config>`, with this graph's frames and view."""
    text = (
        resource(f"config/{config}").read_text().replace("Frame: avatar/", f"Frame: {frame_prefix(context)}")
    )
    settings = yaml.safe_load(text)
    manager = settings["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = value(context, "parent_frame")
    manager["Displays"] = [each for each in manager["Displays"] if images or each["Class"] != _IMAGE]
    for view in manager["Views"].get("Saved") or ():
        if view["Name"].lower() == value(context, "view"):
            manager["Views"]["Current"] = dict(view)
    copy = _folder(context) / config
    copy.write_text(yaml.safe_dump(settings))
    copy.chmod(0o400)  # RViz then asks where to save, rather than saving into a folder that we remove.
    return copy


def frame_prefix(context: LaunchContext) -> str:
    """What the nodes will put before their TF frames' names, such as `avatar/`."""
    outer = context.launch_configurations.get("ros_namespace", "")
    return "".join(f"{part}/" for part in PurePosixPath("/", outer, _namespace(context)).parts[1:])


def _folder(context: LaunchContext) -> Path:
    """This avatar's own, until the launch ends."""
    return Path(_temporary_folder(context, frame_prefix(context)).name)


@cache
def _temporary_folder(context: LaunchContext, prefix: str) -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="avatar-")  # it removes itself when Python exits


def _check_arguments(context: LaunchContext, known: list[str]) -> None:
    if value(context, "parent_frame") == f"{frame_prefix(context)}world":
        raise AvatarError("parent_frame is the avatar's own world frame: change it, or give a namespace")
    for name in _given_directly(context):  # `ros2 launch` itself ignores an unknown argument
        if name not in (*known, *_LAUNCHS_OWN):
            meant = get_close_matches(name.lower(), known, cutoff=_ALIKE)
            advice = (
                f"Did you mean {meant[0]}?"
                if meant
                else "A node's other parameters go in a file: params:=FILE"
            )
            raise AvatarError(f"{_file(context).name} has no argument {name}. {advice}")


def _file(context: LaunchContext) -> Path:
    return Path(context.get_locals_as_dict().get("current_launch_file_path", ""))


def _given_directly(context: LaunchContext) -> list[str]:
    """The names of the command line's arguments, unless they are those of a file that includes ours."""
    file = _file(context)
    named = {"avatar", file.name} <= {*sys.argv} or any(
        Path(word).resolve() == file.resolve() for word in sys.argv
    )
    return [word.partition(":=")[0] for word in context.argv] if named else []


def _namespace(context: LaunchContext) -> str:
    """A file that includes ours often has an empty `namespace` of its own."""
    return value(context, "namespace") or "avatar"


def _logging(context: LaunchContext) -> list[str]:
    return ["--log-level", value(context, "log_level")]


def _existing(name: str, path: str) -> Path:
    if not (file := Path(path).expanduser()).is_file():
        raise AvatarError(f"{name}:={path} is not a file")
    return file


def _stop_if_refused(event: ProcessExited, context: LaunchContext) -> None:
    if event.returncode in _CANNOT_RUN and not context.is_shutdown:
        raise AvatarError(f"{event.process_name} cannot run; see its message above")


def _stop_with_rviz(event: ProcessExited, context: LaunchContext) -> list[Action] | None:
    if context.is_shutdown:
        return None
    if event.returncode not in (0, -signal.SIGINT):
        raise AvatarError(f"RViz crashed, with status {event.returncode}. To go without it, give rviz:=false")
    return [Shutdown(reason="RViz was closed")]
