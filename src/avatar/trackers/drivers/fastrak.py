"""Polhemus FASTRAK."""

import re
import struct
from collections.abc import Iterator

from avatar.trackers.driver import TRIGGER
from avatar.trackers.drivers.magnetic import HEMISPHERES, Record, SerialDriver, SerialSettings, plausible

# Floats can hold any byte, so a match is only a candidate: the look-ahead lets the search go on inside it.
_RECORD = re.compile(rb"0(?=[1-4][ A-Za-z].{29}[01]\r\n)", re.DOTALL)
_FIELDS = struct.Struct("<xcc7fxc2x")
_REFUSAL = re.compile(rb"\*ERROR\*([ -~]{0,40}?)\s*\*ERROR\* EC *(-?\d+)")
_FAULTS = {
    **dict.fromkeys("abcdefg", "self-calibration failed"),
    "j": "too near the transmitter",
    "k": "weak signal",
    "l": "no signal",
    "x": "outside the motion box",
    "y": "outside the angle limits",
}


class Fastrak(SerialDriver[SerialSettings]):
    """Streams binary records of position, quaternion and stylus."""

    Settings = SerialSettings
    STOP = b"c"
    MOST_STATIONS = 4

    def start(self) -> None:
        """Nothing is saved to the unit's EEPROM."""
        x, y, z = HEMISPHERES[self.settings.hemisphere]
        for n in range(1, self.MOST_STATIONS + 1):
            self.send(b"R%d\r" % n, b"b%d\r" % n, b"H%d,%d,%d,%d\r" % (n, x, y, z), b"O%d,2,11,16,1\r" % n)
        self.send(b"e1,0\r", b"U", b"f")  # without e1,0 the stylus button would stop the stream
        self.send(b"C", pause=0.0)

    def records(self, data: bytes) -> Iterator[Record]:
        """A record with an error letter is kept if its pose is sound: the letter may be an old error's."""
        if refusal := _REFUSAL.search(data):
            self.complain(f"the unit refused {refusal[1].decode()} with error {refusal[2].decode()}")
        for match in _RECORD.finditer(data):
            station, error, x, y, z, qw, qx, qy, qz, stylus = _FIELDS.unpack_from(data, match.start())
            if error != b" ":
                letter = error.decode()
                self.complain(f"station {int(station)}: {_FAULTS.get(letter.lower(), f'error {letter}')}")
            if plausible(x, y, z, qx, qy, qz, qw):
                button = TRIGGER if stylus == b"1" else None
                yield Record(match.start() + _FIELDS.size, int(station), (x, y, z, qx, qy, qz, qw), button)
