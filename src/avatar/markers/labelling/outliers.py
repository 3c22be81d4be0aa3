"""Markers that are not on the person: reflections, props and furniture."""

import numpy as np

from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.markers.labelling.assign import OFF_BODY
from avatar.markers.labelling.layout import Pairs
from avatar.markers.model.adjust import Adjustment
from avatar.markers.model.body import usual_body
from avatar.markers.model.sites import sites

_UNATTACHED = 0.035  # Metres of usual error, beyond which a marker is not fixed to the person.
_NEARLY_WORST = 0.6  # Markers this near the worst go with it. The rest may fit once it has gone.
_WHOLE_LEG = 4  # The fewest unknown markers that make a leg.
_RIGID = 0.001  # Metres by which the distances on a prop vary. Across a resting knee they vary by more.
_MOVING = 0.01  # The same on a person who does something.


def find_outliers(shaped: Adjustment, penalties: Array) -> np.ndarray:
    """`(M,)`: the markers that are most clearly not on the skin, if any. `penalties` is as in `Search`."""
    vouched = penalties.any(axis=1) & (penalties[np.arange(len(penalties)), shaped.chosen] == 0)
    off_body = shaped.site_distances().min(axis=1) / (OFF_BODY * (1 + vouched))
    errors = np.nanmedian(np.linalg.norm(shaped.errors(), axis=2), axis=0)
    badness, links = np.maximum(off_body, errors / _UNATTACHED), sites().links[shaped.chosen]
    worst = badness > max(1.0, _NEARLY_WORST * badness.max())
    return worst | _partial_limbs(links, vouched) | _rigid_legs(shaped.frames, links, vouched)


def _beyond(links: np.ndarray, link: str) -> np.ndarray:
    return usual_body().moved_by[links, usual_body().tree.index(link)]


def _partial_limbs(links: np.ndarray, vouched: np.ndarray) -> np.ndarray:
    """`(M,)`: on a labelled body, unknown markers that make only part of a limb, or a pelvis with no legs."""
    false, below_chest = np.zeros(len(links), bool), ~_beyond(links, "ribs")
    if vouched.mean() < 0.5:
        return false
    for side in SIDES:
        leg, shank, foot, arm, forearm = (
            _beyond(links, f"{side}_{part}") for part in ("thigh", "shank", "foot", "upper_arm", "forearm")
        )
        if vouched[leg].any() or (leg.sum() >= _WHOLE_LEG and foot.any() and (leg & ~shank).any()):
            below_chest[:] = False
        else:
            false |= leg
        if not vouched[arm].any() and not (forearm.any() and (arm & ~forearm).any()):
            false |= arm
    return false | (below_chest & ~vouched[below_chest].any())


def _rigid_legs(frames: Array, links: np.ndarray, vouched: np.ndarray) -> np.ndarray:
    """`(M,)`: unknown markers that make a leg whose joints never move, and those fixed to them."""
    variation, false = np.nan_to_num(Pairs.of(frames).variation, nan=_RIGID), np.zeros(len(links), bool)
    for leg in (_beyond(links, f"{side}_thigh") for side in SIDES):
        if len(set(links[leg])) > 1 and not vouched[leg].any() and variation.max() > _MOVING:
            fixed = (variation[leg] < _RIGID).all(axis=0)
            false |= fixed & ~vouched & fixed[leg].all()
    return false
