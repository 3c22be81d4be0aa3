"""Each role's rate, age and state on `/diagnostics`."""

from collections.abc import Iterable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from avatar.nodes.support.messages import to_time
from avatar.nodes.support.node import AvatarNode
from avatar.nodes.support.streams import STREAM_OUT
from avatar.trackers.health import RoleHealth

_LEVELS = {
    "ok": DiagnosticStatus.OK,
    "glitching": DiagnosticStatus.WARN,
    "lost": DiagnosticStatus.ERROR,
    "missing": DiagnosticStatus.STALE,
}


class HealthPublisher:
    """One status for the device and one for each role, named like `avatar/fastrak_tracker: head`."""

    def __init__(self, node: AvatarNode) -> None:
        self._node, self._name = node, node.prefix + node.get_name()
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", STREAM_OUT)

    def publish(self, roles: Iterable[RoleHealth], fault: str = "", warning: str = "") -> None:
        """`fault` says why the device is out of action, and `warning` what else is wrong with it."""
        level = _LEVELS["lost" if fault else "glitching" if warning else "ok"]
        statuses = [self.status("device", level, fault or warning or "ok")]
        for role, state, rate, age, rejected in roles:
            values = {"state": state, "rate": f"{rate:.1f}", "age": f"{age:.3f}", "rejected": str(rejected)}
            statuses.append(self.status(role, _LEVELS[state], state, **values))
        self.send(statuses)

    def send(self, statuses: list[DiagnosticStatus]) -> None:
        """Publish these, stamped now."""
        message = DiagnosticArray(status=statuses)
        message.header.stamp = to_time(self._node.now())
        self._publisher.publish(message)

    def status(self, part: str, level: bytes, text: str, **values: str) -> DiagnosticStatus:
        """Of one part of this node."""
        pairs = [KeyValue(key=key, value=value) for key, value in values.items()]
        name = f"{self._name}: {part}"
        return DiagnosticStatus(level=level, name=name, message=text, hardware_id=self._name, values=pairs)
