"""A `Teleop`'s status, wherever people look for it: the log, a topic, RViz and `/diagnostics`."""

import math
import re
import time

from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import String
from visualization_msgs.msg import Marker

from avatar.nodes.support.health import HealthPublisher
from avatar.nodes.support.messages import marker
from avatar.nodes.support.node import AvatarNode
from avatar.nodes.support.picture import Picture
from avatar.nodes.support.streams import LATCHED
from avatar.robots import Teleop
from avatar.robots.teleop import ORDINARY_REASONS

_DETAILS = re.compile(r" \(.*?\)")
_DIAGNOSTICS_PERIOD = 1.0  # s, as is the custom
_BY_THE_HEAD = (0.0, -0.55, 0.5, 0.0, 0.0, 0.0, 1.0)  # in the chest's frame
_LETTERS = 0.07  # m
_ENGAGED, _DISENGAGED = (0.5, 1.0, 0.6), (1.0, 0.8, 0.3)


class RobotReport:
    """Call `update` several times a second."""

    def __init__(self, node: AvatarNode, teleop: Teleop) -> None:
        self._node, self._teleop, self._said, self._diagnosed = node, teleop, "", -math.inf
        self._status = node.create_publisher(String, "robot_status", LATCHED)
        self._picture, self._health = Picture(node, "robot_markers"), HealthPublisher(node)

    def update(self) -> None:
        """Say what has changed."""
        status = self._teleop.status
        news = _DETAILS.sub("", status) != _DETAILS.sub(
            "", self._said
        )  # Changing figures would flood the log.
        if news:
            self._node.get_logger().info(status)
        if news or time.monotonic() - self._diagnosed >= _DIAGNOSTICS_PERIOD:
            self._diagnose(status)
        if status != self._said:
            self._said, frame = status, f"{self._node.prefix}chest"
            self._status.publish(String(data=status))
            colour = _ENGAGED if self._teleop.engaged else _DISENGAGED
            text = marker(
                frame, "status", 0, Marker.TEXT_VIEW_FACING, _LETTERS, colour, pose=_BY_THE_HEAD, text=status
            )
            self._picture.show([text])

    def _diagnose(self, status: str) -> None:
        teleop, health = self._teleop, self._health
        failed = not teleop.engaged and teleop.reason not in ORDINARY_REASONS
        level = (
            DiagnosticStatus.ERROR
            if failed
            else DiagnosticStatus.WARN
            if teleop.refusal
            else DiagnosticStatus.OK
        )
        settings = {"speed": f"{teleop.speed:g}", "scale": f"{teleop.scale:g}"}
        statuses = [health.status("robot", level, status, engaged=str(teleop.engaged), **settings)]
        for arm in teleop.arms:
            level = DiagnosticStatus.WARN if teleop.engaged and arm.cause else DiagnosticStatus.OK
            state = arm.state if teleop.engaged else "disengaged"
            values = {"distance": f"{arm.distance:.4f}", "angle": f"{arm.angle:.3f}", "cause": arm.cause}
            statuses.append(health.status(f"{arm.side} arm", level, state, **values))
        health.send(statuses)
        self._diagnosed = time.monotonic()
