"""Bone lengths from the arcs that the wrists draw.

With the wrist held stiff, a swing says two things about its centre: the wrist keeps its distance from it,
and the hand keeps pointing away from it. Positions here are in an upright frame that faces the way the
person does, with the right side mirrored onto the left.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

from avatar.core.types import Array
from avatar.core.user import User

_RADIAL, _WOBBLE = 0.005, 0.05  # how well people keep a length, in metres, and a wrist stiff, in radians
_FOREARM_SPREAD, _SHOULDER_SPREAD = 0.025, 0.04  # arm lengths: how people's proportions vary
_ASYMMETRY = 0.015  # metres by which a shoulder may differ from the mean of it and the other's mirror image
_INDEPENDENT = 30  # about how many independent measurements a movement is worth

# How the shoulder follows the arm, as the mean and spread of each gain in `_shoulder_shift`.
_RHYTHM = np.array(
    [
        *[(0.12, 0.10), (0.0, 0.08), (0.0, 0.06), (0.0, 0.06)],
        *[(0.12, 0.12), (0.0, 0.08), (0.0, 0.04), (0.0, 0.04)],
        *[(0.15, 0.15), (-0.12, 0.12)],
    ]
)


class Arc(NamedTuple):
    """A wrist's positions `(N, 3)`, its tracker's rotations `(N, 3, 3)`, and where each later step starts."""

    wrists: Array
    rotations: Array
    breaks: NDArray[np.intp]


class Swing(NamedTuple):
    """The fit to an arc.

    Attributes:
        centre: `(3,)` the joint; for a shoulder, where it is when relaxed.
        length: From there to the wrist.
        axis: `(3,)` the direction from the joint to the wrist, in the tracker's frame.
        residual: The RMS error of that length.
    """

    centre: Array
    length: float
    axis: Array
    residual: float


def fit_elbow(arc: Arc, guess: Array) -> Swing:
    """The forearm, from circles about a still elbow near `guess`."""
    length = np.linalg.norm(arc.wrists - guess, axis=1).mean()
    best = least_squares(lambda x: _errors(arc, x[:3], x[3]), [*guess, length], loss="soft_l1").x
    return _swing(arc, best[:3], best[:3], best[3])


def fit_shoulders(arcs: list[Arc], guesses: Array, forearm: float) -> list[Swing]:
    """The relaxed shoulders and the arms' one length, from straight arms swinging about `guesses` `(n, 3)`.

    A shoulder follows its arm up and forwards, so a plain sphere comes out about a centimetre too large.
    That shift is fitted too. It can be told from the arm's length because the collar bone lets the shoulder
    move every way but outwards. The top of the neck is at y = 0.
    """
    average = User.from_height()
    arm = average.upper_arm + average.forearm

    def unpack(x: Array) -> tuple[float, Array, Array, list[Array]]:
        length, gains, centres = x[0], x[1 : 1 + len(_RHYTHM)], x[1 + len(_RHYTHM) :].reshape(-1, 3)
        moved = [
            c + _shoulder_shift(arc.wrists - c, length, gains) for arc, c in zip(arcs, centres, strict=True)
        ]
        return length, gains, centres, moved

    def errors(x: Array) -> Array:
        length, gains, centres, moved = unpack(x)
        usual = (
            (forearm / length - average.forearm / arm) / _FOREARM_SPREAD,
            (centres[:, 1].mean() / length - average.shoulder / arm) / _SHOULDER_SPREAD,
        )
        alike = (centres - centres.mean(axis=0)).ravel() / _ASYMMETRY
        swings = (_errors(arc, shoulders, length) for arc, shoulders in zip(arcs, moved, strict=True))
        return np.concatenate((*swings, (gains - _RHYTHM[:, 0]) / _RHYTHM[:, 1], usual, alike))

    start = [forearm * arm / average.forearm, *_RHYTHM[:, 0], *guesses.ravel()]
    length, _, centres, moved = unpack(least_squares(errors, start, loss="soft_l1", f_scale=2.0).x)
    return [_swing(*each, length) for each in zip(arcs, centres, moved, strict=True)]


def _shoulder_shift(reaches: Array, length: float, gains: Array) -> Array:
    """`(N, 3)` from the relaxed shoulder, for wrists at `reaches` from it. It is zero for a hanging arm."""
    ahead, out, up = _unit(reaches).T
    raised, collar = 1.0 + up, length / 3
    forward = collar * gains[:4] @ (ahead, ahead * raised, out, raised)
    upward = collar * gains[4:8] @ (raised, raised**2, ahead, out)
    outward = gains[8] * forward + gains[9] * upward - (forward**2 + upward**2) / (2 * collar)
    return np.column_stack((forward, outward, upward))


def _errors(arc: Arc, centres: Array, length: float) -> Array:
    radial = np.linalg.norm(arc.wrists - centres, axis=1) - length
    wobbles = ((axes - axes.mean(axis=0)).ravel() / _WOBBLE for axes in _axes(arc, centres))
    scaled = np.concatenate((radial / _RADIAL, *wobbles))
    return scaled * np.sqrt(_INDEPENDENT / len(radial))


def _swing(arc: Arc, centre: Array, centres: Array, length: float) -> Swing:
    radial = np.linalg.norm(arc.wrists - centres, axis=1) - length
    axis = _unit(np.mean([axes.mean(axis=0) for axes in _axes(arc, centres)], axis=0))
    return Swing(centre, float(length), axis, float(np.sqrt(np.mean(radial**2))))


def _axes(arc: Arc, centres: Array) -> list[Array]:
    """The arm's direction in the tracker's frame, by step, since the wrist is set afresh for each."""
    return np.split(np.einsum("nij,ni->nj", arc.rotations, _unit(arc.wrists - centres)), arc.breaks)


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
