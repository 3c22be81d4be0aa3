"""The node around any driver."""

import time
from threading import Event, Thread

from numpy.typing import ArrayLike
from std_msgs.msg import String

from avatar.nodes.support.calibration import MOUNTING
from avatar.nodes.support.health import HealthPublisher
from avatar.nodes.support.node import AvatarNode
from avatar.nodes.support.streams import LATCHED, ButtonPublisher, FramePublisher
from avatar.pipeline.guard import jump_detector
from avatar.trackers.catalogue import driver_class
from avatar.trackers.device import Device
from avatar.trackers.driver import Driver, DriverSettings, Sample
from avatar.trackers.mounting import Mounting

_BACKLOG = 5
_JITTER = 10**8


class DriverNode(AvatarNode[DriverSettings]):
    """The driver's settings are its parameters. It waits for a device that is not there yet."""

    def __init__(self, name: str, kind: type[Driver] | None = None) -> None:
        kind = kind or driver_class(name)
        super().__init__(f"{name}_tracker", kind.Settings)
        self.device = Device(kind(self.params))
        self.device.health.jumps = jump_detector()
        self._frames, self._buttons = FramePublisher(self), ButtonPublisher(self)
        self._health = HealthPublisher(self)
        self._mountings = self.create_publisher(String, MOUNTING, LATCHED)
        self._mounting: Mounting | None = None
        self._said, self._stamp = "", 0
        self._stop, self._reader = Event(), Thread(target=self._read, daemon=True)
        self._crash: Exception | None = None
        self.every(0.5, self._report)

    def start(self) -> None:
        """Begin to read the device."""
        self._reader.start()

    def close(self) -> None:
        """Stop the device."""
        self._stop.set()
        self._reader.join()

    def _read(self) -> None:
        try:
            while not self._stop.is_set():
                samples = self.device.read()
                self._announce()
                for sample in samples[-_BACKLOG:]:
                    self.publish(sample)
        except Exception as error:  # `_report` raises it in the main thread
            self._crash = error
        finally:
            self.device.driver.close()

    def _announce(self) -> None:
        if self.device.driver.mounting is not self._mounting:
            self._mounting = self.device.driver.mounting
            self._mountings.publish(String(data=self.device.mounting.to_text()))
        news = self.device.fault or self.device.driver.notice
        if news != self._said:
            self._said = news
            if self.device.fault:
                self.get_logger().warning(f"{news}. Trying again.")
            else:
                self.get_logger().info(news)

    def publish(self, sample: Sample) -> None:
        """Send a sample, stamped with the time of its arrival on the ROS clock."""
        stamp = max(self.now() - round(1e9 * (time.monotonic() - sample.time)), 0)
        # The two clocks are read a moment apart, which must not look like time running backwards.
        self._stamp = self._stamp + 1000 if -_JITTER < stamp - self._stamp < 1000 else stamp
        self._frames.publish(self._stamp, sample.frame)
        self.publish_buttons(self._stamp, sample.buttons)

    def publish_buttons(self, stamp: int, buttons: ArrayLike) -> None:
        """Send the buttons of a sample."""
        self._buttons.publish(stamp, buttons)

    def _report(self) -> None:
        if self._crash:
            raise RuntimeError("the driver has failed") from self._crash
        self._health.publish(
            self.device.health.report(time.monotonic()), self.device.fault, self.device.status
        )
