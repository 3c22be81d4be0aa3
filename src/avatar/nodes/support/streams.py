"""The topics that carry frames and buttons, and the quality of service of all topics.

Stamps are whole nanoseconds on the ROS clock.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from sensor_msgs.msg import Joy
from tf2_msgs.msg import TFMessage

from avatar.core.merge import Merger
from avatar.core.roles import BUTTONS, ROLES
from avatar.core.types import Array
from avatar.formats.bag.transforms import Flags, decode, encode
from avatar.nodes.support.messages import to_seconds, to_time
from avatar.nodes.support.node import AvatarNode

STREAM_OUT = QoSProfile(depth=10)
"""Reliable, so that subscribers of either kind can connect."""
STREAM_IN = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For a node that is faster than its input. The queue rides out a hiccup, and cannot grow."""
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For a node that may be slower than its input."""
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""For state that late subscribers need too."""

_BUTTON_PERIOD = 10**8  # nanoseconds between repeats, which tell a late subscriber what is held


class FramePublisher:
    """Publishes frames on `trackers`, `targets` or `body`, from any thread. The first go `on_tf` too."""

    def __init__(self, node: AvatarNode, topic: str = "trackers", on_tf: bool = False) -> None:
        folder = topic.removesuffix("s")
        self._world = node.world
        self._names = [(f"{node.prefix}estimate/{role}", f"{node.prefix}{folder}/{role}") for role in ROLES]
        self.publisher = node.create_publisher(TFMessage, topic, STREAM_OUT)
        self._tf = (
            node.create_publisher(TFMessage, "/tf", STREAM_OUT) if on_tf or topic == "trackers" else None
        )

    def publish(self, stamp: int, frame: Array, tracked: Flags | None = None) -> None:
        """Send the rows of `frame` `(8, 7)` that are not NaN. Those not `tracked` go under `estimate/`."""
        flags = [True] * len(ROLES) if tracked is None else tracked.tolist()
        children = [names[flag] for names, flag in zip(self._names, flags, strict=True)]
        data = encode(stamp, self._world, children, frame)
        self.publisher.publish(data)
        if self._tf and self._tf.get_subscription_count():
            self._tf.publish(data)


def subscribe_frames(
    node: AvatarNode, topic: str, callback: Callable[[int, Array, Flags], object], qos: QoSProfile = LATEST
) -> Subscription:
    """Call `callback(stamp, frame, tracked)` for each message. One without a stamp gets the time now."""

    last = None

    def receive(data: bytes) -> None:
        nonlocal last
        stamp, frame, tracked = decode(data)
        unstamped, last = stamp == last == 0, stamp  # a single zero is just the start of a file
        callback(node.now() if stamp is None or unstamped else stamp, frame, tracked)

    return node.create_subscription(TFMessage, topic, receive, qos, raw=True)


def subscribe_trackers(node: AvatarNode, callback: Callable[[int, Array], object]) -> Subscription:
    """Call `callback(stamp, frame)` with all drivers' raw poses, at the pace of the hands' driver."""
    merger = Merger()

    def receive(stamp: int, frame: Array, _: Flags) -> None:
        if (merged := merger.add(to_seconds(stamp), frame)) is not None:
            callback(stamp, merged)

    return subscribe_frames(node, "trackers", receive, STREAM_IN)


class ButtonPublisher:
    """Publishes `buttons`, under the node's name: each change, and otherwise ten times a second."""

    def __init__(self, node: AvatarNode) -> None:
        self._publisher, self._device = node.create_publisher(Joy, "buttons", STREAM_OUT), node.get_name()
        self._sent: tuple[int, list[int]] = (0, [])

    def publish(self, stamp: int, buttons: ArrayLike) -> None:
        """`buttons` `(6,)` is in the order of `BUTTONS`. Over a half means pressed."""
        state = (stamp // _BUTTON_PERIOD, (np.asarray(buttons) > 0.5).astype(int).tolist())
        if state != self._sent:
            self._sent = state
            message = Joy(buttons=state[1])
            message.header.stamp, message.header.frame_id = to_time(stamp), self._device
            self._publisher.publish(message)


def subscribe_buttons(node: AvatarNode, callback: Callable[[Array, str], object]) -> Subscription:
    """Call `callback(buttons, device)` with `(6,)` in the order of `BUTTONS`, 1 when pressed.

    Several devices' messages interleave, so compare each only with the last from the same device.
    """

    def receive(message: Joy) -> None:
        padded = [*message.buttons, *[0] * len(BUTTONS)]
        callback(np.array(padded[: len(BUTTONS)], float), message.header.frame_id)

    return node.create_subscription(Joy, "buttons", receive, STREAM_IN)


def on_press(node: AvatarNode, button: str, callback: Callable[[], object]) -> None:
    """Call `callback` each time that `button` goes down, on any device."""
    index, holding = BUTTONS.index(button), set[str]()

    def receive(buttons: Array, device: str) -> None:
        if not buttons[index]:
            holding.discard(device)
        elif device not in holding:
            holding.add(device)
            callback()

    subscribe_buttons(node, receive)


def toggle_on_press(node: AvatarNode, button: str, name: str) -> None:
    """Let `button`, unless it is empty, switch the node's live parameter `name` on and off."""
    if button:
        on_press(node, button, lambda: node.set_own(**{name: not getattr(node.params, name)}))
