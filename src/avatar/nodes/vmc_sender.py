"""From `body` and `joint_states` to a VTuber or game tool, over VMC."""

from dataclasses import dataclass

import numpy as np
from sensor_msgs.msg import JointState

from avatar.core.types import Array
from avatar.core.user import User
from avatar.exports.vmc import HOST, PORT, VmcSender, parse_address
from avatar.nodes.support.calibration import follow_user
from avatar.nodes.support.messages import from_time
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.streams import STREAM_IN, subscribe_frames
from avatar.pipeline import JOINTS

_WAITING = 16  # Frames of which one half may be waiting for the other.


@dataclass(frozen=True)
class Parameters:
    """Of `vmc_sender`."""

    to: str = parameter(f"{HOST}:{PORT}", "The receiver, as HOST:PORT or just a port.")


class VmcSenderNode(AvatarNode[Parameters]):
    """It sends a frame once both topics have brought the same stamp."""

    def __init__(self) -> None:
        super().__init__("vmc_sender", Parameters)
        self._sender = VmcSender(User.from_height(), *parse_address(self.params.to))
        self._halves: dict[int, dict[str, Array]] = {}
        follow_user(self, self._sender.resize)
        subscribe_frames(self, "body", lambda stamp, frame, _: self._add(stamp, frame=frame), STREAM_IN)
        self.create_subscription(JointState, "joint_states", self._add_joints, STREAM_IN)

    def _add_joints(self, state: JointState) -> None:
        if tuple(state.name) == JOINTS:
            self._add(from_time(state.header.stamp), joints=np.array(state.position))

    def _add(self, stamp: int, **half: Array) -> None:
        self._halves[stamp] = both = self._halves.get(stamp, {}) | half
        if len(both) == 2:
            try:
                self._sender.send_frame(**self._halves.pop(stamp))
            except OSError as error:
                self.get_logger().warning(
                    f"Cannot send to {self.params.to}: {error}", throttle_duration_sec=10
                )
        elif len(self._halves) > _WAITING:
            del self._halves[next(iter(self._halves))]


def main() -> None:
    """Run the node."""
    run(VmcSenderNode)
