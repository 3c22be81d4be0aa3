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

# Where each input starts in a row. Stored models depend on this order.
FINGERS, _THUMB, _BACK_OF_HAND = 0, 3, 6  # the hand's axes
_REACH = 9  # from the relaxed shoulder to the wrist
_UPPER_ARM = 12  # its direction, were the wrist straight
GRAVITY = 15  # the world's z axis
_DISTANCE, _STRAIGHTNESS = 18, 19  # the length of the reach, over its whole range and near its end
_MISFIT, _ALIGNMENT = 20, 21  # how badly a straight wrist fits the bones; the hand's cosine to the reach
_UPPER_SHARE, _WIDTH = 22, 23  # the person's build
_CHESTLESS = 24
_LONGEST, _SHORTFALL, _AGE = (
    25,
    26,
    27,
)  # the longest reach so far, how far this one is from it, and for how long
SIDE, _TRAILS = 28, 29
ESTIMATED = _TRAILS + 9 * len(SPANS)  # 1 for someone without a user file. It never changes, so callers set it
INPUTS = ESTIMATED + 1
HISTORY = [_LONGEST, _SHORTFALL, _AGE, *range(_TRAILS, ESTIMATED)]
"""The inputs that tell of earlier frames."""

FOREARM, SHIFT, LOG_SPREAD, SHEAR, OUTPUTS = 0, 3, 6, 9, 12
"""Where each output starts: the forearm's direction from the wrist, plus the hand's x axis; the shoulder's
shift; and the elbow's uncertainty, as the logarithms of a Cholesky factor's diagonal, and its shears."""

SHIFT_UNIT, SPREAD_UNIT = 0.1, 0.03
"""The shoulder's shift is in tenths of the arm's length, and the uncertainty in units of 3 cm."""
NINETY_PERCENT = 6.251
"""The squared Mahalanobis distance that holds 90% of elbows: a chi-squared with three degrees of freedom."""

Scale = tuple[float, float]
"""An input's usual value, and the gain that makes it vary by about 1. Lengths are in arm lengths."""
WIDTH_SCALE: Scale = (0.35, 5.0)
_UPPER_SHARE_SCALE: Scale = (0.52, 20.0)
_DISTANCE_SCALE: Scale = (0.8, 4.0)
_ALIGNMENT_SCALE: Scale = (0.5, 2.0)
_NEAR_STRAIGHT = 12.0  # the gain for a reach at which the elbow's angle changes fast
_STRAIGHTNESS_SCALE: Scale = (0.96, _NEAR_STRAIGHT)
_LONGEST_SCALE: Scale = (0.98, _NEAR_STRAIGHT)
_MISFIT_GAIN = 8.0
_AGE_GAIN = 0.3  # 1/s: history is complete after a few seconds
_FARTHEST = 1.2  # arm lengths: training shows no longer reach
_FORGET_LONGEST = 0.001  # arm lengths a second, so that one glitch does not count for ever
_HAND_LENGTH = 0.1  # metres: what a turn of the hand counts for as movement
_WIDEST_LOG_SPREAD = 3.0  # 60 cm, beyond which the filter would only lose precision


