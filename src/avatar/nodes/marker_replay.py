"""Plays a marker file on `capture`, as a motion capture system would send it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tf2_msgs.msg import TFMessage

from avatar.core.errors import AvatarError
from avatar.formats.bag.transforms import encode
from avatar.formats.capture.read import read_capture
from avatar.geometry.poses import pose
from avatar.markers.calibration.axes import UP_AXES, find_up
from avatar.markers.calibration.calibrate import calibrate
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.pacer import Pacer
from avatar.nodes.support.streams import STREAM_OUT


@dataclass(frozen=True)
class Parameters:
    """Of `marker_replay`."""

    file: str = parameter("", "A C3D, TRC or .cme file.")
    subject: str = parameter("", "Whom to play, if the file has several people.")


class MarkerReplay(AvatarNode[Parameters]):
    """Sends one person's markers, with z up, over and over. Each pass is a new take."""

    def __init__(self) -> None:
        super().__init__("marker_replay", Parameters)
        if not self.params.file:
            raise AvatarError("marker_replay needs its `file` parameter")
        capture = read_capture(Path(self.params.file).expanduser())
        calibration, _ = calibrate(capture, self.params.subject or None)
        points = capture.columns(list(calibration.markers))
        self._points = points @ np.transpose(UP_AXES[find_up(calibration, points)])
        self._frames = [f"{self.prefix}marker/{name}" for name in calibration.markers]
        self._publisher = self.create_publisher(TFMessage, "capture", STREAM_OUT)
        Pacer(self, self._publisher, self._send, capture.time)

    def _send(self, stamp: int, row: int) -> None:
        self._publisher.publish(encode(stamp, self.world, self._frames, pose(self._points[row])))


def main() -> None:
    """Run the node."""
    run(MarkerReplay)
