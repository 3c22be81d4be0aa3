"""What a URDF says, as plain values. Poses are `x y z qx qy qz qw`, in metres."""

import math
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from avatar.core.types import Array
from avatar.geometry import Vec
from avatar.geometry.poses import IDENTITY

Pose = tuple[float, ...]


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

    @property
    def driver(self) -> str:
        """The independent joint that moves this one."""
        return self.mimic or self.name
