"""What the pipeline gives back. Results for many frames have one more, leading, axis."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from avatar.body.joints import JOINTS
from avatar.core.roles import CHEST, ELBOW, SHOULDER, SIDES
from avatar.core.types import Array
from avatar.geometry.poses import pose


@dataclass(eq=False, slots=True)
class Targets:
    """Where the body's parts should be.

    Attributes:
        frame: `(8, 7)` world poses in the order of `ROLES`. With the `correction` method, elbows and
            shoulders are NaN.
        tracked: `(8,)` True where the pose is a tracker's own in this frame; False where it is predicted,
            carried along or still blending back.
        covariance: `(2, 3, 3)` of each elbow's position in the world, in m².
        size: `(3,)` the shoulder, upper arm and forearm in metres, while they are being learnt; or None.
    """

    frame: Array
    tracked: NDArray[np.bool_]
    covariance: Array
    size: Array | None = None


@dataclass(eq=False, slots=True)
class Poses:
    """The solved body. Sides are in the order left, right.

    Attributes:
        time: Seconds.
        joints: Radians or metres, in the order of `JOINTS`.
        arms: `(3, 2, 3)` world positions of the shoulders, the elbows and the wrists.
        targets: What the IK correction aimed for.
    """

    time: float | Array
    joints: Array
    arms: Array
    targets: Targets

    @property
    def root(self) -> Array:
        """`(7,)` the world pose of the URDF's root link, the chest."""
        return self.targets.frame[..., CHEST, :]

    @property
    def shoulders(self) -> Array:
        """`(2, 3)` world positions."""
        return self.arms[..., 0, :, :]

    @property
    def elbows(self) -> Array:
        """`(2, 3)` world positions."""
        return self.arms[..., 1, :, :]

    @property
    def wrists(self) -> Array:
        """`(2, 3)` world positions."""
        return self.arms[..., 2, :, :]

    @property
    def tracked(self) -> NDArray[np.bool_]:
        """`(8,)` which roles of `frame` were really tracked."""
        return self.targets.tracked

    @property
    def frame(self) -> Array:
        """`(8, 7)` the targets' world poses, with the corrected elbows and shoulders, which are unrotated."""
        frame = self.targets.frame.copy()
        frame[..., ELBOW : ELBOW + 2, :] = pose(self.elbows)
        frame[..., SHOULDER : SHOULDER + 2, :] = pose(self.shoulders)
        return frame

    def columns(self) -> dict[str, Array]:
        """The columns of a pose CSV."""
        points = {
            f"{side}_{joint}_{axis}": self.arms[..., j, s, a]
            for s, side in enumerate(SIDES)
            for j, joint in enumerate(("shoulder", "elbow", "wrist"))
            for a, axis in enumerate("xyz")
        }
        fields = ("x", "y", "z", "qx", "qy", "qz", "qw")
        root = {f"root_{field}": self.root[..., i] for i, field in enumerate(fields)}
        joints = {name: self.joints[..., i] for i, name in enumerate(JOINTS)}
        return {"time": np.asarray(self.time), **points, **root, **joints}
