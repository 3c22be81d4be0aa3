"""C3D files, from Intel, DEC and MIPS machines, with integer or real data.

Only the header and the POINT group's lists of text are used. The parameters that repeat the header are often
wrong, doubled or of another type, and the C3D libraries refuse many ordinary files for that.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from avatar.core.errors import FileError
from avatar.core.files.text import MAX_BYTES
from avatar.core.types import Array, PathName
from avatar.formats.capture.points import LARGEST, RATES, Capture, new_capture

_BLOCK = 512
_INTEL, _DEC, _MIPS = 84, 85, 86
_FULL_COUNTER = 0xFFFF
_MAX_PARAMETERS = 2**20  # Bytes.
_COMPUTED = {
    "ANGLES": "an angle",
    "FORCES": "a force",
    "MOMENTS": "a moment",
    "POWERS": "a power",
    "SCALARS": "a scalar",
    "REACTIONS": "a reaction",
    "MODELED_MARKERS": "a modelled point",
}


def read_c3d(path: PathName) -> Capture:
    """Read the points of a C3D file. Its analog channels are skipped."""
    if Path(path).stat().st_size > MAX_BYTES:
        raise FileError(path, f"is larger than the limit of {MAX_BYTES // 2**20} MiB")
    data = memoryview(Path(path).read_bytes())
    start = (data[0] - 1) * _BLOCK if data else 0
    if not _BLOCK <= start < len(data) - 4 or (machine := data[start + 3]) not in (_INTEL, _DEC, _MIPS):
        raise FileError(path, "is not a C3D file")
    order = ">" if machine == _MIPS else "<"
    markers, analogs, first, last, _, scale, block, _, rate = struct.unpack_from(f"{order}5HIHHI", data, 2)
    scale, rate = _reals(np.array([scale, rate], np.uint32), machine).tolist()
    if not 0 < rate < max(RATES) or not 0 < abs(scale) < LARGEST:
        raise FileError(path, f"is damaged: it has a frame rate of {rate:g} and a scale of {scale:g}")
    end = (block - 1) * _BLOCK if block > data[0] else len(data)
    entries = list(_entries(bytes(data[start + 4 : min(end, start + _MAX_PARAMETERS)]), order))
    if not markers and any(number < 0 and name == "ROTATION" for number, name, _ in entries):
        cause = "holds the rotations of segments, as from Theia, and no markers"
        raise FileError(path, f"{cause}. `avatar solve` reads the same motion exported as BVH")
    if not markers or not block:
        raise FileError(path, "has no marker positions")
    word, width = np.dtype(order + ("u4" if scale < 0 else "i2")), 4 * markers + analogs
    rows = _frames(path, data[(block - 1) * _BLOCK :], word, width, first, last)
    points = _points(rows[:, : 4 * markers].reshape(-1, markers, 4), scale, machine)
    texts = _point_texts(entries)
    names = [*_listed(texts, "LABELS"), *[""] * markers][:markers]
    kinds = {name: kind for group, kind in _COMPUTED.items() for name in _listed(texts, group)}
    computed = {
        i: kinds[n] for i, name in enumerate(names) for n in (name.split(":")[-1], name) if n in kinds
    }
    time = (np.arange(len(points)) + max(first - 1, 0)) / rate
    return new_capture(path, time, names, points, "".join(_listed(texts, "UNITS")[:1]), computed)


def _frames(
    path: PathName, data: memoryview, word: np.dtype, width: int, first: int, last: int
) -> np.ndarray:
    """`(N, width)` words. A take too long for the header's counter goes on to the end of the file."""
    held, declared = len(data) // (width * word.itemsize), last - first + 1
    rows = np.frombuffer(data, word, held * width).reshape(held, width)
    if last == _FULL_COUNTER or held > declared + _FULL_COUNTER:  # The last block is padded with zeros.
        return rows[: np.flatnonzero(rows.any(axis=1)).max(initial=-1) + 1]
    if held < declared:
        raise FileError(path, f"is cut short: it has {held} of its {declared} frames")
    return rows[: max(declared, 0)]


def _points(words: np.ndarray, scale: float, machine: int) -> Array:
    """`(N, M, 3)` from words `(N, M, 4)`, with zeros where the fourth says that a point is invalid."""
    values = _reals(words, machine) if scale < 0 else words * np.float32(scale)
    with np.errstate(invalid="ignore"):  # Some gaps hold a signalling NaN.
        points = values[..., :3].astype(float)
    points[~(values[..., 3] > (-1 if scale < 0 else -scale))] = 0.0
    return points


def _reals(words: np.ndarray, machine: int) -> np.ndarray:
    """32-bit words as floats. DEC's have their halves swapped, and an exponent that is two larger."""
    if machine != _DEC:
        return words.view(words.dtype.str.replace("u", "f"))
    with np.errstate(invalid="ignore"):
        return (words << 16 | words >> 16).view(np.float32) / 4


def _point_texts(entries: list[tuple[int, str, bytes]]) -> dict[str, list[str]]:
    """The lists of text in the POINT group, by name."""
    group = next((-number for number, name, _ in entries if number < 0 and name == "POINT"), None)
    texts: dict[str, list[str]] = {}
    for number, name, body in entries:
        if number == group and body[:1] == b"\xff" and len(body) > 2:  # The type is -1, for characters.
            length, *more = body[2 : 2 + body[1]] or b"\1"
            letters = body[2 + body[1] :][: length * (more[0] if more else 1)]
            words = (letters[at : at + length] for at in range(0, len(letters), length or 1))
            texts.setdefault(name, [word.decode(errors="replace").strip(" \0") for word in words])
    return texts


def _entries(section: bytes, order: str) -> Iterator[tuple[int, str, bytes]]:
    """The group number, name and body of each parameter; and of each group, whose number is negative."""
    at, step = 0, 1
    with suppress(struct.error):  # The last entry often points past the end.
        while step:
            length, number = struct.unpack_from("bb", section, at)
            name, step = struct.unpack_from(f"{order}{abs(length)}sH", section, at + 2)
            if not length or not number:
                return
            at += 2 + abs(length)
            yield number, name.decode("latin-1").upper(), section[at + 2 : at + (step or _FULL_COUNTER)]
            at += step


def _listed(texts: dict[str, list[str]], name: str) -> list[str]:
    """Past 255 entries, a list goes on in `NAME2`, `NAME3` and so on."""
    parts = takewhile(texts.__contains__, (f"{name}{part if part > 1 else ''}" for part in count(1)))
    return [word for part in parts for word in texts[part]]
