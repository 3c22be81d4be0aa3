"""The analytic IK of one arm, in arm space and in metres.

An arm is described by its shoulder, its *line* (the direction from shoulder to wrist), its *chord*
(their distance, which sets the elbow's angle) and its *bend* (the direction, at right angles to the
line, in which the elbow sticks out). Turning the bend about the line is the *swivel*.
"""

import math
from typing import NamedTuple

from avatar.body.arm_space import Size, relaxed_shoulder
from avatar.body.solids import trunk_depth
from avatar.core.jit import kernel
from avatar.geometry import Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec

_SHRUG = 0.08  # metres that a shoulder's target may lie from its relaxed place
_GIVE = 0.05  # metres that the shoulder leaves its target, so that the elbow can keep to its own
_PULL = 0.11  # metres that a hand out of reach drags the shoulder
_SOCKET = 0.02  # metres that the shoulder keeps outside the trunk, if it does so at rest
_SOFT = 0.03  # share of the arm's length over which it eases into being straight
_TIGHTEST = math.radians(15.0)  # between the bones of a fully folded arm
_CLEAR_BEND = 0.03  # metres from the line beyond which an elbow shows its swivel plainly
_NO_BEND = 1e-6  # metres, added so that the infinite time step of a first frame still settles the swivel
_SWIVEL_TIME = 0.1  # seconds that the swivel lags by when the elbow is half as far out as that


class Arm(NamedTuple):
    """A posed arm. The module's docstring explains the fields."""

    shoulder: Vec
    line: Vec
    chord: float
    bend: Vec


@kernel
def elbow_of(arm: Arm, size: Size) -> Vec:
    """The elbow's position, in metres in arm space."""
    _, upper, fore = size
    foot = (upper * upper - fore * fore + arm.chord * arm.chord) / (2.0 * arm.chord)
    radius = math.sqrt(max(upper * upper - foot * foot, 0.0))
    return vec.along(vec.along(arm.shoulder, arm.line, foot), arm.bend, radius)


@kernel
def wrist_of(arm: Arm) -> Vec:
    """The wrist's position, in metres in arm space."""
    return vec.along(arm.shoulder, arm.line, arm.chord)


@kernel
def elbow_towards(shoulder: Vec, wrist: Vec, hint: Vec, size: Size) -> Vec:
    """Plain two-bone IK: the elbow of an arm that ends at `wrist` and bends in the direction `hint`."""
    reach = vec.sub(wrist, shoulder)
    line, chord = vec.unit(reach), _possible_chord(vec.norm(reach), size)
    return elbow_of(Arm(vec.along(wrist, line, -chord), line, chord, vec.perpendicular(line, hint)), size)


@kernel
def correct(shoulder: Vec, elbow: Vec, wrist: Vec, size: Size, last_bend: Vec, dt: float) -> Arm:
    """The arm with rigid bones that ends at `wrist` and stays nearest the other two targets.

    Near a straight arm, a centimetre of error in the shoulder would move the elbow by several. So the
    elbow gets its way first, and the collar bone takes up the difference as far as it can.
    """
    _, upper, fore = size
    shoulder = within(shoulder, relaxed_shoulder(size), _SHRUG)
    forearm = vec.scale(vec.unit(vec.sub(elbow, wrist)), fore)
    upper_arm = vec.scale(vec.unit(vec.sub(shoulder, vec.add(wrist, forearm))), upper)
    wanted = vec.scale(vec.add(forearm, upper_arm), -1.0)

    distance = vec.norm(vec.sub(wrist, shoulder))
    chord = max(min(vec.norm(wanted), distance + _GIVE), _possible_chord(distance - _GIVE, size))
    chord = min(chord, upper + fore)
    start = within(vec.along(wrist, vec.unit(wanted), -chord), shoulder, _PULL)
    deepest = max(trunk_depth(relaxed_shoulder(size), size), -_SOCKET)
    start = vec.along(start, vec.Y, -max(trunk_depth(start, size) - deepest, 0.0))
    line = vec.unit(vec.sub(wrist, start))
    if distance < upper + fore:  # within reach nothing may keep the wrist from its target
        start = vec.along(wrist, line, -chord)
    return Arm(start, line, chord, _steady_bend(line, vec.reject(forearm, line), last_bend, dt))


@kernel
def _possible_chord(distance: float, size: Size) -> float:
    """The chord for a wrist this far away. It nears the arm's length gradually, so the elbow never snaps."""
    _, upper, fore = size
    soft = _SOFT * (upper + fore)
    knee = upper + fore - soft
    if distance > knee:
        return upper + fore - soft * math.exp((knee - distance) / soft)
    return max(distance, math.sqrt(upper * upper + fore * fore - 2.0 * upper * fore * math.cos(_TIGHTEST)))


@kernel
def _steady_bend(line: Vec, offset: Vec, last_bend: Vec, dt: float) -> Vec:
    """Follow the elbow's `offset` from the line, but slowly where it is too small to give a direction."""
    radius = vec.norm(offset)
    if radius >= _CLEAR_BEND:
        return vec.unit(offset)
    last = vec.perpendicular(line, last_bend)
    angle = vec.angle_about(line, last, offset)
    share = 1.0 - math.exp(-dt * (radius + _NO_BEND) / (_SWIVEL_TIME * (_CLEAR_BEND - radius)))
    return quat.rotate(quat.about(line, share * angle), last)


@kernel
def within(point: Vec, centre: Vec, radius: float) -> Vec:
    """The nearest to `point` that is no more than `radius` from `centre`."""
    distance = vec.norm(vec.sub(point, centre))
    return point if distance <= radius else vec.lerp(centre, point, radius / distance)
