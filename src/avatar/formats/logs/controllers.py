"""From a hand-held controller's pose to the wrist's, for logs that do not say which of them they hold."""

from collections.abc import Collection

import numpy as np

from avatar.core.roles import HAND, HEAD
from avatar.core.types import Array
from avatar.formats.logs.names import CONTROLLERS
from avatar.formats.logs.posture import axes_of, unit

WRISTS = {
    "grips": (-0.046, -0.02, 0.066, 90.0, 55.0),
    "vive": (-0.168, -0.02, 0.047, 90.0, 35.0),
    "aim": (-0.12, -0.02, -0.01, 90.0, 10.0),
}
"""The right wrist in a controller's frame: x, y and z in metres, then roll and pitch in degrees.

They are for OpenXR's grip pose, for SteamVR's pose, and for one that points like a ray, as Oculus's does.
"""

_SHOULDER = np.array([-0.09, 0.18, -0.2])  # Metres from the eyes to the left shoulder.
_ELBOW = np.array([-0.3, 0.5, -1.0])  # The way in which a left elbow usually sticks out.
_ARM, _STRAIGHTEST = 0.62, 0.98  # Metres from shoulder to fist, and the share of it that people reach.
# Degrees up from palm-down. Hands average 90 and controllers 0, give or take 30; but hands on a table, 20.
_HALF_TURNED, _PALM_DOWN = 45.0, 0.0
_LEAST_ROLL = -135.0  # Degrees. The turn is cut opposite the middle of hands and controllers.
_COCKED = 25.0  # Degrees by which a controller points above the forearm, and hands seldom do for long.


def find_mounting(sample: Array, words: Collection[str]) -> str:
    """A key of `WRISTS`, or `none`, for frames in our units and axes whose hands' names have these `words`.

    A controller is level while the thumb is up, so it looks like a hand that stays palm-down and bent back.
    """
    seen = [side for side in (0, 1) if np.isfinite(sample[:, [HEAD, HAND + side], 0]).all(axis=1).any()]
    if not seen or "wrist" in words:
        return "none"
    pitches, rolls = np.transpose([_usual_angles(sample, side) for side in seen])
    rolls = (rolls - _LEAST_ROLL) % 360 + _LEAST_ROLL
    likely = not CONTROLLERS.isdisjoint(words) or pitches.min() > _COCKED
    if rolls.mean() > (_HALF_TURNED if likely else _PALM_DOWN):
        return "none"
    return min(WRISTS, key=lambda name: abs(WRISTS[name][-1] - pitches.mean()))


def move_to_wrists(frames: Array, mounting: str) -> None:
    """Change the hands of `frames` `(N, 8, 7)` from the controllers' poses to the wrists', in place."""
    from avatar.geometry.poses import compose

    x, y, z, roll, pitch = WRISTS[mounting]
    for side, sign in enumerate((-1, 1)):
        roll_half, pitch_half = np.radians([sign * roll, pitch]) / 2
        rolled = (0, 0, 0, np.sin(roll_half), 0, 0, np.cos(roll_half))
        T_controller_wrist = compose((x, sign * y, z, 0, np.sin(pitch_half), 0, np.cos(pitch_half)), rolled)
        frames[:, HAND + side] = compose(frames[:, HAND + side], T_controller_wrist)


def _usual_angles(sample: Array, side: int) -> tuple[float, float]:
    """Degrees by which the hand points above a rule-of-thumb forearm, and is rolled up from palm-down."""
    head, hand, mirror = sample[:, HEAD], sample[:, HAND + side], np.array([1, 1 - 2 * side, 1])
    left, up = unit(axes_of(head)[1] * (1, 1, 0)), np.array([0.0, 0.0, 1.0])
    R_torso_world = np.stack(np.broadcast_arrays(np.cross(left, up), left, up), axis=1)
    arm = hand[:, :3] - head[:, :3] - (_SHOULDER * mirror) @ R_torso_world
    line, pole = unit(arm), (_ELBOW * mirror) @ R_torso_world
    bend = unit(pole - (pole * line).sum(axis=1, keepdims=True) * line)
    cosine = np.minimum(np.linalg.norm(arm, axis=1, keepdims=True) / _ARM, _STRAIGHTEST)
    sine = np.sqrt(1 - cosine**2)
    forearm, inside = (
        np.nan_to_num((axes_of(hand) * direction).sum(axis=-1)).sum(axis=1) * mirror
        for direction in (cosine * line - sine * bend, -sine * line - cosine * bend)
    )
    return np.degrees(np.arctan2(-forearm[2], forearm[0])), np.degrees(np.arctan2(-inside[1], inside[2]))
