"""URDF text to links and joints."""

import math
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from avatar.core.errors import FileError
from avatar.kinematics.description import Joint, Link, Pose, Shape, pose_from_rpy
from avatar.kinematics.source import find_file

MAX_LINKS, MAX_ELEMENTS = 5000, 200_000

_LONGEST_MIMICRY = 32
_SHORTEST_AXIS = 1e-9
_ENDLESS = 1e12  # Exporters write 1e16 or the largest float for a limit that there is not.
_KINDS = {"revolute": "revolute", "continuous": "revolute", "prismatic": "prismatic", "fixed": "fixed"}
_SIZES = {
    "box": (("size", 3),),
    "cylinder": (("radius", 1), ("length", 1)),
    "capsule": (("radius", 1), ("length", 1)),
    "sphere": (("radius", 1),),
}


def parse_urdf(text: str | bytes, path: Path) -> tuple[str, list[Link], list[Joint]]:
    """The robot's name, links and joints. Parents come first, and joint `i` carries link `i + 1`.

    `path` is named in errors, and meshes are looked for near it.
    """
    return _Reader(text, path).read()


class _Reader:
    def __init__(self, text: str | bytes, path: Path) -> None:
        self.path = path
        self.lines: dict[Element, int] = {}
        # Without namespaces, as in ROS: many descriptions use a prefix that they never declare.
        parser, builder = expat.ParserCreate(), TreeBuilder()
        blank = len(text[: len(text) - len(text.lstrip()) + 1].splitlines()[1:])  # XML allows none first.

        def start(tag: str, attributes: dict[str, str]) -> None:
            self.lines[builder.start(tag, attributes)] = blank + parser.CurrentLineNumber
            if tag.startswith("xacro:"):
                cause = (
                    f"has <{tag}>, but only a file named *.xacro is expanded, since that runs its expressions"
                )
                raise FileError(path, cause, blank + parser.CurrentLineNumber)
            if len(self.lines) > MAX_ELEMENTS:
                raise FileError(path, f"a robot description may have at most {MAX_ELEMENTS:,} XML elements")

        parser.StartElementHandler, parser.EndElementHandler = start, builder.end
        try:
            parser.Parse(text.strip(), True)
        except expat.ExpatError as error:
            raise FileError(
                path, f"not XML: {expat.ErrorString(error.code)}", blank + error.lineno
            ) from error
        except (LookupError, ValueError) as error:
            raise FileError(path, f"not XML: {error}") from error
        self.robot = builder.close()
        self.materials = {material.get("name"): material for material in self.robot.findall("material")}

    def error(self, element: Element, cause: str) -> FileError:
        return FileError(self.path, cause, self.lines.get(element))

    def read(self) -> tuple[str, list[Link], list[Joint]]:
        links, self.joints = self.named("link"), self.named("joint")
        if self.robot.tag != "robot" or not 0 < len(links) <= MAX_LINKS or len(self.joints) > MAX_LINKS:
            raise self.error(self.robot, f"a URDF is a <robot> with 1 to {MAX_LINKS} links and joints")
        by_name = {name: self.joint(element, links) for name, element in self.joints.items()}
        root, joints = self.in_order(list(links), [self.driven(joint, by_name) for joint in by_name.values()])
        names = [root, *(joint.child for joint in joints)]
        return self.robot.get("name", "robot"), [self.link(links[name]) for name in names], joints

    def named(self, tag: str) -> dict[str, Element]:
        found: dict[str, Element] = {}
        for element in self.robot.findall(tag):
            name = element.get("name")
            if not name or name in found:
                raise self.error(
                    element, f"a second {tag} is named {name}" if name else f"a {tag} has no name"
                )
            found[name] = element
        return found

    def numbers(self, element: Element | None, key: str, count: int, default: Pose = ()) -> Pose:
        if element is None or (default and key not in element.attrib):
            return default
        text = element.get(key, "")
        try:
            values = tuple(x if abs(x) < _ENDLESS else x * math.inf for x in map(float, text.split()))
        except ValueError:
            values = ()
        if len(values) != count or not all(math.isfinite(x) or x in default for x in values):
            wanted = "a number" if count == 1 else f"{count} numbers"
            raise self.error(element, f'<{element.tag}> has {key}="{text}", but needs {wanted}')
        return values

    def number(self, element: Element | None, key: str, default: float) -> float:
        return self.numbers(element, key, 1, (default,))[0]

    def origin(self, element: Element) -> Pose:
        xyz, rpy = (self.numbers(element.find("origin"), key, 3, (0.0, 0.0, 0.0)) for key in ("xyz", "rpy"))
        return pose_from_rpy(xyz, rpy)

    def link(self, element: Element) -> Link:
        visuals, collisions = (
            tuple(filter(None, map(self.shape, element.findall(tag)))) for tag in ("visual", "collision")
        )
        link = Link(element.attrib["name"], visuals=visuals, collisions=collisions)
        inertial = element.find("inertial")
        if inertial is None:
            return link
        keys = (("ixx", "ixy", "ixz"), ("ixy", "iyy", "iyz"), ("ixz", "iyz", "izz"))
        inertia = np.array([[self.number(inertial.find("inertia"), key, 0.0) for key in row] for row in keys])
        mass = self.number(inertial.find("mass"), "value", 0.0)
        return replace(link, mass=mass, centre=self.origin(inertial), inertia=inertia)

    def shape(self, element: Element) -> Shape | None:
        form, material = element.find("geometry/*"), element.find("material")
        if form is None or form.tag not in (*_SIZES, "mesh"):
            return None
        if material is not None and material.find("color") is None:
            material = self.materials.get(material.get("name"))
        elif material is not None:
            self.materials.setdefault(material.get("name"), material)
        rgba = None if material is None else self.numbers(material.find("color"), "rgba", 4) or None
        if form.tag == "mesh":
            mesh = find_file(form.get("filename", ""), self.path.parent)
            return Shape(
                "mesh", self.numbers(form, "scale", 3, (1.0, 1.0, 1.0)), self.origin(element), mesh, rgba
            )
        size = tuple(x for key, count in _SIZES[form.tag] for x in self.numbers(form, key, count))
        return Shape(form.tag, size, self.origin(element), rgba=rgba)

    def joint(self, element: Element, links: dict[str, Element]) -> Joint:
        name, kind = element.attrib["name"], element.get("type", "")
        if kind not in _KINDS:
            raise self.error(element, f'joint {name} has type "{kind}", but must be {", ".join(_KINDS)}')
        parent, child = (
            next((end.get("link", "") for end in element.findall(tag)), "") for tag in ("parent", "child")
        )
        for end in (parent, child):
            if end not in links:
                raise self.error(element, f'joint {name} joins the link "{end}", which does not exist')
        joint = Joint(name, _KINDS[kind], parent, child, self.origin(element))
        return joint if kind == "fixed" else self.moving(element, joint)

    def moving(self, element: Element, joint: Joint) -> Joint:
        x, y, z = self.numbers(element.find("axis"), "xyz", 3, joint.axis)
        length = math.hypot(x, y, z)
        if length < _SHORTEST_AXIS:
            raise self.error(element, f"joint {joint.name} has an axis of zero length")
        limit, mimic = element.find("limit"), element.find("mimic")
        bounds = None if element.get("type") == "continuous" else limit
        lower, upper = self.number(bounds, "lower", -math.inf), self.number(bounds, "upper", math.inf)
        if lower > upper:
            raise self.error(
                element, f"joint {joint.name} has its lower limit {lower:g} above its upper {upper:g}"
            )
        # CAD exporters write zero for a speed or effort that nobody filled in.
        speed, effort = (abs(self.number(limit, key, math.inf)) or math.inf for key in ("velocity", "effort"))
        axis = (x / length, y / length, z / length)
        joint = replace(joint, axis=axis, lower=lower, upper=upper, speed=speed, effort=effort)
        safety = None if bounds is None else element.find("safety_controller")
        soft_lower = self.number(safety, "soft_lower_limit", -math.inf)
        joint = replace(
            joint, soft_lower=soft_lower, soft_upper=self.number(safety, "soft_upper_limit", math.inf)
        )
        if mimic is None:
            return joint
        multiplier, offset = self.number(mimic, "multiplier", 1.0), self.number(mimic, "offset", 0.0)
        return replace(joint, mimic=mimic.get("joint", ""), multiplier=multiplier, offset=offset)

    def driven(self, joint: Joint, joints: dict[str, Joint]) -> Joint:
        """`joint`, mimicking an independent joint directly if it mimics at all."""
        if joint.mimic is None:
            return joint
        for _ in range(_LONGEST_MIMICRY):
            leader = joints.get(joint.mimic or "")
            if leader is None:
                cause = f'joint {joint.name} mimics "{joint.mimic}", which does not exist'
                raise self.error(self.joints[joint.name], cause)
            if leader.kind == "fixed":
                return replace(joint, kind="fixed", mimic=None)
            if leader.mimic is None:
                return joint
            joint = joint.following(leader)
        raise self.error(
            self.joints[joint.name],
            f"joint {joint.name} mimics itself, or heads a row of over {_LONGEST_MIMICRY} mimic joints",
        )

    def in_order(self, links: list[str], joints: list[Joint]) -> tuple[str, list[Joint]]:
        """The root, and the joints depth first."""
        below: dict[str, list[Joint]] = {name: [] for name in links}
        roots = dict.fromkeys(links)
        for joint in joints:
            if joint.child not in roots:
                raise self.error(self.joints[joint.name], f"link {joint.child} has two parents")
            del roots[joint.child]
            below[joint.parent].append(joint)
        if len(roots) != 1:
            raise self.error(
                self.robot, f"one link must be the root, but found: {', '.join(roots) or 'none'}"
            )
        (root,) = roots
        ordered, pending = [], below[root][::-1]
        while pending:
            ordered.append(pending.pop())
            pending += below[ordered[-1].child][::-1]
        if len(ordered) < len(joints):
            raise self.error(self.robot, "some joints form a loop")
        return root, ordered
