"""The whole body: its URDF, its lengths, and what a person's joints can do."""

from collections.abc import Mapping
from copy import copy
from functools import cache, cached_property, lru_cache

import numpy as np
import yaml

from avatar.core.types import Array
from avatar.kinematics.source import urdf_source
from avatar.kinematics.tree import Tree
from avatar.resources import resource

ROOT = 6
"""How many of the tree's joints place the pelvis. A *posture* is the pelvis's pose, then the other joints."""

# Each length in metres for a person of 1.72 m, the link that it places, and along which of its parent's axes.
_LENGTHS = {
    "shoulder": (0.1858, "shoulder", 0),
    "upper_arm": (0.2958, "elbow", 0),
    "forearm": (0.258, "wrist_deviation_link", 0),
    "hip": (0.088, "hip_flexion_link", 1),
    "lumbar": (0.09, "lumbar_flexion_link", 2),
    "abdomen": (0.16, "thoracic_flexion_link", 2),
    "thorax": (0.235, "chest", 2),
    "thigh": (0.415, "knee", 2),
    "shank": (0.41, "ankle_flexion_link", 2),
    "foot": (0.14, "toes", 0),
}
USUAL_LENGTHS = {name: length for name, (length, _, _) in _LENGTHS.items()}
_LIMB_TOPS = (
    "neck_roll_link",
    "left_collar_forward_link",
    "right_collar_forward_link",
    "left_hip_flexion_link",
    "right_hip_flexion_link",
)
LIMBS = len(_LIMB_TOPS) + 1
"""The trunk is limb 0."""


def unsided(name: str) -> str:
    """The name of a link or joint without `left_` or `right_`."""
    return name.removeprefix("left_").removeprefix("right_")


def whole_body_urdf(lengths: Mapping[str, float], prefix: str = "") -> str:
    """The URDF text of the whole body. `prefix` goes before each link's name, but no joint's."""
    return _expanded(("prefix", prefix), *((name, repr(float(lengths[name]))) for name in USUAL_LENGTHS))


@lru_cache(maxsize=8)
def _expanded(*arguments: tuple[str, str]) -> str:
    return str(urdf_source(resource("urdf/whole_body.urdf.xacro"), dict(arguments)))


class Body:
    """The tree that the solver moves, with a floating root.

    Attributes:
        whole: The URDF's own tree, for display and output.
        tree: The same on six root joints, and without the links that only hold masses.
        joints: The names of a posture's joints.
        lower, upper, rest, spread: `(joints,)`, from `config/whole_body.yaml`.
        limbs: `(links,)`, the limb of each link of `tree`.
    """

    def __init__(self, lengths: Mapping[str, float]) -> None:
        self.whole = Tree.from_text(whole_body_urdf(lengths))
        self.tree = self.whole.chain(*(part.name for part in self.whole.parts if not part.mass)).floating()
        self.joints = self.tree.joints[ROOT:]
        ranges = yaml.safe_load(resource("config/whole_body.yaml").read_text())["joints"]
        rows = np.array([ranges[unsided(joint)] for joint in self.joints])
        self.lower, self.upper, self.rest, self.spread = rows.T.copy()
        self.limbs = np.zeros(len(self.tree.links), np.int64)
        for link, name in enumerate(self.tree.links[1:], 1):
            parent = self.tree.table["parent"][link]
            self.limbs[link] = _LIMB_TOPS.index(name) + 1 if name in _LIMB_TOPS else self.limbs[parent]

    def poses(self, postures: Array, table: np.ndarray | None = None) -> Array:
        """`T_world_link` `(..., links, 7)` for the links of `tree`, optionally with another `table`."""
        tree = self.tree
        if table is not None:
            tree = copy(tree)
            tree.table = table
        q = np.concatenate([np.zeros((*postures.shape[:-1], ROOT)), postures[..., 7:]], axis=-1)
        return tree.poses(q, postures[..., :7])

    def configuration(self, postures: Array) -> Array:
        """The joints of `postures` `(..., 7 + joints)`, in the order that `whole` takes them."""
        return postures[..., [7 + self.joints.index(joint) for joint in self.whole.joints]]

    @cached_property
    def moved_by(self) -> np.ndarray:
        """`(links, links)`: whether the row's link is, or hangs from, the column's."""
        below = np.eye(len(self.tree.links), dtype=bool)
        for link, parent in enumerate(self.tree.table["parent"][1:], 1):
            below[link] |= below[parent]
        return below

    @cached_property
    def length_directions(self) -> Array:
        """`(lengths, links, 3)`: how each link's origin moves in its parent's frame as a length grows."""
        directions = np.zeros((len(_LENGTHS), len(self.tree.links), 3))
        for row, (_, placed, axis) in zip(directions, _LENGTHS.values(), strict=True):
            links = [link for link, name in enumerate(self.tree.links) if unsided(name) == placed]
            row[links, axis] = np.sign(self.tree.table["origin"][links, axis])
        return directions

    def inertias(self) -> Array:
        """`(6 + joints,)`: the diagonal of the mass matrix at rest, in kg or kg m²."""
        tree = self.whole.floating()
        q = tree.configuration(dict(zip(self.joints, self.rest, strict=True)))
        diagonal = np.zeros(len(q))
        for part in (part for part in tree.parts if part.mass):
            squares = tree.jacobian(q, part.name) ** 2
            diagonal += part.mass * squares[:3].sum(axis=0) + part.inertia[0, 0] * squares[3:].sum(axis=0)
        return diagonal[[tree.joints.index(joint) for joint in self.tree.joints]]


@cache
def usual_body() -> Body:
    """A person of 1.72 m."""
    return Body(USUAL_LENGTHS)
