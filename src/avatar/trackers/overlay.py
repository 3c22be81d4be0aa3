"""What a tracked person is shown besides their own arms. The headset and the browser draw the same value."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from avatar.core.types import Array
from avatar.kinematics.meshes import Colour, Mesh

GREEN: Colour = (40, 200, 110)


class Ball(NamedTuple):
    """A target or mark: a position `(3,)` and a radius in metres, a colour from 0 to 255, and an opacity."""

    position: ArrayLike
    radius: float = 0.04
    colour: Colour = GREEN
    opacity: float = 1.0


@dataclass(frozen=True, eq=False)
class Overlay:
    """Places are in the user's calibrated world, and poses are `x y z qx qy qz qw`.

    Attributes:
        prompt: An instruction, which stays before the eyes.
        progress: From 0 to 1, for a bar under the prompt. NaN for none.
        balls: Targets and marks.
        parts: Rigid things, each as meshes in its own frame. They are sent again if this is another object.
        poses: `(parts, 7)`. NaN hides a part.
        board: `(7,)` the middle of the lower edge of a board, which is read looking along its x axis.
            It holds the images, the status and the choices.
        images: JPEG or PNG files' bytes, by the camera's name.
        status: A few lines about the robot and the task.
        engaged: Whether a robot is following the person.
        choices: Up to two commands, for the right and the left controller's upper button (B and Y).
        walking: Whether the buttons walk and grasp, with no robot about. Only then is a pinch a thumb button.
    """

    prompt: str = ""
    progress: float = math.nan
    balls: Sequence[Ball] = ()
    parts: Sequence[Sequence[Mesh]] = ()
    poses: Array = field(default_factory=lambda: np.empty((0, 7)))
    board: ArrayLike = (1.5, 0.0, 1.5, 0.0, 0.0, 0.0, 1.0)
    images: Mapping[str, bytes] = field(default_factory=dict)
    status: str = ""
    engaged: bool = False
    choices: tuple[str, ...] = ()
    walking: bool = False
