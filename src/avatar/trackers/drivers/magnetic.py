"""What the magnetic trackers on a serial line share: the port, the station cycle and the hemispheres."""

import errno
import math
import os
import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import serial

from avatar.core.errors import AvatarError
from avatar.core.parameter import parameter
from avatar.core.recording import TAKE_GAP
from avatar.core.roles import HAND, ROLES
from avatar.geometry import Vec
from avatar.trackers.axes import Pose, from_z_down
from avatar.trackers.driver import POLL, RELEASED, WORN, Driver, DriverSettings, Sample, frame_of, with_button
from avatar.trackers.mounting import SENSORS

INCH = 0.0254
HEMISPHERES = {
    "front": (1, 0, 0),
    "back": (-1, 0, 0),
    "right": (0, 1, 0),
    "left": (0, -1, 0),
    "below": (0, 0, 1),
    "above": (0, 0, -1),
}
_RANGE = 400.0  # inches, well beyond any transmitter
_SILENCE = 3.0  # seconds without a pose, after which the unit has probably been switched off and on
_STOPPING = 0.1  # seconds for the records that were under way to arrive
_LEAST_STEP = 1e-4  # seconds between cycles that arrived together
_LONGEST_RECORD = 128  # bytes
_BITS = 10  # on the line for each byte, with its start and stop bits
_UNIT_ERROR = 0.01  # of a quaternion's length: well above the units' rounding
_NEARER = 3.0  # times nearer to the last position that the opposite one must be, to count as a flip


