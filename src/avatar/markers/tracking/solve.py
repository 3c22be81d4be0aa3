"""Fitting one frame: from a nearby posture, or from nothing.

A posture is `(7 + joints,)`. A change of posture is `(6 + joints,)`, and starts with a translation
and a rotation vector in the pelvis's axes.
"""

import math

import numpy as np

from avatar.core.jit import kernel
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.kinematics.least_squares import REST, STIFFNESS, measure, minimise
from avatar.markers.body import LIMBS, ROOT
from avatar.markers.model import MarkerModel
from avatar.markers.tracking.matrix_free import minimise_matrix_free

OUTLIER = 0.04
"""Metres of error beyond which a marker's pull fades."""

_PROGRESS = 0.01  # A step that promises less than this share of the cost is the last.
_STEPS = 60
_LOOSE = 1e-5  # An inertia that only keeps the problem well posed.


@kernel
def assign(out: Array, values: Array) -> None:
    """`out[:] = values`, which compiles far more slowly."""
    for i in range(len(out)):
        out[i] = values[i]


@kernel
def advance(posture: Array, change: Array, share: float) -> None:
    """Move `posture` by `share` of `change`."""
    R_world_pelvis, turn = quat.load(posture), quat.exp(vec.scale(vec.load(change, 3), share))
    vec.store(posture, vec.along(vec.load(posture), quat.rotate(R_world_pelvis, vec.load(change)), share))
    quat.store(posture, quat.normalise(quat.multiply(R_world_pelvis, turn)))
    for i in range(ROOT, len(change)):
        posture[i + 1] += share * change[i]


@kernel
def accumulate(change: Array, start: Array, end: Array, share: float) -> None:
    """Add to `change` a `share` of the way from the posture `start` to `end`."""
    shift = quat.unrotate(quat.load(start), vec.sub(vec.load(end), vec.load(start)))
    turn = quat.log(quat.relative(quat.load(start), quat.load(end)))
    vec.store(change, vec.along(vec.load(change), shift, share))
    vec.store(change, vec.along(vec.load(change, 3), turn, share), 3)
    for i in range(ROOT, len(change)):
        change[i] += share * (end[i + 1] - start[i + 1])


@kernel
def aim(rig: MarkerModel, points: Array) -> None:
    """Make `points` `(M, 3)` the markers' targets."""
    for marker in range(len(points)):
        vec.store(rig.goals[marker]["target"], vec.load(points[marker]))


@kernel
def place(rig: MarkerModel, posture: Array) -> None:
    """Put the rig in `posture`, which updates its link poses and its goals' `at` and `error`."""
    assign(rig.poses[0], posture)
    for i in range(len(rig.q)):
        rig.q[i] = 0.0 if i < ROOT else posture[i + 1]
    measure(rig.table, rig.goals, rig.springs, rig.q, rig.poses)


@kernel
def miss(rig: MarkerModel, marker: int) -> float:
    """A marker's distance from its target, which is zero if it has none."""
    return vec.norm(vec.load(rig.goals[marker]["error"]))


@kernel
def _descend(rig: MarkerModel, posture: Array, inertia: float) -> None:
    """One least-squares solve with the goals' present weights. `inertia` times the masses resists change."""
    assign(rig.poses[0], posture)
    for i in range(len(rig.q)):
        rig.q[i] = 0.0 if i < ROOT else posture[i + 1]
        drag, pull = inertia * rig.inertia[i], rig.stiffness[i]
        rig.springs[STIFFNESS, i] = drag + pull
        rig.springs[REST, i] = (drag * rig.q[i] + pull * rig.anchor[i]) / (drag + pull)
    if rig.matrix_free:
        minimise_matrix_free(rig, _PROGRESS, _STEPS)
    else:
        minimise(rig.table, rig.goals, rig.springs, rig.q, rig.poses, 0.0, _PROGRESS, _STEPS)
    for i in range(len(posture)):
        posture[i] = rig.poses[ROOT, i] if i < 7 else rig.q[i - 1]


