"""A robot file: the few facts that a URDF lacks, and overrides for what is found from it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from avatar.core.parameter import FULL_TURN, SettingError, parameter
from avatar.core.roles import SIDES
from avatar.core.settings import SettingsFile
from avatar.resources import resource

VERSION = 1
SWIVELS = ("follow", "mirror", "free")
Numbers = tuple[float, ...]


@dataclass(frozen=True)
class ArmProfile:
    """One arm's keys. Whatever is empty is found from the model. `docs/robots.md` describes each."""

    tip: tuple[str, ...]
    elbow: str = ""
    shoulder: Numbers = parameter((), "In the room's frame.", bounds=(-10, 10), unit="metres", count=3)
    wrist: Numbers = parameter((), "In the tip's frame.", bounds=(-2, 2), unit="metres", count=3)
    fingers: Numbers = parameter((), "Where the fingers point, in the tip's frame.", count=3)
    palm: Numbers = parameter((), "Where the palm faces, in the tip's frame.", count=3)
    home: Numbers = parameter((), "The joints' values at rest.", bounds=FULL_TURN, unit="radians")
    offset: Numbers = parameter((0.0, 0.0, 0.0), "Added to targets.", bounds=(-5, 5), unit="metres", count=3)
    reach: float = parameter(0.0, "From shoulder to wrist.", bounds=(0.02, 10), unit="metres")
    scale: float = parameter(0.0, "Of motion.", bounds=(0.02, 20), unit="robot metres per metre")
    gripper: Mapping[str, Numbers] = parameter({}, "By joint, its value when open and when shut.", count=2)

    def __post_init__(self) -> None:
        for key, direction in (("fingers", self.fingers), ("palm", self.palm)):
            if direction and not any(direction):
                raise SettingError(f"{key} must be a direction, not zero", key)


@dataclass(frozen=True)
class Profile:
    """A robot file's keys. `table` is NaN to find it from the model, and minus infinity for none."""

    left: ArmProfile | None = None
    right: ArmProfile | None = None
    urdf: tuple[str, ...] = ()
    arguments: Mapping[str, str] = field(default_factory=dict)
    base: str = ""
    mount: Numbers = parameter(
        (0.0, 0.0, 0.0), "Roll, pitch, yaw.", bounds=FULL_TURN, unit="radians", count=3
    )
    swivel: str = parameter("follow", "How the elbows follow the person's.", choices=SWIVELS)
    table: float = parameter(
        math.nan, "Its height.", bounds=(-10, 10), unit="metres", words={"none": -math.inf}
    )
    clearance: float = parameter(0.01, "Kept from obstacles.", bounds=(0.002, 0.5), unit="metres")
    speed: Numbers = parameter((), "For all joints, or for each.", bounds=(0.01, 50), unit="rad/s")
    acceleration: Numbers = parameter((), "For all joints, or for each.", bounds=(0.1, 1000), unit="rad/s²")
    ramp_speed: float = parameter(0.6, "While catching up with the person.", bounds=(0.01, 5), unit="rad/s")

    @property
    def arms(self) -> dict[str, ArmProfile]:
        """The arms that there are, by side."""
        return {side: arm for side in SIDES if (arm := getattr(self, side))}


def presets() -> dict[str, Path]:
    """The robot files that ship with the package, by name."""
    return {
        path.stem.removeprefix("robot_"): path for path in sorted(resource("config").glob("robot_*.yaml"))
    }


def read_profile(path: Path) -> Profile:
    """Read a robot file."""
    return SettingsFile(path).read(Profile, VERSION)
