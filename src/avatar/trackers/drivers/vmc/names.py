"""Which VMC device is on which body part. The protocol gives only a name, often a serial number."""

import re
from collections.abc import Mapping
from itertools import zip_longest

import numpy as np

from avatar.core.roles import ROLES, SIDES
from avatar.geometry.poses import IDENTITY, invert, transform
from avatar.trackers.axes import Pose
from avatar.trackers.mounting import VIVE, Mounting, both, exactly, offset

_PARTS = {"elbow": "elbow", "upperarm": "elbow", "hand": "hand", "wrist": "hand", "controller": "hand"}
_MOST_NAMES = 1000  # so that a sender that keeps inventing names cannot fill the memory
_APART = 0.1  # metres between two controllers, from which their sides can be told

# SlimeVR's own points are unrotated when the arms hang, and its hands are in the fists.
SLIMEVR = Mounting(
    {
        "chest": offset(0.0, 0.0, 0.1),
        **both("hand", offset(0.0, 0.0, 0.08, roll=90.0, pitch=90.0)),
        **both("elbow", offset(0.0, 0.0, 0.0)),
    }
)


class Names:
    """Roles go by the user's choice, then by words in a name, then by which side a controller is on.

    Attributes:
        rows: By name as sent, the device's row in a frame, or None if it is not used.
        mounting: The default offsets of the devices in use.
    """

    def __init__(self, chosen: Mapping[str, str]) -> None:
        self.rows: dict[str, int | None] = {}
        self.mounting = Mounting()
        self._chosen = {name: role for role, name in chosen.items() if name}
        self._undecided: dict[str, Pose] = {}

    def identify(self, devices: Mapping[str, tuple[str, Pose]], head: Pose | None) -> bool:
        """Decide on new devices, given each one's kind and pose. Says whether `rows` has grown."""
        known, self._undecided = len(self.rows), {}
        if known > _MOST_NAMES:
            return False
        for name, (kind, pose) in devices.items():
            role = self._role(kind, name)
            if role == "hand":
                self._undecided[name] = pose
            else:
                self._assign(name, role)
                head = pose if role == "head" else head
        self._tell_sides(head or IDENTITY)
        return len(self.rows) > known

    def unused(self) -> str:
        """The names that have no role."""
        names = [*self._undecided, *(name for name, row in self.rows.items() if row is None)]
        return ", ".join(repr(name[:40]) for name in names[:12])

    def _role(self, kind: str, name: str) -> str | None:
        if name in self._chosen:
            return self._chosen[name]
        plain = re.sub("[^a-z]", "", name.lower())
        side = next((f"{side}_" for side in SIDES if side in plain), "")
        part = next((part for word, part in _PARTS.items() if side and word in plain), None)
        if part or kind.startswith("Con"):
            role = side + (part or "hand")
        elif kind.startswith("Hmd") or "head" in plain:
            role = "head"
        elif "chest" in plain:
            role = "chest"
        else:
            return None
        return None if role in self._chosen.values() else role

    def _tell_sides(self, head: Pose) -> None:
        taken = {*self.mounting.offsets, *self._chosen.values()}
        free = [role for role in ("left_hand", "right_hand") if role not in taken]
        if not self._undecided or len(self._undecided) < len(free):
            return
        leftwards = transform(invert(head), [pose[:3] for pose in self._undecided.values()])[:, 1]
        if len(free) == 2 and not np.ptp(leftwards) > _APART:
            return
        names, self._undecided = list(self._undecided), {}
        for place, role in zip_longest(np.argsort(-leftwards), free):
            self._assign(names[place], role)

    def _assign(self, name: str, role: str | None) -> None:
        self.rows[name] = ROLES.index(role) if role else None
        if role:
            family = SLIMEVR if name.startswith("human://") else VIVE
            self.mounting |= (family | exactly("head")).only([role])
