"""Synthetic people, each with their own build, habits and badly worn trackers."""

import math

import numpy as np

from avatar.core.types import Array
from avatar.geometry import vector as vec

PERSON = np.dtype(
    [
        ("estimated", bool),  # whether they have no user file
        ("length", float),  # of the arm as the solver is told it, in metres
        ("standing", float),  # the eyes' height when upright, in shares of that
        ("shoulder", float, (2, 3)),  # true places, and true bone lengths, in the same
        ("bones", float, (2, 2)),
        ("grip", float, (2, 3)),  # rotation vectors: how askew each tracker is
        ("posture", float, (2, 3)),  # turns of the whole arm
        ("habit", float, 2),  # radians of swivel
        ("chest_turn", float, 3),
        ("head_turn", float, 3),
        ("eyes", float, 3),  # from where they usually are
        ("bend_scale", float),
        ("borrows", bool),  # whether another person's wrists stand in for the recorded ones
        ("flicks", bool),  # whether they flick their wrists now and then
        ("swivel", float),  # radians, like `look`: how far each wanders from the recording
        ("look", float),
        ("shoulder_wander", float),  # the same for the shoulders, in arm lengths
        ("shrug", float),  # how much of the usual shoulder movement is added to a capture without any
        ("noise", float),  # metres
    ]
)

# A pair is a mean and a standard deviation, or the ends of a range; one number is a standard deviation, or a
# share of the people. Lengths are in arm lengths unless marked.
_DEGREE = math.pi / 180.0
_ADULT, _ANYONE, _NOT_ADULT = (0.545, 0.04), (0.32, 0.72), 0.2  # arms, in metres: from a child to 2.2 m
_UPPER_ARM, _WIDTH = (0.53, 0.025), (0.345, 0.035)
_STANDING, _SEATED, _NO_FLOOR = (2.97, 0.12), (2.25, 0.17), (1.0, 2.5)  # the eyes above the trackers' zero
_STANCES = (0.7, 0.22, 0.08)
_EYES = (0.03, 0.01, 0.028)  # forward, sideways and up
_LEAN = (-0.05, 0.07)  # radians: what counts as upright varies, and most captures' chests lean forward

# What differs from the user file. Each person has all of these times their own `_CARE`.
_CARE = (0.1, 1.4)
_BONE, _SHOULDER = 0.024, 0.014
_GRIP = (32 * _DEGREE, 5 * _DEGREE, 5 * _DEGREE)
_CHEST_TURN, _HEAD_TURN = 3 * _DEGREE, 8 * _DEGREE
_HABIT, _POSTURE = 12 * _DEGREE, 9 * _DEGREE

# What someone without a user file has besides, even after the self-calibration.
_ESTIMATED = 0.2
_LENGTH_LEFT, _SHARE_LEFT, _WIDTH_LEFT, _GRIP_LEFT = 0.03, 0.02, 0.02, 5 * _DEGREE
_ODD_GRIP, _ODD_GRIPS = 16 * _DEGREE, 0.2  # before it, some hold a controller as no driver expects

_LOG_BEND_SCALE = (-0.1, 0.3)
_BORROWERS, _FLICKERS = 0.2, 0.15
_SWIVEL = 8 * _DEGREE
_LOOK, _LOOKERS = 35 * _DEGREE, 0.7
_SHOULDER_WANDER = 0.006
_SHRUG = (0.0, 1.0)
_NOISE = (0.0, 0.002)  # metres


def draw_people(count: int, rng: np.random.Generator, calibrated: bool = True) -> tuple[np.ndarray, Array]:
    """People, and the sizes `(count, 3)` in metres that the solver is told.

    Unless `calibrated`, they are as they come to the self-calibration, and the sizes are their true ones.
    """
    people, care = np.zeros(count, PERSON), rng.uniform(*_CARE, count)

    def some(share: float) -> np.ndarray:
        return rng.random(count) < share

    def normal(spread: float | tuple[float, ...], scale: np.ndarray, *shape: int) -> Array:
        return rng.normal(size=(count, *shape)) * spread * scale.reshape(-1, *(1,) * len(shape))

    upper, width = rng.normal(*_UPPER_ARM, count), rng.normal(*_WIDTH, count)
    shares = np.column_stack([width, upper, 1.0 - upper])
    people["length"] = np.where(some(_NOT_ADULT), rng.uniform(*_ANYONE, count), rng.normal(*_ADULT, count))
    stances = np.array([_STANDING, _SEATED, _NO_FLOOR])[rng.choice(len(_STANCES), count, p=_STANCES)]
    people["standing"] = rng.normal(*stances.T)
    people["eyes"] = normal(_EYES, np.ones(count), 3)

    people["bones"] = shares[:, None, 1:] * (1.0 + normal(_BONE, care, 2, 2))
    people["shoulder"] = normal(_SHOULDER, care, 2, 3) - width[:, None, None] * vec.Y
    people["grip"] = normal(_GRIP, care, 2, 3)
    people["chest_turn"], people["head_turn"] = normal(_CHEST_TURN, care, 3), normal(_HEAD_TURN, care, 3)
    people["chest_turn"][:, 1] += rng.normal(*_LEAN, count)
    people["habit"], people["posture"] = normal(_HABIT, care, 2), normal(_POSTURE, care, 2, 3)

    people["estimated"] = estimated = some(_ESTIMATED if calibrated else 1.0)
    people["grip"] += normal(_GRIP_LEFT, estimated, 2, 3)
    if calibrated:
        people["bones"] *= 1.0 + normal(_LENGTH_LEFT, estimated, 1, 1)
        people["bones"] += normal(_SHARE_LEFT, estimated, 1, 1) * (1.0, -1.0)
        people["shoulder"] += normal(_WIDTH_LEFT, estimated, 1, 1) * vec.Y
    else:
        people["grip"] += normal(_ODD_GRIP, some(_ODD_GRIPS), 2, 3)

    people["bend_scale"] = rng.lognormal(*_LOG_BEND_SCALE, count)
    people["borrows"], people["flicks"] = some(_BORROWERS), some(_FLICKERS)
    people["swivel"], people["look"] = normal(_SWIVEL, np.ones(count)), normal(_LOOK, some(_LOOKERS))
    people["shoulder_wander"] = normal(_SHOULDER_WANDER, np.ones(count))
    people["shrug"], people["noise"] = rng.uniform(*_SHRUG, count), rng.uniform(*_NOISE, count)
    return people, shares * people["length"][:, None]
