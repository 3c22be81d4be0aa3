"""What an episode's bag says of itself, as JSON on its `episode` topic."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from avatar.core.parameter import REQUIRED, SettingError, parameter
from avatar.core.settings import SettingsFile
from avatar.core.types import PathName

VERSION = 1
TOPIC = "episode"
UNFINISHED, SUCCESS, FAILURE, KEPT = OUTCOMES = ("unfinished", "success", "failure", "kept")
"""An episode that the operator keeps is a `failure` if it missed its goals, and `kept` if it had none."""


@dataclass(frozen=True)
class Notes:
    """They open the bag, and close it again with the outcome. Topics are given by their full names."""

    robot: str = parameter(REQUIRED, "The robot's name.")
    joints: tuple[str, ...] = parameter(REQUIRED, "The driven joints, but for the grippers'.")
    state: str = parameter(REQUIRED, "The topic of the measured JointState.")
    command: str = parameter(REQUIRED, "The topic of the commanded JointState.")
    fingers: Mapping[str, float] = parameter({}, "The grippers' joints, with their values when open.")
    grippers: tuple[str, ...] = parameter((), "The Float64 topics of grippers that have no joints.")
    cameras: Mapping[str, str] = parameter({}, "Each camera's topic, by name.")
    fps: int = parameter(30, "The data set's frames a second.", bounds=(1, 240))
    task: str = parameter("", "The task's name.")
    instruction: str = parameter("", "What was to be done.")
    seed: int = parameter(-1, "What placed a simulation's objects, or -1.")
    outcome: str = parameter(UNFINISHED, "How it ended.", choices=OUTCOMES)
    id: str = parameter("", "Tells this episode from every other, wherever its bag is copied.")

    def __post_init__(self) -> None:
        for name in self.cameras:
            if not name.isidentifier():  # It becomes a folder's name.
                raise SettingError(f"a camera's name is letters, digits and _, not {name!r}", "cameras")

    @property
    def actions(self) -> list[str]:
        """The names of the data set's actions."""
        return [*self.joints, *self.fingers, *(topic.rpartition("/")[2] for topic in self.grippers)]

    def to_text(self) -> str:
        """The topic's text."""
        return json.dumps({"version": VERSION, **asdict(self)}, ensure_ascii=False)

    @classmethod
    def from_text(cls, text: str, source: PathName) -> "Notes":
        """The reverse of `to_text`. `source` names it in errors."""
        return SettingsFile(source, text).read(cls, VERSION)
