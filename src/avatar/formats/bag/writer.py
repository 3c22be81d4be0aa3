"""Standard rosbag2 (MCAP), written so that it can be read at any moment."""

import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import yaml
from mcap.writer import Writer

from avatar.core.errors import AvatarError, FileError
from avatar.core.files.output import writing
from avatar.core.recording import Recording
from avatar.core.roles import ROLES
from avatar.core.types import PathName
from avatar.core.user import User
from avatar.formats.bag import transforms
from avatar.formats.bag.messages import JOY, NANOSECOND, STRING, TF, header, serialise, typestore
from avatar.formats.bag.storage import MERGED
from avatar.formats.user import standalone, user_to_yaml

_OTHER_FORMATS = (".amc", ".bvh", ".c3d", ".csv", ".db3", ".json", ".trc", ".tsv", ".txt", ".xlsx")
_KEEP_LAST, _RELIABLE, _AUTOMATIC, _TRANSIENT_LOCAL, _VOLATILE = 1, 1, 1, 1, 2  # rmw's numbers
_FOREVER = {"sec": 9223372036, "nsec": 854775807}
# Filled in as text, since a YAML writer takes as long as all the rest of a small bag.
# Version 8 is the last that Humble can read.
_METADATA = """\
rosbag2_bagfile_information:
  version: 8
  storage_identifier: mcap
  starting_time:
    nanoseconds_since_epoch: {start}
  duration:
    nanoseconds: {duration}
  message_count: {count}
  topics_with_message_count:{topics}
  compression_format: ''
  compression_mode: ''
  relative_file_paths:
  - {file}
  files:
  - path: {file}
    starting_time:
      nanoseconds_since_epoch: {start}
    duration:
      nanoseconds: {duration}
    message_count: {count}
  custom_data: null
  ros_distro: {distro}
"""
_TOPIC = """
  - topic_metadata:
      name: {}
      type: {}
      serialization_format: cdr
      offered_qos_profiles: {}
      type_description_hash: {}
    message_count: """


@dataclass
class _Topic:
    channel: int
    entry: str
    count: int = 0


class BagWriter:
    """A new bag. Whatever was written before the last `flush` survives a kill or a full disk.

    After an `OSError` the bag stays as it was at the last `flush`, and only `close` may be called.
    A bag that is not `live` is in a scratch folder until it is closed, and need not be whole before that.
    """

    def __init__(self, folder: PathName, live: bool = True) -> None:
        self.folder, self._live = Path(folder), live
        try:
            self.folder.mkdir(parents=True)
        except FileExistsError:
            raise FileError(folder, "already exists, and a recording is never overwritten") from None
        self._path = self.folder / f"{self.folder.name}_0.mcap"
        self._file = self._path.open("xb")
        self._topics: dict[str, _Topic] = {}
        self._first, self._last, self._flushed = 2**63, 0, 0
        self._mcap = Writer(self._file)
        self._mcap.start(profile="ros2")
        if live:
            self.flush()

    def __enter__(self) -> "BagWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def add_topic(self, topic: str, kind: str, latched: bool = False, merged: bool = False) -> None:
        """Declare a topic of a standard type, such as `sensor_msgs/msg/Joy`.

        `latched` is transient-local. `merged` says that each message is a whole frame, not one driver's part.
        """
        (definition, digest), profiles = _described(kind), _profiles(latched)
        schema = self._mcap.register_schema(kind, "ros2msg", definition)
        notes = {"offered_qos_profiles": profiles, "topic_type_hash": digest}
        if merged:
            notes[MERGED] = "true"
        entry = _TOPIC.format(*map(_quoted, (topic, kind, profiles, digest)))
        self._topics[topic] = _Topic(self._mcap.register_channel(topic, "cdr", schema, notes), entry)

    def write(self, topic: str, stamp: int, data: bytes) -> None:
        """Add a message's CDR bytes, received at `stamp` nanoseconds."""
        entry = self._topics[topic]
        try:
            self._mcap.add_message(entry.channel, stamp, data, stamp)
        except OSError:
            self._give_up()
            raise
        entry.count += 1
        self._first, self._last = min(self._first, stamp), max(self._last, stamp)

    def flush(self) -> None:
        """Hand all messages so far to the operating system."""
        with self._guarded():
            self._mcap.flush()
            self._flushed = self._file.tell()
            self._write_metadata()

    def close(self) -> None:
        """Add the index. Calling it again does nothing."""
        if not self._file.closed:
            self.flush()
            with self._guarded():
                self._mcap.finish()
                self._file.close()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            self._give_up()
            raise

    def _give_up(self) -> None:
        with suppress(OSError):
            self._file.close()
        with suppress(OSError):  # The torn record would hide those before it from some readers.
            os.truncate(self._path, self._flushed)

    def _write_metadata(self) -> None:
        start = min(self._first, self._last)
        text = _METADATA.format(
            start=start,
            duration=self._last - start,
            count=sum(topic.count for topic in self._topics.values()),
            topics="".join(topic.entry + str(topic.count) for topic in self._topics.values()) or " []",
            file=_quoted(self._path.name),
            distro=_quoted(os.environ.get("ROS_DISTRO", "jazzy")),
        )
        with (writing if self._live else nullcontext)(self.folder / "metadata.yaml") as temporary:
            temporary.write_text(text, encoding="utf-8")


