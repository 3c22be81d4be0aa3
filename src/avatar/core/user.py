"""A person: their size, how their trackers sit, and their own joint limits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from avatar.core.errors import AvatarError
from avatar.core.roles import ROLES, SIDES

_Size = tuple[float, float, float]

# Joint centre to joint centre, as shares of standing height.
_PROPORTIONS = {"shoulder": 0.108, "upper_arm": 0.172, "forearm": 0.150}
_BOUNDS = {"shoulder": (0.05, 0.40), "upper_arm": (0.10, 0.60), "forearm": (0.10, 0.60)}
_HEIGHTS = (0.8, 2.5)
_AVERAGE_HEIGHT = 1.72


@dataclass(frozen=True)
class User:
    """What a user file holds. Lengths are in metres.

    Attributes:
        shoulder: From the centre of the back to a shoulder joint.
        upper_arm: From shoulder to elbow.
        forearm: From elbow to wrist.
        offsets: By role, `T_tracker_part` as `x y z qx qy qz qw`. A role without one is already calibrated.
        world: `T_world_source`, which sets the heading and floor of the trackers' frame.
        limits: By joint, such as `left_shoulder` or `neck`, this person's own limit map: its file, or
            that file's bytes.
        sides: For `left` or `right`, that side's own three lengths, if they differ from those above.
        model: The file of this person's own elbow model.
        estimated: Whether the size is only a guess, so that the step should learn the real one.
    """

    shoulder: float
    upper_arm: float
    forearm: float
    offsets: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    world: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)
    limits: Mapping[str, Path | bytes] = field(default_factory=dict)
    sides: Mapping[str, _Size] = field(default_factory=dict)
    model: Path | None = None
    estimated: bool = False

    def __post_init__(self) -> None:
        if unknown := set(self.sides) - set(SIDES):
            raise AvatarError(f"There is no side {unknown.pop()!r}. The sides are {' and '.join(SIDES)}")
        for size in (self.size, *self.sides.values()):
            for (name, bounds), length in zip(_BOUNDS.items(), size, strict=True):
                _check_length(name, length, bounds)
        for role, offset in self.offsets.items():
            if role not in ROLES:
                raise AvatarError(
                    f"There is no role {role!r} to have an offset. The roles are {', '.join(ROLES)}"
                )
            check_pose(role, offset)
        check_pose("world", self.world)

    @classmethod
    def from_height(cls, height: float = _AVERAGE_HEIGHT) -> "User":
        """A person of average proportions."""
        _check_length("height", height, _HEIGHTS)
        shoulder, upper_arm, forearm = (round(share * height, 4) for share in _PROPORTIONS.values())
        return cls(shoulder, upper_arm, forearm)

    @classmethod
    def unknown(cls, height: float = _AVERAGE_HEIGHT) -> "User":
        """Someone without a user file, who is taken to be this tall until their motion says more."""
        return replace(cls.from_height(height), estimated=True)

    @property
    def size(self) -> _Size:
        """Shoulder, upper arm and forearm."""
        return (float(self.shoulder), float(self.upper_arm), float(self.forearm))

    @property
    def sizes(self) -> tuple[_Size, ...]:
        """The left side's `size`, and the right's."""
        return tuple(self.sides.get(side, self.size) for side in SIDES)

    def resized(self, size: Sequence[float]) -> "User":
        """This user, known to have these three lengths on both sides."""
        shoulder, upper_arm, forearm = map(float, size)
        return replace(
            self, shoulder=shoulder, upper_arm=upper_arm, forearm=forearm, sides={}, estimated=False
        )

    @property
    def is_calibrated(self) -> bool:
        """Whether this says how the trackers sit or where the world is, and not only the size."""
        return bool(self.offsets) or tuple(self.world) != User.world

    def over(self, other: "User | None") -> "User":
        """This user, with the calibration of `other` if they have none of their own."""
        if other is None or self.is_calibrated:
            return self
        return replace(self, offsets=other.offsets, world=other.world)

    def describe(self) -> str:
        """The size, in words."""
        return "shoulder {:.3f} m, upper arm {:.3f} m, forearm {:.3f} m".format(*self.size)

    @property
    def height(self) -> float:
        """The standing height that usually goes with arms of this length."""
        return (self.upper_arm + self.forearm) / (_PROPORTIONS["upper_arm"] + _PROPORTIONS["forearm"])


def check_pose(name: str, pose: Sequence[float]) -> None:
    """Raise unless `pose` is seven finite numbers that end in a quaternion of about unit length."""
    if len(pose) != 7 or not all(map(math.isfinite, pose)):
        raise AvatarError(f"{name} must be seven finite numbers: x y z qx qy qz qw")
    if abs((length := math.hypot(*pose[3:])) - 1) > 0.1:
        raise AvatarError(f"{name} must be x y z qx qy qz qw, but its quaternion's length is {length:.3g}")


def _check_length(name: str, value: float, bounds: tuple[float, float]) -> None:
    if not bounds[0] <= value <= bounds[1]:
        raise AvatarError(f"{name} is {value:g}, but must be in metres, from {bounds[0]} to {bounds[1]}")
