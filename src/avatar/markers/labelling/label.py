"""From the selected points to the person's markers, each at a site."""

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.markers.labelling.assign import Search
from avatar.markers.labelling.layout import Pairs
from avatar.markers.labelling.outliers import find_outliers
from avatar.markers.labelling.selection import Selection
from avatar.markers.model.adjust import Adjustment
from avatar.markers.model.body import usual_body
from avatar.markers.model.markers import MAX_MARKERS
from avatar.markers.model.sites import sites

_AGAINST_LABEL, _AGAINST_MAPPING = 3.0, 1000.0  # The motion may overrule a label, which can mean two things.
_ODD, _IMPLAUSIBLE = 0.052, 0.063  # Metres of `_off_site`. Skin markers have 3 or 4 cm, and wands up to 6.
_NO_PERSON = "the markers do not sit and move as those on one person do; say where some are with --mapping"


def label(frames: Array, selection: Selection) -> tuple[np.ndarray, Adjustment]:
    """Which of the selected markers `(M,)` are on the person, and a rough shape with each one's site.

    `frames` is `(K, M, 3)`, in metres in the capture's axes.
    """
    meanings = selection.meanings
    if not 3 <= len(meanings) <= MAX_MARKERS:
        raise AvatarError(f"found {len(meanings)} markers on the person, but needs from 3 to {MAX_MARKERS}")
    names, penalties = np.array(list(meanings)), np.zeros((len(meanings), len(sites().names)))
    for row, (name, found) in zip(penalties, meanings.items(), strict=True):
        row[:] = (
            _AGAINST_MAPPING if name in selection.mapped or name in selection.keypoints else _AGAINST_LABEL
        )
        row[list(found) or slice(None)] = 0.0
    kept = np.array([bool(found) for found in meanings.values()])
    if not kept.all():
        kept |= Pairs.of(frames).largest_body()
    shaped, left, doubt = _without_outliers(frames, penalties, names, kept)
    if (
        left.sum() < kept.sum() or _off_site(shaped, penalties[left]) > _ODD
    ):  # The search may have been misled.
        shaped, left, doubt = _without_outliers(frames, penalties, names, left, shaped)
    if _off_site(shaped, penalties[left]) > _IMPLAUSIBLE:
        raise AvatarError(_NO_PERSON)
    if doubt:
        raise AvatarError(doubt)
    return left, shaped


def _off_site(shaped: Adjustment, penalties: Array) -> float:
    """The RMS distance of the markers from the usual sites, counting labelled ones as right."""
    return float(np.sqrt(np.mean(~penalties.any(axis=1) * shaped.site_distances().min(axis=1) ** 2)))


def _without_outliers(
    frames: Array, penalties: Array, names: np.ndarray, kept: np.ndarray, earlier: Adjustment | None = None
) -> tuple[Adjustment, np.ndarray, str]:
    """Place the `kept` markers, and drop those not on the skin. Also gives which are left, and any doubt."""
    fewest, kept = max(3, len(kept) / 4), kept.copy()
    if kept.sum() < fewest:
        raise AvatarError(_NO_PERSON)
    shaped, rival = Search(frames[:, kept], penalties[kept], earlier).run()
    doubt = _doubt(shaped, rival, names[kept]) if rival else ""
    while (dropped := find_outliers(shaped, penalties[kept])).any():
        kept[np.flatnonzero(kept)[dropped]] = False
        if kept.sum() < fewest:
            raise AvatarError(_NO_PERSON)
        shaped = shaped.only(~dropped).improve(4, retries=1)
    return shaped, kept, doubt


def _doubt(shaped: Adjustment, rival: Adjustment, names: np.ndarray) -> str:
    """Names the outermost marker that the two have on different limbs, since placing it settles the rest."""
    body, links = usual_body(), sites().links[[shaped.chosen, rival.chosen]]
    marker = np.argmax(
        (shaped.model.marker_limbs != rival.model.marker_limbs) * body.moved_by[links[0]].sum(1)
    )
    first, second = (body.tree.links[link] for link in links[:, marker])
    return (
        f"the motion does not show whether {names[marker]} is on the {first} or the {second}; "
        f"say which with --mapping, in a file with a line such as `{names[marker]}: {first}`"
    )
