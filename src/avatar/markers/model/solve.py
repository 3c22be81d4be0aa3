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
from avatar.markers.model.body import LIMBS, ROOT
from avatar.markers.model.markers import MarkerModel
from avatar.markers.model.matrix_free import minimise_matrix_free

OUTLIER = 0.04
"""Metres of error beyond which a marker's pull fades."""

_PROGRESS = 0.01  # A step that promises less than this share of the cost is the last.
_STEPS = 60
_LOOSE = 1e-5  # An inertia that only keeps the problem well posed.
_REWEIGHTINGS = 5  # The most solves in which far markers lose their weight,
_SETTLED = 0.1  # unless no weight changes by more than this share.
_SWINGING_WEIGHT = 0.1  # Of a limb's markers while it swings round, so that it cannot drag the trunk off,
_STARTING_WEIGHT = 0.05  # and while the trunk is first being found.
_CLEARLY_BETTER = 0.9  # The share of its cost under which a limb's new start is kept.
_STIFFENINGS = (1e4, 1e2, 1.0)  # A first fit begins nearly rigid, so that no limb takes a short cut.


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
def aim(model: MarkerModel, points: Array) -> None:
    """Make `points` `(M, 3)`, in metres in the world, the markers' targets."""
    for marker in range(len(points)):
        vec.store(model.goals[marker]["target"], vec.load(points[marker]))


@kernel
def place(model: MarkerModel, posture: Array) -> None:
    """Put the model in `posture`, which updates its link poses and its goals' `at` and `error`."""
    assign(model.poses[0], posture)
    for i in range(len(model.q)):
        model.q[i] = 0.0 if i < ROOT else posture[i + 1]
    measure(model.table, model.goals, model.springs, model.q, model.poses)


@kernel
def miss(model: MarkerModel, marker: int) -> float:
    """A marker's distance from its target in metres, which is zero if it has none."""
    return vec.norm(vec.load(model.goals[marker]["error"]))


@kernel
def _descend(model: MarkerModel, posture: Array, inertia: float) -> None:
    """One least-squares solve with the goals' present weights. `inertia` times the masses resists change."""
    assign(model.poses[0], posture)
    for i in range(len(model.q)):
        model.q[i] = 0.0 if i < ROOT else posture[i + 1]
        drag, pull = inertia * model.inertia[i], model.stiffness[i]
        model.springs[STIFFNESS, i] = drag + pull
        model.springs[REST, i] = (drag * model.q[i] + pull * model.anchor[i]) / (drag + pull)
    if model.matrix_free:
        minimise_matrix_free(model, _PROGRESS, _STEPS)
    else:
        minimise(model.table, model.goals, model.springs, model.q, model.poses, 0.0, _PROGRESS, _STEPS)
    for i in range(len(posture)):
        posture[i] = model.poses[ROOT, i] if i < 7 else model.q[i - 1]


@kernel
def settle(model: MarkerModel, posture: Array, inertia: float) -> None:
    """Move `posture` to the nearest fit. Markers that stay far off lose their weight."""
    for marker in range(len(model.goals)):
        model.goals[marker]["weight"] = model.weights[marker]
    for _ in range(_REWEIGHTINGS):
        _descend(model, posture, inertia)
        change = 0.0
        for marker in range(len(model.goals)):
            weight = model.weights[marker] * min(1.0, (OUTLIER / miss(model, marker)) ** 2)
            change = max(change, abs(weight / model.goals[marker]["weight"] - 1.0))
            model.goals[marker]["weight"] = weight
        if change < _SETTLED:
            return


@kernel
def limb_costs(model: MarkerModel) -> Array:
    """`(LIMBS,)`: the cost that `settle` lowers, as it stands, split by limb."""
    costs = np.zeros(LIMBS)
    for marker in range(len(model.goals)):
        square = (miss(model, marker) / OUTLIER) ** 2
        loss = OUTLIER**2 * (square if square < 1.0 else 1.0 + math.log(square))
        costs[model.marker_limbs[marker]] += model.weights[marker] * loss
    for i in range(len(model.q)):
        costs[model.joint_limbs[i]] += model.stiffness[i] * (model.q[i] - model.anchor[i]) ** 2
    return costs


@kernel
def retry(model: MarkerModel, posture: Array, joints: Array) -> None:
    """Start the limbs again from `joints` `(6 + joints,)`, and keep each that then fits clearly better."""
    place(model, posture)
    before, trial = limb_costs(model), posture.copy()
    for i in range(ROOT, len(joints)):
        if model.joint_limbs[i] > 0:
            trial[i + 1] = joints[i]
    for marker in range(len(model.goals)):
        model.goals[marker]["weight"] = model.weights[marker] * (
            _SWINGING_WEIGHT if model.marker_limbs[marker] else 1.0
        )
    _descend(model, trial, _LOOSE)
    settle(model, trial, _LOOSE)
    after, better = limb_costs(model), False
    for i in range(ROOT, len(joints)):
        limb = model.joint_limbs[i]
        if limb > 0 and after[limb] < _CLEARLY_BETTER * before[limb]:
            posture[i + 1], better = trial[i + 1], True
    if better:
        settle(model, posture, _LOOSE)
    place(model, posture)


@kernel
def find(model: MarkerModel, posture: Array, retries: int) -> None:
    """Fill `posture` with the best fit found from nothing."""
    trial, best = np.empty(len(posture)), math.inf
    for turn in range(4):  # No turn, and half a turn about each axis.
        for i in range(len(trial)):
            trial[i] = model.anchor[i - 1] if i >= 7 else 1.0 if i == 6 - turn else 0.0
        for marker in range(len(model.goals)):
            goal = model.goals[marker]
            goal["weight"] = model.weights[marker] * (_STARTING_WEIGHT if model.marker_limbs[marker] else 1.0)
            if not math.isnan(goal["target"][0]):
                vec.store(trial, vec.load(goal["target"]))
        for stiffening in _STIFFENINGS:
            for i in range(len(model.stiffness)):
                model.stiffness[i] *= stiffening
            _descend(model, trial, _LOOSE)
            for i in range(len(model.stiffness)):
                model.stiffness[i] /= stiffening
        settle(model, trial, _LOOSE)
        cost = limb_costs(model).sum()
        if cost < best:
            best = cost
            assign(posture, trial)
    place(model, posture)
    for sample in range(retries):
        retry(model, posture, model.samples[sample])


@kernel
def fit_frames(model: MarkerModel, frames: Array, postures: Array, starts: Array) -> float:
    """Fit unrelated `frames` `(K, M, 3)` and give their total cost.

    Each begins at its row of `postures`, or from nothing if that is NaN. Its limbs are then tried
    again from each of `starts` `(S, 6 + joints)`.
    """
    cost = 0.0
    for frame in range(len(frames)):
        aim(model, frames[frame])
        if math.isnan(postures[frame, 0]):
            find(model, postures[frame], len(starts))
        else:
            settle(model, postures[frame], _LOOSE)
            for start in range(len(starts)):
                retry(model, postures[frame], starts[start])
        cost += limb_costs(model).sum()
    return cost
