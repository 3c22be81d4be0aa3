"""Finds what went wrong when a skeleton was fitted to markers, so that no model learns from it."""

from dataclasses import replace

import numpy as np

from avatar.core.recording import Recording
from avatar.core.roles import CHEST, ELBOW, HAND, SIDES
from avatar.core.types import Array
from avatar.formats.skeleton.zeroing import forearm_in_hand, zero_hands
from avatar.geometry.poses import invert, pose, transform

STILL_WRIST = np.radians(0.5)
"""A living wrist's bend varies by more than this, as a standard deviation."""
_MAX_BEND = np.radians(95)
MAX_MEAN_BEND = np.radians(45)
_MAX_SPIN = np.radians(3000)  # A second.
MAX_SPEED = 15.0  # Metres a second.
_UPRIGHT = np.cos(np.radians(40))
_STOOP = np.radians(35)  # A stooping chest is measured from this lean, so 75° forward still counts.
_STILL_ARM = np.radians(3)  # A forearm that turns by less, as a standard deviation, is at rest.
_MARGIN = 0.1  # Seconds left out on either side of a bad frame.


def without_defects(clips: dict[str, Recording]) -> tuple[dict[str, Recording], list[str]]:
    """One person's clips by name, with hands zeroed and bad poses lost; and a note on each large cut."""
    notes = [f"{name}: left out, as the body is never upright" for name in clips if not _stands(clips[name])]
    clips = {name: clip for name, clip in clips.items() if _stands(clip)}
    if not clips:
        return {}, notes
    clips = dict(zip(clips, zero_hands(list(clips.values())), strict=True))
    resting = {name: _resting(clip) for name, clip in clips.items()}
    for side in range(2):
        notes += _lose_bad_hands(clips, side, {name for name in clips if resting[name][side]})
    kept = {name: _without_jumps(clip) for name, clip in clips.items()}
    kept = {name: clip for name, clip in kept.items() if np.isfinite(clip.frames[:, HAND : HAND + 2]).any()}
    return dict(zip(kept, zero_hands(list(kept.values())) if kept else [], strict=True)), notes


def _stands(clip: Recording) -> bool:
    """False for a capture whose world is turned over, as well as for one spent lying down."""
    ups = transform(invert(pose(orientation=clip.frames[:, CHEST, 3:])), (0, 0, 1))
    stooped = (-np.sin(_STOOP), 0, np.cos(_STOOP))
    return bool(max(ups[:, 2].max(), (ups @ stooped).max()) > _UPRIGHT)


def _resting(clip: Recording) -> np.ndarray:
    """`(2,)` whether each forearm lies still while the other hand works, which explains a still wrist."""
    forearms = clip.frames[:, HAND:ELBOW, :3] - clip.frames[:, ELBOW : ELBOW + 2, :3]
    turns = (forearms / np.linalg.norm(forearms, axis=2, keepdims=True)).std(axis=0).max(axis=1)
    others = np.array([forearm_in_hand(clip.frames, side).std(axis=0).max() for side in (1, 0)])
    return (turns < _STILL_ARM) & (others > STILL_WRIST / 2)


def _lose_bad_hands(clips: dict[str, Recording], side: int, resting: set[str]) -> list[str]:
    forearms = {name: forearm_in_hand(clip.frames, side) for name, clip in clips.items()}
    bends = {name: np.arccos(forearm[:, 0].clip(-1, 1)) for name, forearm in forearms.items()}
    flips = np.concatenate(list(bends.values())).mean() > MAX_MEAN_BEND
    spreads = {name: forearm.std(axis=0).max() for name, forearm in forearms.items()}
    has_wrists = np.median(list(spreads.values())) > 2 * STILL_WRIST
    notes = []
    for name, clip in clips.items():
        hand = clip.frames[:, HAND + side]
        if flips or (has_wrists and spreads[name] < STILL_WRIST / 2 and name not in resting):
            notes.append(
                f"{name}: {SIDES[side]} hand left out, as {'it flips' if flips else 'its wrist never moves'}"
            )
            hand[:] = np.nan
        turn = 2 * np.arccos(np.abs((hand[1:, 3:] * hand[:-1, 3:]).sum(axis=1)).clip(max=1))
        spins = np.append(False, turn > _MAX_SPIN * np.diff(clip.time))
        hand[_widened(clip.time, spins | (bends[name] > _MAX_BEND))] = np.nan
    return notes


def _without_jumps(clip: Recording) -> Recording:
    steps = np.linalg.norm(np.diff(clip.frames[..., :3], axis=0), axis=2)
    jumps = np.append(False, (steps > MAX_SPEED * np.diff(clip.time)[:, None]).any(axis=1))
    frames = clip.frames.copy()
    frames[_widened(clip.time, jumps), HAND:] = np.nan
    return replace(clip, frames=frames)


def _widened(time: Array, bad: np.ndarray) -> np.ndarray:
    """Whether each time is within the margin of a bad one."""
    return np.searchsorted(time[bad], time + _MARGIN, "right") > np.searchsorted(time[bad], time - _MARGIN)
