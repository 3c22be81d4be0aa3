"""From a capture to a calibration."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from avatar.errors import AvatarError
from avatar.formats.capture import Capture
from avatar.geometry import Array
from avatar.markers.adjust import Adjustment
from avatar.markers.assign import assign, foreign
from avatar.markers.body import usual_body
from avatar.markers.calibration import Calibration
from avatar.markers.layout import Pairs
from avatar.markers.rig import free_joints
from avatar.markers.sampling import sample_frames
from avatar.markers.selection import select
from avatar.markers.sites import sites

FRAMES = 150
"""About how many frames a calibration uses, however long the take is."""
MAX_MARKERS = 200

_WORTH, _FIRMNESS = 25.0, 0.4
_STRAY = "a stray marker or a prop"


def calibrate(
    capture: Capture, subject: str | None = None, mapping: Mapping[str, str] | None = None
) -> tuple[Calibration, dict[str, str]]:
    """Estimate the person from their own motion. Also gives the points that were set aside, and why."""
    meanings, aside = select(capture, subject, mapping or {})
    names = np.array(list(meanings))
    if not 3 <= len(names) <= MAX_MARKERS:
        raise AvatarError(f"found {len(names)} markers on the person, but needs from 3 to {MAX_MARKERS}")
    points = capture.columns(list(meanings))
    frames = points[sample_frames(points, FRAMES)]
    allowed = np.zeros((len(names), len(sites().names)), bool)
    for row, found in zip(allowed, meanings.values(), strict=True):
        row[list(found) or slice(None)] = True
    kept = np.array([bool(found) for found in meanings.values()])
    if not kept.all():
        kept |= Pairs.of(frames).largest_body()
    before = kept.sum()
    shaped, kept = _without_strays(frames, allowed, kept)
    if kept.sum() < before:  # They may have misled the search.
        shaped, kept = _without_strays(frames, allowed, kept)
    shaped = replace(shaped, frames=frames[:, kept], worth=_WORTH, firmness=_FIRMNESS)
    shaped.improve(4).improve(20, retries=2)
    return _calibration(shaped, names[kept].tolist()), aside | dict.fromkeys(names[~kept].tolist(), _STRAY)


def _without_strays(frames: Array, allowed: np.ndarray, kept: np.ndarray) -> tuple[Adjustment, np.ndarray]:
    """Assign the `kept` markers, and drop those that are not on the skin. Also gives which are left."""
    shaped, kept = None, kept.copy()
    while kept.sum() >= max(3, len(kept) / 4):
        shaped = shaped or assign(frames[:, kept], allowed[kept])
        strays = foreign(shaped, allowed[kept])
        if not strays.any():
            return shaped, kept
        kept[np.flatnonzero(kept)[strays]] = False
        shaped = shaped.only(~strays).improve(4, retries=1) if kept.any() else None
    raise AvatarError("the markers do not move as those on one person do; say where they are with --mapping")


def _calibration(shaped: Adjustment, names: list[str]) -> Calibration:
    body, links = usual_body(), sites().links[shaped.chosen]
    offsets = [(x, y, z) for x, y, z in shaped.offsets.round(5).tolist()]
    usual = zip(body.joints, np.median(shaped.postures[:, 7:], axis=0), free_joints(body, links), strict=True)
    return Calibration(
        lengths={name: round(length, 5) for name, length in shaped.lengths.items()},
        markers={name: (body.tree.links[i], at) for name, i, at in zip(names, links, offsets, strict=True)},
        rest={joint: round(float(angle), 3) for joint, angle, free in usual if free},
    )
