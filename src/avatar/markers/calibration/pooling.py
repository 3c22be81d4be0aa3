"""The frames that stand for all of a person's trials."""

from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.formats.capture.points import Capture
from avatar.markers.labelling.selection import Selection, mapping_for, plain, select
from avatar.markers.model.sampling import sample_frames

FRAMES = 150
"""About how many frames of motion a calibration uses, however long the trials are."""

_LEAST_FRAMES = 5  # Of each trial.
_STANDING_FRAMES, _STANDING_TIME = 20, 0.5  # Of the static trial, from its stillest so many seconds.
_SWAY = 0.03  # Metres that the usual marker may move in that time.
_WELL_SEEN = 0.9  # The share of the markers of its fullest frame that the stillest time must have.


def pool(
    trials: Sequence[Capture], static: Capture | None, subject: str | None, mapping: Mapping[str, str]
) -> tuple[Selection, Array, np.ndarray]:
    """The person's `M` markers, frames of them `(K, M, 3)` in metres, and the source of each frame `(K,)`.

    A source is an index into `trials`, or their number for `static`. A marker is the same in two files if its
    label is, whatever the subject's prefix. Of those that only `static` has, only landmarks are kept.
    """
    captures = [*trials, static] if static else trials
    pooled, columns, parts = Selection({}, {}, {}, set()), dict[str, str](), []
    own = [mapping_for(capture, mapping) for capture in captures]
    unused = {name: place for name, place in mapping.items() if not any(name in part for part in own)}
    for source, capture in enumerate(captures):
        selection = select(capture, subject, own[source] | unused)
        names = {
            name: name if name in pooled.meanings else columns.get(plain(name), name)
            for name in selection.meanings
        }
        if source == len(trials):
            if sum(name in pooled.meanings for name in names.values()) < 3:
                raise AvatarError("the static trial does not have the labels of the other trials' markers")
            names = {
                n: to for n, to in names.items() if to in pooled.meanings or len(selection.meanings[n]) == 1
            }
        if not names:
            continue
        points, count = capture.columns(list(names)), max(FRAMES // len(trials), _LEAST_FRAMES)
        points = _stillest(points, capture.rate) if source == len(trials) else points
        points = points[sample_frames(points, _STANDING_FRAMES if source == len(trials) else count)]
        seen = np.isfinite(points[..., 0]).any(axis=0)
        names = dict(compress(names.items(), seen))
        parts.append((source, list(names.values()), points[:, seen]))
        for name, pooled_name in names.items():
            pooled.meanings.setdefault(pooled_name, selection.meanings[name])
            columns.setdefault(plain(name), pooled_name)
        pooled.keypoints.update({names[n]: point for n, point in selection.keypoints.items() if n in names})
        pooled.mapped.update(names[name] for name in selection.mapped if name in names)
        pooled.set_aside.update(selection.set_aside)
    sources = np.array([source for source, _, points in parts for _ in points])
    frames, order = np.full((len(sources), len(pooled.meanings), 3), np.nan), list(pooled.meanings)
    for source, used, points in parts:
        frames[np.ix_(sources == source, [order.index(name) for name in used])] = points
    for name in order:
        pooled.set_aside.pop(name, None)
    return pooled, frames, sources


def _stillest(points: Array, rate: float) -> Array:
    """The stretch of `points` `(N, M, 3)` in which they move least."""
    span = min(round(_STANDING_TIME * rate), len(points) - 1)
    starts = np.arange(0, len(points) - span, span // 2 + 1)
    moves = np.linalg.norm(points[starts + span] - points[starts], axis=2)
    seen = np.isfinite(moves).sum(axis=1)
    usual = np.ma.median(np.ma.masked_invalid(moves), axis=1).filled(0.0)
    best = np.where(seen >= _WELL_SEEN * seen.max(), usual, np.inf).argmin()
    if usual[best] > _SWAY or not seen[best]:
        raise AvatarError(f"the person never stands still for {_STANDING_TIME} s in the static trial")
    return points[starts[best] : starts[best] + span + 1]
