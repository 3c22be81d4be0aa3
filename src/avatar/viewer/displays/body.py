"""The mannequin, and the scene that it walks in."""

import numpy as np

from avatar.body.description import body_urdf
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry.poses import compose, invert, transform
from avatar.kinematics.meshes import shape_meshes
from avatar.kinematics.tree import Tree
from avatar.pipeline import JOINTS, Poses
from avatar.scene.world import Scene
from avatar.trackers.overlay import Overlay
from avatar.viewer.figure import Figure, draw
from avatar.viewer.stage import SCENERY, Stage, place

TRUTH, _TRUTH_OPACITY = (255, 140, 20), 0.6
_TRUTH_RADIUS = 0.027  # of the person's height, so that the ball shows through the elbow
_REBUILD = 0.015  # metres by which a learnt size changes before its meshes do; the joints move at once
_UNKNOWN = np.full((2, 3), np.nan)
_HEAD_LINKS = ("head", "head_pitch_link", "neck", "neck_top")


class BodyDisplay:
    """The solved body, with a see-through ball at each true elbow."""

    def __init__(self, stage: Stage, user: User, name: str = "/body") -> None:
        self.user, self._stage, self._name = user, stage, name
        self._build(user)

    def _build(self, user: User) -> None:
        stage, name, self._drawn = self._stage, self._name, user
        self._figure = Figure(stage, name, Tree.from_text(body_urdf(user)))
        self._columns = [JOINTS.index(joint) for joint in self._figure.tree.joints]
        self._balls = [
            stage.scene.add_icosphere(
                f"{name}/true_elbow_{side}",
                _TRUTH_RADIUS * user.height,
                color=TRUTH,
                opacity=_TRUTH_OPACITY,
                cast_shadow=False,
            )
            for side in range(2)
        ]

    def update(self, poses: Poses, true_elbows: Array = _UNKNOWN, from_the_eyes: bool = False) -> None:
        """Draw `poses`, and those of `true_elbows` `(2, 3)` that are not NaN."""
        spread = 1.0
        if (size := poses.targets.size) is not None:
            if np.linalg.norm(size - self._drawn.size) > _REBUILD:
                self.remove()
                self._build(self.user.resized(size.tolist()))
            spread = size[1:].sum() / sum(self._drawn.size[1:])
        self._figure.pose(poses.joints[self._columns], poses.root, spread)
        for link in _HEAD_LINKS:
            self._figure.links[link].visible = not from_the_eyes
        for ball, elbow in zip(self._balls, true_elbows, strict=True):
            ball.visible = bool(np.isfinite(elbow).all())
            if ball.visible:
                ball.position = elbow

    def remove(self) -> None:
        """Take the body off the page."""
        self._figure.remove()


class SceneDisplay:
    """The scene's objects, and a floor that never ends."""

    def __init__(self, stage: Stage, scene: Scene) -> None:
        self._stage, self._scene = stage, scene
        self._parts = [shape_meshes(item.shape) for item in scene.props.items]
        self._handles = [draw(stage, f"{SCENERY}/object_{n}", meshes) for n, meshes in enumerate(self._parts)]
        self._drawn = np.full_like(scene.props.poses, np.nan)

    def update(self, poses: Poses) -> None:
        """Draw the scene as it is from the avatar's world frame."""
        place(self._stage.scenery, invert(self._scene.T_scene_world))
        # Whole metres, which the pattern repeats in.
        self._stage.set_floor(np.round(transform(self._scene.T_scene_world, poses.root[:3])) * (1, 1, 0))
        objects = self._scene.props.poses
        for index in np.flatnonzero((objects != self._drawn).any(axis=1)):
            place(self._handles[index], objects[index])
        self._drawn[:] = objects

    def overlay(self) -> Overlay:
        """The objects, for a headset."""
        poses = compose(invert(self._scene.T_scene_world), self._scene.props.poses)
        return Overlay(parts=self._parts, poses=poses, walking=True)
