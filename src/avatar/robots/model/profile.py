"""A robot file: the few facts that a URDF lacks, and overrides for what is found from it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path

from avatar.core.roles import SIDES
from avatar.core.settings import Settings, read_settings
from avatar.resources import resource

SWIVELS = ("follow", "mirror", "free")
Numbers = tuple[float, ...]


@dataclass(frozen=True)
class ArmProfile:
    """One arm's keys. Whatever is empty is found from the model. `docs/robots.md` describes each."""

    tip: tuple[str, ...]
    elbow: str = ""
    shoulder: Numbers = ()
    wrist: Numbers = ()
    fingers: Numbers = ()
    palm: Numbers = ()
    home: Numbers = ()
    offset: Numbers = (0.0, 0.0, 0.0)
    reach: float = 0.0
    scale: float = 0.0
    gripper: Mapping[str, Numbers] = field(default_factory=dict)


@dataclass(frozen=True)
class Profile:
    """A robot file's keys. `table` is NaN to find it from the model, and minus infinity for none."""

    arms: Mapping[str, ArmProfile] = field(default_factory=dict)
    urdf: tuple[str, ...] = ()
    arguments: Mapping[str, str] = field(default_factory=dict)
    base: str = ""
    mount: Numbers = (0.0, 0.0, 0.0)
    swivel: str = "follow"
    table: float = math.nan
    clearance: float = 0.01
    speed: Numbers = ()
    acceleration: Numbers = ()
    ramp_speed: float = 0.6


def presets() -> dict[str, Path]:
    """The robot files that ship with the package, by name."""
    return {
        path.stem.removeprefix("robot_"): path for path in sorted(resource("config").glob("robot_*.yaml"))
    }


def read_profile(path: Path) -> Profile:
    """Read a robot file."""
    file = read_settings(path, ["version", *SIDES, *(key.name for key in fields(Profile)[1:])])
    file.check_version(1)
    arm_keys, arguments = [key.name for key in fields(ArmProfile)], file.section("arguments")
    swivel = file.text("swivel", Profile.swivel).lower()
    if swivel not in SWIVELS:
        raise file.error("swivel", f"swivel must be one of {', '.join(SWIVELS)}")
    return Profile(
        arms={side: _arm(file.section(side, arm_keys)) for side in SIDES if side in file},
        urdf=file.texts("urdf", ()),
        arguments={name: arguments.text(name) for name in arguments},
        base=file.text("base", ""),
        mount=_within(file, "mount", (-6.3, 6.3), "radians", 3) or Profile.mount,
        swivel=swivel,
        table=-math.inf
        if file.text("table", "").lower() == "none"
        else _one(file, "table", (-10, 10), "metres", math.nan),
        clearance=_one(file, "clearance", (0.002, 0.5), "metres", Profile.clearance),
        speed=_within(file, "speed", (0.01, 50), "rad/s"),
        acceleration=_within(file, "acceleration", (0.1, 1000), "rad/s²"),
        ramp_speed=_one(file, "ramp_speed", (0.01, 5), "rad/s", Profile.ramp_speed),
    )


def _arm(arm: Settings) -> ArmProfile:
    gripper = arm.section("gripper")
    for key in ("fingers", "palm"):
        if key in arm and not any(arm.numbers(key, 3)):
            raise arm.error(key, f"{key} must be a direction, not zero")
    return ArmProfile(
        tip=arm.texts("tip"),
        elbow=arm.text("elbow", ""),
        shoulder=_within(arm, "shoulder", (-10, 10), "metres", 3),
        wrist=_within(arm, "wrist", (-2, 2), "metres", 3),
        fingers=arm.numbers("fingers", 3, ()),
        palm=arm.numbers("palm", 3, ()),
        home=_within(arm, "home", (-6.3, 6.3), "radians"),
        offset=_within(arm, "offset", (-5, 5), "metres", 3) or ArmProfile.offset,
        reach=_one(arm, "reach", (0.02, 10), "metres", 0.0),
        scale=_one(arm, "scale", (0.02, 20), "robot metres per metre", 0.0),
        gripper={joint: gripper.numbers(joint, 2) for joint in gripper},
    )


def _within(file: Settings, key: str, bounds: Numbers, unit: str, count: int | None = None) -> Numbers:
    values = file.numbers(key, count, ())
    if not all(bounds[0] <= value <= bounds[1] for value in values):
        raise file.error(key, f"{key} must be in {unit}, from {bounds[0]} to {bounds[1]}")
    return values


def _one(file: Settings, key: str, bounds: Numbers, unit: str, default: float) -> float:
    return (_within(file, key, bounds, unit, 1) or (default,))[0]
