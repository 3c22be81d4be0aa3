"""The topics that carry a user file's text.

`calibration` is the user in force, and `elbow_predictor` decides it. On `tracker_calibration` a driver
suggests one, which holds while the predictor has no user file.
"""

from collections.abc import Callable

from std_msgs.msg import String

from avatar.errors import AvatarError
from avatar.formats.user import User
from avatar.formats.user_file import user_from_yaml, user_to_yaml
from avatar.nodes._node import AvatarNode
from avatar.nodes._streams import LATCHED

IN_FORCE, SUGGESTED = "calibration", "tracker_calibration"


def follow_user(node: AvatarNode, callback: Callable[[User], object], topic: str = IN_FORCE) -> None:
    """Call `callback` with the current user, and then with each new one."""

    def receive(message: String) -> None:
        try:
            callback(user_from_yaml(message.data))
        except (AvatarError, OSError) as error:
            node.get_logger().error(f"Ignoring a message on {topic}: {error}")

    node.create_subscription(String, topic, receive, LATCHED)


def user_publisher(node: AvatarNode, topic: str) -> Callable[[User], None]:
    """A function that publishes a user, for late subscribers too."""
    publisher = node.create_publisher(String, topic, LATCHED)
    return lambda user: publisher.publish(String(data=user_to_yaml(user)))


def offer_user(node: AvatarNode, user: User) -> None:
    """Suggest a user: a device's default offsets, say, or a file's skeleton."""
    user_publisher(node, SUGGESTED)(user)
