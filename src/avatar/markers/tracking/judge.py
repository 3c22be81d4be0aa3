"""Judging a fit as someone who watched it would, since a low error can hide an impossible person."""

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.kinematics.least_squares import LOWER
from avatar.markers.calibration.subject import Calibration
from avatar.markers.labelling.sides import MIRRORED, fits_better
from avatar.markers.model.body import ROOT, USUAL_LENGTHS, unsided
from avatar.markers.model.markers import free_joints
from avatar.markers.model.sampling import sample_frames
from avatar.markers.model.solve import fit_frames

_HINT = "Check the labels and the units, place markers with --mapping, or accept the result with --no-check"
_SIZES = (0.35, 1.35)  # Of a long bone, against one of a person of 1.72 m: from a toddler's to a giant's.
# Each limb's two bones, the segment that shows both, and the far one's length over the near one's in anyone.
_LIMBS = (("upper_arm", "forearm", "forearm", (0.6, 1.3)), ("thigh", "shank", "foot", (0.65, 1.35)))
# Degrees between which a joint is for at least half of any take.
_HELD = {
    "hip_flexion": (-35, 180),
    "hip_rotation": (-90, 55),  # Someone who sits cross-legged reaches the outward limit.
    "knee_rotation": (-33, 33),
    "lumbar_flexion": (-40, 90),
    "lumbar_twist": (-33, 33),
    "head_yaw": (-90, 90),
}
_BACKWARDS, _OFTEN = np.radians(-30), 0.2  # No knee or elbow is past this angle in that share of the frames.
_MIRROR_FRAMES = 4


def judge(calibration: Calibration, points: Array, postures: Array) -> None:
    """Raise if `postures` `(K, 7 + joints)`, fitted to `points` `(K, M, 3)` in metres, are no person's."""
    body, links = calibration.body, calibration.links
    for near, far, segment, (least, most) in _LIMBS:
        if any(body.moved_by[links, body.tree.index(f"{side}_{segment}")].any() for side in SIDES):
            lengths = {bone: calibration.lengths[bone] for bone in (near, far)}
            sized = all(
                min(_SIZES) < size / USUAL_LENGTHS[bone] < max(_SIZES) for bone, size in lengths.items()
            )
            if not sized or not least < lengths[far] / lengths[near] < most:
                _refuse(
                    " and ".join(f"the {_words(b)} is {100 * size:.0f} cm" for b, size in lengths.items())
                )
    free = np.flatnonzero(free_joints(body, links))
    model, unlimited = calibration.marker_model(), postures.copy()
    hinges = [joint for joint in free if unsided(body.joints[joint]) in ("knee", "elbow")]
    model.springs[LOWER, ROOT + np.array(hinges, int)] = -np.pi
    fit_frames(model, points, unlimited, model.samples[:0])
    for joint in hinges:
        if np.mean(unlimited[:, 7 + joint] < _BACKWARDS) > _OFTEN:
            _refuse(f"the {_words(body.joints[joint])} bends backwards")
    for joint, angle in zip(free, np.degrees(np.median(postures[:, 7 + free], axis=0)), strict=True):
        least, most = _HELD.get(unsided(body.joints[joint]), (-np.inf, np.inf))
        if not least < angle < most:
            _refuse(f"the {_words(body.joints[joint])} stays near {angle:.0f}°")


def refuse_mirror_image(calibration: Calibration, points: Array) -> None:
    """Raise if `points` `(N, M, 3)`, in metres, suit the calibration only in a mirror."""
    model, frames = calibration.marker_model(), points[sample_frames(points, _MIRROR_FRAMES)]
    mirrored, plain = (
        fit_frames(
            model, frames * (sign, 1, 1), np.full((len(frames), len(model.q) + 1), np.nan), model.samples[:2]
        )
        for sign in (-1.0, 1.0)
    )
    if fits_better(mirrored / len(frames), plain / len(frames)):
        raise AvatarError(MIRRORED)


def _words(name: str) -> str:
    return name.replace("_", " ")


def _refuse(cause: str) -> None:
    raise AvatarError(f"the result does not look like a person: {cause}. {_HINT}")
