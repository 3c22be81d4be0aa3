"""The node around any driver."""

import time

from numpy.typing import ArrayLike
from std_msgs.msg import String

from avatar.nodes.support.calibration import FROM_EACH_DRIVER, MOUNTING, follow_text
from avatar.nodes.support.health import HealthPublisher
from avatar.nodes.support.messages import to_nanoseconds
from avatar.nodes.support.node import AvatarNode, run
from avatar.nodes.support.streams import LATCHED, ButtonPublisher, FramePublisher
from avatar.pipeline.guard import jump_detector
from avatar.trackers.catalogue import driver_class
from avatar.trackers.device import Device
from avatar.trackers.driver import Driver, DriverSettings, Sample
from avatar.trackers.mounting import Mounting

_BACKLOG = 5  # samples sent after a stall; older ones would only delay the newest
_JITTER = 10**8  # nanoseconds: a step back that is any longer is the ROS clock's own
_LEAST_STEP = 1000  # nanoseconds between stamps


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
        self._name, self._origin = name, ""
        self._origins = self.create_publisher(String, "origins", LATCHED)
        follow_text(self, "origins", self._hear_origin, FROM_EACH_DRIVER)
        self._said, self._stamp = "", 0
        self.every(0.5, self._report)

    def start(self) -> None:
        """Begin to read the device."""
        self.device.start(self._deliver)

    def close(self) -> None:
        """Stop the device."""
        self.device.stop()

    def _deliver(self, samples: list[Sample]) -> None:
        self._announce()
        for sample in samples[-_BACKLOG:]:
            self.publish(sample)

    def _announce(self) -> None:
        if self.device.driver.mounting is not self._mounting:
            self._mounting = self.device.driver.mounting
            self._mountings.publish(String(data=self.device.mounting.to_text()))
        if self.device.driver.origin != self._origin:
            self._origin = self.device.driver.origin
            self._origins.publish(String(data=f"{self._name}:{self._origin}"))
        news = self.device.fault or self.device.misalignment or self.device.driver.notice
        if news != self._said:
            self._said = news
            if self.device.fault:
                self.get_logger().warning(f"{news}. Trying again.")
            elif self.device.misalignment:
                self.get_logger().warning(f"{news}.")
            else:
                self.get_logger().info(news)

    def _hear_origin(self, text: str) -> None:
        name, _, origin = text.partition(":")
        if name != self._name or self.count_publishers("origins") > 1:  # a lone device is aligned to nothing
            self.device.hear_origin(name, origin)

    def publish(self, sample: Sample) -> None:
        """Send a sample, stamped with the time of its arrival on the ROS clock."""
        stamp = max(self.now() - to_nanoseconds(time.monotonic() - sample.time), 0)
        # The two clocks are read a moment apart, which must not look like time running backwards.
        self._stamp = self._stamp + _LEAST_STEP if -_JITTER < stamp - self._stamp < _LEAST_STEP else stamp
        self._frames.publish(self._stamp, sample.frame)
        self.publish_buttons(self._stamp, sample.buttons)

    def publish_buttons(self, stamp: int, buttons: ArrayLike) -> None:
        """Send the buttons of a sample."""
        self._buttons.publish(stamp, buttons)

    def _report(self) -> None:
        self.device.check()
        self._health.publish(
            self.device.health.report(time.monotonic()), self.device.fault, self.device.status
        )


def run_driver(name: str) -> None:
    """Run the node of a driver that needs nothing more."""
    run(lambda: DriverNode(name))
