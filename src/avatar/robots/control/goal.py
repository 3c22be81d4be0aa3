"""One step of the goal towards the aims: damped least squares, within the limits and clear of obstacles.

The tool's pose comes first. The elbow and the rest posture weigh so little that they get only the freedom
that the tool leaves. A step that is too fast is shortened as a whole, so the tool keeps to its line.
"""

import math

import numpy as np

from avatar.core.jit import State, kernel
from avatar.core.roles import HAND
from avatar.core.types import Array
from avatar.geometry import Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.kinematics.motion import forward, jacobian, point_on
from avatar.robots.collision.contacts import near_contacts
from avatar.robots.control.constrained import add_row, solve_constrained
from avatar.robots.control.state import (
    FOLLOWING,
    JOINT_LIMIT,
    LEASH,
    NOTHING,
    OBSTACLE,
    RAMPING,
    SPEED_LIMIT,
    Control,
    arm_triangle,
    tool_pose,
    trunk_pose,
)
from avatar.robots.model.limits import LOWER, SPEED, UPPER

_ROLL_WEIGHT = 0.05  # With few joints, the roll about the direction of approach gives way before that does.
_MOST_ROLL = 0.1  # rad of it that pull
_ON_TARGET = 0.01  # of the reach. A miss pulls no harder for being larger than this.
_ELBOW_WEIGHT = 2.3e-3  # beside 1 for the tool's position, so the elbow moves the tool by under 1 mm
# Each pair is for the body mapping, then for the tool mapping, whose elbow is gentler. Both are per reach².
_REST_WEIGHT = (
    5e-7,
    5e-6,
)  # unwinds what nothing else decides, and spares the shoulder a spin for a little swivel
_DAMPING = (6e-7, 6e-6)  # s
_WRIST_DAMPING = 0.2  # of that beyond the elbow, so that turning the hand does not rock the elbow
_FRICTION = 0.02  # reaches by which a radian must bring a blocked tool nearer
_TETHER = 0.2  # rad that a goal may lead by in the tool mapping, so that the chord to it keeps to the line
_MARGIN = 0.0015  # m that the goal keeps beyond the clearance, since the joints cut corners to it
_MARGIN_GROWTH = 0.2  # and this share of its stride more
_BACKING_OFF = 0.3  # the share of a lost margin that one step regains
_TREMBLE = 0.002  # m a step: noise, which must not ease out an arm that was engaged inside its clearance
_LOOKOUT = (0.005, 0.03)  # m at rest and at most. In between, it grows by two strides.
_MOST_CONTACTS = 32
_STUCK = 1e6  # the damping of a limb that is not to move


@kernel
def seek(control: Control, lead: float, dt: float, measured: Array, leash: float) -> None:
    """Step the goal of each limb that has an aim to where that will be `lead` seconds on.

    No joint's goal goes further than `leash` from where it was `measured`.
    """
    limbs, goal, size = control.limbs, control.goal, len(control.goal)
    normal, pull, step = np.zeros((size, size)), np.zeros(size), np.empty(size)
    columns, row, stride = np.empty((6, size)), np.zeros(size), 0.0
    for index in range(len(limbs)):
        limb, strain = limbs[index], _STUCK
        if limb.state in (RAMPING, FOLLOWING):
            strain = limb.strain = _add_tool(control, index, lead, columns, row, normal, pull)
            _add_posture(control, index, columns, row, normal, pull)
        damping = _DAMPING[int(control.firm)] * limb.reach**2 / dt
        for i in range(limb.first, limb.end):
            normal[i, i] += strain + damping * (_WRIST_DAMPING if i > limb.hinge else 1.0)
        stride = max(stride, limb.stride)

    rows, least = np.zeros((2 * size + _MOST_CONTACTS, size)), np.empty(2 * size + _MOST_CONTACTS)
    for i in range(size):  # A joint that starts beyond a bound is only kept from going further.
        rows[i, i], least[i] = 1.0, min(control.bounds[LOWER, i] - goal[i], 0.0)
        rows[size + i, i], least[size + i] = -1.0, min(goal[i] - control.bounds[UPPER, i], 0.0)
    gaps, pairs = least[2 * size :], np.empty(_MOST_CONTACTS, np.int64)
    within = min(_LOOKOUT[0] + 2.0 * stride, _LOOKOUT[1])
    count = near_contacts(
        control.table, control.obstacles, control.poses, within, gaps, rows[2 * size :], pairs
    )
    for k in range(count):
        gaps[k] = _least_opening(gaps[k], rows[2 * size + k], stride, limbs[0].reach)
    forces = solve_constrained(normal, pull, rows[: 2 * size + count], least[: 2 * size + count], step)

    for index in range(len(limbs)):
        limb = limbs[index]
        limb.stride = 0.0
        if limb.state in (RAMPING, FOLLOWING):
            _blame(limb, rows, forces, pairs)
            _rub(limb, pull, step)
            take_step(control, limb, step, dt, measured, leash)
    forward(control.table, goal, control.poses)
    for index in range(len(limbs)):
        limb = limbs[index]
        if limb.state in (RAMPING, FOLLOWING):
            miss, turn = _error(control, index, lead)
            limb.miss, limb.angle = vec.norm(miss), vec.norm(turn)


