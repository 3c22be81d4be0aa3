"""Recordings as motion that belongs to nobody in particular, so that any body can be made to repeat it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from avatar.body.arm_space import Size, point_to_arm, pose_to_arm, relaxed_shoulder
from avatar.body.calibrated import calibrated
from avatar.core.jit import State, kernel
from avatar.core.recording import Recording
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, SHOULDER
from avatar.core.types import Array
from avatar.elbow.rules import fixed_rule
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.pipeline import Predictor, user_for
from avatar.pipeline.inputs import SHORTEST_STEP, UserLike

MOTION = np.dtype(
    [
        ("dt", float),  # infinite where a take starts
        ("weight", float),  # how much this frame should count
        ("person", int),
        ("chest", float, 7),  # in the world, whose height is zero at this person's eyes when upright
        ("head", float, 7),  # on the chest
        ("headless", bool),  # whether the capture only fixes a head to the chest
        ("measured", float, 2),  # 1 where the arm was really seen
        ("shift", float, (2, 3)),  # of each shoulder from its relaxed place
        ("shrug", float, (2, 3)),  # the shift that is missing, if the capture's collar bones never move
        ("upper_arm", float, (2, 3)),  # direction
        ("forearm", float, (2, 4)),  # orientation: the hand's, were the wrist straight
        ("bend", float, (2, 3)),  # of the wrist, as a rotation vector; NaN if the capture has no wrists
    ]
)
"""One frame. Lengths are shares of the arm's, and the arms are in arm space."""

RATE = 30.0
"""Frames a second beyond which neighbours teach nothing new."""

_STIFF = math.radians(1.0)
_UPRIGHT = 80  # the percentile of the eyes' height at which a person is upright
_LONG = 120.0  # seconds beyond which one person's frames count for less and less
_SHRUGGING = 5.0  # seconds of moving shoulders that are enough to fit
_RIGID, _WILDEST = 0.002, 0.3  # a shoulder's shift, in arm lengths


def completed(recording: Recording, user: UserLike = None) -> Recording:
    """The recording calibrated, with a user, at no more than about `RATE`, and with its gaps filled as they
    are live. An elbow is kept only where its hand was tracked too.
    """
    recording = calibrated(replace(recording, user=user_for(recording, user)))
    step = np.median(np.diff(recording.time)) if len(recording) > 1 else 1.0
    recording = recording[:: max(round(1.0 / (RATE * max(step, SHORTEST_STEP))), 1)]
    predictor = Predictor(recording.user, "default", "rule")
    predictor.learning = False
    targets = predictor.step(recording.time, recording.frames)
    frames = np.concatenate([targets.frame[:, :ELBOW], recording.frames[:, ELBOW:]], axis=1)
    frames[:, ELBOW:][~targets.tracked[:, ELBOW:]] = np.nan
    frames[:, ELBOW:SHOULDER][~targets.tracked[:, HAND:ELBOW]] = np.nan
    return replace(recording, frames=frames)


def time_steps(recording: Recording) -> Array:
    """Seconds since the frame before: never zero, and infinite where a take starts."""
    steps = np.concatenate([np.diff(take.time, prepend=-np.inf) for take in recording.takes()])
    return np.maximum(steps, SHORTEST_STEP)


def to_motion(people: Sequence[Recording]) -> np.ndarray:
    """The frames of recordings that have been `completed`."""
    return np.concatenate([np.zeros(0, MOTION), *map(_one_recording, people, count(1))])


def add_shrugs(motion: np.ndarray) -> None:
    """Fit how shoulders follow the upper arm where they do move, and note that for the frames where not."""
    # All three terms vanish for a hanging arm, whose shoulder is relaxed by definition. A curve would fit
    # better, but goes wild overhead and behind the back, where few recordings are.
    terms = motion["upper_arm"] + vec.Z
    moves = (np.linalg.norm(motion["shift"], axis=-1) > _RIGID).any(axis=1)
    if moves.sum() > _SHRUGGING * RATE:
        shifts = motion["shift"][moves].reshape(-1, 3)
        fit, *_ = np.linalg.lstsq(terms[moves].reshape(-1, 3), shifts, rcond=None)
        motion["shrug"][~moves] = terms[~moves] @ fit


def _one_recording(recording: Recording, person: int) -> np.ndarray:
    assert recording.user is not None
    motion = np.zeros(len(recording), MOTION)
    _describe_all(np.ascontiguousarray(recording.frames), recording.user.size, motion)
    motion["dt"], motion["person"] = time_steps(recording), person
    motion["chest"][:, 2] -= np.percentile(recording.frames[:, HEAD, 2], _UPRIGHT) / sum(
        recording.user.size[1:]
    )
    motion["headless"] = np.ptp(motion["head"][:, :3], axis=0).max() < _RIGID
    motion["weight"] = 1.0 / math.sqrt(1.0 + len(motion) / (_LONG * RATE))  # so that nobody dominates
    glitch = np.linalg.norm(motion["shift"], axis=-1) > _WILDEST
    motion["shift"][glitch] = np.median(motion["shift"], axis=0)[np.nonzero(glitch)[1]]
    motion["measured"][glitch] = 0.0
    motion["shift"] *= np.ptp(motion["shift"], axis=0).max() > 5 * _RIGID  # a constant shift is only build
    for side in range(2):
        # Captures without wrists keep the hand in line with the forearm, which would give the elbow away.
        bends = motion["bend"][:, side]
        seen = motion["measured"][:, side] > 0
        stiff = not seen.any() or bends[seen].std(axis=0).max() < _STIFF
        bends[stiff | ~seen] = np.nan
    return motion


@kernel
def _describe_all(frames: Array, size: Size, motion: np.ndarray) -> None:
    per_arm = 1.0 / (size[1] + size[2])
    for row in range(len(frames)):
        frame, out = frames[row], motion[row]
        vec.store(out.chest, vec.scale(vec.load(frame[CHEST]), per_arm))
        quat.store(out.chest, quat.load(frame[CHEST]))
        eyes, R_chest_head = pose_to_arm(frame[CHEST], 1, frame[HEAD])
        vec.store(out.head, vec.scale(eyes, per_arm))
        quat.store(out.head, R_chest_head)
        for side in range(2):
            _describe_arm(frame, side, size, out)


@kernel
def _describe_arm(frame: Array, side: int, size: Size, out: State) -> None:
    wrist, R_chest_hand = pose_to_arm(frame[CHEST], side, frame[HAND + side])
    elbow = point_to_arm(frame[CHEST], side, vec.load(frame[ELBOW + side]))
    shoulder = point_to_arm(frame[CHEST], side, vec.load(frame[SHOULDER + side]))
    out.measured[side] = not math.isnan(elbow[0])
    if math.isnan(elbow[0]):
        elbow = fixed_rule(wrist, size)
    if math.isnan(shoulder[0]):
        shoulder = relaxed_shoulder(size)
    shift = vec.sub(shoulder, relaxed_shoulder(size))
    vec.store(out.shift[side], vec.scale(shift, 1.0 / (size[1] + size[2])))
    vec.store(out.upper_arm[side], vec.unit(vec.sub(elbow, shoulder)))
    bend = quat.between(quat.unrotate(R_chest_hand, vec.unit(vec.sub(wrist, elbow))), vec.X)
    quat.store(out.forearm[side], quat.multiply(R_chest_hand, quat.inverse(bend)), 0)
    vec.store(out.bend[side], quat.log(bend))
