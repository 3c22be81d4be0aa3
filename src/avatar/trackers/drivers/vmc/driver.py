"""The Virtual Motion Capture protocol: OSC over UDP, from SlimeVR and others."""

import math
import socket
import time
from collections.abc import Iterator
from dataclasses import dataclass

from pythonosc.osc_bundle import OscBundle
from pythonosc.osc_message import OscMessage, ParseError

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

_BONE = "Bone"
_KINDS = {
    "/VMC/Ext/Root/Pos": _BONE,
    "/VMC/Ext/Bone/Pos": _BONE,
    **{
        f"/VMC/Ext/{kind}/Pos{scale}": kind + scale
        for kind in ("Hmd", "Con", "Tra")
        for scale in ("", "/Local")
    },
}
_BUTTON = "/VMC/Ext/Con"
_BUTTON_WORDS = {"trigger": TRIGGER, "grip": GRIP, "abutton": THUMB, "xbutton": THUMB, "pad": THUMB}
_BUNDLE_HEADER, _SIZE = 16, 4  # bytes: a bundle's tag and time, and the size before each of its elements
_LARGEST_DATAGRAM = 65536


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
    """Takes devices at real scale, else devices at the avatar's scale, else the avatar's bones.

    Once a real controller has been seen, a hand that is missing is lost, and no bone stands in for it.
    """

    Settings = VmcSettings

    def __init__(self, settings: VmcSettings) -> None:
        super().__init__(settings)
        self.port = settings.port
        self._socket: socket.socket | None = None
        self._cycle: Cycle[tuple[str, str], Pose] = Cycle()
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
            return self.feed(self._socket.recv(_LARGEST_DATAGRAM), time.monotonic())
        except TimeoutError:
            return [self._sample(cycle, time.monotonic()) for cycle in self._cycle.flush()]

    def close(self) -> None:
        """Free the port."""
        if self._socket:
            self._socket.close()

    def feed(self, datagram: bytes, now: float) -> list[Sample]:
        """The frames that this datagram completes."""
        found = {}
        try:
            for message in _messages(datagram):
                kind = _KINDS.get(message.address)
                match message.params:
                    case [str(name), *numbers] if kind and [*map(type, numbers[:7])] == [float] * 7:
                        if kind != _BONE or (name in bones.NAMES and now - self._hands_at > TAKE_GAP):
                            found[kind, name] = from_unity(*numbers[:7])
                    case [int(state), str(name), int(left), int(touch), *_] if message.address == _BUTTON:
                        self._press(state, name.lower(), left == 1, touch == 1)
        except (ParseError, ValueError):
            self.complain("a datagram is not OSC")
        return [self._sample(cycle, now) for cycle in self._cycle.add(found)]

    def _press(self, state: int, name: str, left: bool, touch: bool) -> None:
        for word, button in _BUTTON_WORDS.items():
            if word in name and state in (0, 1) and not touch:
                self._buttons = with_button(self._buttons, 0 if left else 1, button, state == 1)

    def _sample(self, cycle: dict[tuple[str, str], Pose], now: float) -> Sample:
        poses: dict[int, Pose] = {}
        rows, local, unknown = self._names.rows, {}, {}
        for (kind, name), pose in cycle.items():
            if kind == _BONE:
                local[name] = pose
            elif name not in rows:
                unknown[name] = (kind, pose)
            elif (row := rows[name]) is not None and (row not in poses or kind.endswith("Local")):
                poses[row] = pose
        if unknown and self._names.identify(unknown, poses.get(HEAD)):
            return self._sample(cycle, now)
        if HAND in poses or HAND + 1 in poses:
            self._hands_at = now
        elif local and now - self._hands_at > TAKE_GAP and "hand" not in self._names.real:
            self.mounting = bones.MOUNTING
            return Sample(now, bones.frame_from(local), self._buttons)
        elif {"left_hand", "right_hand"} & {*self.settings.roles}:
            self.complain(f"no hands; the devices without a role are: {self._names.unused() or 'none'}")
        self.mounting = self._names.mounting
        return Sample(now, frame_of(poses), self._buttons)


def _messages(datagram: bytes) -> Iterator[OscMessage]:
    """A lone message, or all in a bundle. `OscBundle` would loop for ever on a negative size."""
    if not OscBundle.dgram_is_bundle(datagram):
        yield OscMessage(datagram)
        return
    end = _BUNDLE_HEADER
    while (start := end + _SIZE) < len(datagram):
        end = start + int.from_bytes(datagram[end:start], "big")
        if OscBundle.dgram_is_bundle(datagram[start : start + _BUNDLE_HEADER]):
            end = start + _BUNDLE_HEADER  # its elements follow as if they were the outer bundle's
        else:
            yield OscMessage(datagram[start:end])
