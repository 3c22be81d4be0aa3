"""The Virtual Motion Capture protocol: OSC over UDP, from SlimeVR and others.

Only a few messages matter, and a frame can hold sixty, so they are picked out of each datagram by pattern.
That reads bundles, nested or not, and lone messages alike.
"""

import math
import re
import socket
import struct
import time
from dataclasses import dataclass

from avatar.core.parameter import parameter
from avatar.core.recording import TAKE_GAP
from avatar.core.roles import HAND, HEAD
from avatar.trackers.axes import Pose, from_unity
from avatar.trackers.cycle import Cycle
from avatar.trackers.driver import (
    GRIP,
    POLL,
    RELEASED,
    THUMB,
    TRIGGER,
    WORN,
    Driver,
    DriverSettings,
    Sample,
    frame_of,
    with_button,
)
from avatar.trackers.drivers.vmc import bones
from avatar.trackers.drivers.vmc.names import Names

_STRING = rb"(?:[^\0]{4})*...\0"  # an OSC string is padded with NULs to a whole number of words
_NAMED_POSE = rb",sffffff(?=f)%b(%b)(.{28})"
_DEVICE = re.compile(
    rb"/VMC/Ext/((?:Hmd|Con|Tra)/Pos(?:/Local)?)\0+" + _NAMED_POSE % (_STRING, _STRING), re.DOTALL
)
_BONE = re.compile(rb"/Pos\0\0\0" + _NAMED_POSE % (_STRING, b"|".join(bones.NAMES)), re.DOTALL)
_BUTTON = re.compile(rb"/VMC/Ext/Con\0+,isi(?=i)%b(....)(%b)(....)(....)" % (_STRING, _STRING), re.DOTALL)
_POSE = struct.Struct(">7f")
_OFF, _ON = b"\0\0\0\0", b"\0\0\0\1"
_BUTTON_WORDS = {b"trigger": TRIGGER, b"grip": GRIP, b"abutton": THUMB, b"xbutton": THUMB, b"pad": THUMB}


@dataclass(frozen=True)
class VmcSettings(DriverSettings):
    """Where to listen, and the names of devices whose role cannot be told from their name."""

    port: int = parameter(39539, "The UDP port.", bounds=(0, 65535))
    host: str = parameter("127.0.0.1", "The address to listen on. Anyone who can reach it can send poses.")
    head: str = parameter("", "The name or serial number of the head's device.")
    chest: str = parameter("", "The same for the chest.")
    left_hand: str = parameter("", "The same for the left hand.")
    right_hand: str = parameter("", "The same for the right hand.")
    left_elbow: str = parameter("", "The same for the left elbow.")
    right_elbow: str = parameter("", "The same for the right elbow.")


class Vmc(Driver[VmcSettings]):
    """Takes devices at real scale, else devices at the avatar's scale, else the avatar's bones."""

    Settings = VmcSettings

    def __init__(self, settings: VmcSettings) -> None:
        super().__init__(settings)
        self.port = settings.port
        self._socket: socket.socket | None = None
        self._cycle: Cycle[tuple[bytes, bytes], bytes] = Cycle()
        self._names = Names({role: getattr(settings, role) for role in WORN})
        self._buttons = RELEASED
        self._hands_at = -math.inf
        bones.frame_from({})  # loads its kernel now, and not while datagrams queue up

    def connect(self) -> None:
        """Bind the port."""
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.settimeout(POLL)
        try:
            self._socket.bind((self.settings.host, self.port))
        except OSError as error:
            raise OSError(f"cannot listen on {self.settings.host}:{self.port}: {error.strerror}") from error
        self.port = self._socket.getsockname()[1]
        self.notice = f"Listening for VMC on {self.settings.host}:{self.port}."

    def read(self) -> list[Sample]:
        """Silence ends the frame in progress."""
        if not self._socket:
            raise OSError("not listening")
        try:
            return self.feed(self._socket.recv(65536), time.monotonic())
        except TimeoutError:
            return [self._sample(cycle, time.monotonic()) for cycle in self._cycle.flush()]

    def close(self) -> None:
        """Free the port."""
        if self._socket:
            self._socket.close()

    def feed(self, datagram: bytes, now: float) -> list[Sample]:
        """The frames that this datagram completes."""
        for state, name, left, touch in _BUTTON.findall(datagram):
            self._press(state, name.lower(), left == _ON, touch == _ON)
        found = {(kind, name): pose for kind, name, pose in _DEVICE.findall(datagram)}
        if now - self._hands_at > TAKE_GAP:
            found.update({(b"", name): pose for name, pose in _BONE.findall(datagram)})
        return [self._sample(cycle, now) for cycle in self._cycle.add(found)]

    def _press(self, state: bytes, name: bytes, left: bool, touch: bool) -> None:
        for word, button in _BUTTON_WORDS.items():
            if word in name and state in (_OFF, _ON) and not touch:
                self._buttons = with_button(self._buttons, 0 if left else 1, button, state == _ON)

    def _sample(self, cycle: dict[tuple[bytes, bytes], bytes], now: float) -> Sample:
        poses: dict[int, Pose] = {}
        rows, local, unknown = self._names.rows, {}, {}
        for (kind, name), data in cycle.items():
            if not kind:
                local[name] = data
            elif name not in rows:
                unknown[name] = (kind, from_unity(*_POSE.unpack(data)))
            elif (row := rows[name]) is not None and (row not in poses or kind.endswith(b"Local")):
                poses[row] = from_unity(*_POSE.unpack(data))
        if unknown and self._names.identify(unknown, poses.get(HEAD)):
            return self._sample(cycle, now)
        if HAND in poses or HAND + 1 in poses:
            self._hands_at = now
        elif local and now - self._hands_at > TAKE_GAP:
            self.mounting = bones.MOUNTING
            return Sample(now, bones.frame_from(local), self._buttons)
        elif {"left_hand", "right_hand"} & {*self.settings.roles}:
            self.complain(f"no hands; the devices without a role are: {self._names.unused() or 'none'}")
        self.mounting = self._names.mounting
        return Sample(now, frame_of(poses), self._buttons)
