"""The headset's messages to samples, and the avatar's arms back."""

import math
import struct
import time
from collections import deque
from dataclasses import dataclass
from threading import Event

from avatar.core.parameter import parameter
from avatar.core.recording import TAKE_GAP
from avatar.core.roles import HAND, HEAD
from avatar.core.types import Array
from avatar.trackers.axes import from_y_up
from avatar.trackers.driver import POLL, Driver, DriverSettings, Sample, frame_of
from avatar.trackers.drivers.webxr.server import Server
from avatar.trackers.mounting import GRIPS, exactly

# Seconds on the page's clock; head, left and right poses; six buttons; whether each hand is a bare hand.
_MESSAGE = struct.Struct("<30d")
_ARMS_LAST = 0.5
_CLOCK_DRIFT = 1e-5  # seconds a message

# A bare hand's wrist joint is our hand frame already.
_MOUNTINGS = {
    (left, right): GRIPS | exactly("head", *["left_hand"] * left, *["right_hand"] * right)
    for left in (False, True)
    for right in (False, True)
}


@dataclass(frozen=True)
class WebXrSettings(DriverSettings):
    """Where the page is served."""

    port: int = parameter(8443, "The page's port.", bounds=(0, 65535))
    host: str = parameter("127.0.0.1", "The address to listen on. Any but loopback turns `secure` on.")
    secure: bool = parameter(False, "Use TLS and a pairing code on loopback too.")
    certificate: str = parameter("", "A PEM file with a key and certificate. Empty means self-signed.")


class WebXr(Driver[WebXrSettings]):
    """Serves the page, and listens to whichever headset connected last."""

    Settings = WebXrSettings

    def __init__(self, settings: WebXrSettings) -> None:
        super().__init__(settings)
        self.mounting = _MOUNTINGS[False, False]
        self.server = Server(settings.host, settings.port, settings.secure, settings.certificate, self)
        self._samples: deque[Sample] = deque(maxlen=256)
        self._arrived = Event()
        self._arms: tuple[bytes, float] = (b"", -math.inf)
        self._clock_offset, self._stamp = math.inf, -math.inf

    def connect(self) -> None:
        """Start serving."""
        self.notice = self.server.start()

    def read(self) -> list[Sample]:
        """What the server's thread has decoded."""
        self._arrived.wait(POLL)
        self._arrived.clear()
        return [self._samples.popleft() for _ in range(len(self._samples))]

    def close(self) -> None:
        """Stop serving."""
        self.server.stop()

    def show(self, arms: Array) -> None:
        """The arms go back with the reply to the headset's next message, so a slow one holds up nobody."""
        self._arms = ((arms[..., (1, 2, 0)] * (-1, 1, -1)).astype("<f4").tobytes(), time.monotonic())

    def prompt(self, text: str) -> None:
        """Show `text` on a panel in front of the wearer."""
        self.server.prompt = text

    def answer(self, message: bytes) -> bytes:
        """Take a message from the page, and return the arms to draw, if they are fresh."""
        now = time.monotonic()
        self._samples.extend(self.feed(message, now))
        self._arrived.set()
        arms, when = self._arms
        return arms if now - when < _ARMS_LAST else b""

    def feed(self, message: bytes, now: float) -> list[Sample]:
        """The sample in a message from the page, if it is one."""
        if len(message) != _MESSAGE.size:
            return []
        numbers = _MESSAGE.unpack(message)
        poses = {row: from_y_up(*numbers[at : at + 7]) for row, at in ((HEAD, 1), (HAND, 8), (HAND + 1, 15))}
        self.mounting = _MOUNTINGS[numbers[28] == 1, numbers[29] == 1]
        buttons = tuple(float(button == 1) for button in numbers[22:28])
        return [Sample(self._time(numbers[0], now), frame_of(poses), buttons)]

    def _time(self, page_time: float, now: float) -> float:
        """Wi-Fi delivers in bunches, so go by the page's clock, set against ours by the quickest message."""
        self._clock_offset += _CLOCK_DRIFT
        if not 0.0 <= now - (page_time + self._clock_offset) <= TAKE_GAP:
            self._clock_offset = now - page_time
        estimate = page_time + self._clock_offset
        self._stamp = max(self._stamp, estimate if now - TAKE_GAP <= estimate <= now else now)
        return self._stamp
