"""Deciding who the user is, from a user file and from what the drivers say."""

from collections.abc import Callable

import numpy as np
from std_msgs.msg import String

from avatar.formats.recording import Recording, empty_frames
from avatar.formats.user import User
from avatar.formats.user_file import user_from_yaml, user_to_yaml
from avatar.nodes._calibration import IN_FORCE, SUGGESTED, follow_mounting, follow_text, follow_user
from avatar.nodes._node import AvatarNode
from avatar.nodes._streams import LATCHED
from avatar.pipeline import user_for
from avatar.trackers.mounting import Mounting


class UserInForce:
    """Publishes `calibration`, and calls `on_change` when it changes.

    A suggested user and a user file combine as a recording's and `--user` do in `avatar solve`.
    """

    def __init__(self, node: AvatarNode, chosen: User | None, on_change: Callable[[], object]) -> None:
        self._node, self._on_change = node, on_change
        self._chosen, self._suggested, self._mounting = chosen, User.from_height(), Mounting()
        self._publisher = node.create_publisher(String, IN_FORCE, LATCHED)
        self._sent: list[str] = []
        self.user = self._combined()
        self._publish()
        follow_user(node, self._suggest, SUGGESTED)
        follow_text(node, IN_FORCE, self._overhear)
        follow_mounting(node, self._mount)

    def choose(self, user: User | None) -> None:
        """Use this user file's content, or none."""
        self._chosen = user
        self._decide()

    def _suggest(self, user: User) -> None:
        self._suggested = user
        self._decide()

    def _overhear(self, text: str) -> None:
        """A calibration that is not our own echo comes from `ros2 bag play`, and counts as a suggestion."""
        if text == self._sent[-1]:
            del self._sent[:-1]
        elif text not in self._sent:
            self._suggest(user_from_yaml(text))
            self._publish()  # even if nothing changed, so that the other nodes hear ours last

    def _mount(self, mounting: Mounting) -> None:
        self._mounting = mounting
        self._decide()

    def _combined(self) -> User:
        source = Recording(np.empty(0), empty_frames(0), self._suggested)
        return self._mounting.applied_to(user_for(source, self._chosen or self._suggested))

    def _decide(self) -> None:
        if (user := self._combined()) != self.user:
            self.user = user
            self._on_change()
            self._publish()

    def _publish(self) -> None:
        text = user_to_yaml(self.user)
        self._sent.append(text)
        self._publisher.publish(String(data=text))
