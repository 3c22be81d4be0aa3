"""Records the avatar's topics as standard rosbag2: enough to solve the motion again, and to train on it.

With `episodes`, it also records a robot's demonstrations.
"""

import itertools
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import Bool, Float64, String
from tf2_msgs.msg import TFMessage

from avatar.core.errors import AvatarError, FileError
from avatar.core.roles import BUTTONS
from avatar.formats.bag.messages import STRING, deserialise, typestore
from avatar.formats.bag.writer import BagWriter, calibration_message
from avatar.formats.user import user_from_yaml
from avatar.nodes.support.calibration import IN_FORCE
from avatar.nodes.support.messages import type_name
from avatar.nodes.support.node import STEADY, AvatarNode, parameter, run
from avatar.nodes.support.robots.episodes import EpisodeParameters, Episodes
from avatar.nodes.support.streams import LATCHED, toggle_on_press

_TOPICS = {
    "trackers": TFMessage,
    "buttons": Joy,
    IN_FORCE: String,
    "targets": TFMessage,
    "joint_states": JointState,
    "elbow_error": Float64,
}
# Unlike a display, a recording wants the frames that came while the disk was busy.
_PATIENT = QoSProfile(depth=2000, reliability=ReliabilityPolicy.BEST_EFFORT)
_FLUSH_PERIOD = 0.25  # s: the most that a kill loses


@dataclass(frozen=True)
class Parameters(EpisodeParameters):
    """Of `recorder`."""

    output: str = parameter("", "The bag's folder. Empty: avatar-DATE-TIME, here.", live=True)
    recording: bool = parameter(False, "Each time this turns true, a new bag starts.", live=True)
    recording_button: str = parameter("", "The button that toggles `recording`.", choices=("", *BUTTONS))


class Recorder(AvatarNode[Parameters]):
    """It never overwrites: after `take` come `take-2`, `take-3` and so on."""

    def __init__(self) -> None:
        super().__init__("recorder", Parameters)
        self._bag: BagWriter | None = None
        self._calibration: bytes | None = None
        self._epoch = 0
        self._names = {topic: self.resolve_topic_name(topic) for topic in _TOPICS}
        self._state = self.create_publisher(Bool, "recording", LATCHED)
        typestore()  # slow to load, and better now than when the first take begins
        _free_folder(self.params.output)
        self.reconfigure(self.params)
        self._episodes = Episodes(self, _TOPICS) if self.params.episodes else None
        for topic, kind in _TOPICS.items():
            qos = LATCHED if topic == IN_FORCE else _PATIENT
            self.create_subscription(kind, topic, partial(self._write, topic), qos, raw=True)
        self.create_timer(_FLUSH_PERIOD, self._flush, clock=STEADY)
        self.offer_toggle("record", "recording")
        toggle_on_press(self, self.params.recording_button, "recording")

    def reconfigure(self, new: Parameters) -> None:
        """A new `output` applies from the next bag on. One that cannot be written is refused at once."""
        if "output" in self.changing:
            _free_folder(new.output)
        if new.recording and not self._bag:
            self._open(_free_folder(new.output))
        elif not new.recording:
            self._finish()
        self._state.publish(Bool(data=new.recording))

    def close(self) -> None:
        """Finish the bag, if one is open, and the data set."""
        self._finish()
        if self._episodes:
            self._episodes.close()

    def _finish(self) -> None:
        if bag := self._bag:
            self._bag = None
            try:
                bag.close()
                self.get_logger().info(f"Saved {bag.folder}")
            except OSError as error:
                self.get_logger().error(
                    f"Cannot finish {bag.folder}: {error}. It holds all but its last second."
                )

    def _open(self, folder: Path) -> None:
        bag, self._epoch = BagWriter(folder), time.time_ns() - time.monotonic_ns()
        for topic, kind in _TOPICS.items():
            bag.add_topic(self._names[topic], type_name(kind), latched=topic == IN_FORCE)
        if self._calibration:
            bag.write(self._names[IN_FORCE], self._arrival(), self._calibration)
        self._bag = bag
        self.get_logger().info(f"Recording to {folder}")

    def _arrival(self) -> int:
        """Players sort by this and wait for it, so within a bag it must not follow a jump of the clock."""
        return self._epoch + time.monotonic_ns()

    def _write(self, topic: str, data: bytes) -> None:
        if topic == IN_FORCE:
            with suppress(AvatarError):  # Text that is no user is recorded as it came.
                data = calibration_message(user_from_yaml(deserialise(STRING, data).data))
            self._calibration = data
        if self._episodes:
            self._episodes.write(topic, data, latched=topic == IN_FORCE)
        try:
            if self._bag:
                self._bag.write(self._names[topic], self._arrival(), data)
        except OSError as error:
            self._give_up(error)

    def _flush(self) -> None:
        try:
            if self._bag:
                self._bag.flush()
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        self.get_logger().error(f"Recording has stopped: {error}")
        self.set_own(recording=False)


def _free_folder(output: str) -> Path:
    first = Path(output or time.strftime("avatar-%Y%m%d-%H%M%S")).expanduser().absolute()
    parent = next(folder for folder in first.parents if folder.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise FileError(first, f"cannot be made, since {parent} is not a writable folder")
    names = itertools.chain([first], (Path(f"{first}-{number}") for number in itertools.count(2)))
    return next(name for name in names if not os.path.lexists(name))


def main() -> None:
    """Run the node."""
    run(Recorder)
