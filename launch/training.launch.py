"""Record an arm with its elbow tracked. The right trigger toggles recording, and the right grip tracking."""

from avatar.nodes._launch import describe_session
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    """See `ros2 launch avatar training.launch.py --show-args`."""
    return describe_session("training")
