"""Keeps the bridge connected to the robot's controllers, and says when it is not."""

from collections.abc import Mapping

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.nodes.support.controllers.outlets import OUTLETS, Joints, Outlet, Plant, Route
from avatar.nodes.support.controllers.routing import Router
from avatar.nodes.support.node import AvatarNode
from avatar.nodes.support.robots.parameters import COMMAND


class Wiring:
    """A controller that comes while commands flow gets none, since it did not hear their beginning."""

    def __init__(self, node: AvatarNode, plant: Plant, router: Router, simulated: bool) -> None:
        self._node, self._plant, self._router = node, plant, router
        self._outlets: dict[Route, Outlet] = {}
        self._sending, everything = False, Route("simulator", COMMAND, plant.robot.joints)
        self._copy = None if simulated else Joints(node, plant, everything)  # for the recorder

    @property
    def routes(self) -> list[Route]:
        """Those in use."""
        return list(self._outlets)

    def update(self) -> str:
        """Follow the graph. Returns why the robot cannot be driven, or nothing."""
        routes: list[Route] = []
        try:
            routes = self._router.routes()
            if not self._sending:
                for route in routes:
                    if route not in self._outlets:
                        self._outlets[route] = OUTLETS[route.kind](self._node, self._plant, route)
            return "the robot's controllers changed" if {*routes} - {*self._outlets} else self._fault(routes)
        except AvatarError as error:
            return str(error)
        finally:
            for route in {*self._outlets} - {*routes}:
                self._outlets.pop(route).close()

    def _fault(self, routes: list[Route]) -> str:
        if deaf := [route.topic for route in routes if not self._outlets[route].connected()]:
            return f"no controller listens on {', '.join(deaf)}"
        plant = self._plant
        for route in routes:
            known = {*plant.state, *plant.robot.joints}
            if "gripper" not in route.kind and (unknown := [j for j in route.joints if j not in known]):
                return f"no state for {', '.join(unknown)}, which {route.topic} must hold"
        return ""

    def send(self, stamp: int, command: Mapping[str, float] | None, start: Array) -> None:
        """Pass on each period's command, or None while there is none. The arms engaged at `start`."""
        began, self._sending = self._sending, command is not None
        if command is None:
            return
        for outlet in self._outlets.values():
            if not began:
                arms = dict(zip(self._plant.robot.joints, start.tolist(), strict=True))
                outlet.begin(stamp, {**self._plant.state, **command, **arms})
            outlet.send(stamp, command)
        if self._copy and self._copy.connected():
            self._copy.send(stamp, command)

    def cycle(self, stamp: int) -> bool:
        """The robot's control loop has just run. Returns whether anything is yet to be sent."""
        busy = [outlet.cycle(stamp) for outlet in self._outlets.values()]
        return self._sending or any(busy)
