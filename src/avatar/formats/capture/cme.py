"""`.cme` files: a line of counts, then a line of three coordinates for each marker of each frame."""

import re

import numpy as np

from avatar.core.errors import FileError
from avatar.core.files.text import (
    MAX_LINE,
    MAX_TITLE_LINES,
    checked_text,
    number,
    number_blocks,
    open_text,
    text_blocks,
)
from avatar.core.types import PathName
from avatar.formats.capture.points import MAX_MARKERS, RATES, Capture, new_capture

_KEYS = ("frames", "markers", "hz")


def read_cme(path: PathName) -> Capture:
    """Read a `.cme` file. It has no names, so the markers are called M1, M2 and so on."""
    with open_text(path) as file:
        for line in range(1, MAX_TITLE_LINES + 1):  # noqa: B007
            row = checked_text(path, file.readline(MAX_LINE))[:1000]
            counts = dict(re.findall(r"(\w{1,9})\s*=\s*([^\s=]*\d)", row.lower()))
            if all(key in counts for key in _KEYS):
                break
        else:
            raise FileError(path, "must start with a line such as: frames = 960 markers = 26 Hz = 120", 1)
        frames, markers, rate = (number(path, counts[key], line) for key in _KEYS)
        if markers not in range(1, MAX_MARKERS + 1) or not min(RATES) < rate < max(RATES):
            raise FileError(
                path, f"needs from 1 to {MAX_MARKERS} markers, and a rate in frames a second", line
            )
        points = np.concatenate(list(number_blocks(path, text_blocks(path, file, line + 1), 3)))
    # After one lost line every marker would be taken for another, so the count has to work out.
    if len(points) % markers or len(points) > frames * markers:
        cause = f"has {len(points)} positions, but {frames:g} frames of {markers:g} markers need"
        raise FileError(path, f"{cause} {frames * markers:.0f}")
    points = points.reshape(-1, int(markers), 3)
    return new_capture(path, np.arange(len(points)) / rate, [""] * int(markers), points)
