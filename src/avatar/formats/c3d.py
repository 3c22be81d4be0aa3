"""C3D files, from Intel, DEC and MIPS machines, with integer or real data."""

import warnings
from itertools import count
from pathlib import Path

import c3d
import numpy as np

from avatar.errors import FileError
from avatar.formats.capture import Capture, new_capture
from avatar.formats.output import PathName
from avatar.geometry import Array

_COMPUTED = {
    "ANGLES": "an angle",
    "FORCES": "a force",
    "MOMENTS": "a moment",
    "POWERS": "a power",
    "SCALARS": "a scalar",
    "REACTIONS": "a reaction",
    "MODELED_MARKERS": "a modelled point",
}
_FULL_COUNTER = 0xFFFF


class _PointReader(c3d.Reader):
    """Goes by the header alone, as the parameters that repeat it are often wrong or of another type."""

    point_scale = property(lambda self: self.header.scale_factor)
    point_used = property(lambda self: int(self.header.point_count))
    analog_used = property(lambda self: int(self.header.analog_count))
    analog_per_frame = 1
    analog_format_unsigned = False

    def _check_metadata(self) -> None:
        pass

    def get_analog_transform(self) -> tuple[int, int]:
        return 1, 0

    @property
    def first_frame(self) -> int:
        return int(self.header.first_frame)

    @property
    def last_frame(self) -> int:
        """A take too long for the header's counter goes on to the end of the file."""
        return 2**31 if self.header.last_frame == _FULL_COUNTER else int(self.header.last_frame)

    def texts(self, name: str) -> list[str]:
        """A list from the POINT group. Past 255 entries it goes on in `NAME2`, `NAME3` and so on."""
        found: list[str] = []
        for part in count(1):
            parameter = self.get(f"POINT:{name}{part if part > 1 else ''}")
            if parameter is None or not parameter.bytes:
                return found
            words = np.ravel(parameter.string_array) if len(parameter.dimensions) > 1 else None
            found += [word.strip(" \0") for word in ([parameter.string_value] if words is None else words)]
        return found


def read_c3d(path: PathName) -> Capture:
    """Read the points of a C3D file. Its analog channels are skipped."""
    with Path(path).open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            reader = _PointReader(file)
            points = _points(reader)
            labels, units = reader.texts("LABELS"), "".join(reader.texts("UNITS")[:1])
            kinds = {name: kind for group, kind in _COMPUTED.items() for name in reader.texts(group)}
            rate = float(reader.header.frame_rate)
        except Exception as error:  # The library has no error type of its own.
            raise FileError(path, f"is not a C3D file, or is damaged ({error})") from error
    if not 0 < rate < 1e5:
        raise FileError(path, f"has a frame rate of {rate:g}")
    declared = reader.last_frame - reader.first_frame + 1
    if points.size and len(points) < declared < _FULL_COUNTER:
        raise FileError(path, f"is cut short: it has {len(points)} of its {declared} frames")
    names = [*labels, *[""] * reader.point_used][: reader.point_used]
    computed = {i: kinds[n] for i, name in enumerate(names) if (n := name.split(":")[-1]) in kinds}
    computed |= {i: kinds[name] for i, name in enumerate(names) if name in kinds}
    time = (np.arange(len(points)) + max(reader.first_frame - 1, 0)) / rate
    return new_capture(path, time, names, points, units, computed)


def _points(reader: _PointReader) -> Array:
    """`(N, M, 3)`, with zeros where the fourth word says that a point is invalid."""
    if not reader.point_used:
        return np.empty((0, 0, 3))
    frames = (frame[:, :4] for _, frame, _ in reader.read_frames(copy=False))
    words: np.ndarray = np.fromiter(frames, np.dtype((np.float32, (reader.point_used, 4))))
    words[words[..., 3] < 0] = 0.0
    if reader.header.last_frame == _FULL_COUNTER:  # The last block is padded with zeros.
        words = words[: np.flatnonzero(words.any(axis=(1, 2))).max(initial=-1) + 1]
    return words[..., :3].astype(float)
