"""As in training, but the solver does not see the tracked elbow, and its error is shown and recorded."""

from launch import LaunchDescription

from avatar.nodes.support.launch import describe_session


def generate_launch_description() -> LaunchDescription:
    """See `ros2 launch avatar testing.launch.py --show-args`."""
    return describe_session("training", "testing")