@kernel
def _least_opening(gap: float, gradient: Array, stride: float, reach: float) -> float:
    """How much a gap must grow in this step. One that is too small does so only while the arm is moving."""
    lever = 0.0
    for value in gradient:
        lever = max(lever, abs(value) / reach)
    if gap > _MARGIN:
        return min(_MARGIN + _MARGIN_GROWTH * lever * stride - gap, 0.0)
    return _BACKING_OFF * min(_MARGIN - gap, lever * max(stride - _TREMBLE * (gap < 0.0), 0.0))


@kernel
def _error(control: Control, index: int, lead: float) -> tuple[Vec, Vec]:
    """The translation and the rotation vector that would take a limb's tool to its aim, `lead` seconds on."""
    limb = control.limbs[index]
    origin, R_room_trunk = trunk_pose(control.limbs, control.trunk, index, control.poses)
    position, R_room_tool = tool_pose(limb, control.poses)
    place = vec.add(
        origin, quat.rotate(R_room_trunk, vec.along(vec.load(limb.aim), vec.load(limb.twist), lead))
    )
    ahead = quat.multiply(quat.exp(vec.scale(vec.load(limb.twist, 3), lead)), quat.load(limb.aim))
    wanted = quat.multiply(quat.multiply(R_room_trunk, ahead), quat.inverse(R_room_tool))
    turn = quat.log(wanted)
    if limb.short:
        tilt, roll = quat.swing_twist(wanted, _approach(limb, control.poses))
        turn = vec.along(
            quat.log(tilt), _approach(limb, control.poses), min(max(roll, -_MOST_ROLL), _MOST_ROLL)
        )
    return vec.sub(place, position) if limb.role >= HAND else vec.ZERO, turn


@kernel
def _own_jacobian(control: Control, limb: State, link: int, point: Vec, columns: Array) -> None:
    """Fill `columns` `(6, joints)`, leaving out the waist's, which has its own aim."""
    jacobian(control.table, control.poses, link, point, columns)
    for axis in range(len(columns)):
        for i in range(limb.first):
            columns[axis, i] = 0.0


@kernel
def _along(columns: Array, at: int, way: Vec, row: Array, kept: float = 0.0) -> None:
    """Fill `row` with how each joint moves three rows of a Jacobian along `way`, plus `kept` of itself."""
    for i in range(len(row)):
        row[i] = kept * row[i] + vec.dot(way, (columns[at, i], columns[at + 1, i], columns[at + 2, i]))


@kernel
def _misses(limb: State) -> tuple[float, float]:
    """By how many times the position and the orientation are off target: 1 while they are on it."""
    near = _ON_TARGET * limb.reach
    return 1.0 + limb.miss / near, 1.0 + limb.lever * limb.angle / near


@kernel
def _approach(limb: State, poses: Array) -> Vec:
    return quat.rotate(quat.load(poses[limb.link]), vec.unit(vec.load(limb.approach)))


@kernel
def _add_tool(
    control: Control, index: int, lead: float, columns: Array, row: Array, normal: Array, pull: Array
) -> float:
    """Add the tool's pose to the normal equations. Returns the strain: its miss's pull times its lever.

    An aim beyond reach bends the cost by about that much, so it is the damping that keeps a step stable.
    """
    limb = control.limbs[index]
    off, askew = _misses(limb)
    weight, turn_weight = (limb.role >= HAND) / off, limb.lever**2 / askew
    if control.firm:
        weight, turn_weight = weight * max(askew / off, 1.0), turn_weight * max(off / askew, 1.0)
    miss, turn = _error(control, index, lead)
    _own_jacobian(control, limb, limb.link, tool_pose(limb, control.poses)[0], columns)
    approach = _approach(limb, control.poses)
    across = vec.perpendicular(approach, vec.Z)
    for axis, way in enumerate((approach, across, vec.cross(approach, across))):
        _along(columns, 0, way, row)
        add_row(row, vec.dot(way, miss), weight, normal, pull)
        _along(columns, 3, way, row)
        add_row(
            row,
            vec.dot(way, turn),
            turn_weight * (_ROLL_WEIGHT if limb.short and axis == 0 else 1.0),
            normal,
            pull,
        )
    # The slight miss of a tool that is on target is no strain, and damping for it would rock the elbow.
    return weight * limb.miss * limb.reach * (1 - 1 / off) + turn_weight * limb.angle * (1 - 1 / askew)


