"""Deciding who the user is, from a user file and from what the drivers say."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from std_msgs.msg import String

from avatar.core.recording import Recording, empty_frames
from avatar.core.user import User
from avatar.elbow.model import load_model
from avatar.formats.user import standalone, user_from_yaml, user_to_yaml
from avatar.limits.joints import limits_for
from avatar.nodes.support.calibration import IN_FORCE, SUGGESTED, follow_mounting, follow_text
from avatar.nodes.support.node import AvatarNode
from avatar.nodes.support.streams import LATCHED
from avatar.pipeline import user_for
from avatar.trackers.mounting import Mounting


@dataclass(frozen=True)
class _Sources:
    chosen: User | None
    suggested: User = field(default_factory=User.unknown)
    mounting: Mounting = field(default_factory=Mounting)

    def user(self) -> User:
        """A suggestion and a user file combine as a recording's user and `--user` do in `avatar solve`."""
        source = Recording(np.empty(0), empty_frames(0), self.suggested)
        user = self.mounting.applied_to(user_for(source, self.chosen or self.suggested))
        limits_for(user)  # refuses here what ik_correction could not follow
        load_model(user.model)
        return user

    def to_texts(self) -> list[str]:
        chosen = user_to_yaml(self.chosen) if self.chosen else ""
        return [chosen, user_to_yaml(self.suggested), self.mounting.to_text()]

    @classmethod
    def from_texts(cls, chosen: str, suggested: str, mounting: str) -> "_Sources":
        user = user_from_yaml(chosen) if chosen else None
        return cls(user, user_from_yaml(suggested), Mounting.from_text(mounting))


class UserInForce:
    """Publishes `calibration`, and calls `on_change` when it changes.

    `first` reads the user file. A restarted node does not call it, but goes on with the user that it had.
    """

    def __init__(
        self, node: AvatarNode, first: Callable[[], User | None], on_change: Callable[[], object]
    ) -> None:
        self._memory, self._on_change = node.memory, on_change
        known = node.memory.recall("sources")
        self._sources = _Sources.from_texts(*known) if known else _Sources(first())
        self._publisher = node.create_publisher(String, IN_FORCE, LATCHED)
        self._sent: list[str] = []
        self.user = self._sources.user()
        self._update()
        self._publish()
        follow_text(node, SUGGESTED, lambda text: self._update(suggested=user_from_yaml(text)))
        follow_mounting(node, lambda mounting: self._update(mounting=self._sources.mounting | mounting))
        follow_text(node, IN_FORCE, self._overhear)

    def choose(self, user: User | None) -> None:
        """Use this user file's content, or none."""
        self._update(chosen=user)

    def _overhear(self, text: str) -> None:
        """A calibration that is not our own echo comes from `ros2 bag play`, and counts as a suggestion."""
        if text == self._sent[-1]:
            del self._sent[:-1]
        elif text not in self._sent:
            self._update(suggested=standalone(user_from_yaml(text)))
            self._publish()  # even if nothing changed, so that the other nodes hear ours last

    def _update(self, **changes: Any) -> None:
        sources = replace(self._sources, **changes)
        user = sources.user()
        self._sources = sources
        self._memory.store("sources", sources.to_texts())
        if user != self.user:
            self.user = user
            self._on_change()
            self._publish()

    def _publish(self) -> None:
        self._sent.append(user_to_yaml(self.user))
        self._publisher.publish(String(data=self._sent[-1]))
