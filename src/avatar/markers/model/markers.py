"""A body with markers on it, as the solver's kernels take it."""

from functools import cache
from typing import NamedTuple

import numpy as np

from avatar.core.types import Array
from avatar.geometry.poses import IDENTITY, transform
from avatar.kinematics.least_squares import GOAL, LOWER, UPPER, Goals, new_springs
from avatar.kinematics.motion import FIXED, Table
from avatar.markers.model.body import ROOT, Body, usual_body

MAX_MARKERS = 200
"""On one person."""
NOISE = 0.006
"""Metres by which skin usually moves a marker. A joint that is one `spread` from rest costs as much."""

_SAMPLES = 256
_SAMPLE_SPREADS = 1.5  # Wider than people usually move, so that starts reach odd postures too.


class MarkerModel(NamedTuple):
    """The tree, the markers, and the solver's working arrays. `n` is 6 plus the number of joints.

    Attributes:
        goals: One for each marker. The caller sets their targets.
        weights: `(M,)` each goal's weight while it fits.
        stiffness: `(n,)` the pull towards `anchor`, in m² per unit².
        anchor: `(n,)` where a joint goes when nothing else decides.
        inertia: `(n,)` the diagonal of the mass matrix.
        marker_limbs, joint_limbs: `(M,)` and `(n,)`.
        samples: `(S, n)` varied joint values, from which to start again.
        matrix_free: Whether to solve by conjugate gradients.
    """

    table: Table
    goals: Goals
    springs: Array
    q: Array
    poses: Array
    weights: Array
    stiffness: Array
    anchor: Array
    inertia: Array
    marker_limbs: np.ndarray
    joint_limbs: np.ndarray
    samples: Array
    matrix_free: bool


def new_marker_model(
    body: Body, links: np.ndarray, offsets: Array, rest: Array, matrix_free: bool = False
) -> MarkerModel:
    """Put markers on `links` `(M,)`, at `offsets` `(M, 3)` in metres in those links' frames.

    Joints that they cannot see are held at `rest` `(joints,)`.
    """
    table, size = body.tree.table.copy(), len(body.tree.joints)
    goals = np.zeros(len(links), GOAL)
    goals["link"], goals["point"], goals["target"] = links, offsets, np.nan
    free, springs = free_joints(body, links), new_springs(body.tree)
    springs[[LOWER, UPPER], ROOT:] = np.where(free, [body.lower, body.upper], rest)
    moving = table["kind"] != FIXED
    joint_limbs = np.zeros(size, np.int64)
    joint_limbs[table["column"][moving]] = body.limbs[moving]
    spreads = np.random.default_rng(0).normal(size=(_SAMPLES, len(rest))) * body.spread * _SAMPLE_SPREADS
    samples = np.clip(np.pad(body.rest + spreads, ((0, 0), (ROOT, 0))), springs[LOWER], springs[UPPER])
    return MarkerModel(
        table=table,
        goals=goals,
        springs=springs,
        q=np.zeros(size),
        poses=np.zeros((len(table), 7)),
        weights=np.ones(len(links)),
        stiffness=np.pad((NOISE / body.spread) ** 2, (ROOT, 0)),
        anchor=np.pad(rest, (ROOT, 0)),
        inertia=_inertias(),
        marker_limbs=body.limbs[links],
        joint_limbs=joint_limbs,
        samples=samples,
        matrix_free=matrix_free,
    )


def free_joints(body: Body, links: np.ndarray) -> np.ndarray:
    """`(joints,)`: whether a joint has markers on both sides of it, and so can be measured."""
    table = body.tree.table
    beyond = body.moved_by[links].sum(axis=0)
    free = np.zeros(len(body.tree.joints), bool)
    free[table["column"][(beyond > 0) & (beyond < len(links)) & (table["kind"] != FIXED)]] = True
    return free[ROOT:]


def marker_positions(body: Body, model: MarkerModel, postures: Array) -> Array:
    """`(..., M, 3)` metres in the world, for `postures` `(..., 7 + joints)`."""
    return transform(body.poses(postures, model.table)[..., model.goals["link"], :], model.goals["point"])


def standing(joints: Array) -> Array:
    """The postures `(..., 7 + joints)` with these joint values and the pelvis at the origin."""
    return np.concatenate([np.broadcast_to(IDENTITY, (*joints.shape[:-1], 7)), joints], axis=-1)


@cache
def _inertias() -> Array:
    return usual_body().inertias()