@kernel
def _add_posture(
    control: Control, index: int, columns: Array, row: Array, normal: Array, pull: Array
) -> None:
    """Add the rest posture, and the elbow's arc about the line from shoulder to wrist."""
    limb, poses = control.limbs[index], control.poses
    share = 1.0 / max(_misses(limb))  # Else it would creep on for long against the damping of a miss.
    stiffness = share * _REST_WEIGHT[int(control.firm)] * limb.reach**2
    for i in range(limb.first, limb.end):
        normal[i, i] += stiffness
        pull[i] += stiffness * (control.rest[i] - control.goal[i])
    if limb.elbow_link < 0:
        return
    origin, R_room_trunk = trunk_pose(control.limbs, control.trunk, index, poses)
    wrist, elbow = arm_triangle(limb, poses, origin, R_room_trunk)
    line, wanted = vec.unit(wrist), quat.rotate(R_room_trunk, vec.load(limb.bend))
    bend = vec.reject(elbow, line)
    around = vec.cross(line, vec.unit(bend))
    _own_jacobian(
        control, limb, limb.elbow_link, point_on(poses[limb.elbow_link], vec.load(limb.elbow)), columns
    )
    _along(columns, 0, around, row)
    _own_jacobian(control, limb, limb.link, point_on(poses[limb.link], vec.load(limb.wrist)), columns)
    _along(columns, 0, vec.scale(around, -vec.dot(elbow, line) / vec.norm(wrist)), row, 1.0)
    arc, sure = vec.norm(bend) * vec.angle_about(line, bend, wanted), vec.norm(vec.reject(wanted, line))
    add_row(row, arc, share * _ELBOW_WEIGHT * sure**2, normal, pull)


@kernel
def _blame(limb: State, rows: Array, forces: Array, pairs: np.ndarray) -> None:
    """Note the constraint that pushes hardest on this limb's joints."""
    size, hardest, limb.hindrance = rows.shape[1], 0.0, NOTHING
    for k in range(len(forces)):
        push = 0.0
        for i in range(limb.first, limb.end):
            push += forces[k] * abs(rows[k, i])
        if push > hardest:
            hardest = push
            limb.hindrance, limb.culprit = (
                (JOINT_LIMIT, k % size) if k < 2 * size else (OBSTACLE, pairs[k - 2 * size])
            )


@kernel
def _rub(limb: State, pull: Array, step: Array) -> None:
    """Friction in step with the strain, so that a blocked limb rests rather than creep on for a trifle."""
    gain, length = 0.0, 0.0
    for i in range(limb.first, limb.end):
        gain, length = gain + pull[i] * step[i], max(length, abs(step[i]))
    if gain > 0.0 and limb.hindrance != OBSTACLE:  # Along an obstacle it must slide freely.
        for i in range(limb.first, limb.end):
            step[i] *= max(1.0 - _FRICTION * limb.strain * length / gain, 0.0)


@kernel
def take_step(control: Control, limb: State, step: Array, dt: float, measured: Array, leash: float) -> None:
    """Move a limb's goal by as much of `step` `(joints,)` as its speed and the leash allow."""
    goal, share = control.goal, 1.0
    for i in range(limb.first, limb.end):
        if not math.isfinite(step[i]):
            return
        fastest = min(min(control.limits[SPEED, i], limb.pace) * dt, limb.trust)
        way = math.copysign(1.0, step[i])
        if control.firm:
            fastest = min(fastest, max(_TETHER - way * (goal[i] - control.q[i]), 0.0))
        slack = max(leash - way * (goal[i] - measured[i]), 0.0)
        if share * abs(step[i]) > min(fastest, slack):
            share = min(fastest, slack) / abs(step[i])
            limb.hindrance, limb.culprit = LEASH if slack < fastest else SPEED_LIMIT, i
    for i in range(limb.first, limb.end):
        lower, upper = min(control.bounds[LOWER, i], goal[i]), max(control.bounds[UPPER, i], goal[i])
        goal[i] = min(max(goal[i] + share * step[i], lower), upper)
        limb.stride = max(limb.stride, share * abs(step[i]) * limb.reach)
