"""An arm's home: a bent pose from which it can work in every direction.

Places are in the room frame, from the shoulder, and in units of the arm's reach.
"""

from typing import NamedTuple

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.kinematics.axes import axis_lines
from avatar.kinematics.least_squares import GOAL, LOWER, REST, STIFFNESS, UPPER, minimise, new_springs
from avatar.kinematics.tree import Tree
from avatar.robots.model.profile import Numbers

_LIMIT_ROOM, _LIMIT_SHARE = 0.25, 0.25  # between home and the limits: rad, or less for a joint of short range
_CENTRING = 1e-3  # the weight of each joint's distance from the middle of its range, per rad²
_STARTS, _STEPS, _PROGRESS = 100, 100, 1e-6  # of the search, which has many local minima
_LEVER = 0.4  # A direction is asked for as the place of a point this far along it.
_ELBOW_WEIGHT, _PALM_WEIGHT = 0.05, 0.1  # against the hand's 1

_HAND_AHEAD, _HAND_ASIDE = 0.6, 0.1  # where a person rests a hand while working
_HAND_DROP, _HAND_RISE, _OVER_TABLE = 0.35, 0.3, 0.3  # It keeps that far over a table, within these bounds.
_ELBOW_AHEAD, _ELBOW_ASIDE, _ELBOW_DOWN, _ELBOW_UP = 0.1, 0.3, -0.4, 0.6
_LOW_SHOULDER = 0.6  # over the table: an elbow that cannot swivel goes up if the shoulder is lower

# How far ahead and above the table: the middle of a table arm's workspace, then places that lean it forward.
_TOOL_PLACES = ((0.6, 0.35), (0.68, 0.28), (0.75, 0.25))
_LEAST_LEAN = 0.3  # rad of the upper arm from the first axis. Nearer to it, the elbow cannot swivel.
_FINGER_HEIGHT = 0.25  # the least height of fingers that reach beyond the tool point
_TOOL_LEVER = 2.0  # long, so that the tool's place gives way before its direction
_FACING = 0.01  # the cost of facing away from the room's x, which settles a tie
_UPRIGHT = 0.99  # the cosine within which the last axis counts as vertical


class Skeleton(NamedTuple):
    """What a home is worked out from. The fields are those of `RobotArm`, for `chain`, the arm alone."""

    chain: Tree
    hinge: int
    shoulder: Array
    elbow: Array
    wrist: Array
    reach: float
    straight: float


class _Goal(NamedTuple):
    """`point` of the chain's link number `link` should be at `place`."""

    link: int
    point: Array
    place: Array
    weight: float = 1.0


def checked_home(chain: Tree, home: Numbers) -> Array:
    """`(joints,)`: a robot file's own."""
    if len(home) != len(chain.joints) or (np.clip(home, chain.lower, chain.upper) != home).any():
        raise AvatarError(f"home needs a value within the limits for each of {', '.join(chain.joints)}")
    return np.array(home)


def body_home(
    arm: Skeleton, fingers: Array, palm: Array | None, sign: float, table: float, mirror: bool
) -> Array:
    """`(joints,)`: the hand in front and pointing forwards, as a person holds it.

    Args:
        fingers, palm: Unit vectors in the tip's frame. With a `palm`, that faces down.
        sign: 1 for a left arm, and -1 for a right.
        table: Its height in metres.
        mirror: Whether the elbow rests above the hand.
    """
    height, swivels = (arm.shoulder[2] - table) / arm.reach, arm.hinge >= 3
    drop = np.clip(height - _OVER_TABLE, -_HAND_RISE, _HAND_DROP)
    hand = np.array([_HAND_AHEAD, _HAND_ASIDE * sign * swivels, -drop])
    raised = mirror or (not swivels and height < _LOW_SHOULDER)
    elbow = np.array([_ELBOW_AHEAD, _ELBOW_ASIDE * sign, _ELBOW_UP if raised else _ELBOW_DOWN])
    goals = [
        _Goal(arm.hinge + 1, arm.elbow, elbow, _ELBOW_WEIGHT),
        _Goal(-1, arm.wrist, hand),
        _Goal(-1, arm.wrist + _LEVER * arm.reach * fingers, hand + _LEVER * np.array(vec.X)),
    ]
    if palm is not None:
        below = hand - _LEVER * np.array(vec.Z)
        goals.append(_Goal(-1, arm.wrist + _LEVER * arm.reach * palm, below, _PALM_WEIGHT))
    return _solve(arm, goals)[1]


