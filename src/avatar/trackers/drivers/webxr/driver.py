"""The headset's messages to samples, and the avatar's arms back."""

import math
import struct
import time
from collections import deque
from dataclasses import dataclass
from functools import cache
from threading import Event
from zlib import crc32

import numpy as np

from avatar.core.parameter import parameter
from avatar.core.recording import TAKE_GAP
from avatar.core.roles import ELBOW, HAND, HEAD
from avatar.core.types import Array
from avatar.geometry.quaternion import IDENTITY
from avatar.trackers.axes import from_y_up
from avatar.trackers.driver import POLL, Driver, DriverSettings, Sample, frame_of
from avatar.trackers.drivers.webxr.gestures import JOINT_COUNT, Gestures, Hold
from avatar.trackers.drivers.webxr.screen import Screen
from avatar.trackers.drivers.webxr.server import Server
from avatar.trackers.mounting import GRIPS, Mounting, exactly
from avatar.trackers.overlay import Overlay
from avatar.web.gate import LOCKED, LOOPBACK, Gate

# A message is doubles, as input.js lays them out. With bare hands, both hands' joints follow these.
_MESSAGE = struct.Struct("<39d")
_TIME, _ORIGIN = 0, 30  # seconds on the page's clock; a number that changes when the origin may have moved
_POSES = {HEAD: slice(1, 8), HAND: slice(8, 15), HAND + 1: slice(15, 22)}
_BUTTONS = (slice(22, 25), slice(25, 28))
_BARE = slice(28, 30)
_CHOICES = slice(31, 33)  # the right and the left upper button
_ELBOWS = {ELBOW: slice(33, 36), ELBOW + 1: slice(36, 39)}
_NO_HANDS = np.full((2, JOINT_COUNT, 3), np.nan)

_ARMS_LAST = 0.5  # s, after which they are no longer drawn
_CLOCK_DRIFT = 1e-5  # seconds a message
_BACKLOG = 256  # samples: about 3 s
_RECENTRING = 0.5  # s for which all is lost when the origin moves, so that nobody takes the jump for motion
_CHOICE_TIME = 0.5  # s, so that a brushed button discards nothing


@dataclass(frozen=True)
class WebXrSettings(DriverSettings):
    """Where the page is served, and what it asks the headset for."""

    port: int = parameter(8443, "The page's port.", bounds=(0, 65535))
    host: str = parameter(LOOPBACK, "The address to listen on. Any but loopback turns `secure` on.")
    secure: bool = parameter(False, "Use TLS and a pairing code on loopback too.")
    certificate: str = parameter("", "A PEM file with a key and certificate. Empty means self-signed.")
    body: bool = parameter(False, "Take the elbows from the headset's body tracking, if it has that.")


