"""Which controller takes which joints."""

from collections import Counter
from collections.abc import Sequence

from avatar.core.errors import AvatarError
from avatar.nodes.support.controllers.asking import listeners
from avatar.nodes.support.controllers.managers import Controller, Managers
from avatar.nodes.support.controllers.outlets import OUTLETS, Route
from avatar.nodes.support.controllers.servo import Servos
from avatar.nodes.support.node import AvatarNode
from avatar.nodes.support.robots.parameters import COMMAND
from avatar.robots import Robot

OUTPUTS = {
    "simulator": COMMAND,
    "joint_state": "/joint_command",
    "position": "/forward_position_controller/commands",
    "trajectory": "/joint_trajectory_controller/joint_trajectory",
    "pose": "/servo_node/pose_target_cmds",
}
"""Each kind of controller for the arms, and its customary topic."""


class Router:
    """What ros2_control says of its controllers counts. Any other listener is taken at the user's word.

    Args:
        topics: One for all joints, or one for each arm. Empty to find them.
        order: Of the joints, for a listener that cannot be asked.
        links: For each arm, the link whose pose is sent. Empty to ask Servo.
    """

    def __init__(
        self,
        node: AvatarNode,
        robot: Robot,
        output: str,
        topics: Sequence[str],
        order: Sequence[str],
        links: Sequence[str],
    ) -> None:
        self._node, self._robot, self._output, self._given = node, robot, output, bool(topics)
        topics, order = topics or [OUTPUTS[output]], order or robot.joints
        sides = ", ".join(arm.side for arm in robot.arms)
        if sorted(order) != sorted(robot.joints):
            raise AvatarError(f"joints must name each of these once: {', '.join(robot.joints)}")
        if len(topics) != len(robot.arms) and (len(topics) > 1 or output == "pose"):
            raise AvatarError(f"topics needs one for each arm: {sides}")
        if links and (len(links) != len(robot.arms) or not set(links) <= set(robot.tree.links)):
            raise AvatarError(f"pose_links needs a link of the robot for each arm: {sides}")
        groups = [arm.joints for arm in robot.arms] if len(topics) > 1 else [robot.joints]
        self._stated = [
            Route(output, node.resolve_topic_name(topic), tuple(j for j in order if j in group), link=link)
            for topic, group, link in zip(topics, groups, links or [""] * len(topics), strict=False)
        ]
        self._managers, self._servos = Managers(node), Servos(node, robot.tree)

    def routes(self) -> list[Route]:
        """As the graph now is. Raises with the reason if the arms cannot be driven."""
        if self._output in ("simulator", "joint_state"):
            return self._stated
        controllers = self._managers.controllers()
        ours = [each for each in controllers if not set(each.joints).isdisjoint(self._robot.joints)]
        if self._output == "pose":
            arms = [
                route._replace(link=route.link or self._servos.link(route.topic) or arm.tip)
                for route, arm in zip(self._stated, self._robot.arms, strict=True)
            ]
            used = [] if _shared_joints(ours) else ours
        else:
            arms, used = self._check(controllers) if self._given or not controllers else self._find(ours)
            self._check_cover(arms)
        twins = {each.manager for each in ours} - {each.manager for each in used}
        return arms + self._grippers([each for each in controllers if each.manager not in twins])

    def _find(self, ours: Sequence[Controller]) -> tuple[list[Route], list[Controller]]:
        if shared := _shared_joints(ours):
            raise AvatarError(f"several controller managers have {shared[0]}: say which with topics")
        used = [each for each in ours if each.active and each.kind == self._output]
        if not used:
            states = ", ".join(f"{each.name} is {_state(each)}" for each in ours)
            raise AvatarError(
                f"no {self._output} controller is active for this robot{states and '; '}{states}"
            )
        return [_route(each) for each in used], used

    def _check(self, controllers: Sequence[Controller]) -> tuple[list[Route], list[Controller]]:
        routes, used = [], []
        for route in self._stated:
            names = {route.topic.rpartition("/")[0], *listeners(self._node, route.topic)}
            found = next((each for each in controllers if each.name in names), None)
            if found and (not found.active or found.kind not in ("", self._output)):
                raise AvatarError(f"{found.name} is {_state(found)}")
            if not found and self._managers.silent:
                raise AvatarError(f"{self._managers.silent[0]} has not yet listed its controllers")
            used += [found] if found else []
            routes.append(
                route._replace(joints=found.joints, rate=found.rate) if found and found.kind else route
            )
        return routes, used

    def _check_cover(self, routes: Sequence[Route]) -> None:
        covered = {joint for route in routes for joint in route.joints}
        if missing := [joint for joint in self._robot.joints if joint not in covered]:
            raise AvatarError(f"no active {self._output} controller commands {', '.join(missing)}")

    def _grippers(self, controllers: Sequence[Controller]) -> list[Route]:
        fingers = {joint for gripper in self._robot.grippers for joint in gripper}
        return [
            _route(each)
            for each in controllers
            if each.active and each.kind in OUTLETS
            if fingers.intersection(each.joints) and set(each.joints).isdisjoint(self._robot.joints)
        ]


def _route(controller: Controller) -> Route:
    return Route(controller.kind, controller.topic, controller.joints, controller.rate)


def _shared_joints(controllers: Sequence[Controller]) -> list[str]:
    """Those of the same name under two managers, as two robots of one make have."""
    pairs = dict.fromkeys((joint, each.manager) for each in controllers for joint in each.joints)
    return [joint for joint, count in Counter(joint for joint, _ in pairs).items() if count > 1]


def _state(controller: Controller) -> str:
    if not controller.active:
        return "not active"
    if controller.kind == "other motion":
        return "one that takes velocities or efforts"
    return f"a {controller.kind} controller" if controller.kind else "of no standard type"
