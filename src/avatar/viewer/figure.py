"""Any URDF, drawn and posed."""

from collections.abc import Iterable

import numpy as np
import viser
from numpy.typing import ArrayLike

from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import IDENTITY
from avatar.kinematics.description import Shape
from avatar.kinematics.meshes import Colour, Mesh, merge, shape_meshes
from avatar.kinematics.tree import Tree
from avatar.viewer.stage import Stage, place

_STICK_RADIUS = 0.02  # of the robot's size
_THINNEST_STICK = 0.002  # m, for a tree whose links all start at one point
_KNOB, _KNOB_RGBA = 1.5, (0.25, 0.3, 0.35, 1.0)  # the ball at a stick's joint, in stick radii


class Figure:
    """A tree's links, drawn under the scene path `name`.

    A link whose meshes cannot be read is drawn from its collision shapes or, failing that, as sticks to
    its children. So is every link of a URDF that has no visuals.

    Args:
        colour: Replaces the URDF's colours.
        opacity: From 0 to 1; solid by default.

    Attributes:
        links: The viser node of each link that is drawn, by name.
    """

    def __init__(
        self, stage: Stage, name: str, tree: Tree, colour: Colour | None = None, opacity: float | None = None
    ) -> None:
        self.tree = tree
        self.links: dict[str, viser.FrameHandle] = {}
        self._root = stage.scene.add_frame(name, show_axes=False)
        bare = not any(part.visuals for part in tree.parts)
        for index, part in enumerate(tree.parts):
            meshes = _meshes(part.visuals)
            if not meshes and (bare or part.visuals):
                meshes = _meshes(part.collisions) or _meshes(_sticks(tree, part.name))
            if colour is not None:
                meshes = [mesh._replace(colour=colour) for mesh in meshes]
            if meshes:
                self.links[part.name] = draw(stage, f"{name}/{index}", meshes, opacity)
        self.pose(tree.neutral)

    @property
    def visible(self) -> bool:
        """Whether the figure is shown."""
        return self._root.visible

    @visible.setter
    def visible(self, visible: bool) -> None:
        self._root.visible = visible

    def pose(self, q: ArrayLike, root: ArrayLike = IDENTITY, spread: float = 1.0) -> None:
        """Show a configuration.

        Args:
            q: `(joints,)` in radians or metres, in the order of `tree.joints`.
            root: `(7,)` the root link's pose `x y z qx qy qz qw` in the frame of the figure's scene path.
            spread: Multiplies each link's distance from the root. Its meshes keep their size.
        """
        poses = self.tree.poses(q, root)
        poses[:, :3] += (spread - 1.0) * (poses[:, :3] - np.asarray(root)[:3])
        for link, handle in self.links.items():
            place(handle, poses[self.tree.index(link)])

    def remove(self) -> None:
        """Take the figure off the page."""
        self._root.remove()


def draw(
    stage: Stage, name: str, meshes: list[Mesh], opacity: float | None = None, shaded: bool = False
) -> viser.FrameHandle:
    """Add one rigid thing to the scene, and return the node that moves it. Shadows fall on a `shaded` one."""
    handle = stage.scene.add_frame(name, show_axes=False)
    for number, mesh in enumerate(merge(meshes)):
        stage.scene.add_mesh_simple(
            f"{name}/{number}",
            mesh.vertices,
            mesh.faces,
            color=mesh.colour,
            opacity=opacity,
            flat_shading=mesh.flat,
            cast_shadow=opacity is None,
            receive_shadow=shaded,
        )
    return handle


def _meshes(shapes: Iterable[Shape]) -> list[Mesh]:
    return [mesh for shape in shapes for mesh in shape_meshes(shape)]


def _sticks(tree: Tree, link: str) -> list[Shape]:
    radius = max(
        _STICK_RADIUS * float(np.linalg.norm(tree.poses(tree.neutral)[:, :3], axis=1).max()), _THINNEST_STICK
    )
    shapes = [Shape("sphere", (_KNOB * radius,), rgba=_KNOB_RGBA)]
    for joint in tree.edges:
        end = vec.load(np.array(joint.origin))
        if joint.parent == link and any(end):
            origin = (*vec.scale(end, 0.5), *quat.between(vec.Z, vec.unit(end)))
            shapes.append(Shape("capsule", (radius, vec.norm(end)), origin))
    return shapes
