"""A tracker that is worked with the keyboard, and with the mouse in RViz."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from rclpy.task import Future

from avatar.core.errors import AvatarError
from avatar.core.roles import ROLES
from avatar.core.types import Array
from avatar.core.user import User
from avatar.formats.bag.transforms import Flags
from avatar.geometry.poses import compose, invert
from avatar.nodes.support.calibration import follow_user, offer_mounting, offer_user
from avatar.nodes.support.handles import Handles
from avatar.nodes.support.messages import to_seconds
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.streams import ButtonPublisher, FramePublisher, subscribe_frames
from avatar.pipeline import METHODS
from avatar.trackers.mounting import exactly
from avatar.trackers.synthetic.manual import CONTROLS, ManualBody
from avatar.trackers.synthetic.terminal import Terminal

_PREDICTOR = "elbow_predictor"
_CONTROLS = (*CONTROLS, ("m", "next method"), ("t", "tracking on, off"), ("h", "show this list"))
_MOUSE = "In RViz, drag a blue ball to move its part. Shift moves it in depth, and Ctrl turns it."


@dataclass(frozen=True)
class Parameters:
    """Of `keyboard_tracker`."""

    rate: float = parameter(60.0, "Frames a second.", bounds=(10, 500))


class KeyboardTracker(AvatarNode[Parameters]):
    """Sends the body parts' own poses, at the size of the user in force."""

    def __init__(self) -> None:
        super().__init__("keyboard_tracker", Parameters)
        self._user = User.from_height()
        self._body, self._T_source_world = ManualBody(self._user), invert(self._user.world)
        self._frames, self._buttons = FramePublisher(self), ButtonPublisher(self)
        self._handles = Handles(self, self._body.goal, self._body.place)
        self._settings = self.create_client(GetParameters, f"{_PREDICTOR}/get_parameters")
        self.remote(_PREDICTOR)
        offer_mounting(self, exactly(*ROLES))
        offer_user(self, self._user)  # so that there is no size to learn
        follow_user(self, self._fit)
        subscribe_frames(self, "targets", self._see)
        self.every(1 / self.params.rate, self._step)
        self._terminal: Terminal | None = None
        try:
            self._terminal = Terminal()
            self.get_logger().info("Type here to move the avatar. h lists the controls.")
        except AvatarError as error:
            self.get_logger().warning(f"Keys cannot be read, as {error}. {_MOUSE}")

    def close(self) -> None:
        """Give the terminal back."""
        if self._terminal:
            self._terminal.close()

    def _fit(self, user: User) -> None:
        if user.size != self._user.size:
            self._body.resize(user)
        self._user, self._T_source_world = user, invert(user.world)

    def _see(self, _stamp: int, frame: Array, _tracked: Flags) -> None:
        self._body.solved = frame

    def _step(self) -> None:
        for key in self._terminal.keys() if self._terminal else ():
            self._press(key)
        stamp = self.now()
        frame, buttons = self._body.step(to_seconds(stamp))
        self._frames.publish(stamp, compose(self._T_source_world, frame))
        self._buttons.publish(stamp, buttons)
        self._handles.move(self._body.goal)

    def _press(self, key: str) -> None:
        chosen = self._body.chosen
        self._body.press(key)
        if self._body.chosen != chosen:
            self.get_logger().info(f"The keys move the {ROLES[self._body.chosen].replace('_', ' ')}.")
        elif key == "h":
            rows = [f"  {keys:5}{meaning}" for keys, meaning in _CONTROLS]
            self.get_logger().info("\n".join(["Controls:", *rows, _MOUSE]))
        elif key == "m":
            self._change("method", lambda method: METHODS[(METHODS.index(method) + 1) % len(METHODS)])
        elif key == "t":
            self._change("tracking", lambda tracking: not tracking)

    def _change(self, name: str, following: Callable[[Any], object]) -> None:
        """Step one of the predictor's parameters on from its present value, which others may have set."""

        def answer(future: Future) -> None:
            value = following(parameter_value_to_python(future.result().values[0]))
            self.set_remote(_PREDICTOR, **{name: value})
            self.get_logger().info(f"{name}: {value}")

        if self._settings.service_is_ready():
            self._settings.call_async(GetParameters.Request(names=[name])).add_done_callback(answer)
        else:
            self.get_logger().warning(f"{_PREDICTOR} is not running.")


def main() -> None:
    """Run the node."""
    run(KeyboardTracker)
