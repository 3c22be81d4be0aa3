"""A driver at work: reconnected when it fails, moved into the shared frame and counted."""

import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.roles import ROLES, SHOULDER
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry.poses import IDENTITY, compose, invert, pose, transform
from avatar.trackers.driver import POLL, RELEASED, Driver, Sample, frame_of
from avatar.trackers.health import Health
from avatar.trackers.mounting import Mounting
from avatar.trackers.overlay import Overlay

_RETRY = 0.5  # seconds between attempts to connect
_COMPLAINT_LASTS = 2.0  # seconds: long enough to read


class Device:
    """What the commands and the nodes read from.

    Attributes:
        driver: The driver.
        health: Its roles' rates and states.
        fault: Why it is not connected, or empty.
    """

    def __init__(self, driver: Driver) -> None:
        self.driver, self.fault = driver, "not connected yet"
        self.health = Health(self.mounting.offsets)
        self._unwanted = [
            row for row, role in enumerate(ROLES[:SHOULDER]) if role not in driver.settings.roles
        ]
        given = np.array(driver.settings.transform)
        self._T_shared_device = pose(given[:3], given[3:] / np.linalg.norm(given[3:]))
        self._moved = tuple(given) != IDENTITY
        self._saved = dict(word.partition(":")[::2] for word in driver.settings.origins.split("+"))
        self._origins, self._stale, self._doubt = dict(self._saved), "", ""
        self._retry_at, self._tracking = 0.0, False
        self._stop = Event()
        self._thread: Thread | None = None
        self._crash: Exception | None = None
        if self._moved:  # load the kernel now, so that no backlog builds up later
            compose(self._T_shared_device, frame_of({}))

    @property
    def mounting(self) -> Mounting:
        """The default offsets of the roles in use."""
        return self.driver.mounting.only(self.driver.settings.roles)

    @property
    def status(self) -> str:
        """What is wrong just now, or empty."""
        text, when = self.driver.complaint
        return self.fault or self.misalignment or (text if time.monotonic() - when < _COMPLAINT_LASTS else "")

    @property
    def misalignment(self) -> str:
        """Why the `transform` no longer holds or may not, or empty."""
        return self._stale or self._doubt

    def hear_origin(self, name: str, origin: str) -> None:
        """Take note of the origin of the driver `name`, which is one of several that share a frame.

        If it is not the one that this device was aligned to, this device's roles are lost from now on.
        """
        if not (self._moved and origin):
            return
        again = "Run `avatar calibrate --align` again"
        if self._origins.setdefault(name, origin) != origin:
            self._stale = f"not used, since {name}'s origin has moved since `transform` was measured. {again}"
        elif name not in self._saved:
            self._doubt = (
                f"`transform` has no `origins`, so it may not hold for {name}'s present one. {again}"
            )

    def connect(self) -> None:
        """Connect now, or raise `AvatarError`. Left alone, `read` connects, and keeps trying."""
        try:
            self.driver.connect()
        except (OSError, AvatarError) as error:
            self._drop(error)
            raise AvatarError(self.fault) from error
        self.fault = ""

    def start(self, deliver: Callable[[list[Sample]], object]) -> None:
        """Call `deliver` with the result of each `read`, in a thread of this device's own."""

        def pump() -> None:
            try:
                while not self._stop.is_set():
                    deliver(self.read())
            except Exception as error:
                self._crash = error

        self._thread = Thread(target=pump, daemon=True)
        self._thread.start()

    def check(self) -> None:
        """Raise, in the caller's thread, whatever has ended the device's."""
        if self._crash:
            raise RuntimeError("the driver has failed") from self._crash

    def stop(self) -> None:
        """End the thread, if there is one, and let go of the device."""
        self._stop.set()
        if self._thread:
            self._thread.join()
        self.driver.close()

    def read(self) -> list[Sample]:
        """The samples that have arrived. When all roles are lost there is one empty sample, and then none."""
        if self.fault:
            self._reconnect()
            return []
        try:
            samples = self.driver.read()
        except OSError as error:
            self._drop(error)
            samples = [Sample(time.monotonic(), frame_of({}))]
        return [checked for sample in samples if (checked := self._checked(sample))]

    def show(self, shoulders: Array, elbows: Array, wrists: Array, user: User) -> None:
        """Show the wearer these joints, each `(2, 3)` in `user`'s calibrated world."""
        self.driver.show(transform(self._world_of(user), np.stack((shoulders, elbows, wrists), axis=1)))

    def display(self, overlay: Overlay, user: User) -> None:
        """Show the wearer this overlay, which is in `user`'s calibrated world."""
        self.driver.display(overlay, self._world_of(user))

    def _world_of(self, user: User) -> Array:
        """`T_device_world`."""
        return invert(compose(user.world, self._T_shared_device))

    def _checked(self, sample: Sample) -> Sample | None:
        if self._stale:
            sample.frame[:] = np.nan
        if self._unwanted:
            sample.frame[self._unwanted] = np.nan
        was_tracking, self._tracking = self._tracking, self.health.see(sample.time, sample.frame)
        if not self._tracking:
            return sample._replace(buttons=RELEASED) if was_tracking else None
        return sample._replace(frame=compose(self._T_shared_device, sample.frame)) if self._moved else sample

    def _reconnect(self) -> None:
        if time.monotonic() < self._retry_at:
            time.sleep(POLL)
            return
        with suppress(AvatarError):
            self.connect()

    def _drop(self, error: Exception) -> None:
        self.fault = getattr(error, "strerror", None) or str(error)
        self._retry_at = time.monotonic() + _RETRY
        self.driver.close()
