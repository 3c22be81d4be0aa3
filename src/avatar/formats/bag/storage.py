"""The messages in a bag's files. `metadata.yaml` is never needed, since a crash can leave it out."""

import logging
import re
import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from operator import index
from pathlib import Path

from mcap.exceptions import InvalidMagic
from mcap.records import Channel, Chunk, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk

from avatar.core.errors import FileError
from avatar.core.files.output import BAG_FILE
from avatar.core.types import PathName
from avatar.formats.bag import ros1
from avatar.formats.bag.messages import ros2_name
from avatar.formats.unpacking import Unpacker

Entry = tuple[str, int, bytes]
"""A message's topic, the time at which it was received in nanoseconds, and its bytes."""

MERGED = "avatar_merged"
"""The note on an MCAP channel whose messages are whole frames."""

_Choice = Callable[[str, str], bool]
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
        merged: Those of them whose messages are whole frames.
        is_ros1: Whether the messages' bytes are ROS 1's, and not CDR.
    """

    def __init__(self, path: PathName) -> None:
        self.path = Path(path).parent if Path(path).name == "metadata.yaml" else Path(path)
        self.topics: dict[str, str] = {}
        self.merged: set[str] = set()
        self.is_ros1 = self.path.is_file() and _suffix(self.path) == ".bag"
        if not is_bag(path):
            raise FileError(path, "is not a bag: it has no .mcap, .db3 or .bag file")

    def messages(self, wanted: _Choice) -> Iterator[Entry]:
        """In recorded order, the messages of the topics for which `wanted(topic, type)` is true."""
        for file in _files(self.path):
            if not file.stat().st_size:  # As a recorder leaves it when killed at the start of a new file.
                continue
            unpacker = Unpacker(file)
            read = {".db3": self._sqlite, ".bag": self._ros1}.get(_suffix(file), self._mcap)
            with unpacker.whole() as plain:
                for topic, received, data in read(file, plain, unpacker, wanted):
                    yield topic, received, unpacker.part("zstd", data) if data[:4] == _ZSTD else data

    def _mcap(self, file: Path, plain: Path, unpacker: Unpacker, wanted: _Choice) -> Iterator[Entry]:
        kinds: dict[int, str] = {}
        chosen: dict[int, str] = {}
        for record in _mcap_records(file, plain, unpacker):
            if isinstance(record, Message):
                if record.channel_id in chosen:
                    yield chosen[record.channel_id], record.log_time, record.data
            elif isinstance(record, Schema):
                kinds[record.id] = record.name
            elif isinstance(record, Channel):
                kind = self.topics[record.topic] = kinds.get(record.schema_id, "")
                if MERGED in record.metadata:
                    self.merged.add(record.topic)
                if wanted(record.topic, kind):
                    chosen[record.id] = record.topic

    def _ros1(self, file: Path, plain: Path, unpacker: Unpacker, wanted: _Choice) -> Iterator[Entry]:
        chosen: dict[bytes, str] = {}
        try:
            for header, data in ros1.records(plain, unpacker, _MAX_RECORD):
                if header[b"op"] == ros1.MESSAGE and (topic := chosen.get(header[b"conn"])):
                    seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                    yield topic, seconds * 10**9 + nanoseconds, data
                elif header[b"op"] == ros1.CONNECTION:
                    topic = header[b"topic"].decode()
                    self.topics[topic] = ros2_name(ros1.fields(data)[b"type"].decode())
                    if wanted(topic, self.topics[topic]):
                        chosen[header[b"conn"]] = topic
        except (KeyError, UnicodeError, struct.error) as error:
            raise FileError(file, "has a damaged record") from error

    def _sqlite(self, file: Path, plain: Path, _: Unpacker, wanted: _Choice) -> Iterator[Entry]:
        mode = "mode=ro" if Path(f"{plain}-wal").exists() else "immutable=1"
        with closing(sqlite3.connect(f"{plain.resolve().as_uri()}?{mode}", uri=True)) as database:
            # A view in place of a table could run for ever.
            database.set_authorizer(lambda *access: sqlite3.SQLITE_DENY if access[-1] else sqlite3.SQLITE_OK)
            try:
                database.execute("PRAGMA writable_schema = ON")  # Lets a file that is cut short open.
                rows = database.execute("SELECT id, name, type FROM topics")
                topics = [(key, str(name), str(kind)) for key, name, kind in rows]
            except (sqlite3.Error, UnicodeError) as error:
                raise FileError(file, f"is not a rosbag2 database: {error}") from error
            self.topics.update((name, kind) for key, name, kind in topics)
            chosen = {key: name for key, name, kind in topics if wanted(name, kind)}
            among = ", ".join("?" * len(chosen))
            query = f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({among}) ORDER BY id"
            try:
                for key, received, data in database.execute(query, list(chosen)):
                    yield chosen[key], index(received), b"" + data
            except (sqlite3.Error, UnicodeError, TypeError, KeyError):
                _log.warning("%s is cut short or damaged; using the messages before that point.", file)


def _mcap_records(file: Path, plain: Path, unpacker: Unpacker) -> Iterator[object]:
    with plain.open("rb") as stream:
        reader = StreamReader(stream, emit_chunks=True, validate_crcs=True, record_size_limit=_MAX_RECORD)
        try:
            for record in reader.records:
                if isinstance(record, Chunk) and record.compression:  # The library would unpack any amount.
                    data = unpacker.part(record.compression, record.data)
                    record = replace(record, compression="", data=data)
                yield from breakup_chunk(record, True) if isinstance(record, Chunk) else [record]
        except FileError:
            raise
        except Exception as error:  # A torn record fails in the parser, the checksum or a decompressor.
            if stream.tell() <= 8 and isinstance(error, InvalidMagic):
                raise FileError(file, "is not an MCAP file") from error
            if stream.read(4096).strip(b"\0"):
                raise FileError(file, "is damaged in the middle; `mcap recover` may save the rest") from error
            _log.warning("%s was not closed properly; using the messages that are complete.", file)


def _suffix(file: Path) -> str:
    return Path(re.sub(r"\.(zstd|active)$", "", file.name.lower())).suffix


def _files(path: Path) -> list[Path]:
    """The storage files, with `x_2` before `x_10`."""
    folder = path.parent if path.name == "metadata.yaml" else path
    beside = folder.iterdir() if folder.is_dir() else [path]
    files = {file for file in beside if BAG_FILE.fullmatch(file.name) and file.is_file()}
    files = {file for file in files if file == path or _suffix(file) != ".bag"}  # Each is a bag by itself.
    files -= {file.with_name(f"{file.name}.zstd") for file in files}
    return sorted(files, key=lambda file: (len(file.name), file.name))
