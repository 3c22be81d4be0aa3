"""Which columns of a log hold each role's pose."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property, lru_cache

from avatar.core.errors import AvatarError
from avatar.core.parameter import SettingError
from avatar.core.roles import ELBOW, HAND, HEAD, ROLES
from avatar.formats.logs.names import ANGLE, HEADERS, POSITION, QUATERNION, ROTATION, Device, parse_name
from avatar.formats.table.sheet import Header, header_key

_HANDS = ROLES[HAND : HAND + 2]
_SLIP = 0.7  # How alike a name and a role are, from 0 to 1, if one is a slip for the other: `hed` is 0.86.
_LISTED = 12  # Names that a message lists.


@dataclass(eq=False)
class PoseColumns:
    """The columns of one device, by their place in the header. Once found, they are shared and never changed.

    Attributes:
        parts: By kind, such as `POSITION`, and then by component.
        units: By kind, the unit that the names state.
    """

    device: Device
    parts: dict[str, dict[str, int]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    repeated: str = ""

    @cached_property
    def position(self) -> list[int]:
        """x, y and z, or nothing."""
        return self._first((POSITION,), ("xyz", "012"))

    @cached_property
    def quaternion(self) -> list[int]:
        """x, y, z and w; or four that only have numbers, in their order; or nothing."""
        return self._first((QUATERNION, ROTATION), ("xyzw", "0123", "1234"))

    @cached_property
    def is_numbered(self) -> bool:
        """Whether the quaternion's names do not say which is w."""
        return bool(self._first((QUATERNION, ROTATION), ("0123", "1234")))

    @cached_property
    def angles(self) -> list[int]:
        """Euler angles about x, y and z, or `turns`, or nothing."""
        return self.turns or self._first((ANGLE, ROTATION), ("xyz",))

    @cached_property
    def turns(self) -> list[int]:
        """Roll, pitch and yaw, or nothing."""
        return self._first((ANGLE,), (("roll", "pitch", "yaw"),))

    @cached_property
    def used(self) -> list[int]:
        """The position, then whichever orientation there is."""
        return self.position + (self.quaternion or self.angles)

    def suits(self, role: str) -> bool:
        """Whether it has all that `role` needs."""
        oriented = len(self.used) > len(self.position)
        return bool(self.position) and (oriented or (role in ROLES[ELBOW:] and QUATERNION not in self.parts))

    def _first(self, kinds: Sequence[str], spellings: Sequence[Sequence[str]]) -> list[int]:
        for part in (self.parts.get(kind, {}) for kind in kinds):
            for components in (components for components in spellings if set(components) <= set(part)):
                return [part[component] for component in components]
        return []


@lru_cache(maxsize=HEADERS)
def pose_columns(cells: tuple[str, ...]) -> list[PoseColumns]:
    """Everything in a header that is named like part of a pose."""
    found: dict[Device, PoseColumns] = {}
    for column, name in enumerate(map(parse_name, cells)):
        if name.component:
            pose = found.setdefault(name.device, PoseColumns(name.device))
            if pose.parts.setdefault(name.kind, {}).setdefault(name.component, column) != column:
                pose.repeated = cells[column]
            if name.unit:
                pose.units[POSITION if name.kind == POSITION else ANGLE] = name.unit
    return list(found.values())


def listed_columns(role: str, names: Sequence[str], header: Header) -> PoseColumns:
    """From the names of a position's three columns, then of a quaternion's four or of three angles."""
    keys = list(map(header_key, header.cells))
    for name in (name for name in names if header_key(name) not in keys):
        raise SettingError(f"the table has no column {name!r}", "columns", role)
    columns = [keys.index(header_key(name)) for name in names]
    position, rest = columns[:3], columns[3:]
    components = [parse_name(name).component for name in names[3:]]
    known = any(set(components) == set(usual) for usual in ("xyzw", ("roll", "pitch", "yaw")))
    kind, plain = (QUATERNION, "0123") if len(rest) == 4 else (ANGLE, "xyz")
    parts = {POSITION: dict(zip("xyz", position, strict=False))}
    parts[kind] = dict(zip(components if known else plain, rest, strict=False))
    pose = PoseColumns(Device(tuple(role.split("_"))), parts)
    if len(pose.used) != len(names) or not pose.suits(role):
        raise SettingError(f"{role} needs three columns of position and three or four more", "columns", role)
    return pose


