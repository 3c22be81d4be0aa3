"""Where the chest is when it has no tracker: a second network's inputs, outputs and steadying.

The network works in the *heading frame*, which is upright, centred on the eyes and turned with the head.
It sees the person and their mirror image, and the two answers are averaged.
"""

import math

import numpy as np

from avatar.body.arm_space import Size, handedness, point_to_world, relaxed_shoulder
from avatar.core.jit import State, kernel
from avatar.core.roles import HAND, HEAD
from avatar.core.types import Array
from avatar.elbow.features import WIDTH_SCALE, Scale, load_double, scaled
from avatar.elbow.history import SPANS, follow, renewal, trail_field
from avatar.elbow.model import TORSO_SHAPE
from avatar.elbow.network import Floats
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec

MEMORY = np.dtype(
    [trail_field("trails", 4), ("highest", float), ("still_at", float, (3, 7)), ("chest", float, 7)]
)
"""What the chest's estimate remembers."""

INPUTS, OUTPUTS = TORSO_SHAPE
"""The outputs are corrections to the chest's position (in arm lengths), its y axis and its z axis."""

NECK: Vec = (-0.16, 0.0, -0.11)  # from the eyes, in arm lengths
_DROP: Vec = (0.0, 0.0, -0.26)  # from there to the chest

_WIDTH, _LENGTH, _CROUCH, _VECTORS = range(4)  # where the inputs are: three numbers, then vectors
_ORIGIN, _LEFT, _UP = 0, 3, 6  # and the outputs
_LENGTH_SCALE: Scale = (0.55, 5.0)  # metres
_HAND_GAIN = 1.5  # per arm length
_LONGEST_INPUT = 3.0  # training shows no longer vector
_FORGET_HEIGHT = 0.01  # metres a second, so that someone who sits down does not stay a crouching person
_PIVOT_DOUBT = 0.2  # arm lengths that a head's real pivot may be from `NECK`
_SHOULDER_REACH = 0.05  # metres that a shoulder adds to the reach before the chest must have moved
_MOST_PULL = 0.1  # metres: a hand that is farther still has been put down


@kernel
def heading_of(head: Array) -> Quat:
    """The turn about the vertical that the head, a world pose `(7,)`, has made."""
    return quat.about(vec.Z, quat.swing_twist(quat.load(head), vec.Z)[1])


@kernel
def _neck(head: Array, length: float) -> Vec:
    return vec.along(vec.load(head), quat.rotate(quat.load(head), NECK), length)


@kernel
def put(out: Floats, at: int, heading: Quat, side: int, v: Vec) -> int:
    """Store a world vector as the row for `side` sees it, and return the next free place."""
    vec.store(out[side], vec.mirror(quat.unrotate(heading, v), handedness(side)), at)
    return at + 3


@kernel
def torso_inputs(memory: State, frame: Array, size: Size, dt: float, out: Floats) -> None:
    """Fill both rows of `out` `(2, INPUTS)` from the world poses of the head and hands in `frame`."""
    length = size[1] + size[2]
    head, heading = frame[HEAD], heading_of(frame[HEAD])
    neck, gaze = _neck(head, length), quat.rotate(quat.load(head), vec.X)
    hands = (vec.sub(vec.load(frame[HAND]), neck), vec.sub(vec.load(frame[HAND + 1]), neck))
    for i, signal in enumerate((hands[0], hands[1], neck, vec.scale(gaze, length))):
        follow(memory.trails[i], vec.scale(signal, 1.0 / length), dt)
    memory.highest = neck[2] if math.isinf(dt) else max(neck[2], memory.highest - _FORGET_HEIGHT * dt)

    for side in range(2):
        out[side, _WIDTH] = scaled(size[0] / length, WIDTH_SCALE)
        out[side, _LENGTH] = scaled(length, _LENGTH_SCALE)
        out[side, _CROUCH] = 2.0 * math.tanh((memory.highest - neck[2]) / length)
        at = put(out, _VECTORS, heading, side, gaze)
        at = put(out, at, heading, side, quat.rotate(quat.load(head), vec.Z))
        for hand in (side, 1 - side):
            R_world_hand = quat.load(frame[HAND + hand])
            at = put(out, at, heading, side, bounded(vec.scale(hands[hand], _HAND_GAIN / length)))
            at = put(out, at, heading, side, quat.rotate(R_world_hand, vec.X))
            at = put(out, at, heading, side, quat.rotate(R_world_hand, vec.Z))
        for i in (side, 1 - side, 2, 3):
            for span in range(len(SPANS)):
                at = put(out, at, heading, side, bounded(vec.load(memory.trails[i, span])))


