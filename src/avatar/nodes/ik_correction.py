"""From `targets` to `joint_states`, `body` and the root's TF: exact wrists, rigid bones and joint limits."""

from array import array
from dataclasses import dataclass

import numpy as np
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage

from avatar.core.roles import ROLES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.formats.bag.transforms import Flags, encode
from avatar.geometry.poses import IDENTITY
from avatar.kinematics.ik import SOLVERS
from avatar.nodes.support.calibration import follow_user
from avatar.nodes.support.description import Description
from avatar.nodes.support.messages import to_seconds
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.streams import STREAM_IN, STREAM_OUT, FramePublisher, subscribe_frames
from avatar.pipeline import JOINTS, Corrector, Targets
from avatar.pipeline.solvers import SolverCorrector

_UNKNOWN = np.full((2, 3, 3), np.nan)  # `targets` does not carry the elbows' covariance


@dataclass(frozen=True)
class Parameters:
    """Of `ik_correction`."""

    solver: str = parameter("analytic", "What poses each arm.", choices=tuple(SOLVERS), live=True)
    limits: bool = parameter(True, "Swivel a predicted elbow to keep within the joint limits.", live=True)


class IkCorrection(AvatarNode[Parameters]):
    """The body has the size of the user on `calibration`, and so has the robot description."""

    def __init__(self) -> None:
        super().__init__("ik_correction", Parameters)
        self._corrector = _corrector(User.from_height(), self.params)
        self._message = JointState(name=list(JOINTS))
        self._root = [f"{self.prefix}chest"]
        self._joints = self.create_publisher(JointState, "joint_states", STREAM_OUT)
        self._tf = self.create_publisher(TFMessage, "/tf", STREAM_OUT)
        self._body = FramePublisher(self, "body")
        self._description = Description(self)
        follow_user(self, self._resize)
        subscribe_frames(self, "targets", self._step, STREAM_IN)

    def reconfigure(self, new: Parameters) -> None:
        """A solver that does not fit the arm is refused."""
        self._corrector = _corrector(self._corrector.user, new)

    def _resize(self, user: User) -> None:
        if user != self._corrector.user:  # the same one again, as from a looping bag, must not reset the arms
            self._corrector = _corrector(user, self.params)
        self._description.resize(user)

    def _step(self, stamp: int, frame: Array, tracked: Flags) -> None:
        poses = self._corrector.step(to_seconds(stamp), Targets(frame, tracked, _UNKNOWN))
        time = self._message.header.stamp
        time.sec, time.nanosec = divmod(stamp, 10**9)
        self._message.position = array("d", poses.joints.tobytes())
        self._joints.publish(self._message)
        if self._body.publisher.get_subscription_count():
            self._body.publish(stamp, poses.frame, tracked)
        if self._tf.get_subscription_count():
            self._tf.publish(encode(stamp, self.world, self._root, poses.root[None]))


def _corrector(user: User, params: Parameters) -> SolverCorrector:
    trial, fresh = (SolverCorrector(Corrector(user, params.limits), params.solver) for _ in range(2))
    trial.step(0.0, np.tile(IDENTITY, (len(ROLES), 1)))  # compiles now, and not on a frame's time
    return fresh


def main() -> None:
    """Run the node."""
    run(IkCorrection)
