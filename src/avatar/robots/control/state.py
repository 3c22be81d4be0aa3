"""What the stages of a control step share.

A *limb* is an arm, or a waist or neck that follows. Its *aim* is the pose that the operator asks of its
tool. The *goal* is the joint values that come nearest to the aims, and the joints *pursue* the goal.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from avatar.core.jit import State, kernel
from avatar.core.roles import CHEST, HAND, HEAD, SIDES
from avatar.core.types import Array
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose
from avatar.kinematics.axes import axis_lines, wrap
from avatar.kinematics.motion import Table, point_on
from avatar.robots.collision.contacts import Obstacles
from avatar.robots.model.anatomy import LEAST_BEND, RobotArm, bent_range
from avatar.robots.model.limits import LOWER, UPPER
from avatar.robots.model.robot import Robot

HOLDING, RAMPING, FOLLOWING, REPOSING = range(4)
"""A limb brakes and stays; goes slowly to a distant aim; keeps up with it; or travels to another posture."""

NOTHING, OBSTACLE, JOINT_LIMIT, SPEED_LIMIT, LEASH = range(5)
"""What holds a limb's goal back."""

TRUST = (
    0.004,
    0.2,
)  # rad a step: over the first no corner is cut, and over the second the linear model holds
_LEVER = 0.4  # reaches
_SHORT_LEVER = 0.15  # where not every orientation can be matched: a person's, or with few joints

LIMB = np.dtype(
    [
        # What it is.
        ("role", "i8"),  # the operator's part that it follows
        ("first", "i8"),  # its joints
        ("hinge", "i8"),  # the elbow's
        ("end", "i8"),
        ("link", "i8"),  # the tip
        ("tool", "f8", 7),  # T_tip_tool
        ("approach", "f8", 3),  # in the tip's frame
        ("wrist", "f8", 3),  # likewise
        ("elbow_link", "i8"),  # -1 if the elbow has no freedom
        ("elbow", "f8", 3),
        ("shoulder", "f8", 3),  # on the trunk, as is the first joint's axis
        ("axis", "f8", 3),
        ("reach", "f8"),
        ("short", "?"),  # whether it is an arm with too few joints for every orientation
        ("lever", "f8"),  # m that a miss of one radian counts as
        # What it is doing.
        ("state", "i8"),
        ("pace", "f8"),  # rad/s that its joints may turn at, if that is less than their limits
        ("kept_up", "f8"),  # seconds for which a ramp has not been slowed
        # What it is asked for, on the trunk.
        ("aim", "f8", 7),
        ("twist", "f8", 6),  # the aim's velocity
        (
            "bend",
            "f8",
            3,
        ),  # the way for the elbow to point, at a length up to 1 that is how much that matters
        # How its goal does.
        ("miss", "f8"),  # m
        ("angle", "f8"),  # rad
        ("strain", "f8"),  # how hard those pull
        ("stride", "f8"),  # m by which the last step can have moved any of it
        ("trust", "f8"),  # rad that the next step may turn a joint by
        ("hindrance", "i8"),
        ("culprit", "i8"),  # the pair of shapes, or the joint
    ]
)


class Control(NamedTuple):
    """One controller's arrays. Those of joints are in the order of `Robot.joints`.

    Attributes:
        limits: `Robot.limits`. `bounds` `(2, joints)` are the goal's, which may be tighter.
        trunk: The index in `limbs` of the waist, which carries the others, or -1.
        firm: Whether the tool mapping is in force. Whichever of a tool's position and orientation is on
            target then stays there, where otherwise they share a miss.
        rest: The posture that spare freedom is drawn to.
        poses: `(links, 7)` at `goal`.
    """

    table: Table
    obstacles: Obstacles
    limits: Array
    bounds: Array
    limbs: NDArray[np.void]
    trunk: int
    firm: bool
    rest: Array
    goal: Array
    poses: Array
    q: Array
    v: Array


