"""Magnetic trackers on pseudo-terminals. Each starts with its factory settings and obeys its commands."""

import contextlib
import os
import re
import select
import struct
import threading
import time
import tty

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.core.roles import ROLES

TURN_OVER = np.diag([1.0, -1.0, -1.0])


class Emulator(contextlib.AbstractContextManager):
    """Plays `frames`, in ROS axes, one a cycle, and then holds the last.

    `port` is a link to the terminal, as udev makes. `spoil(index, records)` may change what is sent.
    """

    def __init__(self, folder, frames, stations=ROLES[:4], rate=500, spoil=None):
        self.port = folder / f"tty{type(self).__name__}"
        self.frames, self.rows = frames, [ROLES.index(role) for role in stations]
        self.rate, self.spoil = rate, spoil or (lambda index, records: [b"".join(records)])
        self.index, self.button, self.heard = 0, {}, b""

    def __enter__(self):
        self.plug()
        return self

    def __exit__(self, *_):
        self.unplug()

    def plug(self):
        self.power_cycle()
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.port.symlink_to(os.ttyname(self._slave))
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def unplug(self):
        if not self._stop.is_set():
            self._stop.set()
            self._thread.join()
            self.port.unlink()
            os.close(self._master)
            os.close(self._slave)

    def power_cycle(self):
        self.streaming, self.binary, self.inches = False, False, False  # as its last user left it
        self.items, self.hemispheres = {}, {}

    def write(self, data):
        with contextlib.suppress(BlockingIOError):
            os.write(self._master, data)

    def cycle(self, frame):
        """One record for each station."""
        records = []
        for station, row in enumerate(self.rows, 1):
            position = TURN_OVER @ frame[row, :3] / 0.0254
            if position @ self.hemispheres.get(station, (1, 0, 0)) < 0:
                position = -position
            matrix = TURN_OVER @ Rotation.from_quat(frame[row, 3:]).as_matrix() @ TURN_OVER
            records.append(self.record(station, position, Rotation.from_matrix(matrix)))
        return records

    def _run(self):
        pending = b""
        while not self._stop.wait(1 / self.rate):
            while select.select([self._master], [], [], 0)[0]:
                data = os.read(self._master, 1024)
                self.heard, pending = self.heard + data, pending + data
            while match := self.COMMAND.match(pending):
                self.obey(match[0])
                pending = pending[match.end() :]
            if self.streaming:
                frame = self.frames[min(self.index, len(self.frames) - 1)]
                for piece in self.spoil(self.index, self.cycle(frame)):
                    self.write(piece)
                    time.sleep(0)
                self.index += 1


class Polhemus(Emulator):
    def configure(self, command):
        which, *numbers = command[1:-1].split(b",")
        for station in range(1, 17) if which == b"*" else [int(which)]:
            (self.items if command[:1] == b"O" else self.hemispheres)[station] = list(map(int, numbers))

    def fields(self, position, rotation):
        x, y, z, w = rotation.as_quat()
        return (
            struct.pack("<3f", *position * (1 if self.inches else 2.54)),
            struct.pack("<3f", *rotation.as_euler("ZYX", degrees=True)),
            struct.pack("<4f", w, x, y, z),
        )


class Fastrak(Polhemus):
    COMMAND = re.compile(rb"[CcPfFUuS]|[^CcPfFUuS][^\r]*\r")

    def obey(self, command):
        letter = command[:1]
        if letter in b"Cc":
            self.streaming = letter == b"C"
        elif letter in b"fF":
            self.binary = letter == b"f"
        elif letter in b"Uu":
            self.inches = letter == b"U"
        elif letter in b"OH":
            self.configure(command)
        elif letter not in b"Rbe":
            self.write(b"2 E*ERROR*%b*ERROR* EC-99*PS0*FL0*ST0\r\n" % command.strip())

    def record(self, station, position, rotation):
        if not self.binary:
            return b"0%d %7.2f%7.2f%7.2f\r\n" % (station, *position)
        place, angles, quaternion = self.fields(position, rotation)
        stylus = b" 1" if station == 1 and self.button.get(1) else b" 0"
        items = {0: b" ", 1: b"\r\n", 2: place, 4: angles, 11: quaternion, 16: stylus}
        return b"0%d " % station + b"".join(items[item] for item in self.items.get(station, (2, 4, 1)))


class Liberty(Polhemus):
    COMMAND = re.compile(rb"[Pp]|[^\r]*\r")
    tag = b"LY"

    def obey(self, command):
        command = command.upper()
        if command in (b"P", b"C\r"):
            self.streaming = command != b"P"
        elif command[:1] == b"F":
            self.binary = command == b"F1\r"
        elif command[:1] == b"U":
            self.inches = command == b"U0\r"
        elif command[:1] in b"OH":
            self.configure(command)

    def record(self, station, position, rotation):
        if not self.binary:
            return b"%02d %8.3f %8.3f %8.3f\r\n" % (station, *position)
        place, angles, quaternion = self.fields(position, rotation)
        clock, stylus = (struct.pack("<I", n) for n in (4 * self.index, self.button.get(station, 0)))
        items = {1: b"\r\n", 2: place, 4: angles, 7: quaternion, 8: clock, 10: stylus}
        payload = b"".join(items[item] for item in self.items.get(station, (2, 4, 1)))
        return self.tag + struct.pack("<BcBxH", station, b"C", 0, len(payload)) + payload


class Patriot(Liberty):
    tag = b"PA"


class Flock(Emulator):
    COMMAND = re.compile(
        rb"[\xf1-\xfe]?(?:\x50\x03..|\x50[\x32\x23].|\x4c..|[\x4d\x4f].|[\x3f\x40\x42\x46\x47\x59\x5d])",
        re.DOTALL,
    )
    extended = False

    def power_cycle(self):
        super().power_cycle()
        self.units, self.group, self.quaternions, self.buttons, self.ranges = 1, False, set(), set(), {}

    def obey(self, command):
        station = command[0] - 0xF0 - self.extended if command[0] > 0xF0 else 1
        match list(command[command[0] > 0xF0 :]):
            case [0x40 | 0x42 | 0x3F as code]:
                self.streaming = code == 0x40
            case [0x4F, 0x24]:
                self.write((b"\x90" * self.extended + b"\xa0" * len(self.rows)).ljust(14, b"\0"))
            case [0x50, 0x32, units]:
                self.units = units
            case [0x50, 0x23, on]:
                self.group = bool(on)
            case [0x50, 0x03, wide, 0]:
                self.ranges[station] = 72 if wide else 36
            case [0x5D]:
                self.quaternions.add(station)
            case [0x4D, 1]:
                self.buttons.add(station)
            case [0x4C, axis, minus]:
                self.hemispheres[station] = np.eye(3)[axis // 6] * (-1 if minus else 1)

    def record(self, station, position, rotation):
        if station + self.extended > self.units:
            return b""
        x, y, z, w = rotation.inv().as_quat()
        turn = (w, x, y, z) if station in self.quaternions else rotation.as_euler("ZYX") / np.pi
        shares = [*position / (144 if self.extended else self.ranges.get(station, 36)), *turn]
        words = np.clip(np.round(np.multiply(shares, 32768)), -32768, 32767).astype(int) & 0xFFFF
        data = bytearray(byte for word in words.tolist() for byte in (word >> 2 & 0x7F, word >> 9))
        data[0] |= 0x80
        button = [self.button.get(station, 0)] * (station in self.buttons)
        return bytes([*data, *button, *[station + self.extended] * self.group])


class ExtendedFlock(Flock):
    extended = True