@kernel
def bounded(v: Vec) -> Vec:
    """`v`, squeezed so that a far hand or a teleport stays within what training has shown."""
    return vec.scale(v, 1.0 / math.sqrt(1.0 + vec.dot(v, v) / _LONGEST_INPUT**2))


@kernel
def torso_targets(head: Array, chest: Array, size: Size, out: Floats) -> None:
    """Fill `out` `(2, OUTPUTS)` with the outputs that would give this `chest`. Poses are in the world."""
    length, heading, R_world_chest = size[1] + size[2], heading_of(head), quat.load(chest)
    shift = vec.sub(vec.scale(vec.sub(vec.load(chest), _neck(head, length)), 1.0 / length), _DROP)
    left = vec.sub(quat.rotate(R_world_chest, vec.Y), quat.rotate(heading, vec.Y))
    for side in range(2):
        put(out, _ORIGIN, heading, side, shift)
        put(out, _LEFT, heading, side, vec.scale(left, handedness(side)))
        put(out, _UP, heading, side, vec.sub(quat.rotate(R_world_chest, vec.Z), vec.Z))


@kernel
def _average(outputs: Floats, at: int, heading: Quat, mirrored: float) -> Vec:
    both = vec.along(load_double(outputs[1], at), vec.mirror(load_double(outputs[0], at), -1.0), mirrored)
    return quat.rotate(heading, vec.scale(both, 0.5))


@kernel
def estimate_chest(memory: State, frame: Array, outputs: Floats, size: Size, dt: float, chest: Array) -> None:
    """Write the world pose `(7,)` of the `chest`, given the network's `outputs` for `frame`."""
    length, heading = size[1] + size[2], heading_of(frame[HEAD])
    origin = vec.along(
        _neck(frame[HEAD], length), vec.add(_DROP, _average(outputs, _ORIGIN, heading, 1.0)), length
    )
    left = vec.unit(vec.add(quat.rotate(heading, vec.Y), _average(outputs, _LEFT, heading, -1.0)))
    up = vec.perpendicular(left, vec.add(vec.Z, _average(outputs, _UP, heading, 1.0)))
    orientation = quat.from_axes(vec.cross(left, up), left)

    share = _renewal(memory, frame, length, dt)
    if share < 1.0:
        origin = vec.lerp(vec.load(memory.chest), origin, share)
        orientation = quat.normalise(quat.slerp(quat.load(memory.chest), orientation, share))
    vec.store(memory.chest, origin)
    quat.store(memory.chest, orientation)
    vec.store(chest, vec.add(origin, _pull_of_hands(memory.chest, frame, size)))
    quat.store(chest, orientation)


@kernel
def _renewal(memory: State, frame: Array, length: float, dt: float) -> float:
    """The chest is held while the hands keep still and the head only turns: the person is looking around."""
    head, was = frame[HEAD], memory.still_at
    if math.isinf(dt):
        quat.store(was[2], quat.load(head))
    turn = vec.norm(quat.log(quat.relative(quat.load(was[2]), quat.load(head))))
    moved = max(
        vec.norm(vec.sub(_neck(head, length), _neck(was[2], length))) - _PIVOT_DOUBT * length * turn, 0.0
    )
    for side in range(2):
        moved += vec.norm(vec.sub(vec.load(frame[HAND + side]), vec.load(was[side])))
    share = renewal(moved, dt)
    for i, role in enumerate((HAND, HAND + 1, HEAD)):
        vec.store(was[i], vec.lerp(vec.load(was[i]), vec.load(frame[role]), share))
    quat.store(was[2], quat.normalise(quat.slerp(quat.load(was[2]), quat.load(head), share)))
    return share


@kernel
def _pull_of_hands(chest: Array, frame: Array, size: Size) -> Vec:
    """A hand far out of reach shows that the estimate is off, so move the chest towards it, up to a point."""
    pull = vec.ZERO
    for side in range(2):
        reach = vec.sub(vec.load(frame[HAND + side]), point_to_world(chest, side, relaxed_shoulder(size)))
        beyond = vec.norm(reach) - size[1] - size[2] - _SHOULDER_REACH
        pull = vec.along(pull, vec.unit(reach), min(max(beyond, 0.0), _MOST_PULL))
    return pull
