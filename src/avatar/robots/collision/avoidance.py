"""Keeping the arms clear: they slow as they near an obstacle and slide along it, and can always stop."""

import math
from typing import NamedTuple

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import Vec
from avatar.geometry import vector as vec
from avatar.kinematics.motion import Table, forward, jacobian
from avatar.robots.collision.clearance import TABLE, gap, measure_gaps, place
from avatar.robots.control.envelope import ACCELERATION, braking_travel, stopping_speed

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
def _moved(before: Array, after: Array) -> float:
    """How far a capsule's ends have gone, at most."""
    first, second = (
        vec.sub(vec.load(after), vec.load(before)),
        vec.sub(vec.load(after, 3), vec.load(before, 3)),
    )
    return max(vec.norm(first), vec.norm(second))


@kernel
def _allowed_speed(obstacles: Obstacles, distance: float, dt: float) -> float:
    """How fast a gap may close. One that is already too small has to open."""
    spare = distance - obstacles.clearance
    return stopping_speed(spare, obstacles.deceleration, dt) if spare > 0.0 else _BACKING_OFF * spare


@kernel
def avoid(
    table: Table, obstacles: Obstacles, ahead: Array, step: Array, dt: float, normal: Array, pull: Array
) -> bool:
    """Hold back the pair that closes fastest on the way to the poses `ahead`, if any is too fast.

    `step` is the part of that move that is being solved for. A pair may be held back again: a link that
    lies flat on the table can dip at its other end.
    """
    capsules, pairs, gaps = obstacles.capsules, obstacles.pairs, obstacles.gaps
    ends, fastest = np.empty((len(capsules), 6)), 0.0
    place(capsules, ahead, ends)
    for index in range(len(capsules)):
        fastest = max(fastest, _moved(obstacles.ends[index], ends[index]) / dt)
    near = obstacles.clearance + 2.0 * fastest * (dt + fastest / obstacles.deceleration)
    worst, worst_excess, again = -1, 1e-3, 0.5 * _BACKING_OFF * obstacles.clearance
    for index in range(len(pairs)):
        if gaps[index] < near:
            closing = (gaps[index] - gap(pairs[index], ends)[0]) / dt
            excess = closing - _allowed_speed(obstacles, gaps[index], dt)
            if excess > max(worst_excess, again * obstacles.heeded[index]):
                worst, worst_excess = index, excess
    if worst < 0:
        return False
    obstacles.heeded[worst], pair = True, pairs[worst]
    _, point, way = gap(pair, ends)
    row, columns, value = np.zeros(len(step)), np.empty((6, len(step))), -worst_excess * dt
    add_speeds(table, ahead, capsules[pair["a"]]["link"], point, vec.scale(way, -1.0), columns, row)
    if pair["b"] != TABLE:
        add_speeds(table, ahead, capsules[pair["b"]]["link"], point, way, columns, row)
    for i in range(len(step)):
        value += row[i] * step[i]
    add_row(row, value, _WEIGHT, normal, pull)
    return True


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
    for sample in range(samples, -1, -1):
        time = (duration + dt) * sample / samples if sample else dt  # The next command itself is checked.
        for i in range(len(q)):
            there[i] = q[i] + braking_travel(limits, i, v[i], dt, time)
        forward(table, there, poses)
        place(capsules, poses, ends)
        for index in range(len(capsules)):  # `moved[TABLE]` stays zero.
            moved[index] = _moved(obstacles.ends[index], ends[index])
        for index in range(len(pairs)):
            pair, least = pairs[index], min(0.25 * obstacles.clearance, gaps[index] - 1e-6)
            if gaps[index] - moved[pair["a"]] - moved[pair["b"]] < least and gap(pair, ends)[0] < least:
                return False
    return True
