"""What a URDF says, as plain values. Poses are `x y z qx qy qz qw`, in metres."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from transforms3d.euler import euler2quat

from avatar.core.types import Array
from avatar.geometry import Vec
from avatar.geometry.poses import IDENTITY

Pose = tuple[float, ...]


def pose_from_rpy(position: Sequence[float], rpy: Sequence[float]) -> Pose:
    """The pose that a URDF's `xyz` and `rpy` mean: roll, pitch and yaw in rad, about fixed axes."""
    w, x, y, z = euler2quat(*rpy).tolist()
    return (*position, x, y, z, w)


@dataclass(frozen=True)
class Shape:
    """One visual or collision element.

    Attributes:
        kind: `box`, `cylinder`, `capsule`, `sphere` or `mesh`. Cylinders and capsules lie along z.
        size: A box's sides; a cylinder's or capsule's radius and length; a sphere's radius; a mesh's scale.
        origin: `T_link_shape`.
        mesh: A mesh's file, or None if it cannot be found.
        rgba: From 0 to 1, or None if the URDF gives no colour.
    """

    kind: str
    size: tuple[float, ...]
    origin: Pose = IDENTITY
    mesh: Path | None = None
    rgba: tuple[float, ...] | None = None


@dataclass(frozen=True, eq=False)
class Link:
    """A rigid part. `centre` is `T_link_mass`, and `inertia` `(3, 3)` is in that frame, in kg m²."""

    name: str
    mass: float = 0.0
    centre: Pose = IDENTITY
    inertia: Array = field(default_factory=lambda: np.zeros((3, 3)))
    visuals: tuple[Shape, ...] = ()
    collisions: tuple[Shape, ...] = ()


@dataclass(frozen=True)
class Joint:
    """How a link hangs from its parent. A limit that the URDF leaves out is infinite.

    Attributes:
        kind: `revolute` (continuous joints too), `prismatic` or `fixed`.
        origin: `T_parent_child` with the joint at zero.
        axis: A unit vector in the child's frame.
        mimic: If set, this joint's value is `multiplier` times that joint's, plus `offset`.
        soft_lower, soft_upper: The limits of its `<safety_controller>`, which the robot's driver enforces.
    """

    name: str
    kind: str
    parent: str
    child: str
    origin: Pose = IDENTITY
    axis: Vec = (1.0, 0.0, 0.0)
    lower: float = -math.inf
    upper: float = math.inf
    speed: float = math.inf
    effort: float = math.inf
    mimic: str | None = None
    multiplier: float = 1.0
    offset: float = 0.0
    soft_lower: float = -math.inf
    soft_upper: float = math.inf

    @property
    def driver(self) -> str:
        """The independent joint that moves this one."""
        return self.mimic or self.name

    def following(self, leader: "Joint") -> "Joint":
        """This mimic of `leader`, as a mimic of the joint that moves `leader`."""
        offset = self.multiplier * leader.offset + self.offset
        return replace(
            self, mimic=leader.driver, multiplier=self.multiplier * leader.multiplier, offset=offset
        )

    def softened(self) -> "Joint":
        """This joint within its soft limits, unless they leave it no room, as unfilled ones do."""
        lower, upper = max(self.lower, self.soft_lower), min(self.upper, self.soft_upper)
        return replace(self, lower=lower, upper=upper) if lower < upper else self

    def prefixed(self, prefix: str) -> "Joint":
        """This joint in a tree whose names all start with `prefix`."""
        name, parent, child = (prefix + each for each in (self.name, self.parent, self.child))
        return replace(self, name=name, parent=parent, child=child, mimic=self.mimic and prefix + self.mimic)
