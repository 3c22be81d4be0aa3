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
from avatar.markers.model.body import ROOT, Body
from avatar.markers.model.markers import MarkerModel
from avatar.markers.model.solve import (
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
from avatar.markers.tracking.screen import drop_leaps, drop_misfits, neighbours, unswap

_RETURNED, _VANISHED = 0, 1
_FADES = (0.05, 0.15)  # Time constants, in seconds, of those two kinds of offset,
_COAST = 0.15  # of an unseen joint's speed,
_CREEP = 0.15  # of a spring's anchor towards its joint,
_RELAX = 1.0  # and of that anchor towards rest.
_INERTIA = 0.02  # A kilogram resists acceleration as much as this many markers, at `_USUAL_RATE`.
_USUAL_RATE = 120  # Hz.
_MOST_INERTIA = 4.0  # Times that, however fast the frames come.
_REFIT_INERTIA = 0.3  # The share of it that acts while the fit adapts to a lost or returning marker.
_RETRY_EVERY, _SEARCH_EVERY = 8, 32  # Badly fitted frames between new starts of the limbs, and of the body.
_LOST = 8  # The body is lost if over one in this many markers, and two more, are far off.
_FIRST_RETRIES, _LATER_RETRIES = 16, 4  # New starts of the limbs in a take's first frame, and in a search.
_CLEARLY_BETTER = 0.8  # The share of the cost under which a search's result is kept.


class Track(NamedTuple):
    """What is carried from one frame to the next. `n` is 6 plus the number of joints.

    Attributes:
        posture: The best fit to the last frame; NaN before the first.
        velocity: `(n,)` a second.
        offsets: `(2, 2, n)`: for returned and for vanished markers, the two stages of a fading offset.
        rest: `(n,)` where the joints relax to.
        used: `(M, 3)` the last frame's points, without those that were not believed.
        residuals: `(M, 3)` from the model's markers to those.
        hidden_for, distrust: `(M,)` seconds.
        pairs, ranges: See `screen.neighbours`.
        bad_frames: The number of frames in a row that have fitted badly.
    """

    posture: Array
    velocity: Array
    offsets: Array
    rest: Array
    used: Array
    residuals: Array
    hidden_for: Array
    distrust: Array
    pairs: np.ndarray
    ranges: Array
    bad_frames: np.ndarray


def new_track(body: Body, model: MarkerModel, screened: bool) -> Track:
    """A track that has seen nothing yet. Unless `screened`, it believes every marker."""
    size, markers = len(model.q), len(model.goals)
    pairs, ranges = neighbours(body, model) if screened else (np.empty((0, 2), np.int64), np.empty((0, 2)))
    return Track(
        np.full(size + 1, np.nan),
        np.zeros(size),
        np.zeros((2, 2, size)),
        model.anchor.copy(),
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
    model: MarkerModel, track: Track, steps: Array, frames: Array, postures: Array, markers: Array
) -> None:
    """Fit `frames` `(N, M, 3)`, in metres with z up, which come `steps` `(N,)` seconds after one another.

    Fills `postures`, and `markers` `(N, M, 7)` with each model marker's position and its link's
    orientation. Swaps are mended in `frames`, and ghosts are hidden there.
    """
    for frame in range(len(frames)):
        points, posture = frames[frame], postures[frame]
        if steps[frame] > TAKE_GAP or math.isnan(track.posture[0]):
            _start(model, track, points)
        else:
            _step(model, track, points, steps[frame])
        for marker in range(len(points)):
            hidden = math.isnan(points[marker, 0])
            track.hidden_for[marker] = track.hidden_for[marker] + steps[frame] if hidden else 0.0
            vec.store(track.used[marker], vec.load(points[marker]))
            vec.store(track.residuals[marker], vec.load(model.goals[marker]["error"]))
        assign(posture, track.posture)
        for kind in range(2):
            advance(posture, track.offsets[kind, 1], 1.0)
        for i in range(ROOT, len(model.q)):
            posture[i + 1] = min(max(posture[i + 1], model.springs[LOWER, i]), model.springs[UPPER, i])
        place(model, posture)
        for marker in range(len(points)):
            goal = model.goals[marker]
            vec.store(markers[frame, marker], vec.load(goal["at"]))
            quat.store(markers[frame, marker], quat.load(model.poses[goal["link"]]))


@kernel
def _start(model: MarkerModel, track: Track, points: Array) -> None:
    track.velocity.fill(0.0)
    track.offsets.fill(0.0)
    track.hidden_for.fill(0.0)
    track.distrust.fill(0.0)
    assign(model.anchor, track.rest)
    drop_misfits(points, track.pairs, track.ranges, track.hidden_for)
    aim(model, points)
    for marker in range(len(points)):
        if not math.isnan(points[marker, 0]):
            find(model, track.posture, _FIRST_RETRIES)
            return


@kernel
def _step(model: MarkerModel, track: Track, points: Array, dt: float) -> None:
    _relax(model, track, dt)
    inertia = _INERTIA * min((1 / _USUAL_RATE / dt) ** 2, _MOST_INERTIA)
    old, new = track.posture, track.posture.copy()
    advance(new, track.velocity, dt)
    if len(track.pairs):
        _screen(model, track, points, new, dt)
    vanished, returned = _aim_at_common(model, track.used, points)
    if vanished:
        assign(new, old)
        settle(model, new, _REFIT_INERTIA * inertia)
        _absorb(model, track, _VANISHED, new)
        advance(new, track.velocity, dt)
    _aim_at_common(model, points, track.used)
    settle(model, new, inertia)
    track.velocity.fill(0.0)
    accumulate(track.velocity, old, new, 1.0 / dt)
    assign(old, new)
    if returned:
        aim(model, points)
        settle(model, new, _REFIT_INERTIA * inertia)
    _recover(model, track, new)
    _absorb(model, track, _RETURNED, new)


@kernel
def _relax(model: MarkerModel, track: Track, dt: float) -> None:
    """Let `dt` pass: offsets fade, unseen joints slow down, and the springs' anchors creep."""
    for kind in range(2):
        first, second = track.offsets[kind, 0], track.offsets[kind, 1]
        age = dt / _FADES[kind]
        for i in range(len(first)):
            second[i] = (second[i] + age * first[i]) * math.exp(-age)
            first[i] *= math.exp(-age)
    for i in range(len(track.velocity)):
        track.velocity[i] *= math.exp(-dt / _COAST)
        model.anchor[i] += (track.posture[i + 1] - model.anchor[i]) * min(dt / _CREEP, 1.0) * (i >= ROOT)
        model.anchor[i] += (track.rest[i] - model.anchor[i]) * dt / _RELAX


@kernel
def _screen(model: MarkerModel, track: Track, points: Array, guess: Array, dt: float) -> None:
    place(model, guess)
    expected = track.residuals
    for marker in range(len(points)):
        vec.store(expected[marker], vec.add(vec.load(expected[marker]), vec.load(model.goals[marker]["at"])))
    unswap(points, expected, track.hidden_for)
    drop_leaps(points, expected, track.used, track.distrust, dt)
    drop_misfits(points, track.pairs, track.ranges, track.hidden_for)


@kernel
def _aim_at_common(model: MarkerModel, points: Array, others: Array) -> tuple[bool, bool]:
    """Aim at those `points` that `others` has too. Gives whether each has any that the other lacks."""
    aim(model, points)
    extra, lacking = False, False
    for marker in range(len(points)):
        here, there = not math.isnan(points[marker, 0]), not math.isnan(others[marker, 0])
        extra, lacking = extra or (here and not there), lacking or (there and not here)
        if not there:
            model.goals[marker]["target"][0] = math.nan
    return extra, lacking


@kernel
def _absorb(model: MarkerModel, track: Track, kind: int, posture: Array) -> None:
    """Move the track to `posture` without moving its output."""
    for stage in range(2):
        accumulate(track.offsets[kind, stage], posture, track.posture, 1.0)
    for i in range(ROOT, len(model.anchor)):
        model.anchor[i] += (posture[i + 1] - track.posture[i + 1]) * (kind == _RETURNED)
    assign(track.posture, posture)


@kernel
def _recover(model: MarkerModel, track: Track, posture: Array) -> None:
    """If several markers are far off, look for a better minimum: at once, then less and less often."""
    far = 0
    for marker in range(len(model.goals)):
        far += miss(model, marker) > OUTLIER
    track.bad_frames[0] = count = track.bad_frames[0] + 1 if far > 1 else 0
    if count and (count <= _RETRY_EVERY or count % _RETRY_EVERY == 0):
        if far > len(model.goals) // _LOST + 2 and (count == 1 or count % _SEARCH_EVERY == 0):
            found, cost = posture.copy(), limb_costs(model).sum()
            find(model, found, _LATER_RETRIES)
            if limb_costs(model).sum() < _CLEARLY_BETTER * cost:
                assign(posture, found)
        retry(model, posture, model.samples[(count + count // _RETRY_EVERY) % len(model.samples)])
