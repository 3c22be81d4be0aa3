"""From labelled or unlabelled markers to the whole body's `joint_states`, live."""

from collections import deque
from dataclasses import asdict, dataclass
from pathlib import Path

from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from avatar.formats.bag.transforms import encode
from avatar.markers.calibration.subject import Calibration, read_calibration, write_calibration
from avatar.markers.labelling.selection import read_mapping
from avatar.markers.live import LiveFit
from avatar.markers.model.body import whole_body_urdf
from avatar.markers.tracking.fitter import Fitted
from avatar.nodes.support.description import Description
from avatar.nodes.support.messages import from_time, to_time
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.streams import LATCHED, STREAM_IN, STREAM_OUT
from avatar.nodes.support.violations import violation_markers


@dataclass(frozen=True)
class Parameters:
    """Of `marker_fit`."""

    calibration: str = parameter("", "A saved marker calibration. Without one, it is made from the stream.")
    seconds: float = parameter(5.0, "How long to watch the stream before calibrating.", bounds=(0.1, 120))
    save: str = parameter("", "Where to save a calibration that is made from the stream.")
    lookahead: int = parameter(0, "Frames of delay, for better filling of gaps.", bounds=(0, 240))
    subject: str = parameter("", "Whom to calibrate, if labels such as `Ann:LASI` name several people.")
    mapping: str = parameter("", "A file with lines of `marker: label or segment`.")


class MarkerFit(AvatarNode[Parameters]):
    """Listens on `capture`: one transform for each visible marker, whose child frame ends in its label."""

    def __init__(self) -> None:
        super().__init__("marker_fit", Parameters)
        params = self.params
        self._mapping = read_mapping(Path(params.mapping).expanduser()) if params.mapping else None
        self._joints = self.create_publisher(JointState, "joint_states", STREAM_OUT)
        self._tf = self.create_publisher(TFMessage, "/tf", STREAM_OUT)
        self._display = self.create_publisher(MarkerArray, "violation_markers", LATCHED)
        self._description = Description(self)
        self._newest: tuple[Fitted, Calibration] | None = None
        self._stamps: deque[int] = deque(maxlen=params.lookahead + 1)
        self._start(self._first_calibration())
        self.offer("recalibrate", lambda: self._start(None))
        self.create_subscription(TFMessage, "capture", self._step, STREAM_IN)
        self.every(0.1, self._draw)

    def _first_calibration(self) -> Calibration | None:
        if made := self.memory.recall("calibration"):
            return Calibration(**made)
        file = self.params.calibration
        return read_calibration(Path(file).expanduser()) if file else None

    def _start(self, calibration: Calibration | None) -> None:
        params = self.params
        self._live = LiveFit(
            calibration, params.lookahead, params.seconds, params.subject or None, self._mapping
        )
        if calibration:
            self._description.describe(whole_body_urdf(calibration.lengths, self.prefix))
        else:
            self.get_logger().info(f"Calibrating on the next {params.seconds:g} s: move every joint.")

    def _step(self, message: TFMessage) -> None:
        stamp = (message.transforms and from_time(message.transforms[0].header.stamp)) or self.now()
        places = ((entry.child_frame_id, entry.transform.translation) for entry in message.transforms)
        markers = {frame.rpartition("/")[2]: (point.x, point.y, point.z) for frame, point in places}
        calibration = self._live.calibration
        fitted = self._live.step(stamp * 1e-9, markers)
        self._stamps.append(stamp)
        if self._live.calibration and not calibration:
            self._announce(self._live.calibration)
        if fitted and calibration:
            self._publish(self._stamps[0], fitted, calibration)

    def _announce(self, calibration: Calibration) -> None:
        self._description.describe(whole_body_urdf(calibration.lengths, self.prefix))
        self.memory.store("calibration", asdict(calibration))
        aside = "".join(f" {name} is set aside: {reason}." for name, reason in self._live.set_aside.items())
        self.get_logger().info(f"Calibrated on {len(calibration.markers)} markers.{aside}")
        if self.params.save:
            write_calibration(Path(self.params.save).expanduser(), calibration)

    def _publish(self, stamp: int, fitted: Fitted, calibration: Calibration) -> None:
        body, self._newest = calibration.body, (fitted, calibration)
        joints = body.whole.values(body.configuration(fitted.postures[0]))
        angles = [float(angle) for angle in joints.values()]
        self._joints.publish(
            JointState(header=Header(stamp=to_time(stamp)), name=list(joints), position=angles)
        )
        self._tf.publish(encode(stamp, self.world, [f"{self.prefix}pelvis"], fitted.postures[:, :7]))

    def _draw(self) -> None:
        newest, self._newest = self._newest, None
        if newest and self._display.get_subscription_count():
            self._display.publish(MarkerArray(markers=violation_markers(*newest, self.prefix)))


def main() -> None:
    """Run the node."""
    run(MarkerFit)
