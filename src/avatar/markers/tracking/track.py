"""Following markers from frame to frame, with no lookahead and no pops.

The best fit jumps whenever the set of visible markers changes. So the step from one frame to the next
is solved with only the markers that both frames have. What the others then change is taken out of the
output by an offset, which fades smoothly.
"""

import math
from typing import NamedTuple

import numpy as np

from avatar.core.jit import kernel
from avatar.core.recording import TAKE_GAP
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.kinematics.least_squares import LOWER, UPPER
from avatar.markers.body import ROOT, Body
from avatar.markers.model import MarkerModel
from avatar.markers.tracking.screen import drop_leaps, drop_misfits, neighbours, unswap
from avatar.markers.tracking.solve import (
    OUTLIER,
    accumulate,
    advance,
    aim,
    assign,
    find,
    limb_costs,
    miss,
    place,
    retry,
    settle,
)

_RETURNED, _VANISHED = 0, 1
_FADES = (0.05, 0.15)  # Time constants, in seconds, of those two kinds of offset,
_COAST = 0.15  # of an unseen joint's speed,
_CREEP = 0.15  # of a spring's anchor towards its joint,
_RELAX = 1.0  # and of that anchor towards rest.
_INERTIA = 0.02  # A kilogram resists acceleration as much as this many markers, at 120 Hz.


class Track(NamedTuple):
    """What is carried from one frame to the next. `n` is 6 plus the number of joints.

    Attributes:
        posture: The best fit to the last frame; NaN before the first.
        velocity: `(n,)` a second.
        offsets: `(2, 2, n)`: for returned and for vanished markers, the two stages of a fading offset.
        rest: `(n,)` where the joints relax to.
        used: `(M, 3)` the last frame's points, without those that were not believed.
        residuals: `(M, 3)` from the model's markers to those.
        hidden_for, doubt: `(M,)` seconds.
        pairs, ranges: See `screen.neighbours`.
        struggle: The number of frames in a row that have fitted badly.
    """

    posture: Array
    velocity: Array
    offsets: Array
    rest: Array
    used: Array
    residuals: Array
    hidden_for: Array
    doubt: Array
    pairs: np.ndarray
    ranges: Array
    struggle: np.ndarray


def new_track(body: Body, rig: MarkerModel, screened: bool) -> Track:
    """A track that has seen nothing yet. Unless `screened`, it believes every marker."""
    size, markers = len(rig.q), len(rig.goals)
    pairs, ranges = neighbours(body, rig) if screened else (np.empty((0, 2), np.int64), np.empty((0, 2)))
    return Track(
        np.full(size + 1, np.nan),
        np.zeros(size),
        np.zeros((2, 2, size)),
        rig.anchor.copy(),
        np.full((markers, 3), np.nan),
        np.zeros((markers, 3)),
        np.zeros(markers),
        np.zeros(markers),
        pairs,
        ranges,
        np.zeros(1, np.int64),
    )


@kernel
def follow(
    rig: MarkerModel, track: Track, steps: Array, frames: Array, postures: Array, markers: Array
) -> None:
    """Fit `frames` `(N, M, 3)`, which come `steps` `(N,)` seconds after one another.

    Fills `postures`, and `markers` `(N, M, 7)` with each model marker's position and its link's
    orientation. Swaps are mended in `frames`, and ghosts are hidden there.
    """
    for frame in range(len(frames)):
        points, posture = frames[frame], postures[frame]
        if steps[frame] > TAKE_GAP or math.isnan(track.posture[0]):
            _start(rig, track, points)
        else:
            _step(rig, track, points, steps[frame])
        for marker in range(len(points)):
            hidden = math.isnan(points[marker, 0])
            track.hidden_for[marker] = track.hidden_for[marker] + steps[frame] if hidden else 0.0
            vec.store(track.used[marker], vec.load(points[marker]))
            vec.store(track.residuals[marker], vec.load(rig.goals[marker]["error"]))
        assign(posture, track.posture)
        for kind in range(2):
            advance(posture, track.offsets[kind, 1], 1.0)
        for i in range(ROOT, len(rig.q)):
            posture[i + 1] = min(max(posture[i + 1], rig.springs[LOWER, i]), rig.springs[UPPER, i])
        place(rig, posture)
        for marker in range(len(points)):
            goal = rig.goals[marker]
            vec.store(markers[frame, marker], vec.load(goal["at"]))
            quat.store(markers[frame, marker], quat.load(rig.poses[goal["link"]]))


