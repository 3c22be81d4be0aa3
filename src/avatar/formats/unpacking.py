"""Compressed files, unpacked within a limit so that a small one cannot fill the memory or the disk."""

import bz2
import gzip
import lzma
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO

import lz4.frame
import zstandard

from avatar.core.errors import FileError
from avatar.core.types import PathName

MAX_RATIO = 1000
_FREE = 64 * 2**20  # Bytes that a file of any size may unpack to.
_MAX_IN_MEMORY = 2**30
_OPENERS: dict[str, Callable] = {
    "zstd": zstandard.open,
    "zst": zstandard.open,
    "lz4": lz4.frame.open,
    "gz": gzip.open,
    "tgz": gzip.open,
    "xz": lzma.open,
    "bz2": bz2.open,
}


class Unpacker:
    """Unpacks the file at `path`, or parts of it, and counts the bytes."""

    def __init__(self, path: PathName) -> None:
        self._path, self._left = path, _FREE + MAX_RATIO * Path(path).stat().st_size

    def spend(self, count: int) -> None:
        """Raise unless `count` more bytes are allowed."""
        self._left -= count
        if self._left < 0:
            raise FileError(self._path, f"unpacks to more than the limit of {MAX_RATIO} times its size")

    def part(self, compression: str, data: bytes) -> bytes:
        """What `data` unpacks to."""
        plain = BytesIO()
        for piece in self._pieces(_OPENERS[compression](BytesIO(data))):
            plain.write(piece)
            if plain.tell() > _MAX_IN_MEMORY:
                raise FileError(self._path, "has a part that unpacks to more than the limit of 1 GiB")
        return plain.getvalue()

    @contextmanager
    def whole(self) -> Iterator[Path]:
        """The file itself, or a temporary unpacked copy if its suffix says that it is compressed."""
        opener = _OPENERS.get(Path(self._path).suffix.lower()[1:])
        if opener is None:
            yield Path(self._path)
            return
        with tempfile.NamedTemporaryFile() as plain:
            try:
                with opener(self._path) as packed:
                    plain.writelines(self._pieces(packed))
                plain.flush()
            except (OSError, EOFError, zlib.error, lzma.LZMAError, zstandard.ZstdError) as error:
                raise FileError(self._path, f"cannot be unpacked: {error}") from error
            yield Path(plain.name)

    def _pieces(self, stream: IO[bytes]) -> Iterator[bytes]:
        while piece := stream.read(2**16):
            self.spend(len(piece))
            yield piece
