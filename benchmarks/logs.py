"""How often a log's axes are worked out rightly. Each take of the given recordings is tried in other axes."""

import sys
from collections import Counter

import numpy as np

from avatar import AvatarError, read_recording
from avatar.core.roles import HEAD
from avatar.formats.logs.conventions import AXES, to_axes
from avatar.formats.logs.posture import find_axes, is_plain, sample_of

CASES = [(False, "ros"), (False, "y_up"), (False, "unity"), (False, "unreal"), (True, "ros"), (True, "y_up")]


def outcome(frames, promised, axes):
    try:
        sample = to_axes(frames, axes)
        found = AXES["ros"] if promised and is_plain(sample) else find_axes(sample, promised)
        return "right" if found == axes else "wrong"
    except AvatarError:
        return "refused"


def main():
    takes = [sample_of(take.frames) for path in sys.argv[1:] for take in read_recording(path).takes()]
    at_eyes = [take - np.append(np.nanmean(take[:, HEAD, :3], axis=0), np.zeros(4)) for take in takes]
    print(f"| {len(takes)} takes: right, refused, wrong | Origin on the floor | At the eyes |\n|---|---|---|")
    for promised, name in CASES:
        counts = [
            Counter(outcome(take, promised, AXES[name]) for take in group) for group in (takes, at_eyes)
        ]
        cells = [f"{count['right']}, {count['refused']}, {count['wrong']}" for count in counts]
        print(f"| `{name}`, with {'our' if promised else 'other'} names | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
