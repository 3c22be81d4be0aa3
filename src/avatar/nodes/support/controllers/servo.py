"""Which link MoveIt Servo takes a pose for: the last of its planning group, which is seldom the tool."""

from xml.etree import ElementTree

from avatar.core.errors import AvatarError
from avatar.kinematics.tree import Tree
from avatar.nodes.support.controllers.asking import RemoteParameters, listeners
from avatar.nodes.support.node import AvatarNode

_ASKED = ("moveit_servo.move_group_name", "moveit_servo.active_subgroup", "robot_description_semantic")


class Servos:
    """Asks whatever listens for poses."""

    def __init__(self, node: AvatarNode, tree: Tree) -> None:
        self._node, self._tree = node, tree
        self._questions: dict[str, RemoteParameters] = {}

    def link(self, topic: str) -> str:
        """That of the Servo that listens on `topic`, or nothing if no Servo does."""
        for other in listeners(self._node, topic):
            if other not in self._questions:
                self._questions[other] = RemoteParameters(self._node, other, _ASKED, once=False)
            values = self._questions[other].values()
            if values and values[0]:
                group, subgroup, semantic = values
                return last_link(self._tree, semantic or "", subgroup or group)
            # Only the topic's owner must answer. A recorder that starts to listen is no reason to stop.
            if not values and topic.startswith(f"{other}/") and self._questions[other].offered:
                raise AvatarError(f"{other} has not said which link it drives")
        return ""


def last_link(tree: Tree, semantic: str, group: str) -> str:
    """Of `group`, in the SRDF text `semantic`."""
    try:
        groups = {each.get("name"): each for each in ElementTree.fromstring(semantic).findall("group")}
    except ElementTree.ParseError:
        groups = {}
    children = {joint.name: joint.child for joint in tree.edges}
    names, links = [group], set()
    for name in names:  # which grows by each subgroup
        for member in groups.get(name, ()):
            own = member.get("tip_link") or member.get("name", "")
            if member.tag != "group":
                links.add(children.get(own) if member.tag == "joint" else own)
            elif own not in names:
                names.append(own)
    known = [link for link in tree.links if link in links]
    if not known:
        raise AvatarError(f"found no link of this robot in Servo's group {group}: give pose_links")
    return max(known, key=lambda link: len(tree.path(link)))
