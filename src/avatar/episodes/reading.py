"""An episode's bag, sampled at its data set's steady rate."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from avatar.core.errors import AvatarError, FileError
from avatar.core.types import Array, PathName
from avatar.episodes.notes import TOPIC, UNFINISHED, Notes
from avatar.formats.bag.images import jpeg_of
from avatar.formats.bag.messages import NANOSECOND, STRING, deserialise
from avatar.formats.bag.storage import Storage
from avatar.formats.lerobot.episode import Episode

_OTHER_CLOCK = 0.5  # s: a stream whose stamps are further than this from the commands' has its own clock
_LONGEST_GAP = 1.0  # s without a message, after which a camera or the robot has stopped
_ROUNDING = 1e-6  # s: stamps this close are the same moment


class UnfinishedError(FileError):
    """The episode is still being recorded, or its recorder stopped before it was kept."""


def read_notes(bag: PathName) -> Notes | None:
    """The notes that open a bag, or None if it is not an episode's."""
    for _, _, data in Storage(bag).messages(_is_notes):
        return Notes.from_text(deserialise(STRING, data).data, bag)
    return None


def read_episode(bag: PathName) -> Episode:
    """From its first command to its last.

    A frame has each camera's nearest image, the state at that moment, and the newest command. Its `labels`
    are the `id`, `bag`, `task`, `seed` and `outcome`.
    """
    try:
        return _read(Path(bag))
    except FileError:
        raise
    except AvatarError as error:
        raise FileError(bag, str(error)) from error


class _Stream:
    """One topic's values, with their stamps and their times of arrival in nanoseconds."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self.stamps: list[int] = []
        self.arrivals: list[int] = []

    def add(self, arrival: int, message: Any, value: object) -> None:
        stamp = message.header.stamp if hasattr(message, "header") else None
        self.stamps.append(stamp.sec * 10**9 + stamp.nanosec if stamp else 0)
        self.arrivals.append(arrival)
        self.values.append(value)

    def seconds(self, commands: "_Stream") -> Array:
        """Since the first command: by the stamps if they are on its clock, and else by arrival."""
        stamped, sent = (np.subtract(own.stamps, commands.stamps[0]) * NANOSECOND for own in (self, commands))
        heard, beside = (
            np.subtract(own.arrivals, commands.arrivals[0]) * NANOSECOND for own in (self, commands)
        )
        arrived = heard + np.interp(heard, beside, sent - beside)  # Simulated time has a pace of its own.
        return np.maximum.accumulate(
            stamped if np.median(np.abs(stamped - arrived)) < _OTHER_CLOCK else arrived
        )


def _is_notes(topic: str, kind: str) -> bool:
    return kind == STRING and topic.rpartition("/")[2] == TOPIC


def _read(bag: Path) -> Episode:
    notes, streams = _streams(bag)
    if notes.outcome == UNFINISHED:
        raise UnfinishedError(bag, "is an episode that was never kept")
    for topic in (notes.command, notes.state, *notes.cameras.values()):
        if topic not in streams:
            raise AvatarError(f"has no message on {topic}")
    commands = streams[notes.command]
    times = {topic: stream.seconds(commands) for topic, stream in streams.items()}
    ticks = _ticks(times[notes.command], [times[topic] for topic in notes.cameras.values()], notes.fps)
    for topic in (notes.state, *notes.cameras.values()):
        if (gap := np.abs(times[topic][_nearest(times[topic], ticks)] - ticks).max()) > _LONGEST_GAP:
            raise AvatarError(f"{topic} was silent for over {gap:.1f} s")
    state, action = {}, {}
    for joint in (*notes.joints, *notes.fingers):
        when, values = _joint(times[notes.state], streams[notes.state].values, joint)
        if len(when):
            state[joint] = np.interp(ticks, when, values)
        when, values = _joint(times[notes.command], commands.values, joint)
        # Until it is first commanded, as a gripper may not be, a joint is asked to stay where it is.
        first = state[joint][0] if joint in state else notes.fingers.get(joint, next(iter(values), None))
        if first is None:
            raise AvatarError(f"{joint} was neither measured nor commanded")
        action[joint] = _newest(when, values, ticks, first)
    if not state:
        raise AvatarError(f"{notes.state} has none of the robot's joints")
    for name, topic in zip(notes.actions[len(action) :], notes.grippers, strict=True):
        action[name] = _newest(times.get(topic, ticks[:0]), streams[topic].values, ticks, 0.0)
    images = {
        camera: [streams[topic].values[row] for row in _nearest(times[topic], ticks)]
        for camera, topic in notes.cameras.items()
    }
    labels: dict[str, str | int] = {
        "id": notes.id,
        "bag": bag.name,
        "task": notes.task,
        "seed": notes.seed,
        "outcome": notes.outcome,
    }
    grippers = tuple(notes.actions[len(notes.joints) :])
    return Episode(notes.robot, notes.instruction, notes.fps, state, action, images, labels, grippers)


def _streams(bag: Path) -> tuple[Notes, dict[str, _Stream]]:
    if (notes := read_notes(bag)) is None:
        raise AvatarError(f"is not an episode: it has no {TOPIC} topic")
    storage, streams = Storage(bag), defaultdict[str, _Stream](_Stream)
    kinds = dict.fromkeys((notes.state, notes.command), "JointState") | dict.fromkeys(
        notes.grippers, "Float64"
    )
    kinds |= dict.fromkeys(notes.cameras.values(), "Image")

    def wanted(topic: str, kind: str) -> bool:
        return _is_notes(topic, kind) or (topic in kinds and kind.endswith(kinds[topic]))

    for topic, arrival, data in storage.messages(wanted):
        message = deserialise(storage.topics[topic], data)
        match kinds.get(topic):
            case "JointState":
                joints = dict(zip(message.name, message.position.tolist(), strict=False))
                streams[topic].add(arrival, message, joints)
            case "Image":
                streams[topic].add(arrival, message, jpeg_of(message))
            case "Float64":
                streams[topic].add(arrival, message, message.data)
            case _:
                notes = Notes.from_text(message.data, bag)
    return notes, streams


def _ticks(commands: Array, cameras: Sequence[Array], fps: int) -> Array:
    """The frames' times, in step with the first camera, so that its images are used as they were taken."""
    start = commands[0]
    if cameras and (later := cameras[0][cameras[0] >= start - _ROUNDING]).size:
        start += (later[0] - start + _ROUNDING) % (1 / fps) - _ROUNDING
    return start + np.arange(max(int((commands[-1] - start + _ROUNDING) * fps), 0) + 1) / fps


def _joint(times: Array, messages: list[dict[str, float]], joint: str) -> tuple[Array, Array]:
    """When one joint had a value, and those values. A gripper's often come in messages of their own."""
    values = np.array([message.get(joint, np.nan) for message in messages])
    return times[np.isfinite(values)], values[np.isfinite(values)]


def _nearest(times: Array, ticks: Array) -> np.ndarray:
    return np.searchsorted((times[1:] + times[:-1]) / 2, ticks)


def _newest(times: Array, values: Sequence[float] | Array, ticks: Array, before: float) -> Array:
    return np.r_[before, values][np.searchsorted(times, ticks + _ROUNDING)]