class WebXr(Driver[WebXrSettings]):
    """Serves the page, and listens to whichever headset entered it last."""

    Settings = WebXrSettings

    def __init__(self, settings: WebXrSettings) -> None:
        super().__init__(settings)
        self.mounting = _mounting(False, False, settings.body)
        self._screen = Screen()
        gate = Gate(settings.host, settings.secure, settings.certificate, self.complain)
        self.server = Server(gate, settings.port, self._screen, self.answer)
        self._samples: deque[Sample] = deque(maxlen=_BACKLOG)
        self._arrived = Event()
        self._arms: tuple[bytes, float] = (b"", -math.inf)
        self._clock_offset, self._stamp = math.inf, -math.inf
        self._lost_until = -math.inf
        self._gestures = Gestures()
        self._choosing = [(Hold(_CHOICE_TIME), "") for _ in _BUTTONS]
        self._chosen: deque[str] = deque(maxlen=_BACKLOG)

    def connect(self) -> None:
        """Start serving."""
        self.server.start()
        self.notice = self.server.directions()  # with the code, which any page that gets this has typed
        self._screen.facts = {"directions": self.notice, "body": self.settings.body}

    def read(self) -> list[Sample]:
        """What the server's thread has decoded."""
        if not self._arrived.wait(POLL) and self.server.gate.locked:
            self.complain(LOCKED)  # for as long as it keeps a headset out
        self._arrived.clear()
        return [self._samples.popleft() for _ in range(len(self._samples))]

    def close(self) -> None:
        """Stop serving."""
        self.server.stop()

    def show(self, arms: Array) -> None:
        """The arms go back with the reply to the headset's next message."""
        self._arms = ((arms[..., (1, 2, 0)] * (-1, 1, -1)).astype("<f4").tobytes(), time.monotonic())

    def prompt(self, text: str) -> None:
        """Show `text` on a panel in front of the wearer."""
        self._screen.prompt = text

    def display(self, overlay: Overlay, T_device_world: Array) -> None:
        """Draw the overlay from now on."""
        self._screen.shown = (overlay, T_device_world)

    def chosen(self) -> list[str]:
        """The choices whose buttons were held since the last call."""
        return [self._chosen.popleft() for _ in range(len(self._chosen))]

    def answer(self, message: bytes) -> bytes:
        """Take a message from the page, and return the arms to draw, if they are fresh."""
        now = time.monotonic()
        self._samples.extend(self.feed(message, now))
        self._arrived.set()
        arms, when = self._arms
        return arms if now - when < _ARMS_LAST else b""

    def feed(self, message: bytes, now: float) -> list[Sample]:
        """The sample in a message from the page, if it is one."""
        if len(message) not in (_MESSAGE.size, _MESSAGE.size + _NO_HANDS.nbytes):
            return []
        numbers = _MESSAGE.unpack_from(message)
        stamp = self._time(numbers[_TIME], now)
        if self._recentring(numbers[_ORIGIN], now):
            return [Sample(stamp, frame_of({}))]
        poses = {row: from_y_up(*numbers[at]) for row, at in _POSES.items()}
        for row, at in _ELBOWS.items():
            if self.settings.body and math.isfinite(sum(numbers[at])):
                poses[row] = from_y_up(*(numbers[at] + IDENTITY))
        left, right = (flag == 1 for flag in numbers[_BARE])
        self.mounting = _mounting(left, right, self.settings.body)
        overlay, hint = self._screen.shown[0], self._choose(stamp, numbers[_CHOICES])
        buttons = [tuple(min(value, 1.0) if value > 0 else 0.0 for value in numbers[at]) for at in _BUTTONS]
        if (left or right) and not overlay.walking:
            joints = np.frombuffer(message, "<f8", offset=_MESSAGE.size)
            hands = joints.reshape(_NO_HANDS.shape) if len(joints) else _NO_HANDS
            signed = self._gestures.buttons(stamp, hands, overlay.engaged)
            buttons = [signed[side] if bare else buttons[side] for side, bare in enumerate((left, right))]
            if 0 < (progress := self._gestures.thumbs_up.progress) < 1:
                hint = (f"Keep both thumbs up to {'disengage' if overlay.engaged else 'engage'}", progress)
        self._screen.hint = hint
        return [Sample(stamp, frame_of(poses), (*buttons[0], *buttons[1]))]

    def _recentring(self, origin: float, now: float) -> bool:
        word = f"{crc32(repr(origin).encode()):08x}"
        if self.origin not in ("", word):
            self._lost_until = now + _RECENTRING
            self.complain("the headset's origin may have moved, and it did not say how far")
        self.origin = word
        return now < self._lost_until

    def _choose(self, now: float, pressed: tuple[float, ...]) -> tuple[str, float] | None:
        """A button makes the choice that it had when it went down, once, if that is still on offer."""
        offered, hint = self._screen.shown[0].choices, None
        for place, (hold, choice) in enumerate(self._choosing):
            if hold.progress == 0:
                choice = offered[place] if place < len(offered) else ""
            done = hold.step(now, pressed[place] == 1)
            if choice in offered and done:
                self._chosen.append(choice)
            elif choice in offered and hold.progress:
                hint = (choice, hold.progress)
            self._choosing[place] = (hold, "" if done else choice)
        return hint

    def _time(self, page_time: float, now: float) -> float:
        """Wi-Fi delivers in bunches, so go by the page's clock, set against ours by the quickest message."""
        self._clock_offset += _CLOCK_DRIFT
        if not 0.0 <= now - (page_time + self._clock_offset) <= TAKE_GAP:
            self._clock_offset = now - page_time
        estimate = page_time + self._clock_offset
        self._stamp = max(self._stamp, estimate if now - TAKE_GAP <= estimate <= now else now)
        return self._stamp


@cache
def _mounting(left_bare: bool, right_bare: bool, body: bool) -> Mounting:
    """A bare hand's wrist joint is our hand frame already, and a tracked body's elbows are ours."""
    hands = ["left_hand"] * left_bare + ["right_hand"] * right_bare
    return GRIPS | exactly("head", *hands, *["left_elbow", "right_elbow"] * body)
