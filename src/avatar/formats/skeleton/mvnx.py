"""MVNX, the XML that Xsens MVN exports: the world pose of each segment, in metres, with z up."""

from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

import numpy as np

from avatar.core.errors import FileError
from avatar.core.files.text import MAX_BYTES, MAX_LINE, number, number_blocks
from avatar.core.roles import ELBOW, HAND, ROLES
from avatar.core.types import Array, PathName
from avatar.formats.skeleton.clip import MAX_JOINTS
from avatar.geometry.poses import compose, pose

_SEGMENTS = (
    "Head",
    "T8",
    "LeftHand",
    "RightHand",
    "LeftForeArm",
    "RightForeArm",
    "LeftUpperArm",
    "RightUpperArm",
)
"""The segment that starts at each of `ROLES`."""
_WIDTHS = {"position": 3, "orientation": 4}
# Unrotated segments make a T-pose that faces x, with the left fingers along y and the right along -y.
_T_SEGMENT_HANDS = pose(orientation=np.sqrt(0.5) * np.array([[0, 0, 1, 1], [0, 0, -1, 1]]))
_RATES = (1.0, 1e5)  # Hz.
_CHUNK = 2**20  # Bytes parsed at a time, which bounds the memory.
_UNIT_TOLERANCE = 0.1


def read_mvnx(path: PathName) -> tuple[Array, Array]:
    """Seconds `(N,)` and frames `(N, 8, 7)`, with the head at its joint and the chest at T8's."""
    if Path(path).stat().st_size > MAX_BYTES:
        raise FileError(path, f"is larger than the limit of {MAX_BYTES / 2**20:g} MiB")
    document, poses = _Document(path), bytearray()
    with Path(path).open("rb") as file:
        try:
            while data := file.read(_CHUNK):
                document.parser.Parse(data)
                poses += document.take_frames().data
            document.parser.Parse(b"", True)
        except (expat.ExpatError, LookupError, ValueError) as error:  # The last two are for its encoding.
            cause = expat.ErrorString(document.parser.ErrorCode)
            raise FileError(
                path, f"is cut short or is not XML: {cause}", document.parser.ErrorLineNumber
            ) from error
    if not document.indices:
        raise FileError(path, "is not MVNX, or has no frames of motion")
    indices = np.array(document.indices)
    if (np.diff(indices) <= 0).any():
        raise FileError(path, "its frames are not in the order of their index")
    frames = np.frombuffer(poses).reshape(-1, len(ROLES), 7)
    frames[:, HAND:ELBOW] = compose(frames[:, HAND:ELBOW], _T_SEGMENT_HANDS)
    return indices / document.rate, frames


@dataclass
class _Document:
    """What has been parsed so far. A frame's `time` is rounded to milliseconds, so its index counts."""

    path: PathName
    rate: float = 0.0
    indices: list[float] = field(default_factory=list)
    _labels: dict[str, list[str]] = field(default_factory=lambda: {"segment": [], "sensor": []})
    _frames: list[dict[str, tuple[int, str]]] = field(default_factory=list)  # Each element's line and text.
    _open: dict[str, tuple[int, str]] | None = None
    _text: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.parser = expat.ParserCreate()
        self.parser.buffer_text, self.parser.buffer_size = True, _CHUNK
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.EntityDeclHandler = self._refuse_entity

    def take_frames(self) -> Array:
        """`(N, 8, 7)`: those that have been completed since the last call."""
        frames, self._frames = self._frames, []
        if not frames:
            return np.empty(0)
        segments, sensors = self._labels.values()
        for name in (name for name in _SEGMENTS if name not in segments):
            raise FileError(self.path, f"has no segment {name}")
        if sensors and not any(sensor.endswith("Arm") for sensor in sensors):
            raise FileError(self.path, "was recorded with no sensor on either arm")
        rows = [segments.index(name) for name in _SEGMENTS]
        places, turns = (self._values(frames, tag, width)[:, rows] for tag, width in _WIDTHS.items())
        lengths = np.linalg.norm(turns, axis=-1, keepdims=True)
        for row in np.flatnonzero((np.abs(lengths - 1) > _UNIT_TOLERANCE).any(axis=1))[:1]:
            raise FileError(
                self.path, "has an orientation that is no unit quaternion", frames[row]["orientation"][0]
            )
        return pose(places, np.roll(turns / lengths, -1, axis=-1))

    def _values(self, frames: list[dict[str, tuple[int, str]]], tag: str, width: int) -> Array:
        """`(N, segments, width)`. Props and fingers may follow the body's segments."""
        lines, texts = zip(*(frame[tag] for frame in frames), strict=True)
        count = max(len(texts[0].split()) // width, len(self._labels["segment"])) * width
        try:
            values = next(number_blocks(self.path, [(0, "\n".join(texts))], count))
        except FileError as error:
            raise FileError(self.path, f"its {tag} {error.cause}", lines[error.line or 0]) from None
        return values.reshape(len(frames), -1, width)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if self._open is not None:
            if tag in _WIDTHS:
                self._text = []
                self.parser.CharacterDataHandler = self._collect
        elif tag == "frame" and attributes.get("type", "normal") == "normal":
            if not _RATES[0] <= self.rate <= _RATES[1]:
                raise self._error("its subject has no frameRate")
            self._open = {}
            self.indices.append(self._number(attributes.get("index") or str(len(self.indices))))
        elif tag in self._labels:
            self._labels[tag].append(attributes.get("label", ""))
            if len(self._labels[tag]) > MAX_JOINTS:
                raise self._error(f"has more than the limit of {MAX_JOINTS} {tag}s")
        elif tag == "subject":
            if self.rate:
                raise self._error("has several subjects; export each to a file of its own")
            self.rate = self._number(attributes.get("frameRate", "0"))

    def _end(self, tag: str) -> None:
        if self._open is None:
            return
        if tag in _WIDTHS:
            self.parser.CharacterDataHandler = None
            text = "".join(self._text).replace("\n", " ").strip()
            if text and "#" not in text:
                self._open[tag] = (self.parser.CurrentLineNumber, text)
        elif tag == "frame":
            for missing in (tag for tag in _WIDTHS if tag not in self._open):
                raise self._error(
                    f"this frame has no {missing}; export the segments' position and orientation"
                )
            self._frames.append(self._open)
            self._open = None

    def _collect(self, text: str) -> None:
        self._text.append(text)
        if sum(map(len, self._text)) > MAX_LINE:
            raise self._error(f"has an element longer than the limit of {MAX_LINE:,} characters")

    def _refuse_entity(self, *_: object) -> None:
        raise self._error("declares an XML entity, which MVNX never does")

    def _number(self, word: str) -> float:
        return number(self.path, word, self.parser.CurrentLineNumber)

    def _error(self, cause: str) -> FileError:
        return FileError(self.path, cause, self.parser.CurrentLineNumber)
