"""Frames as the bytes (CDR) of a `tf2_msgs/TFMessage`, for bags and live topics alike.

Going straight between bytes and arrays costs a tenth of what building message objects does.
"""

import struct
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from avatar.core.errors import AvatarError
from avatar.core.roles import ROLES
from avatar.core.types import Array

Flags = NDArray[np.bool_]

_ROWS = {role.encode(): row for row, role in enumerate(ROLES)}
_NAN = struct.pack("<d", np.nan)
_FEW, _STRETCH = 10, 4096  # Frames too few to gain from being encoded at once, and the most that are.
_HEADER = b"\0\1\0\0"  # little-endian CDR; fields align to their size, counted from after this
_COUNT, _STAMP, _POSE = struct.Struct("<I"), struct.Struct("<iI"), struct.Struct("<7d")


def encode(stamp: int, parent: str, children: Iterable[str], poses: Array) -> bytes:
    """A message with a transform for each of `poses` `(N, 7)` that is not NaN. `stamp` is in nanoseconds."""
    time = _STAMP.pack(*divmod(stamp, 10**9))
    parts: list[bytes] = []
    for child, pose in zip(children, poses.tolist(), strict=True):
        if pose[0] == pose[0]:
            parts.append(time + _names(parent, child, first=not parts) + _POSE.pack(*pose))
    return _HEADER + _COUNT.pack(len(parts)) + b"".join(parts)


def encode_all(stamps: Sequence[int], parent: str, children: Sequence[str], frames: Array) -> Iterator[bytes]:
    """`encode` of each of `frames` `(K, N, 7)`, done at once for each stretch with the same poses present."""
    seen = ~np.isnan(frames[..., 0])
    changes = np.flatnonzero((seen[1:] != seen[:-1]).any(axis=1)) + 1
    for start, end in pairwise(sorted({*range(0, len(frames), _STRETCH), *changes.tolist(), len(frames)})):
        if end - start < _FEW:
            yield from (encode(stamps[k], parent, children, frames[k]) for k in range(start, end))
            continue
        first = encode(stamps[start], parent, children, frames[start])
        rows = np.tile(np.frombuffer(first, np.uint8), (end - start, 1))
        times = np.column_stack(np.divmod(stamps[start:end], 10**9)).astype("<i4").view(np.uint8)
        poses = np.ascontiguousarray(frames[start:end], "<f8").view(np.uint8)
        at = len(_HEADER) + _COUNT.size
        for count, row in enumerate(np.flatnonzero(seen[start]).tolist()):
            rows[:, at : at + _STAMP.size] = times
            at += _STAMP.size + len(_names(parent, children[row], first=not count)) + _POSE.size
            rows[:, at - _POSE.size : at] = poses[:, row]
        yield from map(bytes, rows)


@lru_cache(maxsize=256)
def _names(parent: str, child: str, first: bool) -> bytes:
    """What lies between a transform's stamp and its pose."""
    text = b""
    for name in (parent.encode(), child.encode()):
        text += bytes(-len(text) % 4) + _COUNT.pack(len(name) + 1) + name + b"\0"
    return text + bytes(-(len(text) + (_COUNT.size if first else 0)) % 8)


def decode(data: bytes) -> tuple[int | None, Array, Flags]:
    """Read the transforms whose child frame ends in a role, such as `avatar/tracker/head`.

    Returns:
        The newest stamp in nanoseconds, or None if the message has no role; the frame `(8, 7)`;
        and `(8,)` flags for the roles that are present and not under `estimate/`.
    """
    layout = _layouts.get(len(data))
    if layout is None or not layout.fits(data):
        if len(_layouts) > 256:
            _layouts.clear()
        layout = _layouts[len(data)] = _Layout(data)
    return layout.read(data)


class _Layout:
    """Where the stamps and poses lie in a message. A stream repeats a few layouts, so each is found once."""

    def __init__(self, data: bytes) -> None:
        if data[:2] != _HEADER[:2]:
            raise AvatarError("a TFMessage is not in little-endian CDR")
        self._index = np.full((len(ROLES), 7), -1)  # Into the message as doubles, with a NaN after them.
        self._tracked = np.zeros(len(ROLES), bool)
        names, stamps, self._end = "<8s", "<8x", 8
        try:
            for _ in range(_COUNT.unpack_from(data, 4)[0]):
                folder, role, length = self._skip_transform(data)
                names += f"8x{length}s{_POSE.size}x"
                stamps += f"{'iI' if role in _ROWS else '8x'}{length + _POSE.size}x"
                if role in _ROWS:
                    self._index[_ROWS[role]] = (self._end - len(_HEADER)) // 8 + np.arange(-7, 0)
                    self._tracked[_ROWS[role]] = not folder.endswith(b"estimate")
            self._names, self._stamps = struct.Struct(names), struct.Struct(stamps)
            self._own_names = self._names.unpack_from(data)
        except struct.error:
            raise AvatarError("a TFMessage is cut short") from None

    def fits(self, data: bytes) -> bool:
        return self._names.unpack_from(data) == self._own_names

    def read(self, data: bytes) -> tuple[int | None, Array, Flags]:
        times = iter(self._stamps.unpack_from(data))
        seconds, nanoseconds = max(zip(times, times, strict=False), default=(-1, 0))
        numbers = np.frombuffer(data[4 : self._end if self._end > 8 else 4] + _NAN)
        return (
            None if seconds < 0 else seconds * 10**9 + nanoseconds,
            numbers[self._index],
            self._tracked.copy(),
        )

    def _skip_transform(self, data: bytes) -> tuple[bytes, bytes, int]:
        """Its child frame's folder and last word, and how many bytes lie between its stamp and its pose."""
        start = self._end + _STAMP.size
        (parent,) = _COUNT.unpack_from(data, start)
        child = start + 8 + parent + -parent % 4
        end = child + _COUNT.unpack_from(data, child - 4)[0]
        pose = end + (4 - end) % 8
        self._end = pose + _POSE.size
        folder, _, role = data[child : end - 1].rpartition(b"/")
        return folder, role, pose - start


_layouts: dict[int, _Layout] = {}  # By the message's length.
