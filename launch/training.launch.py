"""Record an arm with its elbow tracked. The right trigger toggles recording, and the right grip tracking."""

from launch import LaunchDescription

from avatar.nodes.support.launch import describe_session


def generate_launch_description() -> LaunchDescription:
    """See `ros2 launch avatar training.launch.py --show-args`."""
    return describe_session("training")
