"""A table of tracker poses as a recording."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.parameter import SettingError, parameter
from avatar.core.recording import Recording, empty_frames
from avatar.core.roles import BUTTONS, ELBOW, HAND, HEAD, ROLES
from avatar.core.types import Array, PathName
from avatar.core.user import User
from avatar.formats.logs import clock
from avatar.formats.logs.columns import assign_roles, is_own, pose_columns
from avatar.formats.logs.conventions import AXES, TIMES, Conventions
from avatar.formats.logs.names import POSITION, parse_name
from avatar.formats.logs.orientations import angle_unit, from_angles, quaternion_columns
from avatar.formats.logs.posture import is_reordered, sample_of
from avatar.formats.logs.stacked import side_by_side
from avatar.formats.logs.standard import Standardiser
from avatar.formats.logs.vectors import names_vectors, spread_vectors
from avatar.formats.roles_file import read_roles, roles_file, stating
from avatar.formats.table.sheet import Sheet, SheetReader, concatenated, header_key, open_sheet
from avatar.formats.table.tracker_csv import USER_COLUMNS, size_in

_WHOLE_POSE = 6  # Columns.
_log = logging.getLogger(__name__)
_EULER_ORDERS = tuple(map("".join, permutations("xyz")))


@dataclass(frozen=True)
class LogRoles(Conventions):
    """A table's roles file. A role's name is what the names of its columns have in common."""

    columns: Mapping[str, tuple[str, ...]] = parameter({}, "By role, each column's name.", keys=lambda: ROLES)
    device: str = parameter("", "The column that says whose pose a row is, if each has only one.")
    time: str = parameter("", "The column of the time.")
    time_unit: str = parameter("", "Of that column.", choices=tuple(TIMES))
    rate: float | None = parameter(None, "Rows a second, in place of a time.", bounds=(0.001, 1e5), unit="Hz")
    quaternion: str = parameter("", "The order of the columns.", choices=("xyzw", "wxyz"))
    angle_unit: str = parameter("", "Of Euler angles.", choices=("degrees", "radians"))
    euler: str = parameter("", "Their axes, outermost first.", choices=_EULER_ORDERS)


def read_log(path: PathName, stated: Mapping[str, object], user: User | None = None) -> Recording:
    """Read whichever roles the table has. `stated` overrules its roles file, and `user` wore the trackers."""
    file = roles_file(path)
    given = {header_key(key): value for key, value in file.values.items()} if file else {}

    def is_header(cells: tuple[str, ...]) -> bool:
        poses = [pose for pose in pose_columns(cells) if pose.position]
        listed = (repr(cell.strip()) in str(given.get("columns")) for cell in cells)
        whole = any(pose.device.role or len(pose.used) >= _WHOLE_POSE for pose in poses)
        return whole or sum(listed) > 1 or names_vectors(cells)

    with open_sheet(path, is_header, "poses, as in time, head_x, head_y") as sheet:
        roles = read_roles(None if _is_for_its_source(given, sheet) else file, LogRoles, stated)
        with stating(path, roles):
            return _Log(side_by_side(spread_vectors(sheet), roles.device), roles.worn_by(user)).recording()


def _is_for_its_source(given: Mapping[str, object], sheet: SheetReader) -> bool:
    """Whether tracker CSV has the roles file of the skeleton or the bag that it was converted from."""
    poses = pose_columns(sheet.header.cells) if given else []
    named = {parse_name(str(given[key])).device for key in map(header_key, ROLES) if key in given}
    foreign = {"unit", "up", "world", "namespace"} & {*given} or named - {pose.device for pose in poses}
    timed = "rate" in given and sheet.columns_named(["time"])
    return bool(foreign or timed) and any(is_own(role, pose) for pose in poses for role in ROLES)


class _Log:
    """One table, with its columns chosen. If they have the names of tracker CSV, they promise its units."""

    def __init__(self, sheet: SheetReader, roles: LogRoles) -> None:
        self._sheet, self._roles = sheet, roles
        self._poses = assign_roles(sheet.header, tuple(roles.named.items()), tuple(roles.columns.items()))
        reshaped = bool(roles.columns) or sheet.header.rewritten
        self._promised = not reshaped and all(is_own(role, pose) for role, pose in self._poses.items())
        self._time = None if roles.rate else self._time_column()
        self._columns = {
            role: pose.position + (quaternion_columns(pose, roles.quaternion) or pose.angles)
            for role, pose in self._poses.items()
        }
        self._names = {k: sheet.header.cells[k].strip() for used in self._columns.values() for k in used}

    def recording(self) -> Recording:
        dated = self._time is not None and clock.is_dated(self._sheet, self._time)
        wanted = self._names | self._sheet.columns_named([*BUTTONS, *USER_COLUMNS])
        wanted |= {} if self._time is None else {self._time: "time"}
        poses = bytearray()  # Filled block by block, since an hour of columns is as large as its frames.
        rest: list[Sheet] = []
        for block in self._sheet.blocks(wanted, self._time if dated else None):
            if not rest:
                user = size_in(block)
            poses += self._frames(block).data
            kept = {name: block[name].copy() for name in ("time", *BUTTONS) if name in block}
            rest.append(replace(block, columns=kept))
        table, frames = concatenated(rest), np.frombuffer(poses).reshape(-1, len(ROLES), 7)
        self._check_seen(frames)
        if dated:
            table.columns["time"] = clock.past_midnight(table.filled(["time"])[:, 0])
        standard = Standardiser(frames, self._roles, self._promised)
        time = self._seconds(table, frames, standard, dated)
        self._standardise(frames, standard)
        standard.tell(table.path)
        if not any(name in table for name in BUTTONS):
            return Recording(time, frames, user)
        pressed = [np.nan_to_num(table[name]) if name in table else np.zeros(len(table)) for name in BUTTONS]
        return Recording(time, frames, user, np.column_stack(pressed))

    def _check_seen(self, frames: Array) -> None:
        """Columns that never hold a whole pose would leave an arm hanging without a word."""
        unseen = [
            role
            for role in ROLES[:ELBOW]
            if role in self._poses and np.isnan(frames[:, ROLES.index(role), 0]).all()
        ]
        if not self._promised and {*ROLES[HAND:ELBOW]} & {*self._poses} <= {*unseen}:
            raise AvatarError("no row has the whole pose of a hand")
        if unseen:
            _log.warning("%s has no row with the whole pose of %s.", self._sheet.path, " or ".join(unseen))

    def _time_column(self) -> int:
        header, name = self._sheet.header, self._roles.time
        if name or self._promised:
            for column in self._sheet.columns_named([name or "time"]):
                return column
        if name:
            raise SettingError(f"the table has no column {name!r}", "time")
        if (found := clock.find_time(header.cells, self._sheet.rows)) is None:
            cause = header.lacking(["time"], header.likeness("time", []))
            raise AvatarError(f"{cause}; state `time`, or `rate` if it has none")
        return found

    def _seconds(self, table: Sheet, frames: Array, standard: Standardiser, dated: bool) -> Array:
        if self._time is None:
            return np.arange(len(table)) / (self._roles.rate or 1)
        time = table.time()
        if not self._promised:
            clock.check_resolution(time)
        unit = "s" if dated else self._roles.time_unit or clock.named_unit(table.header.cells[self._time])
        unit = unit or standard.found("time_unit", clock.time_unit(time, frames, self._promised), "s")
        return clock.in_seconds(time, unit)

    def _frames(self, table: Sheet) -> Array:
        """`(N, 8, 7)`. A pose with an empty cell or a zero quaternion is lost. Angles stay as they are."""
        rows = np.array([ROLES.index(role) for role in self._columns])
        names = [[self._names[column] for column in columns] for columns in self._columns.values()]
        poses = np.empty((len(rows), 7, len(table)))
        for pose, own in zip(poses, names, strict=True):
            pose[: len(own)] = [table[name] for name in own]
            if len(own) < len(pose):
                pose[len(own) : -1], pose[-1] = 0.0, 1.0
        turns = poses[:, 3:]
        lengths = np.sqrt(np.einsum("rin,rin->rn", turns, turns))
        lengths[[len(own) < 7 for own in names]] = 1.0
        lost = (lengths == 0) | np.isnan(poses[:, 0] + poses[:, 1] + poses[:, 2])
        lengths[lengths == 0] = np.nan
        table.check_unit_lengths([own[3:] for own in names], lengths)
        turns /= lengths[:, None]
        unturned = np.isnan(turns.sum(axis=1))
        if unturned.any():
            turns.transpose(0, 2, 1)[unturned] = 0, 0, 0, 1
            lost |= unturned & (rows < ELBOW)[:, None]
        if not self._promised:  # Game engines put what they cannot see at the origin.
            lost |= ~poses[:, :3].any(axis=1) & (rows != HEAD)[:, None]
        frames = empty_frames(len(table))
        poses.transpose(0, 2, 1)[lost] = np.nan
        frames[:, rows] = poses.transpose(2, 0, 1)
        return frames

    def _standardise(self, frames: Array, standard: Standardiser) -> None:
        units = {pose.units[POSITION] for pose in self._poses.values() if POSITION in pose.units}
        if len(units) > 1:
            raise AvatarError(f"its positions are in both {' and '.join(sorted(units))}")
        standard.scale(*units)
        if any(not pose.quaternion and pose.angles for pose in self._poses.values()):
            self._turn_by_angles(frames, standard)
        elif not (
            self._roles.quaternion
            or (self._promised and (self._roles.mounting == "none" or standard.is_plain))
        ):
            self._order_quaternions(frames, standard)
        standard.turn()
        hands = [self._poses[role].device for role in ROLES[HAND:ELBOW] if role in self._poses]
        standard.mount(None if self._promised else {word for hand in hands for word in hand.words})

    def _turn_by_angles(self, frames: Array, standard: Standardiser) -> None:
        """What the angles mean depends on the axes, so each choice of axes is judged with its own meaning."""
        poses = {role: pose for role, pose in self._poses.items() if pose.angles and not pose.quaternion}
        unit = self._roles.angle_unit or angle_unit(frames, poses)

        def oriented(frames: Array, axes: str) -> Array:
            frames = frames.copy()
            for role, pose in poses.items():
                turns = frames[:, ROLES.index(role), 3:]
                angles = np.radians(turns[:, :3]) if unit == "degrees" else turns[:, :3]
                turns[:] = from_angles(angles, pose, axes, self._roles.euler)
            return frames

        standard.oriented = oriented

    def _order_quaternions(self, frames: Array, standard: Standardiser) -> None:
        """Take numbered columns in the order that makes a person, and refuse named ones that do not."""
        pose = self._poses.get("head")
        numbered = [ROLES.index(role) for role, pose in self._poses.items() if pose.is_numbered]
        if not (pose and pose.quaternion):
            if numbered:
                raise AvatarError("its quaternions' names do not say which is w; state `quaternion`")
            return
        w_first = not pose.is_numbered and pose.quaternion[-1] == min(pose.quaternion)
        order, shift = ("xyzw", 1) if w_first else ("wxyz", -1)
        axes = AXES.get(self._roles.axes, self._roles.axes)
        if is_reordered(sample_of(frames), shift, axes, self._promised):
            if not pose.is_numbered:
                cause = f"its head is upside down, unless its quaternions are {order} despite their names"
                raise AvatarError(f"{cause}; state `quaternion`")
            frames[:, numbered, 3:] = np.roll(frames[:, numbered, 3:], shift, axis=-1)
            standard.found("quaternion", order, "")
