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
MAPPINGS = ("tool", "body")
Numbers = tuple[float, ...]


@dataclass(frozen=True)
class ArmProfile:
    """One arm's keys. Whatever is empty is found from the model. `docs/robot-files.md` describes each."""

    tip: tuple[str, ...]
    elbow: str = ""
    shoulder: Numbers = parameter((), "In the room's frame.", bounds=(-10, 10), unit="metres", count=3)
    wrist: Numbers = parameter((), "In the tip's frame.", bounds=(-2, 2), unit="metres", count=3)
    tool: Numbers = parameter((), "In the tip's frame.", bounds=(-2, 2), unit="metres", count=3)
    approach: Numbers = parameter((), "Towards the work, in the tip's frame.", count=3)
    fingers: Numbers = parameter((), "Where the fingers point, in the tip's frame.", count=3)
    palm: Numbers = parameter((), "Where the palm faces, in the tip's frame.", count=3)
    home: Numbers = parameter((), "The joints' values at rest.", bounds=FULL_TURN, unit="radians")
    offset: Numbers = parameter((0.0, 0.0, 0.0), "Added to targets.", bounds=(-5, 5), unit="metres", count=3)
    reach: float = parameter(0.0, "From shoulder to wrist.", bounds=(0.02, 10), unit="metres")
    scale: float = parameter(0.0, "Of motion.", bounds=(0.02, 20), unit="robot metres per metre")
    gripper: Mapping[str, Numbers] | None = parameter(None, "By joint, its value open and shut.", count=2)
    position: Numbers = parameter((), "Of a separate arm's root.", bounds=(-10, 10), unit="metres", count=3)
    mount: Numbers = parameter((), "Its roll, pitch and yaw.", bounds=FULL_TURN, unit="radians", count=3)
    urdf: tuple[str, ...] = ()
    arguments: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for key in ("approach", "fingers", "palm"):
            if (direction := getattr(self, key)) and not any(direction):
                raise SettingError(f"{key} must be a direction, not zero", key)
        for key in ("mount", "urdf", "arguments"):
            if getattr(self, key) and not self.position:
                raise SettingError(f"an arm with its own {key} is a separate one, and needs a position", key)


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
    mapping: str = parameter("", "How the hands follow the person's.", choices=MAPPINGS)
    waist: bool = False
    neck: bool = False
    head: str = ""
    swivel: str = parameter("follow", "How the elbows follow the person's.", choices=SWIVELS)
    table: float = parameter(
        math.nan, "Its height.", bounds=(-10, 10), unit="metres", words={"none": -math.inf}
    )
    clearance: float = parameter(0.01, "Kept from obstacles.", bounds=(0.002, 0.5), unit="metres")
    speed: Numbers = parameter((), "For all joints, or for each.", bounds=(0.01, 50), unit="rad/s")
    acceleration: Numbers = parameter((), "For all joints, or for each.", bounds=(0.1, 1000), unit="rad/s²")
    jerk: Numbers = parameter((), "For all joints, or for each.", bounds=(1, 100_000), unit="rad/s³")
    ramp_speed: float = parameter(0.6, "While catching up with the person.", bounds=(0.01, 5), unit="rad/s")

    def __post_init__(self) -> None:
        for side, arm in self.arms.items():
            if not arm.position and any(other.position for other in self.arms.values()):
                raise SettingError(f"{side} needs a position, since the other arm has one", side)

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
