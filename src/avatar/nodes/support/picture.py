"""Markers that stay in RViz although they seldom change."""

from rclpy.serialization import serialize_message
from visualization_msgs.msg import Marker, MarkerArray

from avatar.nodes.support.node import STEADY, AvatarNode
from avatar.nodes.support.streams import LATCHED

_REPEAT = 2.0


class Picture:
    """Latched, and also repeated: RViz forgets markers when it is reset, as by a bag that loops.

    A repeat also clears the error that a marker leaves by coming before its TF frame.
    """

    def __init__(self, node: AvatarNode, topic: str) -> None:
        self._publisher, self._data = node.create_publisher(MarkerArray, topic, LATCHED), b""
        node.create_timer(_REPEAT, self._send, clock=STEADY)

    def show(self, markers: list[Marker]) -> None:
        """Draw these from now on."""
        self._data = serialize_message(MarkerArray(markers=markers))
        self._send()

    def _send(self) -> None:
        if self._data:
            self._publisher.publish(self._data)
