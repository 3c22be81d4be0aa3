"""One or more devices as a single stream of frames, without ROS."""

import operator
import time
from collections import deque
from collections.abc import Iterable, Mapping
from functools import partial, reduce
from pathlib import Path
from threading import Condition

from avatar.core.merge import Merger
from avatar.core.types import Array
from avatar.core.user import User
from avatar.trackers.catalogue import make_drivers
from avatar.trackers.device import Device
from avatar.trackers.driver import POLL, RELEASED, Driver, Sample
from avatar.trackers.health import RoleHealth
from avatar.trackers.mounting import Mounting
from avatar.trackers.overlay import Overlay

_BACKLOG = 2048  # samples kept for a reader that is busy: some seconds' worth


class Rig:
    """Connects on entering a `with` block, and reads each device in a thread of its own.

    The newest pose of each role counts, and the hands' device sets the pace.
    """

    def __init__(self, drivers: Mapping[str, Driver]) -> None:
        self.devices = {name: Device(driver) for name, driver in drivers.items()}
        self._merger = Merger()
        self._buttons = dict.fromkeys(drivers, RELEASED)
        self._samples: deque[Sample] = deque(maxlen=_BACKLOG)
        self._ready = Condition()
        self._time = 0.0

    def __enter__(self) -> "Rig":
        try:
            for name, device in self.devices.items():
                device.connect()
                device.start(partial(self._add, name))
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for device in self.devices.values():
            device.stop()

    def read(self, timeout: float = POLL) -> list[Sample]:
        """All that has come since the last call, waiting up to `timeout` seconds if nothing has."""
        with self._ready:
            self._ready.wait_for(lambda: self._samples, timeout)
            for device in self.devices.values():
                device.check()
            return [self._samples.popleft() for _ in range(len(self._samples))]

    @property
    def notice(self) -> str:
        """What to tell the user at the start."""
        return "\n".join(device.driver.notice for device in self.devices.values())

    @property
    def status(self) -> str:
        """What is wrong just now, or empty."""
        return "\n".join(
            f"{name}: {text}" for name, device in self.devices.items() if (text := device.status)
        )

    @property
    def mounting(self) -> Mounting:
        """All the devices' default offsets."""
        return reduce(operator.or_, (device.mounting for device in self.devices.values()))

    @property
    def origins(self) -> str:
        """The `origins` setting for a `transform` that is measured now."""
        return "+".join(
            f"{name}:{origin}" for name, device in self.devices.items() if (origin := device.driver.origin)
        )

    def report(self) -> list[RoleHealth]:
        """The health of every device's roles."""
        return [role for device in self.devices.values() for role in device.health.report(time.monotonic())]

    def show(self, shoulders: Array, elbows: Array, wrists: Array, user: User) -> None:
        """Show the wearer of a headset these joints, each `(2, 3)` in `user`'s calibrated world."""
        for device in self.devices.values():
            device.show(shoulders, elbows, wrists, user)

    def display(self, overlay: Overlay, user: User) -> None:
        """Show the wearer of a headset this overlay, which is in `user`'s calibrated world."""
        for device in self.devices.values():
            device.display(overlay, user)

    def chosen(self) -> list[str]:
        """Those of the overlay's choices that the wearer has made since the last call."""
        return [choice for device in self.devices.values() for choice in device.driver.chosen()]

    def prompt(self, text: str) -> None:
        """Show the wearer of a headset this text."""
        for device in self.devices.values():
            device.driver.prompt(text)

    def _add(self, name: str, samples: list[Sample]) -> None:
        if len(self.devices) > 1:
            for device in self.devices.values():
                device.hear_origin(name, self.devices[name].driver.origin)
        with self._ready:
            for sample in samples:
                self._buttons[name] = sample.buttons
                frame = self._merger.add(sample.time, sample.frame) if len(self.devices) > 1 else sample.frame
                if frame is not None:
                    self._time = max(self._time, sample.time)
                    buttons = tuple(map(max, RELEASED, *self._buttons.values()))
                    self._samples.append(Sample(self._time, frame, buttons))
                    self._ready.notify()


def open_rig(
    drivers: str, port: str | int | None = None, options: Iterable[str] = (), params: Path | None = None
) -> Rig:
    """The rig of a driver, or of several with commas between them. `port` is the first one's.

    See `make_drivers` for `options` and `params`.
    """
    names = [name.strip().lower() for name in drivers.split(",")]
    return Rig(make_drivers(names, [*([] if port is None else [f"port={port}"]), *options], params))
