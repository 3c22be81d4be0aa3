"""Labels whose left and right are those of a person in a mirror."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.formats.capture.points import Capture
from avatar.markers.labelling.assign import labelled_fit
from avatar.markers.labelling.selection import Selection
from avatar.markers.model.body import usual_body
from avatar.markers.model.markers import NOISE
from avatar.markers.model.sampling import sample_frames
from avatar.markers.model.sites import sites

Mirrored = Literal["axes", "labels"]
"""What is wrong with a mirrored capture: its axes are left-handed, or its labels have the wrong sides."""

MIRRORED = (
    "the markers are those of a person in a mirror. If the file's axes are left-handed, give "
    "`--mirrored axes`; if its labels have left and right exchanged, give `--mirrored labels`"
)
_FEWEST = 5  # Landmarks. Fewer are nearly in a plane, which is its own mirror image.
_FRAMES = 5
_CLEARLY, _MARGIN = (
    0.6,
    6 * NOISE**2,
)  # The share of a cost, and the m² less, under which a mirror image wins.
_OTHER = {"l": "r", "r": "l", "left": "right", "right": "left"}


def fits_better(mirrored_cost: float, cost: float) -> bool:
    """Whether a mirror image's cost, in m² a frame, leaves no doubt."""
    return mirrored_cost < min(_CLEARLY * cost, cost - _MARGIN)


def with_true_sides(frames: Array, selection: Selection) -> Selection:
    """`selection`, with the sides exchanged in any part of the body whose labels have them wrong.

    Raises if that is the whole body, since left-handed axes look the same. `frames` is `(K, M, 3)` metres.
    """
    known, meanings = sites(), selection.meanings
    named = [len(found) in (1, 2) for found in meanings.values()]
    if sum(named) < _FEWEST:
        return selection
    chosen = np.array([found[0] for found in meanings.values() if len(found) in (1, 2)])
    frames = frames[:, named][sample_frames(frames[:, named], _FRAMES)]
    changes = {change[chosen].tobytes(): change for change in _exchanges()}
    costs = {key: float(labelled_fit(frames, change[chosen]).cost) for key, change in changes.items()}
    best = min(costs, key=costs.__getitem__)
    if not fits_better(costs[best], costs[chosen.tobytes()]):
        return selection
    change = changes[best]
    if best == known.mirrors[chosen].tobytes():
        raise AvatarError(MIRRORED)
    keypoints = {
        name: point if change[point.site] == point.site else known.keypoint(_exchanged(name)) or point
        for name, point in selection.keypoints.items()
    }
    changed = {name: tuple(change[list(found)].tolist()) for name, found in meanings.items()}
    mapped = {name: meanings[name] for name in selection.mapped}
    return selection._replace(meanings=changed | mapped, keypoints=keypoints)


def unmirrored(capture: Capture, mirrored: Mirrored | None, up: str | None = None) -> Capture:
    """`capture` with its labels' sides exchanged, or with x negated; y, if x is `up`."""
    if mirrored == "labels":
        computed = {_exchanged(name): kind for name, kind in capture.computed.items()}
        names = tuple(map(_exchanged, capture.names))
        return replace(capture, names=names, computed=computed | dict(capture.computed))
    if mirrored == "axes":
        return replace(capture, points=capture.points * ((1, -1, 1) if up in ("x", "-x") else (-1, 1, 1)))
    if mirrored:
        raise AvatarError(f"mirrored is {mirrored}, but must be axes or labels")
    return capture


def _exchanges() -> Iterator[np.ndarray]:
    """Changes of site `(sites,)`: none, then the sides exchanged in each part that is labelled as one."""
    known, body = sites(), usual_body()
    upper = body.moved_by[known.links, body.tree.index("ribs")]
    head, pelvis = (known.links == body.tree.index(link) for link in ("head", "pelvis"))
    arms, legs = upper & ~head & (body.limbs[known.links] > 0), ~upper & (body.limbs[known.links] > 0)
    for part in (upper & False, upper | True, upper, ~upper, arms, legs, pelvis, head):
        yield np.where(part, known.mirrors, np.arange(len(part)))


def _exchanged(label: str) -> str:
    """The label of the same place on the other side."""

    def meaning(name: str) -> set[int]:
        return {point.site} if (point := sites().keypoint(name)) else set(sites().meant_by(name))

    own = meaning(label)
    wanted = set(sites().mirrors[list(own)].tolist())
    for mark in re.finditer("(?i)left|right|[lr]", label) if wanted != own else ():
        other = _OTHER[mark[0].lower()]
        other = other.upper() if mark[0].isupper() else other.title() if mark[0].istitle() else other
        if meaning(changed := label[: mark.start()] + other + label[mark.end() :]) == wanted:
            return changed
    return label
