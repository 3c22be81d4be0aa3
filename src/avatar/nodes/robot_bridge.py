"""From the avatar's corrected `body` to a robot's controllers. Nothing is sent before `engage`."""

import math
import time
from collections import deque
from dataclasses import dataclass
from functools import partial

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from tf2_msgs.msg import TFMessage

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry.poses import compose, invert
from avatar.nodes.support.calibration import follow_user
from avatar.nodes.support.controllers.outlets import Plant
from avatar.nodes.support.controllers.routing import OUTPUTS, Router
from avatar.nodes.support.controllers.wiring import Wiring
from avatar.nodes.support.messages import from_time, to_nanoseconds, to_seconds, to_transform
from avatar.nodes.support.node import STEADY, AvatarNode, parameter, run
from avatar.nodes.support.robots.parameters import RobotParameters
from avatar.nodes.support.robots.report import RobotReport
from avatar.nodes.support.streams import LATCHED, STREAM_IN, STREAM_OUT, subscribe_buttons, subscribe_frames
from avatar.robots import Teleop
from avatar.robots.recorded import warm_up
from avatar.robots.teleop import LONGEST_STEP, SCALES

_FIRST_SPEED = 0.5  # rad/s: slow enough to reach the emergency stop, on a set-up that may be wrong
_WATCH_PERIOD = 0.1  # s between looks at the controllers, and between statuses
_MOST_TRAJECTORIES = 200  # a second. The controller fills in between, and each grows with the rate.
_SKEWS = 16  # states, of which the one that was least delayed tells the robot's clock
_CLOSING_PERIOD = 0.0005  # s: faster than any control loop


@dataclass(frozen=True)
class Parameters(RobotParameters):
    """Of `robot_bridge`."""

    output: str = parameter("simulator", "The kind of controller.", choices=tuple(OUTPUTS))
    topics: tuple[str, ...] = parameter((), "The controller's topic, or one for each arm. Empty to find it.")
    joints: tuple[str, ...] = parameter((), "Their order, outside ros2_control. Empty for the URDF's.")
    pose_links: tuple[str, ...] = parameter((), "Each arm's link, for poses. Empty for Servo's, or the tip.")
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
    lift: float = parameter(
        0.0, "Metres to raise the hands by. It implies the body mapping.", bounds=(-5, 5), live=True
    )

    @property
    def simulated(self) -> bool:
        """Whether the robot is that of `robot_simulator`."""
        return self.output == "simulator"


