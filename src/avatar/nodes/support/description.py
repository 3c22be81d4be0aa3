"""Keeping `robot_state_publisher`'s robot description the size of the user."""

from avatar.body.description import body_urdf
from avatar.core.user import User
from avatar.nodes.support.calibration import follow_text
from avatar.nodes.support.node import STEADY, AvatarNode

_PUBLISHER = "robot_state_publisher"
_RETRY = 0.25  # seconds between attempts to set the description


class Description:
    """Watches `robot_description`, and sets the parameter behind it for as long as it is not ours.

    So it does not matter which node starts first, or restarts. A robot's description is left alone.
    """

    def __init__(self, node: AvatarNode) -> None:
        self._node, self._client = node, node.remote(_PUBLISHER)
        self._wanted = self._published = ""
        self._retry = node.create_timer(_RETRY, self._correct, clock=STEADY)
        follow_text(node, "robot_description", self._hear)

    def resize(self, user: User) -> None:
        """Describe this person from now on."""
        self.describe(body_urdf(user, self._node.prefix))

    def describe(self, urdf: str) -> None:
        """Keep this description in force. Its robot must be named `avatar`."""
        self._wanted = urdf
        self._retry.reset()

    def _hear(self, urdf: str) -> None:
        self._published = urdf if '<robot name="avatar"' in urdf else ""
        self._retry.reset()

    def _correct(self) -> None:
        if not (self._wanted and self._published) or self._wanted == self._published:
            self._retry.cancel()
        elif self._client.service_is_ready():
            self._node.set_remote(_PUBLISHER, robot_description=self._wanted)