@kernel
def scaled(value: float, scale: Scale) -> float:
    """`value` as a network takes it."""
    return scale[1] * (value - scale[0])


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
    """Fill `out` up to `ESTIMATED` for one arm, from the world poses `(7,)` of the chest and that hand."""
    width, upper, fore = size
    length = upper + fore
    wrist, R_chest_hand = pose_to_arm(chest, side, hand)
    reach = vec.scale(vec.sub(wrist, relaxed_shoulder(size)), 1.0 / length)
    line, distance = vec.unit(reach), min(vec.norm(reach), _FARTHEST)
    reach = vec.scale(line, distance)
    fingers = quat.rotate(R_chest_hand, vec.X)
    thumb = _steady_thumb(memory, wrist, fingers, quat.rotate(R_chest_hand, vec.Y), dt)
    upper_arm = vec.along(reach, fingers, -fore / length)

    vec.store(out, fingers, FINGERS)
    vec.store(out, thumb, _THUMB)
    vec.store(out, vec.cross(fingers, thumb), _BACK_OF_HAND)
    vec.store(out, vec.scale(reach, 2.0), _REACH)
    vec.store(out, vec.unit(upper_arm), _UPPER_ARM)
    vec.store(out, vec.mirror(quat.unrotate(quat.load(chest), vec.Z), handedness(side)), GRAVITY)
    out[_DISTANCE] = scaled(distance, _DISTANCE_SCALE)
    out[_STRAIGHTNESS] = math.tanh(scaled(distance, _STRAIGHTNESS_SCALE))
    out[_MISFIT] = _MISFIT_GAIN * (vec.norm(upper_arm) - upper / length)
    out[_ALIGNMENT] = scaled(vec.dot(fingers, line), _ALIGNMENT_SCALE)
    out[_UPPER_SHARE] = scaled(upper / length, _UPPER_SHARE_SCALE)
    out[_WIDTH] = scaled(width / length, WIDTH_SCALE)
    out[_CHESTLESS] = 1.0 if guessed_chest else 0.0

    # The longest reach so far tells how long the arm really is.
    fresh = math.isinf(dt)
    memory.age = 0.0 if fresh else memory.age + dt
    memory.longest = distance if fresh else max(distance, memory.longest - _FORGET_LONGEST * dt)
    out[_LONGEST] = math.tanh(scaled(memory.longest, _LONGEST_SCALE))
    out[_SHORTFALL] = math.tanh(_NEAR_STRAIGHT * (memory.longest - distance))
    out[_AGE] = math.tanh(_AGE_GAIN * memory.age)
    out[SIDE] = handedness(side)

    for i, signal in enumerate((vec.scale(reach, 2.0), fingers, thumb)):
        follow(memory.trails[i], signal, dt)
        for span in range(len(SPANS)):
            vec.store(out, vec.load(memory.trails[i, span]), _TRAILS + 3 * (i * len(SPANS) + span))


@kernel
def _steady_thumb(memory: State, wrist: Vec, fingers: Vec, thumb: Vec, dt: float) -> Vec:
    """The hand's y axis, held while the hand does nothing but roll, so that rolling rocks no elbow."""
    moved = 0.0
    points = (wrist, vec.scale(fingers, _HAND_LENGTH))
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
    """The shoulder and the elbow, in metres in arm space like `wrist`, from one row of the network."""
    forearm = vec.unit(vec.sub(load_double(outputs, FOREARM), load_double(inputs, FINGERS)))
    shoulder = vec.along(
        relaxed_shoulder(size), load_double(outputs, SHIFT), SHIFT_UNIT * (size[1] + size[2])
    )
    return shoulder, vec.along(wrist, forearm, size[2])


@kernel
def predicted_spread(outputs: Floats) -> tuple[Vec, Vec, Vec]:
    """Three vectors, in metres in arm space, whose outer products add up to the elbow's covariance."""
    x, y, z = load_double(outputs, LOG_SPREAD)
    yx, zx, zy = load_double(outputs, SHEAR)
    return (
        vec.scale((1.0, yx, zx), SPREAD_UNIT * math.exp(min(x, _WIDEST_LOG_SPREAD))),
        vec.scale((0.0, 1.0, zy), SPREAD_UNIT * math.exp(min(y, _WIDEST_LOG_SPREAD))),
        vec.scale(vec.Z, SPREAD_UNIT * math.exp(min(z, _WIDEST_LOG_SPREAD))),
    )


@kernel
def load_double(row: Floats, at: int) -> Vec:
    """Three of a network's numbers, in double precision."""
    return (np.float64(row[at]), np.float64(row[at + 1]), np.float64(row[at + 2]))
