"""The topics that say who the user is and how their trackers sit.

`calibration` holds the user in force, as a user file's text, and `elbow_predictor` decides it. Drivers
may suggest a whole user on `tracker_calibration`, and their default offsets on `mounting`. While that user
is only estimated, `learnt_size` holds the size that has been learnt, which changes too often for that.
"""

from collections.abc import Callable
from functools import partial

from rclpy.node import SubscriptionEventCallbacks  # its own module has another name on Humble
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from avatar.core.errors import AvatarError
from avatar.core.user import User
from avatar.formats.user import user_from_yaml, user_to_yaml
from avatar.nodes.support.node import AvatarNode
from avatar.nodes.support.streams import LATCHED
from avatar.trackers.mounting import Mounting

IN_FORCE, SUGGESTED, MOUNTING = "calibration", "tracker_calibration", "mounting"
LEARNT = "learnt_size"
FROM_EACH_DRIVER = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""For a latched topic on which several drivers publish."""


def follow_text(
    node: AvatarNode, topic: str, callback: Callable[[str], object], qos: QoSProfile = LATCHED
) -> None:
    """Call `callback` with a latched topic's text, now and later. Text that it refuses is only logged."""

    def receive(message: String) -> None:
        try:
            callback(message.data)
        except (AvatarError, OSError, ValueError) as error:
            node.get_logger().error(f"Ignoring a message on {topic}: {error}")

    unwatched = SubscriptionEventCallbacks(use_default_callbacks=False)  # see `AvatarNode.create_publisher`
    node.create_subscription(String, topic, receive, qos, event_callbacks=unwatched)


def follow_user(node: AvatarNode, callback: Callable[[User], object]) -> None:
    """Call `callback` with each user in force. After a restart that is at once, before any frame comes."""

    def receive(text: str) -> None:
        callback(user_from_yaml(text))
        node.memory.store(IN_FORCE, text)

    if known := node.memory.recall(IN_FORCE):
        receive(known)
    follow_text(node, IN_FORCE, receive)


def follow_learnt_user(node: AvatarNode, callback: Callable[[User], object]) -> None:
    """Call `callback` with the user in force whenever a new size has been learnt for them."""
    known: dict[str, User] = {}

    def receive(topic: str, text: str) -> None:
        known[topic] = user_from_yaml(text)
        if len(known) == 2 and known[IN_FORCE].estimated:
            callback(known[IN_FORCE].resized(known[LEARNT].size))

    for topic in (IN_FORCE, LEARNT):
        follow_text(node, topic, partial(receive, topic))


def follow_mounting(node: AvatarNode, callback: Callable[[Mounting], object]) -> None:
    """Call `callback` with all drivers' default offsets together, whenever one of them speaks."""
    merged = Mounting()

    def receive(text: str) -> None:
        nonlocal merged
        merged |= Mounting.from_text(text)
        callback(merged)

    follow_text(node, MOUNTING, receive, FROM_EACH_DRIVER)


def offer_mounting(node: AvatarNode, mounting: Mounting) -> None:
    """Announce default offsets that never change."""
    node.create_publisher(String, MOUNTING, LATCHED).publish(String(data=mounting.to_text()))


def offer_user(node: AvatarNode, user: User) -> None:
    """Suggest a user, such as a file's own. A user file overrides it."""
    node.create_publisher(String, SUGGESTED, LATCHED).publish(String(data=user_to_yaml(user)))
