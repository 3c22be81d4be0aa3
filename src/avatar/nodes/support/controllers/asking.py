"""Asking other nodes, without ever waiting for them."""

import time
from collections.abc import Sequence
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from rclpy.task import Future

from avatar.nodes.support.node import AvatarNode

_LOST = 1.0  # s, after which a request is sent again: DDS drops a reply to a client that it has yet to match


class Question:
    """One request to one service, sent `once` to each server that offers it, or else again and again."""

    def __init__(self, node: AvatarNode, kind: Any, service: str, once: bool, **request: Any) -> None:
        self._client, self._request = node.create_client(kind, service), kind.Request(**request)
        self._once, self._sent = once, 0.0
        self._future: Future | None = None
        self._answer: Any = None

    @property
    def offered(self) -> bool:
        """Whether the service is there."""
        return self._client.service_is_ready()

    def answer(self) -> Any:
        """The newest reply of the present server, or None."""
        if self._future and self._future.done():
            self._answer, self._future = self._future.result(), None
        elif self._future and time.monotonic() - self._sent > _LOST:
            self._client.remove_pending_request(self._future)
            self._future = None
        if not self.offered:
            self._answer = None
        elif not (self._future or (self._once and self._answer)):
            self._future, self._sent = self._client.call_async(self._request), time.monotonic()
        return self._answer


class RemoteParameters(Question):
    """Some parameters of the node with the full name `other`."""

    def __init__(self, node: AvatarNode, other: str, names: Sequence[str], once: bool) -> None:
        super().__init__(node, GetParameters, f"{other}/get_parameters", once, names=list(names))
        self._count = len(names)

    def values(self) -> list[Any] | None:
        """None until it has answered. A node that lacks one of them gives None for them all."""
        answer = self.answer()
        return answer and (
            [parameter_value_to_python(value) for value in answer.values] or [None] * self._count
        )


def listeners(node: AvatarNode, topic: str) -> list[str]:
    """The full names of the nodes that subscribe to `topic`."""
    found = node.get_subscriptions_info_by_topic(topic)
    return [f"{each.node_namespace.rstrip('/')}/{each.node_name}" for each in found]
