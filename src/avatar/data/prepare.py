"""Joining, splitting, shuffling, cleaning and resizing recordings. Frames always stay in their takes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from avatar.body.calibrated import calibrated
from avatar.core.errors import AvatarError
from avatar.core.recording import TAKE_GAP, Recording
from avatar.core.roles import BUTTONS, CHEST, ELBOW, HAND, SHOULDER
from avatar.core.types import Array
from avatar.core.user import User
from avatar.geometry.poses import transform

_SAME_SIZE = 0.03  # Two estimates of one person's lengths differ by less than this share.


def join(recordings: Sequence[Recording]) -> Recording:
    """One person's recordings in turn, each starting a new take. Differing calibrations are applied."""
    sizes = np.array([r.user.size for r in recordings if r.user]).reshape(-1, 3)
    if (np.abs(sizes / sizes[:1] - 1) > _SAME_SIZE).any():
        raise AvatarError("these are people of different sizes; give --user to resize them all to one")
    if any(r.user != recordings[0].user for r in recordings):
        recordings = [calibrated(r) for r in recordings]
    times, start = [], recordings[0].time[0]
    for recording in recordings:
        times.append(recording.time - recording.time[0] + start)
        start = times[-1][-1] + 2 * TAKE_GAP
    buttons = None
    if any(r.buttons is not None for r in recordings):
        buttons = np.vstack(
            [np.zeros((len(r), len(BUTTONS))) if r.buttons is None else r.buttons for r in recordings]
        )
    user = next((r.user for r in recordings if r.user), None)
    return Recording(np.concatenate(times), np.concatenate([r.frames for r in recordings]), user, buttons)


def thin(recording: Recording, rate: float) -> Recording:
    """Every n-th frame, with the n that comes nearest to `rate` frames a second."""
    period = np.median(np.diff(recording.time)) if len(recording) > 1 else 0
    return recording[:: max(1, round(1 / (rate * period)))] if period > 0 else recording


def shuffle(recording: Recording, seed: int = 0) -> Recording:
    """The takes in a random order."""
    takes = recording.takes()
    return join([takes[k] for k in np.random.default_rng(seed).permutation(len(takes))])


def held_out(lengths: Sequence[int], share: float, seed: int = 0) -> np.ndarray:
    """A random choice `(N,)` of parts with these lengths that makes up about `share`; never none or all."""
    held, goal = np.zeros(len(lengths), bool), share * sum(lengths)
    for part in np.random.default_rng(seed).permutation(len(lengths)):
        if lengths[part] < 2 * goal and held.sum() < len(held) - 1:
            held[part] = True
            goal -= lengths[part]
    held[np.argmin(lengths)] |= not held.any()
    return held


def repeats(recording: Recording) -> np.ndarray:
    """`(N,)` whether each frame is an earlier one, as from a frozen tracker or a take joined twice."""
    return repeated_rows(recording.frames.reshape(len(recording), -1))


def repeated_rows(rows: Array) -> np.ndarray:
    """`(N,)` whether each row is exactly an earlier one, going by 64-bit hashes, which need little memory."""
    hashes: list[int] = []
    for start in range(0, len(rows), 4096):
        block = rows[start : start + 4096]
        plain = np.where(np.isnan(block), np.inf, block + 0.0)  # One spelling each of NaN and of zero.
        hashes += map(hash, map(np.ndarray.tobytes, plain))
    repeated = np.ones(len(rows), bool)
    repeated[np.unique(hashes, return_index=True)[1]] = False
    return repeated


def clean(recording: Recording) -> Recording:
    """Without repeated frames."""
    return recording[~repeats(recording)]


def resize(recording: Recording, user: User) -> Recording:
    """The same joint angles, made by a person of `user`'s size. `recording.user` is the old size.

    Where no elbow was measured, the hand's reach from the shoulder is scaled with the arm.
    """
    recording = calibrated(recording)
    old, new = (recording.user or user).size, User(*user.size)
    if old == new.size:
        return replace(recording, user=new)
    frames, chest = recording.frames.copy(), recording.frames[:, CHEST]
    for side, outward in enumerate((1, -1)):
        hand, elbow, measured = (frames[:, row + side, :3] for row in (HAND, ELBOW, SHOULDER))
        shoulder = np.where(np.isnan(measured), transform(chest, (0, outward * old[0], 0)), measured)
        if np.isfinite(hand).any() and not np.isfinite(shoulder + chest[:, :3]).any():
            raise AvatarError("resizing needs a chest tracker")
        moved = chest[:, :3] + (shoulder - chest[:, :3]) * new.shoulder / old[0]
        reach = moved + (hand - shoulder) * sum(new.size[1:]) / sum(old[1:])
        bent = moved + (elbow - shoulder) * new.upper_arm / old[1]
        hand[:] = np.where(np.isnan(elbow), reach, bent + (hand - elbow) * new.forearm / old[2])
        elbow[:], measured[:] = bent, np.where(np.isnan(measured), np.nan, moved)
    frames[np.isnan(frames).any(axis=2)] = np.nan
    return replace(recording, frames=frames, user=new)
