"""The kinematic tree that the body, robots and markers share."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.geometry import vector as vec
from avatar.geometry.poses import IDENTITY, compose, invert
from avatar.kinematics import motion
from avatar.kinematics.description import Joint, Link
from avatar.kinematics.mjcf import parse_mjcf
from avatar.kinematics.source import urdf_source
from avatar.kinematics.urdf import parse_urdf

_MJCF = re.compile(
    rb"(?:[^<]*<(?:\?[^>]*|!--(?:(?!-->).)*--)>)*[^<]*<mujoco[\s>]", re.DOTALL
)  # its root element
_KINDS = {"fixed": motion.FIXED, "revolute": motion.REVOLUTE, "prismatic": motion.PRISMATIC}


class Tree:
    """Links joined by joints. A configuration `q` has one value, in rad or m, for each of `joints`.

    Attributes:
        links: The links' names, root first and parents before children.
        parts: The `Link` of each: mass, visuals and collision shapes.
        edges: `edges[i]` is the `Joint` that carries link `i + 1`.
        joints: The names of the independent joints: neither fixed nor mimic.
        lower, upper, speed: `(joints,)` limits, infinite where there is none.
        table: The tree as the kernels in `motion` take it.
    """

    def __init__(
        self, name: str, parts: Sequence[Link], edges: Sequence[Joint], outside: Iterable[Joint] = ()
    ) -> None:
        """Use `from_file` or `from_text`. `outside` holds joints that `edges` mimic but do not include."""
        self.name, self.parts, self.edges = name, tuple(parts), tuple(edges)
        self.links = tuple(part.name for part in parts)
        self._indices = {link: index for index, link in enumerate(self.links)}
        self._known = {joint.name: joint for joint in (*outside, *edges)}
        self.moving = tuple(joint for joint in edges if joint.kind != "fixed")
        self.joints = tuple(dict.fromkeys(joint.driver for joint in self.moving))
        self._columns = {joint: column for column, joint in enumerate(self.joints)}
        rows = [(-1, motion.FIXED, -1, 1.0, 0.0, IDENTITY, vec.X), *map(self._row, edges)]
        self.table = np.array(rows, dtype=motion.ROW)
        self.lower, self.upper, self.speed = self._limits().T.copy()

    @classmethod
    def from_file(cls, path: str | PathLike[str], arguments: Mapping[str, str] | None = None) -> "Tree":
        """Read a URDF or MJCF file, or a xacro file with these `arguments`."""
        source = urdf_source(Path(path), arguments)
        if isinstance(source, bytes) and _MJCF.match(source):
            return cls(*parse_mjcf(Path(path)))
        return cls(*parse_urdf(source, Path(path)))

    @classmethod
    def from_text(cls, text: str) -> "Tree":
        """Read URDF text, such as a `robot_description`."""
        return cls(*parse_urdf(text, Path("URDF")))

    def _row(self, joint: Joint) -> tuple[object, ...]:
        column = -1 if joint.kind == "fixed" else self._columns[joint.driver]
        placement = (joint.multiplier, joint.offset, joint.origin, joint.axis)
        return (self.index(joint.parent), _KINDS[joint.kind], column, *placement)

    def _limits(self) -> Array:
        """`(joints, 3)`: each joint's own limits, tightened by those of the joints that mimic it."""
        leaders = (self._known[joint] for joint in self.joints)
        limits = np.array([(joint.lower, joint.upper, joint.speed) for joint in leaders]).reshape(-1, 3)
        for other in (joint for joint in self.moving if joint.mimic and joint.multiplier):
            row = limits[self._columns[other.driver]]
            low, high = sorted((end - other.offset) / other.multiplier for end in (other.lower, other.upper))
            # Many grippers give a reversed finger limits that would leave it no room at all.
            if max(row[0], low) < min(row[1], high):
                row[:2] = max(row[0], low), min(row[1], high)
            row[2] = min(row[2], other.speed / abs(other.multiplier))
        return limits

    @property
    def masses(self) -> Array:
        """`(links,)` in kg."""
        return np.array([part.mass for part in self.parts])

    @property
    def neutral(self) -> Array:
        """The configuration nearest to all zeros that the limits allow."""
        return np.clip(0.0, self.lower, self.upper)

    @property
    def span(self) -> tuple[Array, Array]:
        """Finite bounds that hold every distinct pose: the limits, cut down to one turn about `neutral`."""
        lower = np.maximum(self.lower, np.minimum(self.neutral - np.pi, self.upper - 2 * np.pi))
        return lower, np.minimum(self.upper, lower + 2 * np.pi)

    @property
    def middle(self) -> Array:
        """The configuration in the middle of `span`."""
        return np.mean(self.span, axis=0)

    def index(self, link: str) -> int:
        """The place of `link` in `links`."""
        if link not in self._indices:
            raise AvatarError(f"{self.name} has no link {link}. Its links are: {', '.join(self.links)}")
        return self._indices[link]

    def path(self, link: str) -> list[int]:
        """The indices of the links from the root to `link`, both included."""
        indices = [self.index(link)]
        while indices[-1] > 0:
            indices.append(int(self.table["parent"][indices[-1]]))
        return indices[::-1]

    def configuration(self, values: Mapping[str, ArrayLike]) -> Array:
        """`q` `(..., joints)` from values by name. Other names are ignored; missing joints are neutral."""
        columns = [values.get(joint, rest) for joint, rest in zip(self.joints, self.neutral, strict=True)]
        return np.stack(np.broadcast_arrays(*columns), axis=-1).astype(float)

    def values(self, q: ArrayLike) -> dict[str, Array]:
        """The value `(...)` of each moving joint by name, mimic ones included, for `q` `(..., joints)`."""
        own = dict(zip(self.joints, np.moveaxis(self._checked(q), -1, 0), strict=True))
        return own | {j.name: j.multiplier * own[j.mimic] + j.offset for j in self.moving if j.mimic}

    def poses(self, q: ArrayLike, root: ArrayLike = IDENTITY) -> Array:
        """`T_world_link` `(..., links, 7)` for `q` `(..., joints)` and the root's pose `(..., 7)`."""
        q = self._checked(q)
        out = np.empty((*q.shape[:-1], len(self.links), 7))
        out[..., 0, :] = root
        rows = out.reshape(-1, len(self.links), 7)
        motion.forward_rows(self.table, q.reshape(len(rows), len(self.joints)), rows)
        return out

    def pose(self, q: ArrayLike, link: str) -> Array:
        """`T_root_link` `(..., 7)`."""
        return self.poses(q)[..., self.index(link), :].copy()

    def jacobian(self, q: ArrayLike, link: str, point: ArrayLike = vec.ZERO) -> Array:
        """`(..., 6, joints)`: the velocity of `point` of `link`, then its angular one, in the root's axes."""
        q, point = self._checked(q), np.array(point, float)
        if point.shape != (3,):
            raise AvatarError(f"a point is x y z, but this one has shape {point.shape}")
        out = np.empty((*q.shape[:-1], 6, len(self.joints)))
        count = math.prod(q.shape[:-1])
        rows = (q.reshape(count, len(self.joints)), out.reshape(count, 6, len(self.joints)))
        motion.jacobian_rows(self.table, self.index(link), point, *rows)
        return out

    def _checked(self, q: ArrayLike) -> Array:
        values = np.array(q, dtype=float, order="C", ndmin=1)
        if values.shape[-1] != len(self.joints):
            raise AvatarError(
                f"expected a value for each of {', '.join(self.joints)}, but got {values.shape[-1]}"
            )
        return values

    def chain(self, *tips: str, base: str | None = None) -> "Tree":
        """The smallest tree that moves `tips` relative to `base`. Its other fixed links are merged away."""
        base = base or self.links[0]
        above = self.path(base)
        paths = [self.path(tip) for tip in tips]
        fork = max(set(above).intersection(*paths))
        if any(self.edges[index - 1].kind != "fixed" for index in above if index > fork):
            raise AvatarError(
                f"the base {base} must be above {' and '.join(tips)}, or fixed to a link that is"
            )
        rest = self.poses(self.neutral)
        anchors = {self.links[fork]: (base, compose(invert(rest[above[-1]]), rest[fork]))}
        parts, edges = [self.parts[above[-1]]], []
        for index in sorted({index for path in paths for index in path if index > fork}):
            joint = self.edges[index - 1]
            anchor, T_anchor_parent = anchors[joint.parent]
            origin = compose(T_anchor_parent, joint.origin)
            if joint.kind == "fixed" and (joint.child not in tips or joint.child == base):
                anchors[joint.child] = (anchor, origin)
            else:
                anchors[joint.child] = (joint.child, np.array(IDENTITY))
                parts.append(self.parts[index])
                edges.append(replace(joint, parent=anchor, origin=tuple(origin)))
        return Tree(self.name, parts, edges, self._known.values())

    def locked(self, joints: Collection[str]) -> "Tree":
        """This tree with `joints`, and any that mimic them, fixed at their neutral values."""
        joints = {joints} if isinstance(joints, str) else set(joints)
        if unknown := ", ".join(sorted(joints.difference(self.joints))):
            raise AvatarError(f"{self.name} has no free joint {unknown}. It has: {', '.join(self.joints)}")
        rest, edges = self.poses(self.neutral), list(self.edges)
        for index, joint in enumerate(edges):
            if joint.driver in joints:
                origin = compose(invert(rest[self.index(joint.parent)]), rest[index + 1])
                edges[index] = Joint(joint.name, "fixed", joint.parent, joint.child, tuple(origin))
        return Tree(self.name, self.parts, edges, self._known.values())

    def floating(self) -> "Tree":
        """This tree on six more joints, which come first in `q`: slides along x, y, z, then turns about them.

        They move the old root, now link 6, from the pose in `poses[0]`. To stay clear of gimbal lock,
        copy `poses[6]` there after each solve and zero the six values.
        """
        names = [f"floating_{axis}" for axis in ("x", "y", "z", "rx", "ry", "rz")]
        kinds, axes = ["prismatic"] * 3 + ["revolute"] * 3, [vec.X, vec.Y, vec.Z] * 2
        edges = [
            Joint(name, kind, name, child, axis=axis)
            for name, kind, child, axis in zip(names, kinds, [*names[1:], self.links[0]], axes, strict=True)
        ]
        return Tree(self.name, [*map(Link, names), *self.parts], [*edges, *self.edges], self._known.values())
