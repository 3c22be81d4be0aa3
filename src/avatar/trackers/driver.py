"""What every tracker driver is: `connect`, `read` and `close`, with settings declared once."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.parameter import parameter
from avatar.core.recording import Recording, empty_frames
from avatar.core.roles import BUTTONS, ROLES, SHOULDER
from avatar.core.types import Array
from avatar.geometry.poses import IDENTITY
from avatar.trackers.axes import Pose
from avatar.trackers.mounting import Mounting, is_transform
from avatar.trackers.overlay import Overlay

WORN = ROLES[:SHOULDER]
"""The roles that a tracker can have."""
RELEASED = (0.0,) * len(BUTTONS)
TRIGGER, GRIP, THUMB = range(3)
POLL = 0.1
"""The longest that `Driver.read` waits, in seconds."""

_NOTHING = empty_frames()


class Sample(NamedTuple):
    """One cycle of a device.

    Attributes:
        time: When it arrived, on `time.monotonic`.
        frame: `(8, 7)` raw tracker poses in metres and ROS axes. A lost role is NaN.
        buttons: In the order of `BUTTONS`, 1 when pressed.
    """

    time: float
    frame: Array
    buttons: tuple[float, ...] = RELEASED


@dataclass(frozen=True)
class DriverSettings:
    """What every driver takes, so that several can share a body."""

    roles: tuple[str, ...] = parameter(WORN, "The roles to take from this device.", choices=WORN)
    transform: tuple[float, ...] = parameter(
        IDENTITY, "This device's origin in the frame that all drivers share: x y z qx qy qz qw."
    )
    origins: str = parameter(
        "", "Which origins `transform` holds for, as `avatar calibrate --align` prints them."
    )

    def __post_init__(self) -> None:
        if not is_transform(self.transform):
            raise AvatarError("transform must be x, y, z in metres and a unit quaternion qx, qy, qz, qw")


_Settings = TypeVar("_Settings", bound=DriverSettings)


class Driver(ABC, Generic[_Settings]):
    """One kind of device. Making a driver touches no hardware.

    Attributes:
        mounting: The default offsets of the roles that it supplies. They may change while it runs.
        notice: Where it is reading from, and anything that the user must do. Set by `connect`.
        complaint: The device's latest error message, and when it came.
        origin: A word that changes whenever the device's origin may have moved by an unknown amount, as in a
            recentre. Empty if it never does, or is not known yet.
    """

    Settings: ClassVar[type[DriverSettings]]

    def __init__(self, settings: _Settings) -> None:
        self.settings = settings
        self.mounting = Mounting()
        self.notice = ""
        self.complaint = ("", -math.inf)
        self.origin = ""

    @abstractmethod
    def connect(self) -> None:
        """Open the device and start it, or raise `OSError`."""

    @abstractmethod
    def read(self) -> list[Sample]:
        """What has arrived, waiting up to `POLL` for it. Raises `OSError` if the device has gone."""

    @abstractmethod
    def close(self) -> None:
        """Stop the device and let go of it. This is safe at any time."""

    def show(self, arms: Array) -> None:
        """Draw shoulders, elbows and wrists `(2, 3, 3)`, in the device's frame, if it has a display."""

    def prompt(self, text: str) -> None:
        """Tell the wearer something, if the device has a display. Empty text clears it."""

    def display(self, overlay: Overlay, T_device_world: Array) -> None:
        """Draw the overlay from now on, if it has a display. `T_device_world` `(7,)` places it."""

    def chosen(self) -> list[str]:
        """Those of the overlay's choices that the wearer has made since the last call."""
        return []

    def complain(self, text: str) -> None:
        """Note an error that the device has reported."""
        self.complaint = (text, time.monotonic())


def frame_of(poses: Mapping[int, Pose]) -> Array:
    """The frame with these rows."""
    frame = _NOTHING.copy()
    for row, pose in poses.items():
        frame[row] = pose
    return frame


def with_button(buttons: tuple[float, ...], side: int, button: int, down: bool = True) -> tuple[float, ...]:
    """`buttons` with the `TRIGGER`, `GRIP` or `THUMB` of the left (0) or right (1) hand changed."""
    place = 3 * side + button
    return (*buttons[:place], float(down), *buttons[place + 1 :])


def recording_of(samples: Sequence[Sample]) -> Recording:
    """At least one sample as a recording that starts at 0. It has buttons only if one was pressed."""
    times, frames, buttons = (np.array(column, float) for column in zip(*samples, strict=True))
    return Recording(times - times[0], frames, buttons=buttons if buttons.any() else None)
