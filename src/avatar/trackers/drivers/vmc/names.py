"""Which VMC device is on which body part. The protocol gives only a name, often a serial number."""

import operator
import re
from collections.abc import Mapping
from functools import reduce
from itertools import zip_longest

import numpy as np

from avatar.core.roles import ROLES, SIDES
from avatar.geometry.poses import IDENTITY, invert, transform
from avatar.trackers.axes import Pose
from avatar.trackers.mounting import VIVE, Mounting, both, exactly, offset

OWN = "avatar://"
"""Begins the names of the devices that we send, which are the body's parts themselves."""

_PARTS = {"elbow": "elbow", "upperarm": "elbow", "hand": "hand", "wrist": "hand", "controller": "hand"}
_MOST_NAMES = 1000  # so that a sender that keeps inventing names cannot fill the memory
_APART = 0.1  # metres between two controllers, from which their sides can be told

_COMPUTED = "human://"
"""Begins the names of the points that SlimeVR computes from its skeleton."""

# For that skeleton's default lengths. Its points are unrotated when the arms hang.
SLIMEVR = Mounting(
    {
        "head": offset(0.1, 0.0, 0.1),  # from the base of the neck
        "chest": offset(0.0, 0.0, 0.24),  # from the lower end of the chest
        **both("hand", offset(-0.13, 0.0, 0.035, roll=90.0, pitch=90.0)),
        **both("elbow", offset(0.0, 0.0, 0.0)),
    }
)


class Names:
    """Roles go by the user's choice, then by words in a name, then by which side a controller is on.

    SlimeVR's computed points give way to the real devices that it forwards, and its elbows must be chosen.

    Attributes:
        rows: By name as sent, the device's row in a frame, or None if it is not used.
        mounting: The default offsets of the devices in use.
        real: The parts, such as `hand`, for which a real device has been seen.
    """

    def __init__(self, chosen: Mapping[str, str]) -> None:
        self.rows: dict[str, int | None] = {}
        self.mounting = Mounting()
        self.real: set[str] = set()
        self._chosen = {name: role for role, name in chosen.items() if name}
        self._undecided: dict[str, Pose] = {}

    def identify(self, devices: Mapping[str, tuple[str, Pose]], head: Pose | None) -> bool:
        """Decide on new devices, given each one's kind and pose. Says whether `rows` has changed."""
        before, self._undecided = dict(self.rows), {}
        if len(before) > _MOST_NAMES:
            return False
        for name, (kind, pose) in devices.items():
            role = self._role(kind, name)
            if role and not name.startswith(_COMPUTED):
                self.real.add(_part(role))
            if role == "hand":
                self._undecided[name] = pose
            else:
                self._assign(name, role)
                head = pose if role == "head" else head
        for name, row in self.rows.items():
            if row is not None and self._is_guess(name) and _part(ROLES[row]) in {*self.real, "elbow"}:
                self.rows[name] = None
        self._tell_sides(head or IDENTITY)
        if self.rows != before:
            self.mounting = reduce(operator.or_, map(self._mounting_of, self.rows), Mounting())
        return self.rows != before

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
        taken = {*(ROLES[row] for row in self.rows.values() if row is not None), *self._chosen.values()}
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

    def _is_guess(self, name: str) -> bool:
        return name.startswith(_COMPUTED) and name not in self._chosen

    def _mounting_of(self, name: str) -> Mounting:
        family = SLIMEVR if name.startswith(_COMPUTED) else VIVE | exactly("head")
        family = exactly(*ROLES) if name.startswith(OWN) else family
        return family.only([] if (row := self.rows[name]) is None else [ROLES[row]])


def _part(role: str) -> str:
    return role.rpartition("_")[2]
