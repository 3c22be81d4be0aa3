"""Frames as the bytes (CDR) of a `tf2_msgs/TFMessage`, for bags and live topics alike.

Going straight between bytes and arrays costs a tenth of what building message objects does.
"""

import struct
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from avatar.errors import AvatarError
from avatar.formats.recording import ROLES, empty_frames
from avatar.geometry import Array

Flags = NDArray[np.bool_]

_ROWS = {role.encode(): row for row, role in enumerate(ROLES)}
_EMPTY = empty_frames()
_HEADER = b"\0\1\0\0"  # little-endian CDR; fields align to their size, counted from after this
_COUNT, _STAMP, _STAMP_AND_COUNT = struct.Struct("<I"), struct.Struct("<iI"), struct.Struct("<iII")
_POSE = struct.Struct("<7d")


def encode(stamp: int, parent: str, children: Iterable[str], poses: Array) -> bytes:
    """A message with a transform for each of `poses` `(N, 7)` that is not NaN. `stamp` is in nanoseconds."""
    time = _STAMP.pack(*divmod(stamp, 10**9))
    parts: list[bytes] = []
    for child, pose in zip(children, poses.tolist(), strict=True):
        if pose[0] == pose[0]:
            parts.append(time + _names(parent, child, first=not parts) + _POSE.pack(*pose))
    return _HEADER + _COUNT.pack(len(parts)) + b"".join(parts)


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
    if data[:2] != _HEADER[:2]:
        raise AvatarError("a TFMessage is not in little-endian CDR")
    stamp, frame, tracked = -1, _EMPTY.copy(), np.zeros(len(ROLES), bool)
    try:
        at = 8
        for _ in range(_COUNT.unpack_from(data, 4)[0]):
            seconds, nanoseconds, length = _STAMP_AND_COUNT.unpack_from(data, at)
            at += 16 + length + -length % 4
            end = at + _COUNT.unpack_from(data, at - 4)[0]
            folder, _, role = data[at : end - 1].rpartition(b"/")
            at = end + (4 - end) % 8
            pose = _POSE.unpack_from(data, at)
            if (row := _ROWS.get(role)) is not None:
                frame[row], tracked[row] = pose, not folder.endswith(b"estimate")
                stamp = max(stamp, seconds * 10**9 + nanoseconds)
            at += _POSE.size
    except struct.error:
        raise AvatarError("a TFMessage is cut short") from None
    return None if stamp < 0 else stamp, frame, tracked
