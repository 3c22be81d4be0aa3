"""The gate in front of the body: no impossible jump gets through.

A step is a jump if it is longer than `_SLACK`, plus `_SPEED * dt`, plus the step before it. So a
throw, which gathers speed, passes at any frame rate. After a jump the role is held back until it either
returns or has stayed in its new place for `SETTLE` seconds.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from avatar.core.jit import kernel
from avatar.core.recording import TAKE_GAP, Recording, empty_frames
from avatar.core.roles import ROLES
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec

SETTLE = 0.2
"""Seconds: longer than a tracker's glitch, and short enough to wait after a true relocation."""
_SLACK = (
    0.15  # metres that any step may be, since packets come in bunches and their times are those of arrival
)
_SPEED = 10.0  # m/s: a fast hand

# A role's state: the position seen last and when; the one trusted last and when; the length of the
# last step; and when the role jumped, or NaN while it is trusted.
_SEEN, _SEEN_AT, _TRUSTED, _TRUSTED_AT, _STEP, _JUMPED = 0, 3, 4, 7, 8, 9


def new_guard() -> Array:
    """The state of a guard that has seen nothing."""
    return np.full((len(ROLES), _JUMPED + 1), np.nan)


def jump_detector() -> Callable[[float, Array], int]:
    """For diagnostics: tells, as bits by row, which roles of each frame `(8, 7)` the guard will reject."""
    state = new_guard()
    guard_frame(state, 0.0, empty_frames())  # loads the kernel now, and not on a frame's time
    return lambda time, frame: guard_frame(state, time, frame.copy())


def without_jumps(recording: Recording) -> Recording:
    """The recording with the poses that the guard rejects lost."""
    rejected = np.array(list(map(jump_detector(), recording.time, recording.frames)), int)
    frames = recording.frames.copy()
    frames[rejected[:, None] >> np.arange(len(ROLES)) & 1 == 1] = np.nan
    return replace(recording, frames=frames)


@kernel
def guard_frame(state: Array, time: float, frame: Array) -> int:
    """Blank the poses of `frame` `(8, 7)` that have jumped, in place. Returns their roles as bits by row."""
    rejected = 0
    for role in range(len(frame)):
        pose = frame[role]
        if math.isnan(pose[0]):
            continue
        if _follows(state[role], time, pose):
            quat.store(pose, quat.normalise(quat.load(pose)))
        else:
            pose.fill(math.nan)
            rejected |= 1 << role
    return rejected


@kernel
def _follows(state: Array, time: float, pose: Array) -> bool:
    position = vec.load(pose)
    step = vec.norm(vec.sub(position, vec.load(state, _SEEN)))
    away = vec.norm(vec.sub(position, vec.load(state, _TRUSTED)))
    elapsed = time - state[_SEEN_AT]
    momentum = min(state[_STEP], _SLACK + 2.0 * _SPEED * elapsed)
    if not 0.0 <= elapsed <= TAKE_GAP:
        step, state[_JUMPED] = math.inf, np.nan
    elif math.isinf(state[_STEP]):  # One pose is no evidence against the next: many clips open with a T-pose.
        step = min(step, _SLACK)
    elif step > _SLACK + _SPEED * elapsed + momentum:
        # A second jump, back to where the role could have got to meanwhile, ends a glitch.
        returned = away < min(step, _SLACK + _SPEED * (time - state[_TRUSTED_AT]) + momentum)
        step, state[_JUMPED] = momentum, np.nan if returned else time
    elif time - state[_JUMPED] >= SETTLE or away < _SLACK:
        state[_JUMPED] = np.nan

    trusted = math.isnan(state[_JUMPED])
    vec.store(state, position, _SEEN)
    state[_SEEN_AT], state[_STEP] = time, step
    if trusted:
        vec.store(state, position, _TRUSTED)
        state[_TRUSTED_AT] = time
    return trusted
