"""What every node has: a namespace and frame prefix, checked parameters, services and a quiet exit."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Callable
from dataclasses import Field, fields, replace
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.client import Client
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.node import Node, PublisherEventCallbacks  # its own module has another name on Humble
from rclpy.parameter import Parameter
from rclpy.publisher import Publisher
from rclpy.signals import SignalHandlerOptions
from rclpy.task import Future
from rclpy.timer import Timer
from std_srvs.srv import SetBool, Trigger

from avatar.core.errors import AvatarError
from avatar.core.parameter import constraint, parameter
from avatar.core.validation import checked
from avatar.nodes import exit_on_stop_signal, on_stop_signal
from avatar.nodes.support.memory import Memory

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

__all__ = ["STEADY", "AvatarNode", "parameter", "run"]

STEADY = Clock(clock_type=ClockType.STEADY_TIME)
"""A clock that never jumps or pauses."""

_Parameters = TypeVar("_Parameters", bound="DataclassInstance")
_USER_ERRORS = (AvatarError, OSError)
_DISCOVERY = 3.0  # seconds that DDS may take to find a node
_ALIKE = 0.8  # share of letters in common from which a name counts as misspelt
_WAKE = 0.25  # seconds that an idle node may take to notice Ctrl-C
_LEAVING = 10  # seconds that a node has to leave the graph, once its work is saved


class AvatarNode(Node, Generic[_Parameters]):
    """A node under `/avatar`, unless it is remapped. The namespace also gives the TF frames their prefix.

    Attributes:
        params: The current parameters.
        changing: During `reconfigure`, the names being set, even to the values that they had.
        memory: What outlasts a restart. Live changes of `params` do so by themselves.
        prefix: Such as `avatar/`.
        world: The frame that trackers and targets are in, such as `avatar/world`.
    """

    def __init__(self, name: str, parameters: type[_Parameters], **options: Any) -> None:
        self.memory = Memory(name)
        changed = _as_parameters(self.memory.recall("parameters", {}))
        super().__init__(name, namespace="avatar", parameter_overrides=changed, **options)
        self.prefix = f"{self.get_namespace()}/".lstrip("/")
        self.world = f"{self.prefix}world"
        self.changing: set[str] = set()
        self._declared = {field.name: field for field in fields(parameters)}
        self._remotes: dict[str, Client] = {}
        given = {
            name: _checked(field, self.declare_parameter(name, field.default, _descriptor(field)).value)
            for name, field in self._declared.items()
        }
        self.params = parameters(**given)
        self._check_spelling()
        self.add_on_set_parameters_callback(self._on_parameters)
        if self.get_parameter("use_sim_time").value:
            self._clock_watch = self.create_timer(_DISCOVERY, self._check_clock, clock=STEADY)

    def reconfigure(self, new: _Parameters) -> None:
        """Called before `params` becomes `new`. Raise `AvatarError` to refuse the change."""

    def start(self) -> None:
        """Called once the whole node is built, before any callback."""

    def close(self) -> None:
        """Called once at exit, while the node can still publish."""

    def create_publisher(self, *arguments: Any, **options: Any) -> Publisher:
        """Without rclpy's watch for mismatched subscribers, which slows every callback. They warn anyway."""
        options.setdefault("event_callbacks", PublisherEventCallbacks(use_default_callbacks=False))
        return super().create_publisher(*arguments, **options)

    def now(self) -> int:
        """The ROS clock, in nanoseconds."""
        return self.get_clock().now().nanoseconds

    def pace(self) -> Clock:
        """The clock for intervals: simulated time if it is in use, and otherwise one that never jumps."""
        simulated = self.get_parameter("use_sim_time").value
        return self.get_clock() if simulated else STEADY

    def every(self, seconds: float, callback: Callable[[], object]) -> Timer:
        """A timer that setting the system's clock back does not stall."""
        return self.create_timer(seconds, callback, clock=self.pace())

    def keep(self, name: str, state: Callable[[], object]) -> Any:
        """Store `state()` in `memory` twice a second. Returns what it was before a restart, or None."""
        self.create_timer(0.5, lambda: self.memory.store(name, state()), clock=STEADY)
        return self.memory.recall(name)

    def offer(self, name: str, callback: Callable[[], str | None]) -> None:
        """A `Trigger` service. The reply's message is what `callback` returns, or the error it raises."""
        self.create_service(Trigger, name, lambda _, reply: _answer(reply, callback))

    def offer_switch(self, name: str, callback: Callable[[bool], str | None]) -> None:
        """A `SetBool` service that replies as `offer` does."""
        self.create_service(SetBool, name, lambda request, reply: _answer(reply, callback, request.data))

    def offer_toggle(self, service: str, name: str) -> None:
        """A `SetBool` service that sets the live parameter `name`."""
        self.offer_switch(service, lambda on: self.set_own(**{name: on}))

    def set_own(self, **values: Any) -> None:
        """Change this node's live parameters, as `ros2 param set` would."""
        result = self.set_parameters_atomically(_as_parameters(values))
        if not result.successful:
            raise AvatarError(result.reason)

    def remote(self, node: str) -> Client:
        """The client that `set_remote` uses. Call this early, so that it has connected when needed."""
        if node not in self._remotes:
            service = f"{node}/set_parameters_atomically"
            self._remotes[node] = self.create_client(SetParametersAtomically, service)
        return self._remotes[node]

    def set_remote(self, node: str, **values: Any) -> Future:
        """Change another node's parameters. The reply's `result` has `successful` and `reason`."""
        client = self.remote(node)
        if not client.wait_for_service(timeout_sec=_DISCOVERY):
            raise AvatarError(f"{node} is not running")
        changes = [change.to_parameter_msg() for change in _as_parameters(values)]
        return client.call_async(SetParametersAtomically.Request(parameters=changes))

    def _check_clock(self) -> None:
        if not self.now():
            self.get_logger().warning(
                "use_sim_time is set, but nothing has come on /clock, so time stands still."
            )
        self._clock_watch.cancel()

    def _check_spelling(self) -> None:
        # A name like none of ours may be meant for another node, through a wildcard.
        for name in self._parameter_overrides:
            meant = get_close_matches(name.lower(), self._declared, cutoff=_ALIKE)
            if meant and not self.has_parameter(name):
                raise AvatarError(f"{self.get_name()} has no parameter {name}. Did you mean {meant[0]}?")

    def _on_parameters(self, changes: list[Parameter]) -> SetParametersResult:
        ours = [change for change in changes if change.name in self._declared]
        try:
            values = {change.name: _checked(self._declared[change.name], change.value) for change in ours}
            new, self.changing = replace(self.params, **values), set(values)
            if ours:
                self.reconfigure(new)
        except _USER_ERRORS as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.params = new
        self.memory.store("parameters", self.memory.recall("parameters", {}) | values)
        return SetParametersResult(successful=True)


