"""A whole body fitted to markers, from a file or from whatever publishes `capture`."""

from launch import Action, LaunchContext, LaunchDescription

from avatar.nodes.support.launch import (
    argument,
    describe,
    fixed_frame,
    frame_prefix,
    node,
    number,
    rviz,
    state_publisher,
    value,
)


def generate_launch_description() -> LaunchDescription:
    """See `ros2 launch avatar markers.launch.py --show-args`."""
    return describe(
        _actions,
        argument("file", "", "A C3D, TRC or .cme file to replay. Without one, markers come on `capture`."),
        argument("subject", "", "Whom to fit, if there are several people."),
        argument("calibration", "", "A saved marker calibration. Without one, the first seconds make it."),
        argument("lookahead", "0", "Frames of delay, for better filling of gaps."),
    )


def _actions(context: LaunchContext) -> list[Action]:
    file, subject, calibration = (value(context, name) for name in ("file", "subject", "calibration"))
    lookahead = number(context, "lookahead")
    prefix = frame_prefix(context)
    return [
        *([node(context, "marker_replay", file=file, subject=subject)] if file else []),
        node(context, "marker_fit", subject=subject, calibration=calibration, lookahead=lookahead),
        # marker_fit replaces this description with one of the person's size.
        state_publisher(context, f'<robot name="avatar"><link name="{prefix}pelvis"/></robot>'),
        fixed_frame(context, value(context, "parent_frame"), f"{prefix}world"),
        *rviz(context, "markers.rviz"),
    ]
