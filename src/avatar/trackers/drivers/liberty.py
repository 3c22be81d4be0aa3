"""Polhemus Liberty and Patriot, on their RS-232 port."""

import re
import struct
from collections.abc import Iterator

from avatar.trackers.driver import TRIGGER
from avatar.trackers.drivers.magnetic import HEMISPHERES, Record, SerialDriver, SerialSettings, plausible

_HEADER = re.compile(rb"(?:LY|PA|LU)(?=[\0-\x10]....\0)", re.DOTALL)
_FIELDS = struct.Struct("<8x7f4xI")
_LENGTHS = (_FIELDS.size - 8, _FIELDS.size)  # whether the length counts the header is not documented
_HEALTHY = b"\0 "
_DEAD_COIL = b"abcdefgABCDEFG"
_REFUSALS = range(1, 8)
_FAULTS = {
    **dict.fromkeys(_DEAD_COIL, "a source coil has failed"),
    **dict.fromkeys(_REFUSALS, "the unit refused a command"),
    ord("I"): "self-test failed",
    ord("u"): "outside the mapped area",
}


class Liberty(SerialDriver[SerialSettings]):
    """Streams binary records of position, quaternion, time and stylus."""

    Settings = SerialSettings
    STOP = b"P"
    MOST_STATIONS = 16

    def start(self) -> None:
        """The bare return ends any command that was left half sent."""
        hemisphere = b"H*,%d,%d,%d\r" % HEMISPHERES[self.settings.hemisphere]
        self.send(b"\r", b"F1\r", b"U0\r", b"\x02*\r", hemisphere, b"O*,2,7,8,10\r", b"L1,0\r")
        self.send(b"C\r", pause=0.0)

    def records(self, data: bytes) -> Iterator[Record]:
        """A record has no trailer, so one that was cut short shows in its quaternion or its stylus."""
        for match in _HEADER.finditer(data):
            start = match.start()
            station, error, length = data[start + 2], data[start + 4], data[start + 6]
            if error not in _HEALTHY and (length in _LENGTHS or error in _REFUSALS):
                self.complain(f"station {station}: {_FAULTS.get(error, f'error {error:#04x}')}")
            if length not in _LENGTHS or start + _FIELDS.size > len(data):
                continue
            x, y, z, qw, qx, qy, qz, stylus = _FIELDS.unpack_from(data, start)
            if stylus <= 1 and plausible(x, y, z, qx, qy, qz, qw):
                pose = None if error in _DEAD_COIL else (x, y, z, qx, qy, qz, qw)
                yield Record(start + _FIELDS.size, station, pose, TRIGGER if stylus else None)