@kernel
def settle(rig: MarkerModel, posture: Array, inertia: float) -> None:
    """Move `posture` to the nearest fit. Markers that stay far off lose their weight."""
    for marker in range(len(rig.goals)):
        rig.goals[marker]["weight"] = rig.weights[marker]
    for _ in range(5):
        _descend(rig, posture, inertia)
        change = 0.0
        for marker in range(len(rig.goals)):
            weight = rig.weights[marker] * min(1.0, (OUTLIER / miss(rig, marker)) ** 2)
            change = max(change, abs(weight / rig.goals[marker]["weight"] - 1.0))
            rig.goals[marker]["weight"] = weight
        if change < 0.1:
            return


@kernel
def limb_costs(rig: MarkerModel) -> Array:
    """`(LIMBS,)`: the cost that `settle` lowers, as it stands, split by limb."""
    costs = np.zeros(LIMBS)
    for marker in range(len(rig.goals)):
        square = (miss(rig, marker) / OUTLIER) ** 2
        loss = OUTLIER**2 * (square if square < 1.0 else 1.0 + math.log(square))
        costs[rig.marker_limbs[marker]] += rig.weights[marker] * loss
    for i in range(len(rig.q)):
        costs[rig.joint_limbs[i]] += rig.stiffness[i] * (rig.q[i] - rig.anchor[i]) ** 2
    return costs


@kernel
def retry(rig: MarkerModel, posture: Array, joints: Array) -> None:
    """Start the limbs again from `joints` `(6 + joints,)`, and keep each that then fits clearly better."""
    place(rig, posture)
    before, trial = limb_costs(rig), posture.copy()
    for i in range(ROOT, len(joints)):
        if rig.joint_limbs[i] > 0:
            trial[i + 1] = joints[i]
    for marker in range(len(rig.goals)):  # Faint limbs cannot drag the trunk off while they swing round.
        rig.goals[marker]["weight"] = rig.weights[marker] * (0.1 if rig.marker_limbs[marker] else 1.0)
    _descend(rig, trial, _LOOSE)
    settle(rig, trial, _LOOSE)
    after, better = limb_costs(rig), False
    for i in range(ROOT, len(joints)):
        limb = rig.joint_limbs[i]
        if limb > 0 and after[limb] < 0.9 * before[limb]:
            posture[i + 1], better = trial[i + 1], True
    if better:
        settle(rig, posture, _LOOSE)
    place(rig, posture)


@kernel
def find(rig: MarkerModel, posture: Array, retries: int) -> None:
    """Fill `posture` with the best fit found from nothing."""
    trial, best = np.empty(len(posture)), math.inf
    for turn in range(4):  # No turn, and half a turn about each axis.
        for i in range(len(trial)):
            trial[i] = rig.anchor[i - 1] if i >= 7 else 1.0 if i == 6 - turn else 0.0
        for marker in range(len(rig.goals)):
            goal = rig.goals[marker]
            goal["weight"] = rig.weights[marker] * (0.05 if rig.marker_limbs[marker] else 1.0)
            if not math.isnan(goal["target"][0]):
                vec.store(trial, vec.load(goal["target"]))
        for firmness in (1e4, 1e2, 1.0):  # First as a statue, so that no limb takes a short cut.
            for i in range(len(rig.stiffness)):
                rig.stiffness[i] *= firmness
            _descend(rig, trial, _LOOSE)
            for i in range(len(rig.stiffness)):
                rig.stiffness[i] /= firmness
        settle(rig, trial, _LOOSE)
        cost = limb_costs(rig).sum()
        if cost < best:
            best = cost
            assign(posture, trial)
    place(rig, posture)
    for sample in range(retries):
        retry(rig, posture, rig.samples[sample])


@kernel
def fit_frames(rig: MarkerModel, frames: Array, postures: Array, starts: Array) -> float:
    """Fit unrelated `frames` `(K, M, 3)` and give their total cost.

    Each begins at its row of `postures`, or from nothing if that is NaN. Its limbs are then tried
    again from each of `starts` `(S, 6 + joints)`.
    """
    cost = 0.0
    for frame in range(len(frames)):
        aim(rig, frames[frame])
        if math.isnan(postures[frame, 0]):
            find(rig, postures[frame], len(starts))
        else:
            settle(rig, postures[frame], _LOOSE)
            for start in range(len(starts)):
                retry(rig, postures[frame], starts[start])
        cost += limb_costs(rig).sum()
    return cost
