"""Keeping the arms clear: they slow as they near an obstacle and slide along it, and can always stop."""

import math
from typing import NamedTuple

import numpy as np

from avatar.geometry import Array, Vec
from avatar.geometry import vector as vec
from avatar.jit import kernel
from avatar.kinematics.motion import Table, forward, jacobian, jacobian_times
from avatar.robots.clearance import TABLE, gap, measure_gaps, place
from avatar.robots.envelope import ACCELERATION, stopping_speed

_WEIGHT = 1e3
_BACKING_OFF = 3.0  # 1/s
_STRIDE = 0.04  # rad between the poses that are checked along a braking path


class Obstacles(NamedTuple):
    """The pairs to keep `clearance` apart, nearing it at `deceleration` in m/s². The rest is per step."""

    capsules: Table
    pairs: Table
    clearance: float
    deceleration: float
    ends: Array
    gaps: Array
    heeded: np.ndarray

    @staticmethod
    def among(capsules: Table, pairs: Table, clearance: float, deceleration: float) -> "Obstacles":
        """With room for what each step finds."""
        scratch = np.empty((len(capsules), 6)), np.empty(len(pairs)), np.zeros(len(pairs), bool)
        return Obstacles(capsules, pairs, clearance, deceleration, *scratch)


@kernel
def add_speeds(
    table: Table, poses: Array, link: int, point: Vec, way: Vec, columns: Array, row: Array
) -> None:
    """Add to `row` how fast each joint moves `point` of `link` along `way`. `columns` is scratch."""
    jacobian(table, poses, link, point, columns)
    for i in range(len(row)):
        row[i] += vec.dot(way, (columns[0, i], columns[1, i], columns[2, i]))


@kernel
def add_row(row: Array, value: float, weight: float, normal: Array, pull: Array) -> None:
    """Add the wish `row · step = value` to the normal equations."""
    for i in range(len(row)):
        pull[i] += weight * row[i] * value
        for j in range(len(row)):
            normal[i, j] += weight * row[i] * row[j]


@kernel
def survey(obstacles: Obstacles, poses: Array) -> None:
    """Begin a step at `poses`."""
    measure_gaps(obstacles.capsules, obstacles.pairs, poses, obstacles.ends, obstacles.gaps)
    obstacles.heeded.fill(False)


@kernel
def _velocity(twist: Array, point: Vec) -> Vec:
    return vec.add(vec.load(twist), vec.cross(vec.load(twist, 3), point))


@kernel
def _allowed_speed(obstacles: Obstacles, distance: float, dt: float) -> float:
    """How fast a gap may close. One that is already too small has to open."""
    spare = distance - obstacles.clearance
    return stopping_speed(spare, obstacles.deceleration, dt) if spare > 0.0 else _BACKING_OFF * spare


@kernel
def avoid(
    table: Table,
    obstacles: Obstacles,
    poses: Array,
    v: Array,
    step: Array,
    dt: float,
    normal: Array,
    pull: Array,
) -> bool:
    """Hold back the pair that the move `v dt + step` would close fastest, if any is too fast."""
    capsules, pairs, gaps, ends = obstacles.capsules, obstacles.pairs, obstacles.gaps, obstacles.ends
    row, twists = np.empty(len(v)), np.zeros((len(table), 6))
    for i in range(len(v)):
        row[i] = v[i] + step[i] / dt
    jacobian_times(table, poses, row, twists)
    fastest = 0.0
    for index in range(len(capsules)):
        for at in (0, 3):
            fastest = max(
                fastest, vec.norm(_velocity(twists[capsules[index]["link"]], vec.load(ends[index], at)))
            )
    near = obstacles.clearance + 2.0 * fastest * (dt + fastest / obstacles.deceleration)
    worst, worst_excess = -1, 1e-3
    for index in range(len(pairs)):
        if gaps[index] < near and not obstacles.heeded[index]:
            _, point, way = gap(pairs[index], ends)
            a, b = _links(capsules, pairs[index])
            closing = vec.dot(way, vec.sub(_velocity(twists[b], point), _velocity(twists[a], point)))
            excess = closing - _allowed_speed(obstacles, gaps[index], dt)
            if excess > worst_excess:
                worst, worst_excess = index, excess
    if worst < 0:
        return False
    obstacles.heeded[worst] = True
    (_, point, way), (a, b), columns = (
        gap(pairs[worst], ends),
        _links(capsules, pairs[worst]),
        np.empty((6, len(v))),
    )
    row.fill(0.0)
    add_speeds(table, poses, a, point, vec.scale(way, -1.0), columns, row)
    add_speeds(table, poses, b, point, way, columns, row)
    spare = _allowed_speed(obstacles, gaps[worst], dt)
    for i in range(len(v)):
        spare -= row[i] * v[i]
    add_row(row, spare * dt, _WEIGHT, normal, pull)
    return True


@kernel
def _links(capsules: Table, pair: np.void) -> tuple[int, int]:
    return capsules[pair["a"]]["link"], 0 if pair["b"] == TABLE else capsules[pair["b"]]["link"]


@kernel
def can_stop(
    table: Table, obstacles: Obstacles, limits: Array, q: Array, v: Array, dt: float, poses: Array
) -> bool:
    """Whether the arms stay clear if they move at `v` for `dt` and then brake. `poses` is scratch.

    Every command passes this or is itself a step of braking, so a clear path to rest always exists.
    """
    capsules, pairs, gaps = obstacles.capsules, obstacles.pairs, obstacles.gaps
    duration, fastest = 0.0, 0.0
    for i in range(len(q)):
        duration, fastest = max(duration, abs(v[i]) / limits[ACCELERATION, i]), max(fastest, abs(v[i]))
    if not math.isfinite(v.sum()):
        return False
    samples = 1 + int(fastest * (duration + dt) / _STRIDE)
    there, ends, moved = np.empty(len(q)), np.empty((len(capsules), 6)), np.zeros(len(capsules) + 1)
    for sample in range(samples, 0, -1):
        time = (duration + dt) * sample / samples
        for i in range(len(q)):
            braking = min(max(time - dt, 0.0), abs(v[i]) / limits[ACCELERATION, i])
            there[i] = (
                q[i]
                + v[i] * (min(time, dt) + braking)
                - math.copysign(0.5 * limits[ACCELERATION, i], v[i]) * braking**2
            )
        forward(table, there, poses)
        place(capsules, poses, ends)
        for index in range(len(capsules)):  # `moved[TABLE]` stays zero.
            now, then = obstacles.ends[index], ends[index]
            moved[index] = max(
                vec.norm(vec.sub(vec.load(then), vec.load(now))),
                vec.norm(vec.sub(vec.load(then, 3), vec.load(now, 3))),
            )
        for index in range(len(pairs)):
            pair, least = pairs[index], min(0.25 * obstacles.clearance, gaps[index] - 1e-6)
            if gaps[index] - moved[pair["a"]] - moved[pair["b"]] < least and gap(pair, ends)[0] < least:
                return False
    return True
