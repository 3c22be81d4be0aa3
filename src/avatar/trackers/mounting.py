"""How a device's trackers usually sit on a body, for people who have not calibrated."""

import json
import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from transforms3d.euler import euler2quat

from avatar.core.errors import AvatarError
from avatar.core.roles import ROLES
from avatar.core.user import User
from avatar.formats.logs.controllers import WRISTS
from avatar.geometry.poses import IDENTITY
from avatar.trackers.axes import Pose

_TYPED = 0.02  # error in a quaternion's length that typing it with two decimals can make


@dataclass(frozen=True)
class Mounting:
    """A device's default offsets.

    Attributes:
        offsets: By role, `T_tracker_part`.
        exact: The roles for which the device knows the body part itself, such as a headset's eyes or
            a tracked hand's wrist. These are never calibrated, and a user file cannot move them.
    """

    offsets: Mapping[str, Pose] = field(default_factory=dict)
    exact: frozenset[str] = frozenset()

    def applied_to(self, user: User) -> User:
        """`user`, with the default for each role that has no offset of its own."""
        own = {role: offset for role, offset in user.offsets.items() if role not in self.exact}
        return replace(user, offsets={**self.offsets, **own})

    def only(self, roles: Collection[str]) -> "Mounting":
        """The part that concerns `roles`."""
        offsets = {role: offset for role, offset in self.offsets.items() if role in roles}
        return Mounting(offsets, self.exact.intersection(roles))

    def __or__(self, newer: "Mounting") -> "Mounting":
        return Mounting({**self.offsets, **newer.offsets}, self.exact.difference(newer.offsets) | newer.exact)

    def to_text(self) -> str:
        """JSON, for the `mounting` topic."""
        return json.dumps({"version": 1, "offsets": dict(self.offsets), "exact": sorted(self.exact)})

    @classmethod
    def from_text(cls, text: str) -> "Mounting":
        """The reverse of `to_text`."""
        with suppress(ValueError, TypeError, OverflowError, RecursionError):
            match json.loads(text):
                case {"version": 1, "offsets": dict(given), "exact": list(exact)}:
                    offsets = {role: tuple(map(float, offset)) for role, offset in given.items()}
                    if {*offsets, *exact} <= {*ROLES} and all(map(is_transform, offsets.values())):
                        return cls(offsets, frozenset(exact))
        raise AvatarError("This mounting was not written by this version of avatar.")


def is_transform(numbers: Pose) -> bool:
    """Whether these are a finite position and a unit quaternion."""
    return len(numbers) == 7 and math.isfinite(sum(numbers)) and abs(math.hypot(*numbers[3:]) - 1) <= _TYPED


def exactly(*roles: str) -> Mounting:
    """The mounting of a device that reports these body parts themselves."""
    return Mounting(dict.fromkeys(roles, IDENTITY), frozenset(roles))


def offset(x: float, y: float, z: float, roll: float = 0.0, pitch: float = 0.0, yaw: float = 0.0) -> Pose:
    """A pose from metres and from degrees about the fixed x, y and z axes, in that order."""
    w, *xyz = euler2quat(*map(math.radians, (roll, pitch, yaw)))
    return tuple(round(float(number), 6) + 0.0 for number in (x, y, z, *xyz, w))


def both(part: str, right: Pose) -> dict[str, Pose]:
    """The offsets of the right `part` and of its mirror image on the left."""
    x, y, z, qx, qy, qz, qw = right
    return {f"left_{part}": (x, 0.0 - y, z, 0.0 - qx, qy, 0.0 - qz, qw), f"right_{part}": right}


SENSORS = Mounting(
    {
        "head": offset(0.09, 0.0, -0.12),
        "chest": offset(-0.10, 0.0, 0.05),
        **both("hand", offset(-0.05, 0.0, -0.02)),
        **both("elbow", offset(0.08, 0.0, -0.04)),
    }
)
"""Small sensors, cable to the rear: on the crown, the breastbone, the back of the hand and the upper arm."""

GRIPS = Mounting(both("hand", offset(*WRISTS["grips"])))
"""OpenXR's grip pose. The wrist is 8 cm behind the fist's centre, and the handle leans 35 degrees."""

VIVE = Mounting(
    {
        "chest": offset(-0.12, 0.0, 0.05),
        **both("hand", offset(*WRISTS["vive"])),
        **both("elbow", offset(-0.05, 0.0, -0.08)),
    }
)
"""SteamVR's controllers, whose origin is 10 cm ahead of the grip, and upright trackers facing outwards."""
