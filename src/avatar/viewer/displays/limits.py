"""The range of each limited joint, drawn round it."""

import numpy as np

from avatar.body.limit_outlines import BEYOND, WITHIN, LimitOutlines
from avatar.core.user import User
from avatar.geometry.poses import compose
from avatar.pipeline import JOINTS, Poses
from avatar.viewer.stage import Stage, place

_WIRE = 0.003  # m


class LimitsDisplay:
    """A green cage for each joint, which turns red while the joint is beyond its limit."""

    def __init__(self, stage: Stage, user: User) -> None:
        self._outlines = LimitOutlines(user)
        self._cages = {
            (joint, valid): stage.scene.add_line_segments(
                f"/limits/{joint}_{'within' if valid else 'beyond'}",
                segments,
                (255 * np.array(WITHIN if valid else BEYOND)).astype(np.uint8),
                thickness=_WIRE,
                visible=False,
            )
            for joint, segments in self._outlines.segments.items()
            for valid in (True, False)
        }

    def update(self, poses: Poses) -> None:
        """Draw one frame."""
        for joint, (T_chest_outline, valid) in self._outlines.place(
            dict(zip(JOINTS, poses.joints, strict=True))
        ).items():
            place(self._cages[joint, valid], compose(poses.root, T_chest_outline))
            self._cages[joint, valid].visible, self._cages[joint, not valid].visible = True, False

    def remove(self) -> None:
        """Leave the page."""
        for cage in self._cages.values():
            cage.remove()