class RobotBridge(AvatarNode[Parameters]):
    """Converts messages for a `Teleop`, which decides everything."""

    def __init__(self) -> None:
        super().__init__("robot_bridge", Parameters)
        params = self.params
        robot, self._first_lift = params.load(self), params.lift
        self.get_logger().info(f"Driving {', '.join(robot.joints)} of {robot.tree.name}")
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
        rate = min(params.rate, _MOST_TRAJECTORIES) if params.output == "trajectory" else params.rate
        self._plant, self._skews = Plant(robot, 1 / rate), deque[float](maxlen=_SKEWS)
        teleop.longest_step, self._stepped = self._plant.period, self.now()
        router = Router(self, robot, params.output, params.topics, params.joints, params.pose_links)
        self._wiring, self._report = (
            Wiring(self, self._plant, router, params.simulated),
            RobotReport(self, teleop),
        )
        self._grippers = [
            self.create_publisher(Float64, f"{arm.side}_gripper", STREAM_OUT) for arm in robot.arms
        ]
        if not params.simulated:
            self._stand_beside()
        self.create_subscription(JointState, params.states, self._measure, STREAM_IN)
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
        self.every(self._plant.period, lambda: self._advance(self.now()))
        self.create_timer(_WATCH_PERIOD, self._watch, clock=STEADY)
        self._watch()
        service = f"ros2 service call /{self.prefix}engage std_srvs/srv/SetBool 'data: true'"
        self.get_logger().info(f"To engage, press a thumb button or run: {service}")

    def reconfigure(self, new: Parameters) -> None:
        """The scale and the speed change without moving the robot. It ramps to a new lift."""
        self._teleop.lift = new.lift - self._first_lift
        self._teleop.speed = new.speed or (math.inf if new.simulated else _FIRST_SPEED)
        self._teleop.scale = new.scale

    def _stand_beside(self) -> None:
        """Hang a frame for the avatar from the robot's root, which leaves the robot's TF tree as it is."""
        robot = self._plant.robot
        T_root_world = invert(compose(robot.beside_avatar, robot.mount))
        place = to_transform(self.now(), robot.tree.links[0], f"{self.prefix}beside_robot", T_root_world)
        self.create_publisher(TFMessage, "/tf_static", LATCHED).publish(TFMessage(transforms=[place]))

    def _measure(self, message: JointState) -> None:
        now, joints = self.now(), dict(zip(message.name, message.position, strict=False))
        self._wiring.cycle(now)
        stamp = from_time(message.header.stamp) or now
        self._skews.append(to_seconds(stamp - now))
        self._plant.skew = max(self._skews)
        self._plant.state |= {name: value for name, value in joints.items() if math.isfinite(value)}
        self._teleop.measure(to_seconds(stamp), joints)

    def _engage(self, on: bool) -> None:
        if on:
            self._watch()
            self._teleop.engage(to_seconds(self.now()))
        else:
            self._teleop.disengage()

    def _press(self, buttons: Array, device: str) -> None:
        try:
            self._teleop.press(to_seconds(self.now()), buttons, device)
        except AvatarError as error:
            self.get_logger().warning(f"Cannot engage: {error}")

    def _advance(self, now: int) -> None:
        """Commands are exactly a period apart, however the timer jitters. A short stall is made up for."""
        period = to_nanoseconds(self._plant.period)
        due = round((now - self._stepped) / period)
        steps = min(abs(due), to_nanoseconds(LONGEST_STEP) // period)
        self._stepped += (due - steps) * period
        for _ in range(steps):
            self._stepped += period
            self._step(self._stepped)

    def _step(self, stamp: int) -> None:
        teleop = self._teleop
        q = teleop.step(to_seconds(stamp))
        if q is None:
            self._wiring.send(stamp, None, teleop.start)
            return
        command = dict(zip(teleop.robot.joints, q.tolist(), strict=True)) | teleop.grippers()
        self._wiring.send(stamp, command, teleop.start)
        for publisher, closed in zip(self._grippers, teleop.closed.tolist(), strict=True):
            if not math.isnan(closed):
                publisher.publish(Float64(data=closed))

    def _watch(self) -> None:
        routes, skew = self._wiring.routes, self._plant.skew
        self._teleop.refusal = self._wiring.update()
        if abs(skew) > self.params.state_timeout:
            way = "ahead of" if skew > 0 else "behind"
            self._teleop.refusal = (
                f"the robot's state is stamped {abs(skew):.1f} s {way} this clock; synchronise the two"
            )
        if self._teleop.refusal:
            self._teleop.disengage(self._teleop.refusal)
        for route in self._wiring.routes:
            if route not in routes:
                self.get_logger().info(f"Sending {route.link or ', '.join(route.joints)} to {route.topic}")
        self._report.update()

    def close(self) -> None:
        """Brake, rather than leave the robot to stop dead on its last command."""
        self._teleop.disengage("the bridge stopped")
        self._report.update()
        began, start = (
            time.monotonic(),
            self.now(),
        )  # Simulated time stands still once nothing listens for it.
        while self._wiring.cycle(now := start + to_nanoseconds(time.monotonic() - began)):
            self._advance(now)
            time.sleep(_CLOSING_PERIOD)


def main() -> None:
    """Run the node."""
    run(RobotBridge)