@kernel
def _start(rig: MarkerModel, track: Track, points: Array) -> None:
    track.velocity.fill(0.0)
    track.offsets.fill(0.0)
    track.hidden_for.fill(0.0)
    track.doubt.fill(0.0)
    assign(rig.anchor, track.rest)
    drop_misfits(points, track.pairs, track.ranges, track.hidden_for)
    aim(rig, points)
    for marker in range(len(points)):
        if not math.isnan(points[marker, 0]):
            find(rig, track.posture, len(rig.samples) // 16)
            return


@kernel
def _step(rig: MarkerModel, track: Track, points: Array, dt: float) -> None:
    _relax(rig, track, dt)
    inertia = _INERTIA * min((1 / 120 / dt) ** 2, 4.0)
    old, new = track.posture, track.posture.copy()
    advance(new, track.velocity, dt)
    if len(track.pairs):
        _screen(rig, track, points, new, dt)
    vanished, returned = _aim_at_common(rig, track.used, points)
    if vanished:
        assign(new, old)
        settle(rig, new, 0.3 * inertia)
        _absorb(rig, track, _VANISHED, new)
        advance(new, track.velocity, dt)
    _aim_at_common(rig, points, track.used)
    settle(rig, new, inertia)
    track.velocity.fill(0.0)
    accumulate(track.velocity, old, new, 1.0 / dt)
    assign(old, new)
    if returned:
        aim(rig, points)
        settle(rig, new, 0.3 * inertia)
    _recover(rig, track, new)
    _absorb(rig, track, _RETURNED, new)


@kernel
def _relax(rig: MarkerModel, track: Track, dt: float) -> None:
    """Let `dt` pass: offsets fade, unseen joints slow down, and the springs' anchors creep."""
    for kind in range(2):
        first, second = track.offsets[kind, 0], track.offsets[kind, 1]
        age = dt / _FADES[kind]
        for i in range(len(first)):
            second[i] = (second[i] + age * first[i]) * math.exp(-age)
            first[i] *= math.exp(-age)
    for i in range(len(track.velocity)):
        track.velocity[i] *= math.exp(-dt / _COAST)
        rig.anchor[i] += (track.posture[i + 1] - rig.anchor[i]) * min(dt / _CREEP, 1.0) * (i >= ROOT)
        rig.anchor[i] += (track.rest[i] - rig.anchor[i]) * dt / _RELAX


@kernel
def _screen(rig: MarkerModel, track: Track, points: Array, guess: Array, dt: float) -> None:
    place(rig, guess)
    expected = track.residuals
    for marker in range(len(points)):
        vec.store(expected[marker], vec.add(vec.load(expected[marker]), vec.load(rig.goals[marker]["at"])))
    unswap(points, expected, track.hidden_for)
    drop_leaps(points, expected, track.used, track.doubt, dt)
    drop_misfits(points, track.pairs, track.ranges, track.hidden_for)


@kernel
def _aim_at_common(rig: MarkerModel, points: Array, others: Array) -> tuple[bool, bool]:
    """Aim at those `points` that `others` has too. Gives whether each has any that the other lacks."""
    aim(rig, points)
    extra, lacking = False, False
    for marker in range(len(points)):
        here, there = not math.isnan(points[marker, 0]), not math.isnan(others[marker, 0])
        extra, lacking = extra or (here and not there), lacking or (there and not here)
        if not there:
            rig.goals[marker]["target"][0] = math.nan
    return extra, lacking


@kernel
def _absorb(rig: MarkerModel, track: Track, kind: int, posture: Array) -> None:
    """Move the track to `posture` without moving its output."""
    for stage in range(2):
        accumulate(track.offsets[kind, stage], posture, track.posture, 1.0)
    for i in range(ROOT, len(rig.anchor)):
        rig.anchor[i] += (posture[i + 1] - track.posture[i + 1]) * (kind == _RETURNED)
    assign(track.posture, posture)


@kernel
def _recover(rig: MarkerModel, track: Track, posture: Array) -> None:
    """If several markers are far off, look for a better minimum: at once, then less and less often."""
    far = 0
    for marker in range(len(rig.goals)):
        far += miss(rig, marker) > OUTLIER
    track.struggle[0] = count = track.struggle[0] + 1 if far > 1 else 0
    if count and (count <= 8 or count % 8 == 0):
        if far > len(rig.goals) // 8 + 2 and (count == 1 or count % 32 == 0):
            found, cost = posture.copy(), limb_costs(rig).sum()
            find(rig, found, len(rig.samples) // 64)
            if limb_costs(rig).sum() < 0.8 * cost:
                assign(posture, found)
        retry(rig, posture, rig.samples[(count + count // 8) % len(rig.samples)])
