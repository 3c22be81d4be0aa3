"""People who lift, push and sweep with either hand, whose true activities and times are known."""

import numpy as np

from avatar import Recording, User
from avatar.core.roles import CHEST, HAND
from avatar.trackers.simulated import rest_frame

RATE = 50
# Where a right hand goes, from its rest, and for how many seconds. The same place again is a hold.
CUP = (0.15, 0, 0)
WAYS = {
    "lift": [(CUP, 0.7), (CUP, 0.3), ((-0.05, 0.1, 0.35), 0.9), (CUP, 0.9), (CUP, 0.3)],
    "push": [((0.25, 0, 0.02), 0.8), ((0.25, 0, 0.02), 1.0)],
    "sweep": [((0.05, 0.35, 0), 0.9), ((0.05, 0.35, 0), 0.8)],
}
WAIT = 0.8


def perform(activities, seed, spliced=False):
    """A recording of (activity, side) pairs, and when each starts. If `spliced`, the body jumps there."""
    random = np.random.default_rng(seed)
    user = User.from_height(random.uniform(1.6, 1.85))
    parts = []
    for name, side in activities:
        size, pace, here, path = *random.uniform(0.85, 1.15, 2), np.zeros(3), []
        rest = ((0, 0, 0), WAIT / pace)
        for there, seconds in (rest, *WAYS[name], ((0, 0, 0), 0.8), ((0, 0, 0), random.uniform(0.6, 2))):
            share = (1 - np.cos(np.linspace(0, np.pi, round(seconds * pace * RATE))))[:, None] / 2
            path.append(here + share * (size * np.array(there) - here))
            here = path[-1][-1]
        frames = np.tile(rest_frame(user), (sum(map(len, path)), 1, 1))
        frames[:, HAND + (side == "right"), :3] += np.vstack(path) * (1, 1 if side == "right" else -1, 1)
        frames[:, CHEST:, :3] += spliced * 0.01 * (-1) ** len(parts)
        parts.append(frames)
    frames = np.concatenate(parts)
    frames[..., :3] += random.normal(0, 1e-4, frames[..., :3].shape)
    starts = np.cumsum([0, *map(len, parts)]) / RATE
    return Recording(np.arange(len(frames)) / RATE, frames, user).withheld(), starts


def shuffled(seed, times=2):
    every = [(name, side) for name in WAYS for side in ("left", "right")] * times
    return [every[index] for index in np.random.default_rng(seed).permutation(len(every))]
