"""What the controller managers of ros2_control say that they run."""

import time
from typing import Any, NamedTuple

from avatar.core.errors import AvatarError
from avatar.nodes.support.controllers.asking import Question, RemoteParameters
from avatar.nodes.support.node import AvatarNode

_LIST = "controller_manager_msgs/srv/ListControllers"
_SEARCH_PERIOD = 0.5  # s between searches of the whole graph for managers
_MOTIONS = ("position", "velocity", "acceleration", "effort")
_FORWARDING = ("ForwardCommandController", "JointGroup", "MultiInterfaceForwardCommandController")
_TOPICS = {
    "trajectory": "joint_trajectory",
    "position": "commands",
    "gripper": "gripper_cmd",
    "parallel_gripper": "gripper_cmd",
}


class Controller(NamedTuple):
    """One that a manager has loaded.

    Attributes:
        name, manager: The full names of its node and its manager's.
        kind: `trajectory`, `position`, `gripper` or `parallel_gripper`; `other motion` if it passes its input
            on as anything but positions; and nothing if it is of no standard type.
        joints: Those that it commands, in its own order.
        rate: Of the manager's loop in Hz, or zero if that is not told.
    """

    name: str
    manager: str
    kind: str
    joints: tuple[str, ...]
    active: bool
    rate: float

    @property
    def topic(self) -> str:
        """Its topic or action, unless that is remapped."""
        return f"{self.name}/{_TOPICS[self.kind]}"


class Managers:
    """Every manager in the graph.

    Attributes:
        silent: The names of those that had not answered at the last look.
    """

    def __init__(self, node: AvatarNode) -> None:
        self._node, self._searched = node, 0.0
        self._questions: dict[str, tuple[Question, RemoteParameters]] = {}
        self.silent: list[str] = []

    def controllers(self) -> list[Controller]:
        """As of each manager's newest answer. This asks them again."""
        if time.monotonic() - self._searched > _SEARCH_PERIOD:
            self._search()
        found, self.silent = list[Controller](), []
        for manager, (listing, parameters) in self._questions.items():
            answer, rates = listing.answer(), parameters.values()
            if answer and rates:
                found += [_controller(state, manager, rates[0] or 0.0) for state in answer.controller]
            elif listing.offered:
                self.silent.append(manager)
        return found

    def _search(self) -> None:
        for service, kinds in self._node.get_service_names_and_types():
            manager = service.rpartition("/")[0]
            if _LIST in kinds and manager not in self._questions:
                try:
                    from controller_manager_msgs.srv import ListControllers
                except ImportError:
                    raise AvatarError(f"to ask {manager}, install controller_manager_msgs") from None
                self._questions[manager] = (
                    Question(self._node, ListControllers, service, once=False),
                    RemoteParameters(self._node, manager, ["update_rate"], once=True),
                )
        self._searched = time.monotonic()


def _controller(state: Any, manager: str, rate: float) -> Controller:
    # An interface is JOINT/position or, in a chain, CONTROLLER/JOINT/position.
    interfaces = [name.split("/")[-2:] for name in state.required_command_interfaces]
    moved = [interface for interface in interfaces if interface[-1] in _MOTIONS]
    name = f"{manager.rpartition('/')[0]}/{state.name}"
    kind = _kind(state.type, all(motion == "position" for _, motion in moved))
    joints = tuple(dict.fromkeys(joint for joint, _ in moved))
    return Controller(name, manager, kind, joints, state.state == "active", rate)


def _kind(plugin: str, takes_positions: bool) -> str:
    package, _, name = plugin.rpartition("/")
    if name.endswith("JointTrajectoryController"):
        return "trajectory"
    if name == "GripperActionController":
        return "parallel_gripper" if package.startswith("parallel") else "gripper"
    if name.startswith(_FORWARDING):
        return "position" if takes_positions else "other motion"
    return ""