def new_control(robot: Robot, q: Array, obstacles: Obstacles) -> Control:
    """At rest at `q`, with every limb holding."""
    parts = {role: part for role, part in ((CHEST, robot.waist), (HEAD, robot.neck)) if part}
    chain, limbs = robot.chain, np.zeros(len(robot.arms) + len(parts), LIMB)
    limbs["elbow_link"], limbs["hinge"], limbs["aim"] = -1, len(q), np.nan
    bounds, axes = robot.limits[[LOWER, UPPER]], axis_lines(chain, robot.home)[1]
    for limb, arm, columns in zip(limbs, robot.arms, robot.columns, strict=False):
        limb["role"], limb["first"], limb["end"] = HAND + SIDES.index(arm.side), columns.start, columns.stop
        limb["link"], limb["tool"], limb["approach"] = chain.index(arm.tip), arm.tool, arm.approach
        limb["wrist"], limb["elbow"], limb["shoulder"] = arm.wrist, arm.elbow, arm.shoulder
        limb["hinge"], limb["short"] = columns.start + arm.hinge, not arm.turns
        limb["axis"], limb["reach"] = axes[columns.start], arm.reach
        limb["elbow_link"] = chain.index(arm.elbow_link) if arm.swivels else -1
        bounds[:, columns] = _bent_as(arm, q[columns])
    for limb, (role, part) in zip(limbs[len(robot.arms) :], parts.items(), strict=True):
        limb["role"], limb["first"], limb["end"] = role, part.columns.start, part.columns.stop
        limb["link"], limb["tool"], limb["reach"] = (
            chain.index(part.link),
            part.T_link_room,
            robot.arms[0].reach,
        )
    trunk, firm = len(robot.arms) if robot.waist else -1, robot.mapping == "tool"
    limbs["trust"] = TRUST[1]
    limbs["lever"] = np.where(firm & ~limbs["short"], _LEVER, _SHORT_LEVER) * limbs["reach"]
    rest, poses = np.array(q if firm else robot.home), chain.poses(q)
    return Control(
        chain.table,
        obstacles,
        robot.limits,
        bounds,
        limbs,
        trunk,
        firm,
        rest,
        q.copy(),
        poses,
        q.copy(),
        0.0 * q,
    )


def _bent_as(arm: RobotArm, q: Array) -> Array:
    """`(2, joints)` the arm's limits, with the elbow kept bent as it is at `q`, if it may be."""
    bounds, angle = np.array([arm.lower, arm.upper]), float(q[arm.hinge])
    straight = wrap(arm.straight, angle)
    if abs(angle - straight) < LEAST_BEND or not arm.lower[arm.hinge] <= angle <= arm.upper[arm.hinge]:
        straight, angle = arm.straight, arm.home[arm.hinge]
    bounds[:, arm.hinge] = np.clip(bent_range(straight, angle), *bounds[:, arm.hinge])
    return bounds


def aims_in_room(control: Control) -> Array:
    """`(limbs, 7)`; NaN for a limb that is holding."""
    aims = control.limbs["aim"].copy()
    if control.trunk >= 0:
        waist = control.limbs[control.trunk]
        return compose(compose(control.poses[waist["link"]], waist["tool"]), aims)
    return aims


@kernel
def tool_pose(limb: State, poses: Array) -> tuple[Vec, Quat]:
    """`T_room_tool`."""
    tip = poses[limb.link]
    return point_on(tip, vec.load(limb.tool)), quat.multiply(quat.load(tip), quat.load(limb.tool))


@kernel
def trunk_pose(limbs: np.ndarray, trunk: int, index: int, poses: Array) -> tuple[Vec, Quat]:
    """`T_room_trunk` for limb `index`: the identity, unless a waist carries it."""
    if trunk < 0 or trunk == index:
        return vec.ZERO, quat.IDENTITY
    return tool_pose(limbs[trunk], poses)


@kernel
def arm_triangle(limb: State, poses: Array, origin: Vec, turn: Quat) -> tuple[Vec, Vec]:
    """The wrist and the elbow from the shoulder, in the room's axes. The trunk is at `origin` and `turn`."""
    shoulder = vec.add(origin, quat.rotate(turn, vec.load(limb.shoulder)))
    wrist, elbow = (
        point_on(poses[limb.link], vec.load(limb.wrist)),
        point_on(poses[limb.elbow_link], vec.load(limb.elbow)),
    )
    return vec.sub(wrist, shoulder), vec.sub(elbow, shoulder)
