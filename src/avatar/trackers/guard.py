"""The gate in front of the body: no zero quaternion, NaN or impossible jump gets through.

A step is a jump if it is longer than a fixed slack, plus `_SPEED * dt`, plus the step before it. So a
throw, which gathers speed, passes at any frame rate. After a jump the role is held back until it either
returns or has stayed in its new place for `SETTLE` seconds.
"""

import math

import numpy as np

from avatar.core.jit import kernel
from avatar.core.recording import TAKE_GAP
from avatar.core.roles import ROLES
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import has_orientation, has_position

SETTLE = 0.2
_SPEED = 10.0

# A role's state: the pose seen last and the one trusted last, each as x y z time; the length of the
# last step; when the role jumped, or NaN while it is trusted; and the slack.
_SEEN, _TRUSTED, _STEP, _JUMPED, _SLACK = 0, 4, 8, 9, 10


def new_guard(slack: float = 0.35) -> Array:
    """The state of a guard that has seen nothing.

    A step of `slack` metres always passes. The default allows for cuts in a file, and for dropped frames.
    """
    return np.tile([*[np.nan] * _SLACK, slack], (len(ROLES), 1))


@kernel
def guard_frame(state: Array, time: float, frame: Array) -> tuple[int, int]:
    """Blank the poses of `frame` `(8, 7)` that cannot be true, and normalise the rest, in place.

    Returns the roles that were kept and those that were rejected, each as bits by row.
    """
    kept = rejected = 0
    for role in range(len(frame)):
        pose = frame[role]
        if has_position(pose) and has_orientation(pose) and _follows(state[role], time, pose):
            quat.store(pose, quat.normalise(quat.load(pose)))
            kept |= 1 << role
            continue
        for column in range(7):
            if not math.isnan(pose[column]):
                rejected |= 1 << role
            pose[column] = np.nan
    return kept, rejected


@kernel
def _follows(state: Array, time: float, pose: Array) -> bool:
    position, slack = vec.load(pose), state[_SLACK]
    step = vec.norm(vec.sub(position, vec.load(state, _SEEN)))
    away = vec.norm(vec.sub(position, vec.load(state, _TRUSTED)))
    elapsed = time - state[_SEEN + 3]
    momentum = min(state[_STEP], slack + 2.0 * _SPEED * elapsed)
    if not 0.0 <= elapsed <= TAKE_GAP:
        step, state[_JUMPED] = math.inf, np.nan
    elif math.isinf(state[_STEP]):  # One pose is no evidence against the next: many clips open with a T-pose.
        step = min(step, slack)
    elif step > slack + _SPEED * elapsed + momentum:
        # A second jump, back to where the role could have got to meanwhile, ends a glitch.
        returned = away < min(step, slack + _SPEED * (time - state[_TRUSTED + 3]) + momentum)
        step, state[_JUMPED] = momentum, np.nan if returned else time
    elif time - state[_JUMPED] >= SETTLE or away < slack:
        state[_JUMPED] = np.nan

    trusted = math.isnan(state[_JUMPED])
    vec.store(state, position, _SEEN)
    state[_SEEN + 3], state[_STEP] = time, step
    if trusted:
        vec.store(state, position, _TRUSTED)
        state[_TRUSTED + 3] = time
    return trusted
