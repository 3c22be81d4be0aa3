"""Markers that are not on the person: reflections, props and furniture."""

import numpy as np

from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.markers.labelling.assign import OFF_BODY
from avatar.markers.model.adjust import Adjustment
from avatar.markers.model.body import usual_body
from avatar.markers.model.sites import sites

_UNATTACHED = 0.035  # Metres of usual error, beyond which a marker is not fixed to the person.
_NEARLY_WORST = 0.6  # Markers this near the worst go with it. The rest may fit once it has gone.
_WHOLE_LEG = 4  # The fewest unknown markers that make a leg.


def find_outliers(shaped: Adjustment, penalties: Array) -> np.ndarray:
    """`(M,)`: the markers that are most clearly not on the skin, if any. `penalties` is as in `Search`."""
    vouched = penalties.any(axis=1) & (penalties[np.arange(len(penalties)), shaped.chosen] == 0)
    off_body = shaped.site_distances().min(axis=1) / (OFF_BODY * (1 + vouched))
    errors = np.nanmedian(np.linalg.norm(shaped.errors(), axis=2), axis=0)
    badness = np.maximum(off_body, errors / _UNATTACHED)
    return (badness > max(1.0, _NEARLY_WORST * badness.max())) | _furniture(
        sites().links[shaped.chosen], vouched
    )


def _furniture(links: np.ndarray, vouched: np.ndarray) -> np.ndarray:
    """`(M,)`: on a labelled body, unknown markers that make only part of a leg, or a pelvis with no legs."""
    body, false = usual_body(), np.zeros(len(links), bool)
    if vouched.mean() < 0.5:
        return false
    below_chest = ~body.moved_by[links, body.tree.index("ribs")]
    for side in SIDES:
        leg, shank, foot = (
            body.moved_by[links, body.tree.index(f"{side}_{part}")] for part in ("thigh", "shank", "foot")
        )
        if vouched[leg].any() or (leg.sum() >= _WHOLE_LEG and foot.any() and (leg & ~shank).any()):
            below_chest[:] = False
        else:
            false |= leg
    return false | (below_chest & ~vouched[below_chest].any())