def write_bag(path: PathName, recording: Recording) -> None:
    """Write a bag's folder, or a bare `.mcap` file, on the live graph's topics, whole or not at all."""
    with writing(path) as temporary:
        if temporary.suffix.lower() == ".mcap":
            write_bag_folder(temporary.with_name("bag"), recording)
            temporary.with_name("bag").joinpath("bag_0.mcap").rename(temporary)
        else:
            write_bag_folder(temporary, recording)


def calibration_message(user: User) -> bytes:
    """The bytes of a `calibration` message that needs no other file."""
    return serialise(STRING, data=user_to_yaml(standalone(user)))


def check_bag_name(path: PathName) -> None:
    """Raise if a bag at `path` would pass for another kind of file."""
    if (suffix := Path(path).suffix.lower()) in _OTHER_FORMATS:
        raise FileError(path, f"this is written as a bag, not as {suffix}; name a folder or a .mcap file")


def write_bag_folder(folder: Path, recording: Recording) -> None:
    """Like `write_bag`, for a place inside an output that is itself written whole or not at all."""
    time = recording.time - min(recording.time[0], 0)  # ROS has no negative times.
    if time[-1] >= 2**31:
        raise AvatarError(f"a bag cannot hold the time {time[-1]:g}, which must be in seconds")
    stamps = np.round(time * round(1 / NANOSECOND)).astype(np.int64).tolist()
    children = [f"avatar/tracker/{role}" for role in ROLES]
    pressed = None if recording.buttons is None else (recording.buttons > 0.5).astype(np.int32)
    with BagWriter(folder, live=False) as bag:
        bag.add_topic("/avatar/trackers", TF, merged=True)
        if recording.user:
            bag.add_topic("/avatar/calibration", STRING, latched=True)
            bag.write("/avatar/calibration", stamps[0], calibration_message(recording.user))
        if pressed is not None:
            bag.add_topic("/avatar/buttons", JOY)
        changes = (
            set() if pressed is None else set(np.nonzero(np.diff(pressed, axis=0, prepend=-1))[0].tolist())
        )
        messages = transforms.encode_all(stamps, "avatar/world", children, recording.frames)
        for row, (stamp, message) in enumerate(zip(stamps, messages, strict=True)):
            if pressed is not None and row in changes:
                joy = serialise(JOY, header=header(stamp), axes=np.zeros(0, np.float32), buttons=pressed[row])
                bag.write("/avatar/buttons", stamp, joy)
            bag.write("/avatar/trackers", stamp, message)


def _quoted(text: str) -> str:
    """A YAML string on one line. For ASCII, JSON's is the same, and far quicker."""
    return (
        json.dumps(text)
        if text.isascii()
        else yaml.safe_dump(text, default_style='"', width=math.inf).strip()
    )


@cache
def _described(kind: str) -> tuple[bytes, str]:
    """A type's definition, and its hash."""
    return typestore().generate_msgdef(kind, ros_version=2)[0].encode(), typestore().hash_rihs01(kind)


@cache
def _profiles(latched: bool) -> str:
    qos = {
        "history": _KEEP_LAST,
        "depth": 1 if latched else 10,
        "reliability": _RELIABLE,
        "durability": _TRANSIENT_LOCAL if latched else _VOLATILE,
        "deadline": dict(_FOREVER),
        "lifespan": dict(_FOREVER),
        "liveliness": _AUTOMATIC,
        "liveliness_lease_duration": dict(_FOREVER),
        "avoid_ros_namespace_conventions": False,
    }
    return yaml.safe_dump([qos])
