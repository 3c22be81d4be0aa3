"""Buttons from bare hands. A hand is its 25 WebXR joints' positions `(25, 3)` in metres, with y up.

The thumb and the index finger do the work, so their gap grips and nothing else. The clutch is a sign of the
other fingers, which can be made while holding something, and engaging takes both hands.
"""

import math
from collections.abc import Sequence

import numpy as np

from avatar.core.types import Array

JOINT_COUNT = 25

_THUMB_BASE, _THUMB_KNUCKLE, _THUMB_TIP, _INDEX_BASE, _INDEX_TIP = 1, 2, 4, 5, 9
_INDEX, _MIDDLE, _RING, _LITTLE = range(4)
_UP = 1

_CLOSED, _OPEN = 0.02, 0.07  # m between the tips' centres: touching, and comfortably apart
# A finger's span as a share of its length. A relaxed one, or one round a cup, is between these.
_CURLED, _STRAIGHT = 0.6, 0.9
_UPRIGHT = math.cos(math.radians(35))  # a thumb that lies on a fist or a handle points forward
_CLUTCH_TIME = 0.2  # s: longer than fingers take to pass through the sign as a hand closes
_ENGAGE_TIME = 1.0  # s: long enough to read the prompt and stop
_FLICKER = 0.1  # s for which hand tracking may misread a sign that is still being made


class Hold:
    """Something that counts once it has been kept up for `seconds`.

    Attributes:
        progress: From 0, while it is not being made, to 1, from when it counts until it ends.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds, self._began, self._last = seconds, math.inf, -math.inf
        self.progress = 0.0

    def step(self, now: float, made: bool) -> bool:
        """Whether it counts at `now`, in seconds."""
        if made:
            self._began, self._last = min(self._began, now), now
        elif now - self._last > _FLICKER:
            self._began = math.inf
        self.progress = min(max(self._last - self._began, 0.0) / self._seconds, 1.0)
        return self.progress == 1


class Gestures:
    """A hand that is out of sight keeps its grip and its clutch, so that nothing is dropped or set moving.

    Attributes:
        thumbs_up: The sign that engages and disengages.
    """

    def __init__(self) -> None:
        self.thumbs_up = Hold(_ENGAGE_TIME)
        self._clutches = Hold(_CLUTCH_TIME), Hold(_CLUTCH_TIME)
        self._closed = [0.0, 0.0]

    def buttons(self, now: float, hands: Array, engaged: bool) -> Sequence[tuple[float, float, float]]:
        """Each side's trigger, grip and thumb button, from `hands` `(2, 25, 3)`, NaN if not seen."""
        seen = np.isfinite(hands).all(axis=(1, 2))
        with np.errstate(all="ignore"):
            fingers = _straightness(hands[:, _INDEX_BASE:].reshape(2, 4, -1, 3))
            raised = (fingers < _CURLED).all(axis=1) & _thumb_is_up(hands)
            gaps = np.linalg.norm(hands[:, _THUMB_TIP] - hands[:, _INDEX_TIP], axis=1)
        thumb = self.thumbs_up.step(now, bool(raised.all()))
        signing = self.thumbs_up.progress > 0
        for side in np.flatnonzero(seen):
            own = fingers[side]
            self._clutches[side].step(
                now, max(own[_MIDDLE], own[_RING]) < _CURLED and own[_LITTLE] > _STRAIGHT
            )
            if not signing:
                self._closed[side] = float(np.interp(gaps[side], (_CLOSED, _OPEN), (1, 0)))
        # The sign that stops a robot also holds it, from its first moment.
        return [
            (closed, float(clutch.progress == 1 or (signing and engaged)), float(thumb))
            for closed, clutch in zip(self._closed, self._clutches, strict=True)
        ]


def _straightness(joints: Array) -> Array:
    """From chains of joints `(..., N, 3)`: 1 for a straight one, and less the more it is bent."""
    length = np.linalg.norm(np.diff(joints, axis=-2), axis=-1).sum(axis=-1)
    return np.linalg.norm(joints[..., -1, :] - joints[..., 0, :], axis=-1) / length


def _thumb_is_up(hands: Array) -> np.ndarray:
    pointing = hands[:, _THUMB_TIP] - hands[:, _THUMB_KNUCKLE]
    upright = pointing[:, _UP] > _UPRIGHT * np.linalg.norm(pointing, axis=1)
    return upright & (_straightness(hands[:, _THUMB_BASE : _THUMB_TIP + 1]) > _STRAIGHT)
