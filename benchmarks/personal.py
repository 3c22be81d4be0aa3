"""What a minute of one arm gains: each person's error on their other takes, with only a head and two hands.

Usage: python -m benchmarks.personal FILE..., where each NAME.csv has true joints and a NAME.user beside it.
Training sees no chest and no shoulder. Every arm that was captured is scored, over all frames.
"""

import sys
import time
from dataclasses import replace
from pathlib import Path
from zlib import crc32

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.roles import CHEST, ELBOW, SHOULDER
from avatar.data.elbow_trackers import mend_elbows
from avatar.data.files import read_example
from avatar.data.prepare import join
from avatar.elbow.model import load_model
from avatar.learning.adaptation import adapt, elbow_error
from avatar.learning.plan import make_plan
from avatar.learning.training import Trainer
from benchmarks.elbows import table
from tests.learning.straps import strapped

RIGHT, MINUTE = 1, 60.0
HEADER = (
    "Recorded, s",
    "Before, cm",
    "With a tracker (target 1.6)",
    "With a strapped controller (target 2.5)",
    "The strap's fit, cm",
    "Training, CPU s",
)


def split(recording):
    """A minute of the takes, every other one first; the takes that are left; and the first's seconds."""
    takes, step = recording.takes(), np.median(np.diff(recording.time))
    order = [*range(0, len(takes), 2), *range(1, len(takes), 2)]
    count = min(np.searchsorted(np.cumsum([len(takes[k]) * step for k in order]), MINUTE) + 1, len(order) - 1)
    taught, rest = (join([takes[k] for k in sorted(part)]) for part in (order[:count], order[count:]))
    taught = taught[: round(MINUTE / step)]
    return taught, rest, len(taught) * step


def personalised(name, recording):
    """As `avatar train` makes it. Someone who is refused keeps the shipped model."""
    mended = mend_elbows(recording)
    try:
        if mended.faults:
            raise AvatarError(mended.faults[0])
        return adapt(Trainer(make_plan(), load_model()), [mended.recording]).model, mended.recording
    except AvatarError as error:
        print(f"{name} was refused: {error}")
        return load_model(), mended.recording


def measure(path):
    taught, rest, seconds = split(read_example(path))
    tracked = replace(taught, frames=taught.frames.copy())
    tracked.frames[:, [CHEST, ELBOW, SHOULDER, SHOULDER + 1]] = np.nan
    start = time.process_time()
    with_tracker, _ = personalised(path.stem, tracked)
    taken = time.process_time() - start
    with_strap, mended = personalised(path.stem, strapped(taught, RIGHT, crc32(path.stem.encode())))
    fit = np.nanmean(np.linalg.norm((mended.frames - taught.frames)[:, ELBOW + RIGHT, :3], axis=1))
    errors = (
        100 * elbow_error(model, [rest], chest=False) for model in (load_model(), with_tracker, with_strap)
    )
    return seconds, *errors, 100 * fit, taken


if __name__ == "__main__":
    table(HEADER, {Path(name).stem: measure(Path(name)) for name in sys.argv[1:]})