@dataclass(frozen=True)
class SerialSettings(DriverSettings):
    """The settings of a magnetic tracker."""

    port: str = parameter("/dev/ttyUSB0", "The serial port.")
    baud: int = parameter(115200, "The rate that the unit's switches are set to.", bounds=(2400, 921600))
    stations: tuple[str, ...] = parameter(
        WORN[:4], "The role of each sensor, from station 1.", choices=(*WORN, "none")
    )
    hemisphere: str = parameter(
        "front", "The side of the transmitter that the sensors start on.", choices=tuple(HEMISPHERES)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        used = [role for role in self.stations if role != "none"]
        if not used or len(set(used)) < len(used):
            raise AvatarError("stations must name at least one role, and none twice")


class Record(NamedTuple):
    """One station's report.

    Attributes:
        end: Where it ends in the buffer.
        station: From 1.
        pose: `x y z qx qy qz qw` in inches and the device's axes; None if the device says it has none.
        button: `TRIGGER`, `GRIP` or `THUMB` if one is down.
    """

    end: int
    station: int
    pose: Pose | None
    button: int | None


_Settings = TypeVar("_Settings", bound=SerialSettings)


class SerialDriver(Driver[_Settings]):
    """A subclass says how to start and stop its device, and where the records are in its bytes."""

    STOP: bytes
    MOST_STATIONS: int
    RTS = True

    def __init__(self, settings: _Settings) -> None:
        super().__init__(settings)
        if len(settings.stations) > self.MOST_STATIONS:
            raise AvatarError(f"this tracker has at most {self.MOST_STATIONS} stations")
        self.mounting = SENSORS.only(settings.stations)
        self._rows = {n: ROLES.index(role) for n, role in enumerate(settings.stations, 1) if role != "none"}
        self._sides = {station: _Side() for station in self._rows}
        self._line = serial.Serial(baudrate=settings.baud, timeout=POLL, write_timeout=1.0, exclusive=True)
        self._line.port, self._line.rts = settings.port, self.RTS
        self._stamp = -math.inf
        self._waking = 0.0  # seconds for which a device that RTS has reset is deaf
        self._forget()

    def _forget(self) -> None:
        self._buffer = b""
        self._heard = time.monotonic()
        self._poses: dict[int, Pose] = {}
        self._buttons = RELEASED
        self._station = 0  # the latest of the cycle in progress
        self._highest = 0
        self._last = max(self._rows)  # after one cycle, the highest station that is plugged in

    @abstractmethod
    def start(self) -> None:
        """Configure the stopped device and set it streaming."""

    @abstractmethod
    def records(self, data: bytes) -> Iterator[Record]:
        """The whole and sound records in `data`. Anything between them is noise."""

    def connect(self) -> None:
        """Open the port, stop whatever the device was doing, and start it afresh."""
        try:
            self._line.open()
        except Exception as error:  # pyserial lets termios's own errors through, and ValueError
            code = getattr(error, "errno", None)
            cause = (
                os.strerror(code) + _HINTS.get(code, "") if code else "it is not a serial port of this speed"
            )
            raise OSError(f"cannot open {self.settings.port}: {cause}") from error
        time.sleep(self._waking)
        self.send(self.STOP, pause=_STOPPING)
        self._line.read(self._line.in_waiting)
        self.start()
        self.notice = f"Reading {self.settings.port} at {self.settings.baud} baud."
        self._forget()

    def send(self, *commands: bytes, pause: float = 0.05) -> None:
        """Write commands. The devices acknowledge none, so each gets `pause` seconds to take effect."""
        for command in commands:
            self._line.write(command)
            time.sleep(pause)

    def ask(self, command: bytes, length: int) -> bytes:
        """The reply to `command`, or as much of it as comes in half a second."""
        self.send(command, pause=0.0)
        reply = b""
        for _ in range(round(0.5 / POLL)):
            reply += self._line.read(length - len(reply))
        return reply

    def read(self) -> list[Sample]:
        """A silent device counts as gone, since one that was switched off and on needs its set-up again."""
        try:
            data = self._line.read(1)
            data += self._line.read(self._line.in_waiting)
        except OSError as error:
            raise OSError(f"{self.settings.port} was disconnected") from error
        now = time.monotonic()
        samples = self.feed(data, now)
        if now - self._heard > _SILENCE:
            raise OSError(f"no poses from {self.settings.port}: check the power, cable and baud rate")
        return samples

    def close(self) -> None:
        """Stop the stream and close the port."""
        with suppress(OSError):
            self._line.write(self.STOP)
        self._line.close()

    def feed(self, data: bytes, now: float) -> list[Sample]:
        """The cycles that `data` completes. Its last byte arrived at `now`."""
        buffer, used = self._buffer + data, 0
        samples = []
        for used, station, pose, button in self.records(buffer):
            self._heard = now
            if station not in self._rows:
                continue
            arrival = now - (len(buffer) - used) * _BITS / self.settings.baud
            if station <= self._station:
                samples.append(self._finish(arrival))
            self._add(station, pose, button, now)
            if station >= self._last:
                samples.append(self._finish(arrival))
        self._buffer = buffer[max(used, len(buffer) - _LONGEST_RECORD) :]
        return samples

    def _add(self, station: int, pose: Pose | None, button: int | None, now: float) -> None:
        self._station, row = station, self._rows[station]
        self._highest = max(self._highest, station)
        if pose:
            position = (pose[0] * INCH, pose[1] * INCH, pose[2] * INCH)
            x, y, z = self._sides[station].unflipped(position, now, self._sides.values())
            self._poses[row] = from_z_down(x, y, z, *pose[3:])
        if button is not None:
            self._buttons = with_button(self._buttons, 0 if row == HAND else 1, button)

    def _finish(self, arrival: float) -> Sample:
        self._stamp = max(arrival, self._stamp + _LEAST_STEP)
        sample = Sample(self._stamp, frame_of(self._poses), self._buttons)
        self._poses, self._buttons, self._station, self._last = {}, RELEASED, 0, self._highest
        return sample


_HINTS = {
    errno.EACCES: ". Add yourself to the dialout group",
    errno.EAGAIN: ". Another program is using it",
}


def plausible(x: float, y: float, z: float, *quaternion: float) -> bool:
    """Whether these numbers can be a pose in inches. The records have no checksum, so this stands in."""
    return math.hypot(x, y, z) < _RANGE and abs(math.hypot(*quaternion) - 1.0) < _UNIT_ERROR


class _Side:
    """The field is the same at p and -p, so a sensor that leaves its hemisphere is reported opposite."""

    def __init__(self) -> None:
        self._sign, self._last, self._time = 1.0, (0.0, 0.0, 0.0), -math.inf

    def unflipped(self, reported: Vec, now: float, sensors: Iterable["_Side"]) -> Vec:
        """Go by where this sensor just was or, if it has been lost, by where the other `sensors` are."""
        if now - self._time < TAKE_GAP:
            sign, places, margin = self._sign, [self._last], _NEARER
        else:  # One that was never seen starts in the chosen hemisphere.
            others = [each._last for each in sensors if now - each._time < TAKE_GAP]
            sign, places, margin = 1.0, others if math.isfinite(self._time) else [], 1.0
        x, y, z = reported
        position, opposite = (sign * x, sign * y, sign * z), (-sign * x, -sign * y, -sign * z)
        if sum(margin * math.dist(opposite, place) - math.dist(position, place) for place in places) < 0:
            sign, position = -sign, opposite
        self._sign, self._last, self._time = sign, position, now
        return position
