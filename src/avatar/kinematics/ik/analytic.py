"""The closed form for two links: the law of cosines at the elbow, and a swivel about shoulder to wrist.

Axes and points are those of the chain with every joint at zero, where the arm's motion is the product
of one rotation about each axis.
"""

import math

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.kinematics.axes import axis_lines, meeting_point, wrap
from avatar.kinematics.ik.solver import Solver, UnfitError
from avatar.kinematics.least_squares import LOWER, UPPER, Goals, measure
from avatar.kinematics.motion import Table

_MEETS = 1e-5  # Metres by which axes may miss their common point: the rounding in a URDF.
_SHORTEST_LINK = 1e-4  # Metres from the elbow's axis. Any nearer, and turning it changes no distance.
_PARALLEL = 1e-3  # The sine between two axes in a row, below which they act as one.
_SINGULAR = 1e-7  # The sine between an axis and its goal, below which any angle about it will do.
_SWIVELS = 360  # Tried a degree apart, nearest first.
# Weights that rank solutions which reach the target: by the elbow's cost, then by the way from the start.
_ELBOW_RANK, _DISTANCE_RANK = 1e-3, 1e-9
_SHOULDER, _HINGE, _WRIST, _ELBOW = range(4)


class Analytic(Solver):
    """Fits a shoulder of one to three axes that meet, an elbow, and a wrist of three that meet or none.

    Of the solutions within the limits it takes the one nearest the start. It keeps the start's swivel,
    or takes the elbow target's, and turns away from that only as far as the limits demand.
    """

    name = "analytic"

    def _prepare(self) -> None:
        chain, count = self.chain, len(self.joints)
        if any(joint.mimic or joint.kind != "revolute" for joint in chain.moving):
            raise UnfitError(self.name, "it has a prismatic or mimic joint")
        zero = np.zeros(count)
        points, self._axes = axis_lines(chain, zero)
        self._hinge = hinge = count - (4 if count > 4 else 1)
        if not 1 <= hinge <= 3 or chain.chain(self.tip).joints != self.joints:
            raise UnfitError(self.name, f"its {count} joints are not a shoulder, an elbow and a wrist")
        self._rest, elbow = chain.poses(zero)[self._goals["link"]]
        shoulder = self._centre(points, slice(hinge), "shoulder")
        wrist = self._centre(points, slice(hinge + 1, count), "wrist") if count > 4 else self._rest[:3]
        if (
            min(np.linalg.norm(np.cross(end - points[hinge], self._axes[hinge])) for end in (shoulder, wrist))
            < _SHORTEST_LINK
        ):
            raise UnfitError(self.name, f"{self.joints[hinge]} does not bend the arm")
        self._points = np.array([shoulder, points[hinge], wrist, elbow[:3]])

    def _centre(self, points: Array, group: slice, name: str) -> Array:
        axes = self._axes[group]
        centre, miss = meeting_point(points[group], axes)
        if miss > _MEETS or (np.linalg.norm(np.cross(axes[1:], axes[:-1]), axis=1) < _PARALLEL).any():
            raise UnfitError(
                self.name, f"the {name}'s axes ({', '.join(self.joints[group])}) do not cross at one point"
            )
        return centre

    def _reach(self, goals: Goals, springs: Array, q: Array, poses: Array, elbow: bool) -> int:
        arm = (self._axes, self._points, self._rest, self._hinge)
        return _solve(self._table, goals, springs, q, poses, self._enough, *arm)


@kernel
def _product(axes: Array, q: Array, first: int, end: int) -> Quat:
    turn = quat.IDENTITY
    for joint in range(first, end):
        turn = quat.multiply(turn, quat.about(vec.load(axes[joint]), q[joint]))
    return turn


@kernel
def _two_angles(first: Vec, second: Vec, a: Vec, b: Vec, branch: float, idle: float) -> tuple[float, float]:
    """Angles about `first` and `second` that take the unit `a` to `b`; `idle` if any first will do."""
    cosine, normal = vec.dot(first, second), vec.cross(first, second)
    square = vec.dot(normal, normal)
    u = (vec.dot(first, b) - cosine * vec.dot(second, a)) / square
    v = (vec.dot(second, a) - cosine * vec.dot(first, b)) / square
    between = vec.along(vec.scale(first, u), second, v)
    between = vec.along(
        between, normal, branch * math.sqrt(max(1.0 - vec.dot(between, between), 0.0) / square)
    )
    singular = vec.norm(vec.cross(first, b)) < _SINGULAR
    return idle if singular else vec.angle_about(first, between, b), vec.angle_about(second, a, between)


@kernel
def _three_angles(axes: Array, at: int, turn: Quat, branch: float, q: Array) -> None:
    """Set `q[at:at + 3]` so that their product is `turn`."""
    last = vec.load(axes[at + 2])
    q[at], q[at + 1] = _two_angles(
        vec.load(axes[at]), vec.load(axes[at + 1]), last, quat.rotate(turn, last), branch, q[at]
    )
    q[at + 2] = quat.swing_twist(quat.relative(_product(axes, q, at, at + 2), turn), last)[1]


