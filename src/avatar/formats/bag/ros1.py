"""The records of a ROS 1 bag, version 2.0. They are read in order, so a bag with no index works too."""

import logging
import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from avatar.core.errors import FileError
from avatar.formats.unpacking import Unpacker

Record = tuple[dict[bytes, bytes], bytes]
"""The fields of its header, and its data."""

MESSAGE, CONNECTION = b"\x02", b"\x07"
_CHUNK = b"\x05"
_MAGIC = b"#ROSBAG V2.0\n"
_LENGTH = struct.Struct("<I")
_log = logging.getLogger(__name__)


def records(file: Path, unpacker: Unpacker, largest: int) -> Iterator[Record]:
    """Every record, with those inside a chunk in its place. None may be over `largest` bytes."""
    with file.open("rb") as stream:
        if stream.read(len(_MAGIC)) != _MAGIC:
            raise FileError(file, "is not a ROS 1 bag of version 2.0")
        try:
            for header, data in _records(stream, largest):
                if header[b"op"] != _CHUNK:
                    yield header, data
                elif (compression := header[b"compression"].decode()) == "none":
                    yield from _records(BytesIO(data), largest)
                else:
                    yield from _records(BytesIO(unpacker.part(compression, data)), largest)
        except (EOFError, KeyError, ValueError, OSError, RuntimeError, struct.error) as error:
            if stream.read(1):
                raise FileError(
                    file, "is damaged in the middle; `rosbag reindex` may save some of it"
                ) from error
            _log.warning("%s was not closed properly; using the messages that are complete.", file)


def fields(data: bytes) -> dict[bytes, bytes]:
    """The `name=value` fields of a header, or of a connection's data."""
    found, at = {}, 0
    while at < len(data):
        end = at + _LENGTH.size + _LENGTH.unpack_from(data, at)[0]
        name, _, found[name] = data[at + _LENGTH.size : end].partition(b"=")
        at = end
    return found


def _records(stream: BinaryIO, largest: int) -> Iterator[Record]:
    while start := stream.read(_LENGTH.size):
        yield fields(_sized(stream, start, largest)), _sized(stream, stream.read(_LENGTH.size), largest)


def _sized(stream: BinaryIO, length: bytes, largest: int) -> bytes:
    (size,) = _LENGTH.unpack(length)
    if size > largest or len(data := stream.read(size)) < size:
        raise EOFError
    return data
