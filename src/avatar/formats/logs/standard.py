"""Other software's frames in metres and our axes, with the wrists in place of controllers."""

import logging
from collections.abc import Collection
from functools import cached_property

from avatar.core.types import Array, PathName
from avatar.formats.logs.controllers import find_mounting, move_to_wrists
from avatar.formats.logs.conventions import AXES, LENGTHS, Conventions, describe_axes, from_axes
from avatar.formats.logs.posture import Oriented, check_reach, find_axes, is_plain, length_unit, sample_of

_ROWS = 8192  # Converted at a time, which bounds the memory.
_log = logging.getLogger(__name__)


class Standardiser:
    """Converts `frames` `(N, 8, 7)` in place, by `scale`, `turn` and `mount` in that order.

    What is not `stated` is worked out. `promised` says that the file claims our own conventions.

    Attributes:
        oriented: Gives frames their quaternions in given axes, for a file that has something else.
    """

    def __init__(self, frames: Array, stated: Conventions, promised: bool) -> None:
        self._frames, self._stated, self._promised = frames, stated, promised
        self._found: list[str] = []
        self.oriented: Oriented | None = None

    def found(self, key: str, value: str, usual: str) -> str:
        """`value`, which was worked out for `key`, and is worth telling unless it is the `usual` one."""
        if value != usual:
            self._found.append(f"{key} {describe_axes(value) if key == 'axes' else value}")
        return value

    def scale(self, named: str = "") -> None:
        """To metres. `named` is the unit that the file itself gives."""
        unit = self._stated.length_unit or named
        unit = unit or self.found("length_unit", length_unit(sample_of(self._frames)), "m")
        if unit != "m":
            self._frames[..., :3] *= LENGTHS[unit]
            self._promised = False
        if not self._promised:
            check_reach(sample_of(self._frames))

    @cached_property
    def is_plain(self) -> bool:
        """Whether the frames, once in metres, are plainly a person in our axes."""
        return is_plain(sample_of(self._frames))

    def turn(self) -> None:
        """To our axes."""
        frames, ours = self._frames, AXES["ros"]
        axes = AXES.get(self._stated.axes, self._stated.axes) or ours * (self._promised and self.is_plain)
        axes = axes or self.found("axes", find_axes(sample_of(frames), self._promised, self.oriented), ours)
        if axes != ours or self.oriented:
            for rows in (frames[start : start + _ROWS] for start in range(0, len(frames), _ROWS)):
                rows[:] = from_axes(self.oriented(rows, axes) if self.oriented else rows, axes)

    def mount(self, hands: Collection[str] | None) -> None:
        """To the wrists. `hands` has the words of their names, or is None if they promise to be wrists."""
        mounting = self._stated.mounting or "none"
        if hands is not None and not self._stated.mounting:
            mounting = self.found("mounting", find_mounting(sample_of(self._frames), hands), "none")
        if mounting != "none":
            move_to_wrists(self._frames, mounting)

    def tell(self, path: PathName) -> None:
        """Say what was worked out, so that its owner can overrule it."""
        if self._found:
            _log.warning("%s is read with %s.", path, ", ".join(self._found))
