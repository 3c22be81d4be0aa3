"""The messages in a bag's files. `metadata.yaml` is never needed, since a crash can leave it out."""

import logging
import re
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from operator import index
from pathlib import Path

import zstandard
from mcap.exceptions import InvalidMagic
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader

from avatar.errors import FileError
from avatar.formats.output import PathName

Entry = tuple[str, int, bytes]
"""A message's topic, the time at which it was received in nanoseconds, and its bytes."""

_STORAGE = re.compile(r"(?i).*\.(mcap|db3)(\.zstd)?")
_ZSTD = b"\x28\xb5\x2f\xfd"
_MAX_RECORD = 2**30
_log = logging.getLogger(__name__)


def is_bag(path: PathName) -> bool:
    """Whether `path` is a bag's folder, its `metadata.yaml` or one of its storage files."""
    return bool(_files(Path(path)))


class Storage:
    """One bag, in one file or several.

    Attributes:
        topics: The type of each topic that `messages` has come across.
    """

    def __init__(self, path: PathName) -> None:
        self.path = Path(path).parent if Path(path).name == "metadata.yaml" else Path(path)
        self.topics: dict[str, str] = {}
        if not is_bag(path):
            raise FileError(path, "is not a bag: it has no .mcap or .db3 file")

    def messages(self, wanted: Callable[[str, str], bool]) -> Iterator[Entry]:
        """In recorded order, the messages of the topics for which `wanted(topic, type)` is true."""
        for file in _files(self.path):
            for topic, received, data in self._read(file, wanted):
                yield topic, received, zstandard.decompress(data) if data.startswith(_ZSTD) else data

    def _read(self, file: Path, wanted: Callable[[str, str], bool]) -> Iterator[Entry]:
        if file.suffix.lower() != ".zstd":
            yield from (self._sqlite if file.suffix.lower() == ".db3" else self._mcap)(file, wanted)
            return
        with tempfile.TemporaryDirectory() as folder:
            with file.open("rb") as packed, Path(folder, file.stem).open("wb") as plain:
                zstandard.ZstdDecompressor().copy_stream(packed, plain)
            yield from self._read(Path(folder, file.stem), wanted)

    def _mcap(self, file: Path, wanted: Callable[[str, str], bool]) -> Iterator[Entry]:
        kinds: dict[int, str] = {}
        chosen: dict[int, str] = {}
        for record in _mcap_records(file):
            if isinstance(record, Message):
                if record.channel_id in chosen:
                    yield chosen[record.channel_id], record.log_time, record.data
            elif isinstance(record, Schema):
                kinds[record.id] = record.name
            elif isinstance(record, Channel):
                kind = self.topics[record.topic] = kinds.get(record.schema_id, "")
                if wanted(record.topic, kind):
                    chosen[record.id] = record.topic

    def _sqlite(self, file: Path, wanted: Callable[[str, str], bool]) -> Iterator[Entry]:
        mode = "mode=ro" if Path(f"{file}-wal").exists() else "immutable=1"
        with closing(sqlite3.connect(f"{file.resolve().as_uri()}?{mode}", uri=True)) as database:
            try:
                database.execute("PRAGMA writable_schema = ON")  # Lets a file that is cut short open.
                rows = database.execute("SELECT id, name, type FROM topics")
                topics = [(key, str(name), str(kind)) for key, name, kind in rows]
            except (sqlite3.Error, UnicodeError) as error:
                raise FileError(file, f"is not a rosbag2 database: {error}") from error
            self.topics.update((name, kind) for _, name, kind in topics)
            chosen = {key: name for key, name, kind in topics if wanted(name, kind)}
            among = ", ".join("?" * len(chosen))
            query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({among}) ORDER BY id"
            try:
                for key, received, data in database.execute(query, list(chosen)):
                    yield chosen[key], index(received), b"" + data
            except (sqlite3.Error, UnicodeError, TypeError, KeyError):
                _log.warning("%s is cut short or damaged; using the messages before that point.", file)


def _mcap_records(file: Path) -> Iterator[object]:
    with file.open("rb") as stream:
        try:
            yield from StreamReader(stream, validate_crcs=True, record_size_limit=_MAX_RECORD).records
        except Exception as error:  # A torn record fails in the parser, the checksum or a decompressor.
            if stream.tell() <= 8 and isinstance(error, InvalidMagic):
                raise FileError(file, "is not an MCAP file") from error
            if stream.read(4096).strip(b"\0"):
                raise FileError(file, "is damaged in the middle; `mcap recover` may save the rest") from error
            _log.warning("%s was not closed properly; using the messages that are complete.", file)


def _files(path: Path) -> list[Path]:
    """The storage files, with `x_2` before `x_10`."""
    folder = path.parent if path.name == "metadata.yaml" else path
    files = [
        file for file in (folder.iterdir() if folder.is_dir() else [path]) if _STORAGE.fullmatch(file.name)
    ]
    files = [
        file
        for file in files
        if file.is_file() and (file.suffix != ".zstd" or file.with_suffix("") not in files)
    ]
    return sorted(files, key=lambda file: (len(file.name), file.name))
