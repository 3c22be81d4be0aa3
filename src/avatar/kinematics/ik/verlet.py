"""The arm as particles held together by sticks, after Jakobsen's "Advanced Character Physics"."""

import math
from itertools import combinations

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import SMALLEST, Array
from avatar.geometry import Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import invert, transform
from avatar.kinematics.axes import wrap
from avatar.kinematics.ik.solver import Solver, UnfitError, finished, new_progress
from avatar.kinematics.least_squares import LOWER, UPPER, Goals
from avatar.kinematics.motion import FIXED, PRISMATIC, Table, forward, point_on

PARTICLE = np.dtype([("link", "i8"), ("point", "f8", 3), ("mobility", "f8")])
STICK = np.dtype([("a", "i8"), ("b", "i8"), ("length", "f8")])

# A joint's particles: two on its axis, a mark on the parent, and a pointer and a brace on the child.
# The pointer is on the mark when the joint is at zero. After all joints come the tip's and the elbow's.
_BACK, _FRONT, _MARK, _POINTER, _BRACE, _PER_JOINT = range(6)
_AT_TIP = 3
_MOMENTUM = 0.97  # The share of its velocity that a particle keeps: it travels far, yet comes to rest.
_STEPS_PER_READING = 8  # One step changes too little to be worth measuring the cost.
_PATIENCE = 30  # Readings without a real gain.
_CLUSTER_RADIUS = 0.15  # Of the chain's length. A much smaller cluster is too weak a lever to turn a link.
_HARDEST_PULL = 0.1  # Of that radius, in one step.
_ASKEW = (0.6, 0.5, 0.62)  # Along no usual axis, so that a mark never falls on the next joint's particles.


class Verlet(Solver):
    """Each link is a rigid cluster of particles, and neighbours share the two on their joint's axis.

    The tip's particles are pulled to the target. Verlet integration carries the rest along, sticks
    keep the clusters in shape, and bounds keep each joint's pointer within its limits.
    """

    name = "verlet"

    def _prepare(self) -> None:
        table, chain = self._table, self.chain
        if (table["kind"] == PRISMATIC).any():
            raise UnfitError(self.name, "it has a prismatic joint, and sticks can make only hinges")
        self._rows = np.flatnonzero(table["kind"] != FIXED)
        self._radius = _CLUSTER_RADIUS * self._length
        still = table.copy()
        still["kind"] = FIXED
        poses = chain.poses(chain.neutral)
        forward(still, chain.neutral, poses)  # Every joint at zero, whatever its offset.
        points, links, clusters = self._place(poses)
        self._particles = np.zeros(len(points), PARTICLE)
        self._particles["link"], self._particles["point"] = links, transform(invert(poses[links]), points)
        self._particles["mobility"] = [index not in clusters[0] for index in range(len(points))]
        pairs = {pair for link, members in clusters.items() if link for pair in combinations(members, 2)}
        sticks = [(a, b, math.dist(points[a], points[b])) for a, b in sorted(pairs)]
        self._sticks = np.array([stick for stick in sticks if self._particles["mobility"][stick[1]]], STICK)

    def _place(self, poses: Array) -> tuple[Array, list[int], dict[int, list[int]]]:
        """The particles' places, the link that carries each, and the particles of each rigid cluster."""
        table = self._table
        points: list[Array] = []
        links: list[int] = []
        clusters: dict[int, list[int]] = {link: [] for link in (0, *self._rows)}

        def add(point: Array, *owners: int) -> None:
            for link in owners:
                clusters[max(set(self.chain.path(self.chain.links[link])) & set(clusters))].append(
                    len(points)
                )
            points.append(point)
            links.append(owners[0])

        for link in self._rows.tolist():
            parent, centre, axis = table["parent"][link], poses[link, :3], tuple(table["axis"][link])
            side = vec.perpendicular(axis, _ASKEW)
            front, mark, brace = transform(
                poses[link], self._radius * np.array([axis, side, vec.cross(axis, side)])
            )
            add(2 * centre - front, link, parent)
            add(front, link, parent)
            add(mark, parent)
            add(mark, link)
            add(brace, link)
        tip, elbow = self._goals["link"]
        for point in transform(poses[tip], self._radius * (np.eye(3) - 1 / 3)):
            add(point, tip)
        add(poses[elbow, :3], elbow)
        return np.array(points), links, clusters

    def _descend(self, goals: Goals, springs: Array, q: Array, poses: Array) -> int:
        body = (self._particles, self._sticks, self._rows)
        return _simulate(
            self._table, goals, springs, q, poses, self._enough, *body, _HARDEST_PULL * self._radius
        )


