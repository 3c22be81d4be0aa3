"""Joining, thinning and otherwise preparing recordings."""

from collections.abc import Sequence

import numpy as np

from avatar.formats.recording import TAKE_GAP, Recording


def join(recordings: Sequence[Recording]) -> Recording:
    """One after the other, each starting a new take."""
    times, start = [], recordings[0].time[0]
    for recording in recordings:
        times.append(recording.time - recording.time[0] + start)
        start = times[-1][-1] + 2 * TAKE_GAP
    return Recording(
        np.concatenate(times), np.concatenate([r.frames for r in recordings]), recordings[0].user
    )


def thin(recording: Recording, rate: float) -> Recording:
    """Every n-th frame, with the n that comes nearest to `rate` frames a second."""
    period = np.median(np.diff(recording.time)) if len(recording) > 1 else 0
    return recording[:: max(1, round(1 / (rate * period)))] if period > 0 else recording
