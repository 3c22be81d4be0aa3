"""From a capture to a calibration."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.formats.capture.points import Capture
from avatar.markers.body import usual_body
from avatar.markers.calibration.adjust import Adjustment
from avatar.markers.calibration.subject import MAX_MARKERS, Calibration
from avatar.markers.labelling.assign import Search
from avatar.markers.labelling.layout import Pairs
from avatar.markers.labelling.outliers import find_outliers
from avatar.markers.labelling.selection import plain, select
from avatar.markers.model import free_joints
from avatar.markers.sampling import sample_frames
from avatar.markers.sites import sites

FRAMES = 150
"""About how many frames a calibration uses, however long the take is."""

_WORTH, _FIRMNESS = 40.0, 0.2
_AGAINST_LABEL, _AGAINST_MAPPING = 3.0, 1000.0  # The motion may overrule a label, which can mean two things.
_ODD, _IMPLAUSIBLE = 0.052, 0.063  # Metres of `_astray`. Skin markers have 3 or 4 cm, and wands up to 6.
_NO_PERSON = "the markers do not sit and move as those on one person do; say where some are with --mapping"


@threadpool_limits.wrap(limits=1)  # The matrices are small, so more threads only spin.
def calibrate(
    capture: Capture, subject: str | None = None, mapping: Mapping[str, str] | None = None
) -> tuple[Calibration, dict[str, str]]:
    """Estimate the person from their own motion. Also gives the points that were set aside, and why."""
    mapping = mapping or {}
    meanings, aside = select(capture, subject, mapping)
    if not 3 <= len(meanings) <= MAX_MARKERS:
        raise AvatarError(f"found {len(meanings)} markers on the person, but needs from 3 to {MAX_MARKERS}")
    names, points = np.array(list(meanings)), capture.columns(list(meanings))
    frames, against = points[sample_frames(points, FRAMES)], np.zeros((len(names), len(sites().names)))
    for row, (name, found) in zip(against, meanings.items(), strict=True):
        row[:] = _AGAINST_MAPPING if name in mapping or plain(name) in mapping else _AGAINST_LABEL
        row[list(found) or slice(None)] = 0.0
    kept = np.array([bool(found) for found in meanings.values()])
    if not kept.all():
        kept |= Pairs.of(frames).largest_body()
    shaped, left, doubt = _without_strays(frames, against, names, kept)
    if left.sum() < kept.sum() or _astray(shaped, against[left]) > _ODD:  # The search may have been misled.
        shaped, left, doubt = _without_strays(frames, against, names, left, shaped)
    if _astray(shaped, against[left]) > _IMPLAUSIBLE:
        raise AvatarError(_NO_PERSON)
    if doubt:
        raise AvatarError(doubt)
    shaped = replace(shaped, frames=frames[:, left], worth=_WORTH, firmness=_FIRMNESS)
    shaped.improve(4).improve(20, retries=2)
    aside |= dict.fromkeys(names[~left].tolist(), "a stray marker or a prop")
    return _calibration(shaped, names[left].tolist()), aside


def _astray(shaped: Adjustment, against: Array) -> float:
    """The RMS distance of the markers from the usual sites, counting labelled ones as right."""
    return float(np.sqrt(np.mean(~against.any(axis=1) * shaped.site_distances().min(axis=1) ** 2)))


def _without_strays(
    frames: Array, against: Array, names: np.ndarray, kept: np.ndarray, earlier: Adjustment | None = None
) -> tuple[Adjustment, np.ndarray, str]:
    """Place the `kept` markers, and drop those not on the skin. Also gives which are left, and any doubt."""
    fewest, kept = max(3, len(kept) / 4), kept.copy()
    if kept.sum() < fewest:
        raise AvatarError(_NO_PERSON)
    shaped, rival = Search(frames[:, kept], against[kept], earlier).run()
    doubt = _doubt(shaped, rival, names[kept]) if rival else ""
    while (dropped := find_outliers(shaped, against[kept])).any():
        kept[np.flatnonzero(kept)[dropped]] = False
        if kept.sum() < fewest:
            raise AvatarError(_NO_PERSON)
        shaped = shaped.only(~dropped).improve(4, retries=1)
    return shaped, kept, doubt


def _doubt(shaped: Adjustment, rival: Adjustment, names: np.ndarray) -> str:
    """Names the outermost marker that the two have on different limbs, since placing it settles the rest."""
    body, links = usual_body(), sites().links[[shaped.chosen, rival.chosen]]
    marker = np.argmax((shaped.rig.marker_limbs != rival.rig.marker_limbs) * body.moved_by[links[0]].sum(1))
    first, second = (body.tree.links[link] for link in links[:, marker])
    return (
        f"the motion does not show whether {names[marker]} is on the {first} or the {second}; "
        f"say which with --mapping, in a file with a line such as `{names[marker]}: {first}`"
    )


def _calibration(shaped: Adjustment, names: list[str]) -> Calibration:
    body, links = usual_body(), sites().links[shaped.chosen]
    offsets = [(x, y, z) for x, y, z in shaped.offsets.round(5).tolist()]
    usual = zip(body.joints, np.median(shaped.postures[:, 7:], axis=0), free_joints(body, links), strict=True)
    return Calibration(
        lengths={name: round(length, 5) for name, length in shaped.lengths.items()},
        markers={name: (body.tree.links[i], at) for name, i, at in zip(names, links, offsets, strict=True)},
        rest={joint: round(float(angle), 3) for joint, angle, free in usual if free},
    )