@lru_cache(maxsize=HEADERS)
def assign_roles(
    header: Header, named: tuple[tuple[str, str], ...], listed: tuple[tuple[str, tuple[str, ...]], ...]
) -> Mapping[str, PoseColumns]:
    """By role. `named` gives the words that a role's columns share, and `listed` the columns themselves."""
    poses = pose_columns(header.cells)
    chosen = {role: listed_columns(role, names, header) for role, names in listed}
    for role, name in named:
        if not (same := [pose for pose in poses if pose.device == parse_name(name).device and pose.position]):
            raise SettingError(f"the table has no columns for {name!r}. {_listing(poses)}", role)
        chosen[role] = same[0]
    taken = {column for pose in chosen.values() for column in pose.used}
    free = [pose for pose in poses if taken.isdisjoint(pose.used)]
    for role in (role for role in ROLES if role not in chosen):
        if best := _best(role, free):
            chosen[role] = best
    for role, pose in chosen.items():
        _check(role, pose, header)
    if not (named or listed):
        _check_none_missed(chosen, poses)
    return chosen


def is_own(role: str, pose: PoseColumns) -> bool:
    """Whether these are tracker CSV's names for `role`."""
    return str(pose.device) == role and {*pose.parts} <= {POSITION, QUATERNION} and not pose.is_numbered


def _best(role: str, poses: list[PoseColumns]) -> PoseColumns | None:
    """A word that we do not know is harmless only if other roles share it, as in `p1_head` and `p1_left`."""
    shared = Counter(pose.device.unknown for pose in poses if pose.device.role and pose.suits("head"))

    def rank(pose: PoseColumns) -> tuple[bool, ...]:
        words = pose.device.words
        return not is_own(role, pose), not pose.suits(role), bool(pose.device.unknown), "local" in words

    needed = role in (ROLES[HEAD], *_HANDS)
    fitting = [
        pose
        for pose in poses
        if pose.device.role == role
        and (is_own(role, pose) or pose.suits(role) or (needed and pose.position))
        and (not pose.device.unknown or (shared[pose.device.unknown] > 1 and pose.suits("head")))
    ]
    best = min(fitting, key=rank, default=None)
    if best and len(rivals := [str(pose.device) for pose in fitting if rank(pose) == rank(best)]) > 1:
        raise AvatarError(f"its {role} could be {' or '.join(rivals[:_LISTED])}; state `{role}: {rivals[0]}`")
    return best


def _check(role: str, pose: PoseColumns, header: Header) -> None:
    if pose.repeated:
        raise AvatarError(f"has two columns called {pose.repeated.strip()}")
    if not pose.suits(role):
        have = {*pose.parts.get(POSITION, ()), *(f"q{part}" for part in pose.parts.get(QUATERNION, ()))}
        missing = [
            f"{pose.device}_{part}" for part in ("x", "y", "z", "qx", "qy", "qz", "qw") if part not in have
        ]
        known = [header.cells[column] for part in pose.parts.values() for column in part.values()]
        known += [cell for cell in header.cells if str(parse_name(cell).device) in ROLES]
        raise AvatarError(header.lacking(missing, header.likeness(missing[0], known)))


def _check_none_missed(chosen: Mapping[str, PoseColumns], poses: list[PoseColumns]) -> None:
    """Unknown columns are ignored, but a tracker must not be lost to its name."""
    spare = [
        pose for pose in poses if pose.position and pose not in chosen.values() and not pose.device.is_other
    ]
    handless = not any(role in chosen for role in _HANDS)
    for role in (role for role in ROLES[:ELBOW] if role not in chosen):
        side = role.partition("_")[0] if role in _HANDS else None
        for pose in spare:
            alike = SequenceMatcher(None, role, str(pose.device)).ratio() > _SLIP and pose.suits(role)
            if pose.device.role not in chosen and (
                alike or (side and (handless or side in pose.device.words))
            ):
                raise AvatarError(
                    f"no columns are named like the {role}; state which, as in `{role}: {pose.device}`. "
                    f"{_listing(poses)}"
                )
    if not any(role in chosen for role in ROLES[:ELBOW]):
        raise AvatarError(
            f"no columns are named like the head or a hand; state `head`, `left_hand` and `right_hand`. "
            f"{_listing(poses)}"
        )


def _listing(poses: list[PoseColumns]) -> str:
    names = [str(pose.device) or "one with no name" for pose in poses if pose.position]
    return f"Its poses are {', '.join(names[:_LISTED])}{', ...' * (len(names) > _LISTED)}."
