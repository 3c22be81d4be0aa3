"""The phases of episodes, learnt from the robot's own commands, and the idle time at their ends."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from avatar.core.types import Array
from avatar.data.segmentation import Label, Motion, Take, learn_activities, segment
from avatar.data.segmentation.motion import signed_root, steady
from avatar.data.segmentation.table import MODEL_LABELLED
from avatar.formats.lerobot.episode import Episode

_STILL = 0.1  # rad/s, over all of an arm's joints: a few centimetres a second at the tool.
_SAME_PLACE = 0.15  # Radians, likewise.
# A feature is divided by about as much as it differs between two tries at one task.
_PACE = 0.25  # The logarithm of the speed.
_GRIP = 0.1  # Of a gripper's travel.
_GRIPPING = 0.2  # The square root of travels a second.
_LEAST_TRAVEL = 1e-3  # Metres or radians. A gripper that moves less was never used.


def episode_takes(episodes: Sequence[Episode], seed: int = 0) -> list[list[Take]]:
    """Each episode's takes, usually one, in seconds from its start. Each instruction is one activity."""
    grips = [{name: np.abs(e.action[name] - e.action[name][0]) for name in e.grippers} for e in episodes]
    travel = {
        name: max(_LEAST_TRAVEL, *(g[name].max() for g in grips if name in g))
        for own in grips
        for name in own
    }
    motions = [
        _motion(episode, [way / travel[name] for name, way in own.items()])
        for episode, own in zip(episodes, grips, strict=True)
    ]
    labels = [[Label(episode.instruction or "episode")] for episode in episodes]
    examples = [
        ([motion], label) for motion, label in zip(motions, labels, strict=True) if motion.moving.any()
    ]
    model = learn_activities(examples, seed)
    return [segment(model, [motion]) for motion in motions]


def with_phases(episode: Episode, takes: Sequence[Take], trim: bool = True) -> Episode:
    """The episode with a phase for each frame and, if `trim`, without the idle time at either end."""
    time, phases = np.arange(len(episode)) / episode.fps, [phase for take in takes for phase in take.phases]
    rows = np.searchsorted([phase.start for phase in phases], time, side="right") - 1
    names, labels = tuple(phases[row].name for row in rows), episode.labels | {"phases": MODEL_LABELLED}
    episode = replace(episode, phases=names, labels=labels)
    if trim and (busy := [span for take in takes if (span := take.busy)]):
        return episode[np.searchsorted(time, busy[0][0]) : np.searchsorted(time, busy[-1][1], side="right")]
    return episode


def _motion(episode: Episode, grips: Sequence[Array]) -> Motion:
    """The whole robot is one limb. Where it is says little, since the objects lie elsewhere each time."""
    arms = [values for name, values in episode.action.items() if name not in episode.grippers]
    times, no_splices = np.arange(len(episode)) / episode.fps, np.empty(0, int)
    time, values, rates = steady(times, np.column_stack([*arms, *(grips or [0 * times])]), no_splices)
    (joints, closed), (velocities, closing) = (np.hsplit(array, [len(arms)]) for array in (values, rates))
    speeds = np.linalg.norm(velocities, axis=1, keepdims=True) / _STILL
    gripping = signed_root(closing.sum(axis=1, keepdims=True))
    features = np.hstack(
        [np.log1p(speeds) / _PACE, closed.sum(axis=1, keepdims=True) / _GRIP, gripping / _GRIPPING]
    )
    return Motion(time, times[-1], features[:, None], joints[:, None] / _SAME_PLACE, speeds, 0 * time, closed)