@kernel
def _elbow_angle(axis: Vec, upper: Vec, lower: Vec, distance: float, branch: float) -> float:
    """The turn of `lower` about `axis` that puts its end nearest to `distance` from that of `upper`."""
    a, b = vec.norm(vec.reject(upper, axis)), vec.norm(vec.reject(lower, axis))
    cosine = (a * a + b * b + vec.dot(vec.sub(upper, lower), axis) ** 2 - distance * distance) / (2.0 * a * b)
    return vec.angle_about(axis, lower, upper) + branch * math.acos(min(max(cosine, -1.0), 1.0))


@kernel
def _candidate(
    goals: Goals, axes: Array, points: Array, rest: Array, hinge: int, swivel: float, branches: int, q: Array
) -> None:
    """Change `q` from the start to one solution. Each bit of `branches` chooses between a pair."""
    shoulder, centre, wrist = vec.load(points[_SHOULDER]), vec.load(points[_HINGE]), vec.load(points[_WRIST])
    hand, target = vec.sub(vec.load(rest), wrist), vec.load(goals[0]["target"])
    oriented = len(q) > 4 and goals[0]["turn_weight"] > 0.0
    whole = quat.multiply(quat.load(goals[0]["target"]), quat.inverse(quat.load(rest)))
    if oriented:
        target = vec.sub(target, quat.rotate(whole, hand))
    else:  # The wrist stays as it is, so the hand is part of the forearm.
        wrist = vec.add(wrist, quat.rotate(_product(axes, q, hinge + 1, len(q)), hand))
    axis, upper, lower = vec.load(axes[hinge]), vec.sub(shoulder, centre), vec.sub(wrist, centre)
    reach = vec.sub(target, shoulder)
    q[hinge] = _elbow_angle(axis, upper, lower, vec.norm(reach), 1.0 - 2.0 * (branches & 1))
    bent, aim = vec.unit(vec.sub(quat.rotate(quat.about(axis, q[hinge]), lower), upper)), vec.unit(reach)
    branch = 1.0 - (branches & 2)
    if hinge == 1:
        q[0] = vec.angle_about(vec.load(axes[0]), bent, aim)
    elif hinge == 2:
        q[0], q[1] = _two_angles(vec.load(axes[0]), vec.load(axes[1]), bent, aim, branch, q[0])
    else:
        turn = _product(axes, q, 0, hinge)
        turn = quat.multiply(quat.between(quat.rotate(turn, bent), aim), turn)
        if not math.isnan(goals[1]["target"][0]):
            elbow = quat.rotate(turn, vec.sub(vec.load(points[_ELBOW]), shoulder))
            swivel += vec.angle_about(aim, elbow, vec.sub(vec.load(goals[1]["target"]), shoulder))
        _three_angles(axes, 0, quat.multiply(quat.about(aim, swivel), turn), branch, q)
    if oriented:
        left = quat.relative(_product(axes, q, 0, hinge + 1), whole)
        _three_angles(axes, hinge + 1, left, 1.0 - 0.5 * (branches & 4), q)


@kernel
def _confine(q: Array, start: Array, springs: Array) -> tuple[float, float]:
    """Bring `q` within its limits, by whole turns if it can. Gives the cut, and the way from `start`."""
    cut, distance = 0.0, 0.0
    for i in range(len(q)):
        lower, upper, angle = springs[LOWER, i], springs[UPPER, i], wrap(q[i], start[i])
        if not lower <= angle <= upper:
            angle = wrap(
                angle, 0.5 * (max(lower, start[i] - 2.0 * math.pi) + min(upper, start[i] + 2.0 * math.pi))
            )
        q[i] = min(max(angle, lower), upper)
        cut, distance = cut + abs(q[i] - angle), distance + (q[i] - start[i]) ** 2
    return cut, distance


@kernel
def _solve(
    table: Table,
    goals: Goals,
    springs: Array,
    q: Array,
    poses: Array,
    enough: float,
    axes: Array,
    points: Array,
    rest: Array,
    hinge: int,
) -> int:
    start, trial, best, tried = q.copy(), q.copy(), math.inf, 0
    for tried in range(1, _SWIVELS + 1 if hinge == 3 else 2):
        swivel, fits = 2.0 * math.pi / _SWIVELS * (tried // 2) * (1 - 2 * (tried % 2)), False
        for branches in range(8):
            for i in range(len(q)):
                trial[i] = start[i]
            _candidate(goals, axes, points, rest, hinge, swivel, branches, trial)
            cut, distance = _confine(trial, start, springs)
            cost = measure(table, goals[:1], springs, trial, poses)
            fits = fits or cost <= enough or cut == 0.0
            elbow = measure(table, goals[1:], springs, trial, poses) if hinge < 3 else 0.0
            score = (cost + 1.0 if cost > enough else _ELBOW_RANK * elbow) + _DISTANCE_RANK * distance
            if score < best:
                best = score
                for i in range(len(q)):
                    q[i] = trial[i]
        if fits:
            break
    return tried
