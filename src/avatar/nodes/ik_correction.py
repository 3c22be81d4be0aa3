"""From `targets` to `joint_states`, `body` and the root's TF: exact wrists, rigid bones and joint limits."""

import math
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
from avatar.nodes.support.calibration import follow_learnt_user, follow_user
from avatar.nodes.support.description import Description
from avatar.nodes.support.messages import to_seconds
from avatar.nodes.support.node import STEADY, AvatarNode, parameter, run
from avatar.nodes.support.streams import STREAM_IN, STREAM_OUT, FramePublisher, subscribe_frames
from avatar.pipeline import JOINTS, Corrector, Targets
from avatar.pipeline.solvers import SolverCorrector

_UNKNOWN = np.full((2, 3, 3), np.nan)  # `targets` does not carry the elbows' covariance
_REDRAW_PERIOD, _REDRAW_STEP = 2.0, 0.004  # seconds, and metres of change in a learnt size


@dataclass(frozen=True)
class Parameters:
    """Of `ik_correction`."""

    solver: str = parameter("analytic", "What poses each arm.", choices=tuple(SOLVERS), live=True)
    limits: bool = parameter(True, "Swivel a predicted elbow to keep within the joint limits.", live=True)


class IkCorrection(AvatarNode[Parameters]):
    """The body and the robot description have the size on `calibration`, or on `learnt_size`."""

    def __init__(self) -> None:
        super().__init__("ik_correction", Parameters)
        self._corrector = _corrector(User.from_height(), self.params)
        self._message = JointState(name=list(JOINTS))
        self._root = [f"{self.prefix}chest"]
        self._joints = self.create_publisher(JointState, "joint_states", STREAM_OUT)
        self._tf = self.create_publisher(TFMessage, "/tf", STREAM_OUT)
        self._body = FramePublisher(self, "body")
        self._description = Description(self)
        self._learnt: User | None = None
        follow_user(self, self._resize)
        follow_learnt_user(self, lambda user: setattr(self, "_learnt", user))
        self.create_timer(_REDRAW_PERIOD, self._describe_learnt, clock=STEADY)
        subscribe_frames(self, "targets", self._step, STREAM_IN)

    def reconfigure(self, new: Parameters) -> None:
        """A solver that does not fit the arm is refused."""
        self._corrector = _corrector(self._corrector.user, new)

    def _resize(self, user: User) -> None:
        if user != self._corrector.user:  # the same one again, as from a looping bag, must not reset the arms
            self._corrector = _corrector(user, self.params)
        self._described, self._learnt = user, self._learnt if user.estimated else None
        self._description.resize(user)

    def _describe_learnt(self) -> None:
        """RViz blinks whenever the description changes, so that follows a learnt size only now and then."""
        if self._learnt and math.dist(self._learnt.size, self._described.size) > _REDRAW_STEP:
            self._described = self._learnt
            self._description.resize(self._learnt)
            if self.params.solver != "analytic":  # these work on the description
                self._corrector = _corrector(self._learnt, self.params)

    def _step(self, stamp: int, frame: Array, tracked: Flags) -> None:
        size = np.array(self._learnt.size) if self._learnt else None
        poses = self._corrector.step(to_seconds(stamp), Targets(frame, tracked, _UNKNOWN, size))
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
