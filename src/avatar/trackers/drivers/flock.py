"""Ascension Flock of Birds, with the master bird on the serial port."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from avatar.core.errors import AvatarError
from avatar.core.parameter import parameter
from avatar.trackers.driver import GRIP, THUMB, TRIGGER
from avatar.trackers.drivers.magnetic import Record, SerialDriver, SerialSettings, plausible

# Seven words, perhaps a button code, and the bird's address. No button code is also an address.
_RECORD = re.compile(rb"[\x80-\xff][\0-\x7f]{13}([\0\x10\x30\x70]?)([\x01-\x0e])")
_WORDS = struct.Struct("<" + "Bb" * 7)
_BUTTONS = {b"\x10": TRIGGER, b"\x30": THUMB, b"\x70": GRIP}
_HEMISPHERES = {
    "front": b"\0\0",
    "back": b"\0\1",
    "right": b"\x06\0",
    "left": b"\x06\1",
    "below": b"\x0c\0",
    "above": b"\x0c\1",
}
_REACHABLE, _SENSOR = 0x80, 0x20
_EXTENDED_RANGE = 144  # inches
_FULL_SCALE = 8192  # of a 14-bit word
_BIRD_PAUSE = 0.02  # seconds for a command to pass along the bus


@dataclass(frozen=True)
class FlockSettings(SerialSettings):
    """The settings of a Flock."""

    range: int = parameter(36, "Full scale in inches: 36 or 72. An extended-range transmitter uses 144.")
    conjugate: bool = parameter(True, "Invert the unit's quaternions. Turn off if rotations are backwards.")
    wake: float = parameter(2.0, "Seconds for the birds to start up once the port is open.", bounds=(0, 30))
    settle: float = parameter(0.6, "Seconds to wait before and after auto-configuration.", bounds=(0, 10))

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.range not in (36, 72, _EXTENDED_RANGE):
            raise AvatarError(f"range is {self.range}, but must be 36, 72 or 144 inches")


class Flock(SerialDriver[FlockSettings]):
    """Streams position and quaternion in group mode. Station n is the nth bird that has a sensor."""

    Settings = FlockSettings
    STOP = b"B"
    MOST_STATIONS = 14
    RTS = False  # asserted, it holds the birds in reset

    def __init__(self, settings: FlockSettings) -> None:
        super().__init__(settings)
        self._stations = {address: address for address in range(1, len(settings.stations) + 1)}
        self._range, self._waking = settings.range, settings.wake

    def start(self) -> None:
        """Ask who is on the bus, configure that many units, and set up each bird."""
        units = self._survey()
        self.send(b"", b"\x50\x32%c" % units, pause=self.settings.settle)
        for address, station in self._stations.items():
            commands = [b"\x5d", b"\x4c" + _HEMISPHERES[self.settings.hemisphere]]
            if self._range != _EXTENDED_RANGE:
                commands.append(b"\x50\x03%c\0" % (self._range == 72))
            if {"left_hand", "right_hand"} & {*self.settings.stations[station - 1 : station]}:
                commands.append(b"\x4d\x01")
            self.send(*(b"%c%b" % (0xF0 + address, command) for command in commands), pause=_BIRD_PAUSE)
        self.send(b"\x50\x23\x01")
        self.send(b"\x40", pause=0.0)

    def _survey(self) -> int:
        flags = self.ask(b"\x4f\x24", self.MOST_STATIONS)
        units = {address: bits for address, bits in enumerate(flags, 1) if bits & _REACHABLE}
        birds = [address for address, bits in units.items() if bits & _SENSOR]
        if len(flags) < self.MOST_STATIONS or not birds:
            return max(self._stations)
        self._stations = {address: station for station, address in enumerate(birds, 1)}
        # The extended-range controller comes before the birds, and has no sensor.
        self._range = _EXTENDED_RANGE if min(units) < birds[0] else self.settings.range
        return max(units)

    def records(self, data: bytes) -> Iterator[Record]:
        """A position at full scale has been clipped, so the sensor counts as lost."""
        inches, turn = self._range / _FULL_SCALE, (-1 if self.settings.conjugate else 1) / _FULL_SCALE
        for match in _RECORD.finditer(data):
            pairs = iter(_WORDS.unpack_from(data, match.start()))
            x, y, z, w, i, j, k = [
                ((high ^ 64) - 64) * 128 + (low & 127) for low, high in zip(pairs, pairs, strict=True)
            ]
            pose = (x * inches, y * inches, z * inches, i * turn, j * turn, k * turn, w / _FULL_SCALE)
            station = self._stations.get(match[2][0])
            if station and plausible(*pose):
                clipped = max(abs(x), abs(y), abs(z)) >= _FULL_SCALE - 1
                if clipped:
                    self.complain(f"station {station}: beyond the range of {self._range} inches")
                yield Record(match.end(), station, None if clipped else pose, _BUTTONS.get(match[1]))
