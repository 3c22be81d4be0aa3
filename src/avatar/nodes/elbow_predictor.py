"""From `trackers` to `targets`: calibration, the torso, the network and the filter."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped
from std_msgs.msg import String

from avatar.core.roles import BUTTONS, ELBOW, SIDES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.elbow.model import Model, load_model
from avatar.formats.user import read_user, user_to_yaml, write_user
from avatar.nodes.support.calibration import LEARNT, follow_text
from avatar.nodes.support.messages import to_pose, to_seconds, to_time
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.streams import (
    LATCHED,
    STREAM_OUT,
    FramePublisher,
    subscribe_trackers,
    toggle_on_press,
)
from avatar.nodes.support.user_in_force import UserInForce
from avatar.pipeline import METHODS, Method, Predictor, Targets

_SIZE_STEP = 0.0005  # metres by which a learnt size changes before it is published again


@dataclass(frozen=True)
class Parameters:
    """Of `elbow_predictor`."""

    method: str = parameter("network", "How elbows are found.", choices=METHODS, live=True)
    model: str = parameter("", "An elbow model. Empty: the user file's, or the shipped one.", live=True)
    user: str = parameter("", "A user file. Empty: the replayed file's person, or learn them.", live=True)
    save_user: str = parameter("", "Setting this writes the user in force, as learnt, to a file.", live=True)
    tracking: bool = parameter(True, "False holds the avatar still, and sends no targets.", live=True)
    use_elbows: bool = parameter(
        True, "False hides measured elbows and shoulders from the solver.", live=True
    )
    target_tf: bool = parameter(False, "Also publish the targets on /tf.")
    tracking_button: str = parameter("", "The button that toggles `tracking`.", choices=("", *BUTTONS))


class ElbowPredictor(AvatarNode[Parameters]):
    """Setting `model` or `user` reads the file again, even if the path is the same."""

    def __init__(self) -> None:
        super().__init__("elbow_predictor", Parameters)
        self._model = _model(self.params)
        self._robot_engaged, self._announced = False, (0.0, 0.0, 0.0)
        self._learnt = self.create_publisher(String, LEARNT, LATCHED)
        self._users = UserInForce(self, lambda: _user(self.params), self._restart)
        self._restart()
        follow_text(self, "robot_status", self._hear_robot)
        self._targets = FramePublisher(self, "targets", self.params.target_tf)
        self._elbows = [
            self.create_publisher(PoseWithCovarianceStamped, f"{side}_elbow", STREAM_OUT) for side in SIDES
        ]
        self.offer_toggle("track", "tracking")
        toggle_on_press(self, self.params.tracking_button, "tracking")
        subscribe_trackers(self, self._step)

    def reconfigure(self, new: Parameters) -> None:
        """Read both files before using either, so that a bad one changes nothing."""
        model = _model(new) if "model" in self.changing else self._model
        if "save_user" in self.changing and new.save_user:
            write_user(Path(new.save_user).expanduser(), self._predictor.user)
        if "user" in self.changing:
            self._users.choose(_user(new))
        if model is not self._model or ("user" in self.changing and self._users.user.model):
            self._model = model
            self._restart(self._predictor.user)
        self._predictor.method = cast(Method, new.method)
        if new.tracking != self.params.tracking:
            self.get_logger().info(f"Tracking is {'on' if new.tracking else 'off'}.")

    def _restart(self, user: User | None = None) -> None:
        user = user or self._users.user
        self._predictor = Predictor(user, self._model, cast(Method, self.params.method))
        self._predictor.learning = not self._robot_engaged

    def _hear_robot(self, status: str) -> None:
        self._robot_engaged = not status.startswith("disengaged")
        self._predictor.learning = not self._robot_engaged

    def _announce(self, size: Array) -> None:
        if math.dist(size, self._announced) > _SIZE_STEP:
            self._announced = (user := User(*size.tolist())).size
            self._learnt.publish(String(data=user_to_yaml(user)))

    def _step(self, stamp: int, frame: Array) -> None:
        if not self.params.tracking:
            return
        if not self.params.use_elbows:
            frame[ELBOW:] = np.nan
        targets = self._predictor.step(to_seconds(stamp), frame)
        if targets.size is not None:
            self._announce(targets.size)
        self._targets.publish(stamp, targets.frame, targets.tracked)
        for side, publisher in enumerate(self._elbows):
            if publisher.get_subscription_count() and not np.isnan(targets.frame[ELBOW + side, 0]):
                publisher.publish(self._uncertain_elbow(stamp, targets, side))

    def _uncertain_elbow(self, stamp: int, targets: Targets, side: int) -> PoseWithCovarianceStamped:
        message = PoseWithCovarianceStamped()
        message.header.stamp, message.header.frame_id = to_time(stamp), self.world
        message.pose.pose = to_pose(targets.frame[ELBOW + side])
        message.pose.covariance.reshape(6, 6)[:3, :3] = targets.covariance[side]
        return message


def _model(params: Parameters) -> Model | None:
    return load_model(Path(params.model).expanduser()) if params.model else None


def _user(params: Parameters) -> User | None:
    return read_user(Path(params.user).expanduser()) if params.user else None


def main() -> None:
    """Run the node."""
    run(ElbowPredictor)
