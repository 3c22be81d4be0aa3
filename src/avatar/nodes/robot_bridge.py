"""From the avatar's corrected `body` to a robot's controller. Nothing is sent before `engage`."""

import math
import re
import time
from dataclasses import dataclass
from functools import partial

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, String
from visualization_msgs.msg import Marker

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.core.user import User
from avatar.nodes.support.calibration import follow_user
from avatar.nodes.support.messages import from_time, marker, to_nanoseconds, to_seconds
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.picture import Picture
from avatar.nodes.support.robot import SIMULATED_STATE, RobotParameters
from avatar.nodes.support.robot_outputs import OUTPUTS, Output
from avatar.nodes.support.streams import LATCHED, STREAM_IN, STREAM_OUT, subscribe_buttons, subscribe_frames
from avatar.robots import Teleop
from avatar.robots.recorded import warm_up
from avatar.robots.teleop import SCALES

_PERIODS_AHEAD = 4
_FIRST_SPEED = 0.5  # rad/s: slow enough to reach the emergency stop, on a set-up that may be wrong
_STATUS_PERIOD = 0.1  # s
_DETAILS = re.compile(r" \(.*?\)")


@dataclass(frozen=True)
class Parameters(RobotParameters):
    """Of `robot_bridge`."""

    output: str = parameter("simulator", "The kind of controller.", choices=tuple(OUTPUTS))
    topics: tuple[str, ...] = parameter(
        (), "The controller's topic, or one for each arm. Empty for the usual one."
    )
    joints: tuple[str, ...] = parameter((), "The controller's order of joints. Empty for the URDF's.")
    state_topic: str = parameter("", "The robot's JointState. Empty for /joint_states, or the simulator's.")
    rate: float = parameter(100.0, "Commands a second.", bounds=(25, 1000))
    timeout: float = parameter(0.15, "Seconds without tracking before the arms brake.", bounds=(0.02, 5))
    state_timeout: float = parameter(
        0.25, "Seconds without the robot's state before it disengages.", bounds=(0.02, 5)
    )
    patience: float = parameter(10.0, "Seconds without tracking before it disengages.", bounds=(0.02, 3600))
    leash: float = parameter(0.5, "Radians by which a command may lead the measured joint.", bounds=(0.01, 7))
    scale: float = parameter(1.0, "Multiplies the robot's motion for the hand's.", bounds=SCALES, live=True)
    speed: float = parameter(
        0.0,
        f"The most rad/s for any joint. 0 is {_FIRST_SPEED}, or in our simulator the robot's own.",
        bounds=(0, 50),
        live=True,
    )


class RobotBridge(AvatarNode[Parameters]):
    """Converts messages for a `Teleop`, which decides everything."""

    def __init__(self) -> None:
        super().__init__("robot_bridge", Parameters)
        params = self.params
        robot = params.load()
        self.get_logger().info(f"Driving {', '.join(robot.joints)} of {robot.urdf}")
        if robot.caveat:
            self.get_logger().warning(robot.caveat)
        warm_up(robot)
        self._teleop = teleop = Teleop(
            robot,
            User.from_height(),
            timeout=params.timeout,
            state_timeout=params.state_timeout,
            patience=params.patience,
            leash=math.inf if params.output == "pose" else params.leash,  # Servo chooses its own joints.
        )
        self.reconfigure(params)
        self._output = Output(
            self, robot, params.output, params.topics, params.joints, _PERIODS_AHEAD / params.rate
        )
        teleop.refusal = self._output.refusal()
        self._grippers = [
            self.create_publisher(Float64, f"{arm.side}_gripper", STREAM_OUT) for arm in robot.arms
        ]
        self._status, self._said = self.create_publisher(String, "robot_status", LATCHED), ""
        self._skew = 0.0
        self._picture = Picture(self, "robot_markers")
        usual = SIMULATED_STATE if params.output == "simulator" else "/joint_states"
        self.create_subscription(JointState, params.state_topic or usual, self._measure, STREAM_IN)
        follow_user(self, teleop.set_user)
        subscribe_frames(
            self, "body", lambda stamp, *frame: teleop.observe(to_seconds(stamp), *frame), STREAM_IN
        )
        subscribe_buttons(self, self._press)
        self.offer_switch("engage", self._engage)
        for prefix, side in [("", None), *((f"{arm.side}_", arm.side) for arm in robot.arms)]:
            self.offer_switch(f"{prefix}clutch", partial(teleop.clutch, side=side))
            self.offer_switch(f"{prefix}grip", partial(teleop.grip, side=side))
            self.offer(f"{prefix}repose", partial(teleop.repose, side))
        self.every(1.0 / params.rate, lambda: self._step(self.now()))
        self.every(_STATUS_PERIOD, self._report)
        service = f"ros2 service call /{self.prefix}engage std_srvs/srv/SetBool 'data: true'"
        self.get_logger().info(f"To engage, press a thumb button or run: {service}")

    def reconfigure(self, new: Parameters) -> None:
        """The scale and the speed change without moving the robot."""
        self._teleop.speed = new.speed or (math.inf if new.output == "simulator" else _FIRST_SPEED)
        self._teleop.scale = new.scale

    def _measure(self, message: JointState) -> None:
        stamp = from_time(message.header.stamp) or self.now()
        self._skew = to_seconds(stamp - self.now())
        self._teleop.measure(to_seconds(stamp), dict(zip(message.name, message.position, strict=False)))

    def _engage(self, on: bool) -> None:
        if on:
            self._teleop.refusal = self._refusal()
            self._teleop.engage(to_seconds(self.now()))
        else:
            self._teleop.disengage()

    def _press(self, buttons: Array, device: str) -> None:
        try:
            self._teleop.press(to_seconds(self.now()), buttons, device)
        except AvatarError as error:
            self.get_logger().warning(f"Cannot engage: {error}")

    def _step(self, stamp: int) -> bool:
        teleop = self._teleop
        command = teleop.step(to_seconds(stamp))
        if command is not None:
            self._output.publish(stamp, command, teleop.grippers())
            for publisher, closed in zip(self._grippers, teleop.closed.tolist(), strict=True):
                if not math.isnan(closed):
                    publisher.publish(Float64(data=closed))
        return command is not None

    def _refusal(self) -> str:
        if abs(self._skew) > self.params.state_timeout:
            way = "ahead of" if self._skew > 0 else "behind"
            return (
                f"the robot's state is stamped {abs(self._skew):.1f} s {way} this clock; synchronise the two"
            )
        return self._output.refusal()

    def _report(self) -> None:
        self._teleop.refusal = self._refusal()
        status = self._teleop.status
        if status == self._said:
            return
        if _DETAILS.sub("", status) != _DETAILS.sub("", self._said):  # Changing figures would flood the log.
            self.get_logger().info(status)
        self._said = status
        self._status.publish(String(data=status))
        colour = (0.5, 1.0, 0.6) if self._teleop.engaged else (1.0, 0.8, 0.3)
        above = (0.0, -0.55, 0.5, 0.0, 0.0, 0.0, 1.0)
        text = marker(
            f"{self.prefix}chest",
            "status",
            0,
            Marker.TEXT_VIEW_FACING,
            0.07,
            colour,
            pose=above,
            text=status,
        )
        self._picture.show([text])

    def close(self) -> None:
        """Brake, rather than leave the robot to stop dead on its last command."""
        self._teleop.disengage("the bridge stopped")
        self._report()
        stamp, period = self.now(), 1.0 / self.params.rate
        while self._step(stamp):
            time.sleep(period)
            stamp += to_nanoseconds(period)


def main() -> None:
    """Run the node."""
    run(RobotBridge)
