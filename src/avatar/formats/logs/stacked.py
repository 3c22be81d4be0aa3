"""Logs with a row for each device, laid out with the devices side by side."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np
import polars as pl

from avatar.core.errors import AvatarError
from avatar.core.parameter import SettingError
from avatar.core.types import Array
from avatar.formats.logs import clock
from avatar.formats.logs.columns import PoseColumns, pose_columns
from avatar.formats.logs.names import ANGLE, HEADERS, POSITION, parse_name, words_of
from avatar.formats.table.cells import RowParser
from avatar.formats.table.sheet import Sheet, SheetReader, concatenated

_DEVICE_WORDS = frozenset(("device", "tracker", "sensor", "station", "serial", "name", "object", "id"))
_MOST_DEVICES = 200
_NEAR = 1.25  # A device's periods within which its pose counts for a moment: one missing row, with jitter.


def side_by_side(sheet: SheetReader, device: str) -> SheetReader:
    """The table itself, unless it has one pose that is nobody's, and a column that says whose it is."""
    cells = sheet.header.cells
    named = list(sheet.columns_named([device])) if device else []
    if device and not named:
        raise SettingError(f"the table has no column {device!r}", "device")
    poses = _whole_poses(cells)
    if len(poses) != 1 or (not device and parse_name(cells[poses[0].position[0]]).device.role):
        if device:
            raise SettingError(f"each row must have one pose, and not {len(poses)}", "device")
        return sheet
    named = named or _naming_columns(sheet)
    return _SideBySide(sheet, poses[0], named) if named else sheet


@lru_cache(maxsize=HEADERS)
def _whole_poses(cells: tuple[str, ...]) -> list[PoseColumns]:
    named = tuple(f"head {cell}" for cell in cells)  # After the name of a part, the r of `rx` is not a side.
    return [pose for pose in pose_columns(named) if pose.suits("head") and not pose.device.is_other]


def _naming_columns(sheet: SheetReader) -> list[int]:
    """Those whose cells name roles, such as a kind and a side; or else one named like `device`."""
    rows = [row for row in sheet.rows if len(row) >= len(sheet.header.cells)]
    columns = [{*cells} for cells in zip(*rows, strict=False)][: len(sheet.header.cells)]
    changing = [column for column, cells in enumerate(columns) if len(cells) > 1]
    roles = [column for column, cells in enumerate(columns) if any(parse_name(c).device.role for c in cells)]
    called = [k for k in changing if not _DEVICE_WORDS.isdisjoint(words_of(sheet.header.cells[k]))]
    return [k for k in roles if k in changing] or sorted(called, key=lambda k: len(columns[k]))[:1] or roles


class _SideBySide(SheetReader):
    """The table's other columns, and then those of `pose` once for each device."""

    def __init__(self, sheet: SheetReader, pose: PoseColumns, named: list[int]) -> None:
        text, cells = list(sheet.text), sheet.header.cells
        self._stacked = SheetReader(sheet.path, text, sheet.header, sheet.separator)
        parser = RowParser(sheet.path, sheet.separator, len(cells), {k: cells[k] for k in named})
        labels = pl.concat([parser.words(block) for block in text])
        if len(spellings := labels["words"].unique(maintain_order=True)) > _MOST_DEVICES:
            raise AvatarError(
                f"its column {cells[named[0]]} names over {_MOST_DEVICES} devices; state `device`"
            )
        plain = {spelling: " ".join(words_of(spelling)) for spelling in spellings}
        self._labels = labels.with_columns(pl.col("words").replace(plain))
        devices = dict.fromkeys(filter(None, plain.values()))
        names = {
            column: f"{pose.units.get(POSITION if kind == POSITION else ANGLE, '')} {kind} {component}"
            for kind, components in pose.parts.items()
            for component, column in components.items()
        }
        pairs = [(device, column) for device in devices for column in names]
        self._sources = dict(enumerate(pairs, len(cells)))
        wide = [cell * (k not in names) for k, cell in enumerate(cells)]
        wide += [f"{device} {names[column].strip()}" for device, column in pairs]
        super().__init__(
            sheet.path, text, replace(sheet.header, cells=tuple(wide), rewritten=True), sheet.separator
        )

    def blocks(self, wanted: Mapping[int, str], dated: int | None = None) -> Iterator[Sheet]:
        """One block, with a row for each moment and each device's nearest pose."""
        sources = {name: self._sources[k] for k, name in wanted.items() if k in self._sources}
        own = {column: self._stacked.header.cells[column].strip() for _, column in sources.values()}
        own |= {k: name for k, name in wanted.items() if name == "time"}
        table = concatenated(list(self._stacked.blocks(own, dated)))
        labels = self._labels["words"].gather(np.searchsorted(self._labels["line"], table.lines))
        rows = {device: np.flatnonzero(labels == device) for device, _ in sources.values()}
        times = {device: _times(table, at, dated is not None) for device, at in rows.items() if len(at)}
        moments, lines = np.empty(0), np.empty(0, int)
        for device in sorted(times, key=lambda device: -len(times[device])):
            new = _nearest(moments, times[device]) < 0
            order = np.argsort(moments := np.append(moments, times[device][new]), kind="stable")
            moments, lines = moments[order], np.append(lines, table.lines[rows[device][new]])[order]
        nearest = {
            device: np.append(at, -1)[_nearest(times.get(device, np.empty(0)), moments)]
            for device, at in rows.items()
        }
        columns = {
            name: np.append(table[own[k]], np.nan)[nearest[device]] for name, (device, k) in sources.items()
        }
        yield Sheet(self.path, columns | {"time": moments}, lines, self.header)


def _times(table: Sheet, rows: np.ndarray, dated: bool) -> Array:
    """One device's, in the table's unit. With no time column, its rows are counted."""
    if "time" not in table:
        return np.arange(float(len(rows)))
    time = table["time"][rows]
    return replace(
        table, columns={"time": clock.past_midnight(time) if dated else time}, lines=table.lines[rows]
    ).time()


def _nearest(times: Array, moments: Array) -> np.ndarray:
    """For each of `moments`, the index of the nearest of `times`, or -1 if none is `_NEAR`."""
    if not len(times):
        return np.full(len(moments), -1)
    steps = np.diff(np.unique(times))
    nearest = np.searchsorted((times[1:] + times[:-1]) / 2, moments)
    near = np.abs(times[nearest] - moments) <= _NEAR * (np.median(steps) if len(steps) else 0.0)
    return np.where(near, nearest, -1)