def table_home(arm: Skeleton, tool: Array, approach: Array, hand: Array, table: float) -> Array:
    """`(joints,)`: the elbow up and the tool pointing down, in front of an arm that stands on a table.

    Args:
        tool, approach: The tool point and the unit direction of approach, in the tip's frame.
        hand: `(N, 3)` points of all that the last joint carries, in that frame too.
        table: Its height in metres.
    """
    for place in _TOOL_PLACES:
        q = _pointing_down(arm, tool, approach, hand, table, place)
        first, _, third = axis_lines(arm.chain, q)[1][:3]
        if arm.hinge < 3 or abs(first @ third) < np.cos(_LEAST_LEAN):
            break
    return q


def _pointing_down(
    arm: Skeleton, tool: Array, approach: Array, hand: Array, table: float, where: tuple[float, float]
) -> Array:
    (distance, height), chain, up = where, arm.chain, np.array(vec.Z)
    # The first joint's middle faces the work, across the second axis, but which way is not stated.
    across = np.array(vec.unit(vec.load(np.cross(axis_lines(chain, chain.middle)[1][1], up))))
    endless = np.isinf(chain.upper[0] - chain.lower[0])
    fingers = ((hand - tool) @ approach).max(initial=0.0) / arm.reach
    height = max(height, fingers + _FINGER_HEIGHT) + (table - arm.shoulder[2]) / arm.reach
    found = []
    for ahead in [np.array(vec.X)] if endless else [across, -across]:
        place = distance * ahead + height * up
        goals = [
            _Goal(arm.hinge + 1, arm.elbow, _ELBOW_AHEAD * ahead + _ELBOW_UP * up, _ELBOW_WEIGHT),
            _Goal(-1, tool, place),
            _Goal(-1, tool - _TOOL_LEVER * arm.reach * approach, place + _TOOL_LEVER * up),
        ]
        cost, q = _solve(arm, goals, first_turn=np.inf if endless else np.pi / 4)
        found.append((cost - _FACING * ahead[0], _squared(chain, q, ahead)))
    return min(found, key=lambda each: each[0])[1]


def _squared(chain: Tree, q: Array, ahead: Array) -> Array:
    """`q`, with the tool turned about an upright last axis so that one of its own axes points `ahead`."""
    axis = vec.load(axis_lines(chain, q)[1][-1])
    if abs(axis[2]) > _UPRIGHT:
        q[-1] = chain.middle[-1]
        own = [quat.rotate(quat.load(chain.poses(q)[-1]), each) for each in (vec.X, vec.Y)]
        turn = vec.angle_about(axis, min(own, key=lambda each: abs(each[2])), vec.load(ahead))
        q[-1] = np.clip(
            q[-1] + (turn + np.pi / 4) % (np.pi / 2) - np.pi / 4, chain.lower[-1], chain.upper[-1]
        )
    return q


def _solve(arm: Skeleton, wanted: list[_Goal], first_turn: float = np.inf) -> tuple[float, Array]:
    """The least cost and its pose, with the first joint within `first_turn` rad of its middle."""
    chain, goals = arm.chain, np.zeros(len(wanted), GOAL)
    for goal, (link, point, place, weight) in zip(goals, wanted, strict=True):
        goal["link"], goal["point"], goal["weight"] = link % len(chain.links), point, weight / arm.reach**2
        goal["target"][:3] = arm.shoulder + arm.reach * place
    springs, poses = new_springs(chain), chain.poses(chain.middle)
    room = np.minimum(_LIMIT_ROOM, _LIMIT_SHARE * (chain.upper - chain.lower))
    springs[LOWER], springs[UPPER] = chain.lower + room, chain.upper - room
    springs[[LOWER, UPPER], 0] = springs[[LOWER, UPPER], 0].clip(
        *(chain.middle[0] + np.array([-first_turn, first_turn]))
    )
    springs[REST], springs[STIFFNESS] = chain.middle, _CENTRING
    starts = np.random.default_rng(0).uniform(*chain.span, (_STARTS, len(chain.joints)))
    costs = [minimise(chain.table, goals, springs, q, poses, 0.0, _PROGRESS, _STEPS)[0] for q in starts]
    return min(costs), starts[np.argmin(costs)]