def _checked(declared: Field, value: Any) -> Any:
    return checked(declared, [] if value is None else value)  # ROS has no type for an empty list.


def _as_parameters(values: dict[str, Any]) -> list[Parameter]:
    return [Parameter(name, value=value) for name, value in values.items()]


def _descriptor(declared: Field) -> ParameterDescriptor:
    # Typing is left to `checked`, which takes 60 for 60.0.
    return ParameterDescriptor(
        description=declared.metadata["description"],
        additional_constraints=constraint(declared),
        read_only=not declared.metadata["live"],
        dynamic_typing=True,
    )


def _answer(reply: Any, callback: Callable[..., str | None], *arguments: object) -> Any:
    try:
        reply.message, reply.success = callback(*arguments) or "", True
    except _USER_ERRORS as error:
        reply.message = str(error)
    return reply


def run(make_node: Callable[[], AvatarNode]) -> None:
    """Run a node until Ctrl-C or SIGTERM.

    Exit status 1 means that it cannot start, and stops a launch. After any other, a launch starts it again.
    """
    exit_on_stop_signal()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = make_node()
        node.start()
    except _USER_ERRORS as error:
        get_logger("avatar").fatal(str(error))
        sys.exit(1)
    else:
        _spin(node)
    finally:
        rclpy.try_shutdown()


def _spin(node: AvatarNode) -> None:
    # A signal only sets a flag, so it never cuts a callback short, and the second SIGINT that
    # `ros2 launch` can send does not interrupt `close`. The timer wakes the loop to look at the flag.
    stop: list[bool] = []
    on_stop_signal(lambda: stop.append(True))
    node.create_timer(_WAKE, lambda: None, clock=STEADY)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    gc.freeze()  # else each full collection walks Numba's objects, and stalls the stream
    try:
        while not stop:
            try:
                executor.spin_once()
            except _USER_ERRORS as error:  # one bad message must not end the stream
                node.get_logger().error(str(error), throttle_duration_sec=2.0)
    except Exception:
        traceback.print_exc()
        sys.exit(os.EX_SOFTWARE)
    finally:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        node.close()
        # Nothing is left to lose. Should DDS hang as it leaves, only the system can end this process.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.alarm(_LEAVING)
        node.destroy_node()
