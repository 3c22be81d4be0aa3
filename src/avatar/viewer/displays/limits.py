"""The range of each limited joint, drawn round it."""

from avatar.body.limit_outlines import BEYOND, WITHIN, LimitOutlines
from avatar.core.user import User
from avatar.geometry.poses import compose
from avatar.kinematics.meshes import to_colour
from avatar.pipeline import JOINTS, Poses
from avatar.viewer.stage import Stage, place

_WIRE = 0.003  # m
_COLOURS = {True: to_colour(WITHIN), False: to_colour(BEYOND)}


class LimitsDisplay:
    """A green cage for each joint, which turns red while the joint is beyond its limit."""

    def __init__(self, stage: Stage, user: User) -> None:
        self._outlines = LimitOutlines(user)
        stage.hud.explain(_COLOURS[True], "A cage: where an upper arm, a hand or the head can point")
        stage.hud.explain(_COLOURS[False], "A cage whose joint is beyond its limit, in direction or twist")
        self._cages = {
            (joint, valid): stage.scene.add_line_segments(
                f"/limits/{joint}_{'within' if valid else 'beyond'}",
                segments,
                _COLOURS[valid],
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