@kernel
def _simulate(
    table: Table,
    goals: Goals,
    springs: Array,
    q: Array,
    poses: Array,
    enough: float,
    particles: np.ndarray,
    sticks: np.ndarray,
    rows: np.ndarray,
    hardest_pull: float,
) -> int:
    forward(table, q, poses)
    now, angles = np.empty((len(particles), 3)), np.empty(len(rows))
    for index in range(len(now)):
        vec.store(now[index], point_on(poses[particles[index]["link"]], vec.load(particles[index]["point"])))
    for joint in range(len(rows)):
        row = table[rows[joint]]
        angles[joint] = row["multiplier"] * q[row["column"]] + row["offset"]
    before, progress, steps = now.copy(), new_progress(q), 0
    while not finished(table, goals, springs, q, poses, progress, enough, _PATIENCE):
        for _ in range(_STEPS_PER_READING):
            steps += 1
            for index in range(len(now)):
                here = vec.load(now[index])
                vec.store(now[index], vec.lerp(here, vec.load(before[index]), -_MOMENTUM))
                vec.store(before[index], here)
            _pull(goals, particles, now, hardest_pull)
            _bound(table, springs, rows, particles, now, angles, q)
            _relax(particles, sticks, now)
    return steps


@kernel
def _nudge(particle: Array, miss: Vec, hardest: float) -> None:
    # A limited pull cannot turn a cluster inside out, however far away the target is.
    vec.store(particle, vec.along(vec.load(particle), miss, min(0.5, hardest / (vec.norm(miss) + SMALLEST))))


@kernel
def _pull(goals: Goals, particles: np.ndarray, now: Array, hardest: float) -> None:
    first, target, centre = len(now) - _AT_TIP - 1, goals[0]["target"], vec.ZERO
    for index in range(first, first + _AT_TIP):
        centre = vec.along(centre, vec.load(now[index]), 1.0 / _AT_TIP)
    for index in range(first, first + _AT_TIP):
        miss = vec.sub(vec.load(target), centre)
        if goals[0]["turn_weight"] > 0.0:
            miss = vec.sub(point_on(target, vec.load(particles[index]["point"])), vec.load(now[index]))
        _nudge(now[index], miss, hardest)
    if len(goals) > 1 and particles[-1]["mobility"]:
        _nudge(now[-1], vec.sub(vec.load(goals[1]["target"]), vec.load(now[-1])), hardest)


@kernel
def _relax(particles: np.ndarray, sticks: np.ndarray, now: Array) -> None:
    """Restore each stick's length in turn: outwards, then inwards."""
    for turn in range(2 * len(sticks)):
        stick = sticks[min(turn, 2 * len(sticks) - 1 - turn)]
        a, b = stick["a"], stick["b"]
        gap = vec.sub(vec.load(now[b]), vec.load(now[a]))
        mobility = particles[a]["mobility"]
        share = (1.0 - stick["length"] / (vec.norm(gap) + SMALLEST)) / (mobility + 1.0)
        vec.store(now[a], vec.along(vec.load(now[a]), gap, share * mobility))
        vec.store(now[b], vec.along(vec.load(now[b]), gap, -share))


@kernel
def _hinge(now: Array, joint: int) -> tuple[Vec, Vec, Vec]:
    """The axis, and the mark and pointer as seen from a point on it."""
    first = _PER_JOINT * joint
    back = vec.load(now[first + _BACK])
    axis = vec.unit(vec.sub(vec.load(now[first + _FRONT]), back))
    return axis, vec.sub(vec.load(now[first + _MARK]), back), vec.sub(vec.load(now[first + _POINTER]), back)


@kernel
def _bound(
    table: Table, springs: Array, rows: np.ndarray, particles: np.ndarray, now: Array, angles: Array, q: Array
) -> None:
    """Read `q` from the hinges, and turn back any that is past a limit or at odds with one that it mimics."""
    for joint in range(len(rows)):
        axis, mark, pointer = _hinge(now, joint)
        angles[joint] = wrap(vec.angle_about(axis, mark, pointer), angles[joint])
    for column in range(len(q)):
        total, weight = 0.0, SMALLEST
        for joint in range(len(rows)):
            row = table[rows[joint]]
            if row["column"] == column:
                total += row["multiplier"] * (angles[joint] - row["offset"])
                weight += row["multiplier"] ** 2
        q[column] = min(max(total / weight, springs[LOWER, column]), springs[UPPER, column])
    for joint in range(len(rows)):
        row, first = table[rows[joint]], _PER_JOINT * joint
        excess = angles[joint] - row["multiplier"] * q[row["column"]] - row["offset"]
        if abs(excess) > vec.TINY:
            axis, mark, pointer = _hinge(now, joint)
            back, share = vec.load(now[first + _BACK]), 0.5 * particles[first + _MARK]["mobility"]
            vec.store(now[first + _MARK], vec.add(back, quat.rotate(quat.about(axis, share * excess), mark)))
            turn = quat.about(axis, (share - 1.0) * excess)
            vec.store(now[first + _POINTER], vec.add(back, quat.rotate(turn, pointer)))
