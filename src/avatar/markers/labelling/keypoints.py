"""Telling a pose estimator's keypoints, which are the joints' centres, from markers on the skin.

The labels alone do not: `RKnee` and `RShoulder` are usual for both.
"""

from collections.abc import Mapping

import numpy as np

from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.markers.model.sites import Keypoint, sites

_NARROW = 0.74  # The hips' width over a thigh's length: about 0.5 for joint centres, and 0.9 for trochanters.
_ONLY_ON_SKIN = ("asis", "psis", "sacrum", "waist", "crest", "inner_knee", "inner_ankle", "inner_elbow")
_AUGMENTED = (
    "_study"  # How OpenCap and Pose2Sim end the labels of the markers that they guess from keypoints.
)


def find_keypoints(
    frames: Array, meanings: Mapping[str, tuple[int, ...]]
) -> tuple[dict[str, Keypoint], list[str]]:
    """The keypoints among the points of `frames` `(K, M, 3)`, and the points that are computed.

    Those are the markers guessed from keypoints or, among real markers, the hips' centres. `meanings`
    has the sites that each point's label would mean on the skin.
    """
    known, names = sites(), list(meanings)
    augmented = [name for name in names if name.lower().endswith(_AUGMENTED)]
    found = {name: point for name in names if name not in augmented and (point := known.keypoint(name))}
    columns = {point.name: names.index(name) for name, point in found.items()}
    hips = [names[columns[hip]] for hip in ("left_hip", "right_hip") if hip in columns]
    narrow = _hip_width(frames, columns) < _NARROW
    landmarks = (
        known.names[at[0]] for name, at in meanings.items() if len(at) == 1 and name not in augmented
    )
    if any(site.endswith(_ONLY_ON_SKIN) for site in landmarks):
        return {}, hips if narrow else []
    has_face = "nose" in columns or "left_eye" in columns or "right_eye" in columns
    return (found, augmented) if narrow or (has_face and len(found) > len(names) / 2) else ({}, [])


def _hip_width(frames: Array, columns: Mapping[str, int]) -> float:
    """Over the length of a thigh; infinite if they are not seen."""
    try:
        hips, knees = (frames[:, [columns[f"{side}_{joint}"] for side in SIDES]] for joint in ("hip", "knee"))
    except KeyError:
        return np.inf
    ratios = np.linalg.norm(np.diff(hips, axis=1), axis=2) / np.linalg.norm(hips - knees, axis=2)
    return float(np.nanmedian(ratios)) if np.isfinite(ratios).any() else np.inf
