"""What stands in for a calibration pose in motion capture: where the chest, eyes and hands usually are.

A fitted skeleton's hand can sit 50 degrees off the real one, and its head's joint 10 cm below the eyes.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from avatar.core.jit import kernel
from avatar.core.recording import Recording
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, SHOULDER
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import transform

Average = Callable[[Array], Array]
"""For rows `(N, K)`, what is usual at each of them: `(N, K)`, or `(1, K)` if it is the same at all."""

_RELAXED = (
    0.25  # the share of a person's frames, those with the lowest elbows, in which shoulders are at rest
)
_EYES, _LOWEST_EYES = (
    0.41,
    0.36,
)  # arm lengths above the shoulders: usual in a headset, and lower than anyone's


def so_far(rows: Array) -> Array:
    """The mean up to each row, which owes nothing to the future."""
    return np.cumsum(rows, axis=0) / np.arange(1, len(rows) + 1)[:, None]


def overall(rows: Array) -> Array:
    """The mean of all the rows."""
    return rows.mean(axis=0, keepdims=True)


def centre_chest(frames: Array, usual: Average) -> None:
    """Move the chest of `frames` `(N, 8, 7)` to the usual point midway between the shoulders."""
    frames[:, CHEST, :3] = transform(frames[:, CHEST], usual(_between_shoulders(frames)))


def forearm_in_hand(frames: Array, side: int) -> Array:
    """The forearm's direction `(N, 3)` in the calibrated hand's frame. A straight wrist gives +x."""
    elbow = _seen_from(frames[:, HAND + side], frames[:, ELBOW + side, :3])
    return -elbow / np.maximum(np.linalg.norm(elbow, axis=1, keepdims=True), 1e-9)


def straighten_hands(frames: Array, usual: Average) -> None:
    """Turn each hand of `frames` `(N, 8, 7)` so that its x axis is the usual direction of the forearm."""
    for side in (0, 1):
        forearms = forearm_in_hand(frames, side)
        if (seen := np.isfinite(forearms[:, 0])).any():
            forearms[seen] = usual(forearms[seen])
            _point_along(frames[:, HAND + side], forearms)


def zero_hands(clips: Sequence[Recording]) -> list[Recording]:
    """One person's clips, with each hand straightened by one turn for them all."""
    frames = np.concatenate([clip.frames for clip in clips])
    straighten_hands(frames, overall)
    return _with_frames(clips, frames)


def zero_torso(clips: Sequence[Recording]) -> list[Recording]:
    """One person's clips, with one size, one chest and one place for the eyes in them all.

    The chest is midway between the shoulders at rest, so a clip that is all shrug keeps its shrug.
    """
    frames = np.concatenate([clip.frames for clip in clips])
    wrists, elbows, shoulders = (frames[:, role : role + 2, :3] for role in (HAND, ELBOW, SHOULDER))
    heights = [_seen_from(frames[:, CHEST], elbows[:, side])[:, 2] for side in (0, 1)]
    relaxed = np.maximum(*heights) <= np.quantile(np.maximum(*heights), _RELAXED)
    centre_chest(frames, lambda middles: np.median(middles[relaxed], axis=0))

    widths = (shoulders[relaxed, 0] - shoulders[relaxed, 1]) / 2
    spans = (widths, shoulders - elbows, elbows - wrists)
    width, upper, fore = (round(float(np.median(np.linalg.norm(span, axis=-1))), 4) for span in spans)
    eyes = np.median(_seen_from(frames[:, CHEST], frames[:, HEAD, :3])[:, 2])
    if eyes < _LOWEST_EYES * (upper + fore):
        frames[:, HEAD, :3] = transform(frames[:, HEAD], (0.0, 0.0, _EYES * (upper + fore) - eyes))
    return [replace(clip, user=User(width, upper, fore)) for clip in _with_frames(clips, frames)]


def _between_shoulders(frames: Array) -> Array:
    return _seen_from(frames[:, CHEST], (frames[:, SHOULDER, :3] + frames[:, SHOULDER + 1, :3]) / 2)


def _with_frames(clips: Sequence[Recording], frames: Array) -> list[Recording]:
    parts = np.split(frames, np.cumsum([len(clip) for clip in clips[:-1]], dtype=int))
    return [replace(clip, frames=part) for clip, part in zip(clips, parts, strict=True)]


@kernel
def _seen_from(T_a_b: Array, points_a: Array) -> Array:
    points_b = np.empty((len(T_a_b), 3))
    for row in range(len(T_a_b)):
        offset = vec.sub(vec.load(points_a[row]), vec.load(T_a_b[row]))
        vec.store(points_b[row], quat.unrotate(quat.load(T_a_b[row]), offset))
    return points_b


@kernel
def _point_along(hands: Array, directions: Array) -> None:
    for row in range(len(hands)):
        if np.isfinite(directions[row, 0]):
            swing = quat.between(vec.X, vec.unit(vec.load(directions[row])))
            quat.store(hands[row], quat.multiply(quat.load(hands[row]), swing))
