"""What the arm network sees and what its outputs mean. Training and inference share this code.

Everything is in arm space, and lengths are shares of the arm's, so one network serves both arms of
people of any size.
"""

import math

import numpy as np

from avatar.body.arm_space import Size, handedness, pose_to_arm, relaxed_shoulder
from avatar.core.jit import State, kernel
from avatar.core.types import Array
from avatar.elbow.history import SPANS, follow, renewal, trail_field
from avatar.elbow.network import Floats
from avatar.geometry import Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec

MEMORY = np.dtype(
    [
        trail_field("trails", 3),
        ("thumb", float, 3),
        ("still_at", float, (2, 3)),
        ("longest", float),
        ("age", float),
    ]
)
"""What one arm's features remember."""

FINGERS, GRAVITY, _REACHED, SIDE, _TRAILS = 0, 15, 25, 28, 29
"""Where, among the inputs, the hand's x axis, the world's z axis, past reach and the arm's side are."""
INPUTS = _TRAILS + 9 * len(SPANS)
HISTORY = [*range(_REACHED, SIDE), *range(_TRAILS, INPUTS)]
"""The inputs that tell of earlier frames."""
OUTPUTS = 12
"""The forearm's direction from the wrist, plus the hand's x axis (3); the shoulder's shift (3); and the
elbow's uncertainty, as the logarithms of a Cholesky factor's diagonal (3) and its shears (3)."""

SHIFT_UNIT, SPREAD_UNIT = 0.1, 0.03
"""The shoulder's shift is in tenths of the arm's length, and the uncertainty in units of 3 cm."""
NINETY_PERCENT = 6.251
"""The squared Mahalanobis distance that holds 90% of elbows: a chi-squared with three degrees of freedom."""


@kernel
def arm_inputs(
    memory: State,
    chest: Array,
    hand: Array,
    side: int,
    guessed_chest: bool,
    size: Size,
    dt: float,
    out: Floats,
) -> None:
    """Fill `out` for one arm, given the world poses of the chest and that hand."""
    width, upper, fore = size
    length = upper + fore
    wrist, R_chest_hand = pose_to_arm(chest, side, hand)
    reach = vec.scale(vec.sub(wrist, relaxed_shoulder(size)), 1.0 / length)
    line, distance = vec.unit(reach), min(vec.norm(reach), 1.2)
    reach = vec.scale(line, distance)
    fingers = quat.rotate(R_chest_hand, vec.X)
    thumb = _steady_thumb(memory, wrist, fingers, quat.rotate(R_chest_hand, vec.Y), dt)
    upper_arm = vec.along(reach, fingers, -fore / length)  # if the wrist were straight

    vec.store(out, fingers, FINGERS)
    vec.store(out, thumb, 3)
    vec.store(out, vec.cross(fingers, thumb), 6)
    vec.store(out, vec.scale(reach, 2.0), 9)
    vec.store(out, vec.unit(upper_arm), 12)
    vec.store(out, vec.mirror(quat.unrotate(quat.load(chest), vec.Z), handedness(side)), GRAVITY)
    out[18] = 4.0 * (distance - 0.8)
    out[19] = math.tanh(12.0 * (distance - 0.96))
    out[20] = 8.0 * (vec.norm(upper_arm) - upper / length)
    out[21] = 2.0 * vec.dot(fingers, line) - 1.0
    out[22] = 20.0 * (upper / length - 0.52)
    out[23] = 5.0 * (width / length - 0.35)
    out[24] = 1.0 if guessed_chest else 0.0

    # The longest reach so far tells how long the arm really is.
    fresh = math.isinf(dt)
    memory.age = 0.0 if fresh else memory.age + dt
    memory.longest = distance if fresh else max(distance, memory.longest - 0.001 * dt)
    out[_REACHED] = math.tanh(12.0 * (memory.longest - 0.98))
    out[_REACHED + 1] = math.tanh(12.0 * (memory.longest - distance))
    out[_REACHED + 2] = math.tanh(0.3 * memory.age)
    out[SIDE] = handedness(side)

    for i, signal in enumerate((vec.scale(reach, 2.0), fingers, thumb)):
        follow(memory.trails[i], signal, dt)
        for span in range(len(SPANS)):
            vec.store(out, vec.load(memory.trails[i, span]), _TRAILS + 3 * (i * len(SPANS) + span))


@kernel
def _steady_thumb(memory: State, wrist: Vec, fingers: Vec, thumb: Vec, dt: float) -> Vec:
    """The hand's y axis, held while the hand does nothing but roll, so that rolling rocks no elbow."""
    moved = 0.0
    points = (wrist, vec.scale(fingers, 0.1))
    for i in range(2):
        moved += vec.norm(vec.sub(points[i], vec.load(memory.still_at[i])))
    share = renewal(moved, dt)
    for i in range(2):
        vec.store(memory.still_at[i], vec.lerp(vec.load(memory.still_at[i]), points[i], share))
    thumb = vec.perpendicular(fingers, vec.lerp(vec.load(memory.thumb), thumb, share))
    vec.store(memory.thumb, thumb)
    return thumb


@kernel
def predicted_arm(inputs: Floats, outputs: Floats, wrist: Vec, size: Size) -> tuple[Vec, Vec]:
    """The shoulder and the elbow."""
    forearm = vec.unit(vec.sub(widen(outputs, 0), widen(inputs, FINGERS)))
    shoulder = vec.along(relaxed_shoulder(size), widen(outputs, 3), SHIFT_UNIT * (size[1] + size[2]))
    return shoulder, vec.along(wrist, forearm, size[2])


@kernel
def predicted_spread(outputs: Floats) -> tuple[Vec, Vec, Vec]:
    """Three vectors whose outer products add up to the elbow's covariance."""
    x, y, z = widen(outputs, 6)
    yx, zx, zy = widen(outputs, 9)
    return (
        vec.scale((1.0, yx, zx), SPREAD_UNIT * math.exp(min(x, 3.0))),
        vec.scale((0.0, 1.0, zy), SPREAD_UNIT * math.exp(min(y, 3.0))),
        vec.scale(vec.Z, SPREAD_UNIT * math.exp(min(z, 3.0))),
    )


@kernel
def widen(row: Floats, at: int) -> Vec:
    """Three of a network's numbers, in double precision."""
    return (np.float64(row[at]), np.float64(row[at + 1]), np.float64(row[at + 2]))
