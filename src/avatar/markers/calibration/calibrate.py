"""From captures of one person to a calibration."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from avatar.core.errors import AvatarError
from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.formats.capture.points import Capture
from avatar.markers.calibration.axes import UP_AXES, check_up, find_up
from avatar.markers.calibration.landmarks import Landmarks
from avatar.markers.calibration.pooling import pool
from avatar.markers.calibration.subject import Calibration
from avatar.markers.labelling.label import label
from avatar.markers.labelling.selection import Selection
from avatar.markers.labelling.sides import with_true_sides
from avatar.markers.model.adjust import Adjustment
from avatar.markers.model.body import usual_body
from avatar.markers.model.markers import free_joints
from avatar.markers.model.sites import sites

# Once each marker's segment is known, the motion counts for far more than the usual shape and posture.
_EFFECTIVE_FRAMES, _STIFFNESS_SHARE = 40.0, 0.2  # See `Adjustment`.
_CLUSTER = re.compile(
    r"(?i)upper|\d$"
)  # Labels such as RTHI1 and R.Thigh.Upper are a cluster's, and no wand's.
_MOVED = (
    0.012  # Metres by which the markers of a segment are usually further apart or closer in another trial.
)


def calibrate(
    capture: Capture, subject: str | None = None, mapping: Mapping[str, str] | None = None
) -> tuple[Calibration, dict[str, str]]:
    """Estimate the person from their own motion. Also gives the points that were set aside, and why."""
    return calibrate_trials([capture], None, subject, mapping)


@threadpool_limits.wrap(limits=1)  # The matrices are small, so more threads only spin.
def calibrate_trials(
    trials: Sequence[Capture],
    static: Capture | None = None,
    subject: str | None = None,
    mapping: Mapping[str, str] | None = None,
    up: str | None = None,
) -> tuple[Calibration, dict[str, str]]:
    """One calibration for all of `trials`, and the points that were set aside, with why.

    Args:
        static: The person standing still. It may have landmarks that were taken off for the trials.
        subject, mapping, up: As for `fit_capture`.
    """
    check_up(up)
    selection, frames, sources = pool(trials, static, subject, mapping or {})
    selection = with_true_sides(frames, selection)
    kept, shaped = label(frames, selection)
    names, frames = np.array(list(selection.meanings))[kept].tolist(), frames[:, kept]
    aside = selection.set_aside | {
        n: "a stray marker or a prop" for n in selection.meanings if n not in names
    }
    shaped = _with_forefeet(shaped, [selection.meanings[name] for name in names])
    _check_one_person(frames, sources, sites().links[shaped.chosen])
    landmarks = _landmarks(shaped, names, selection)
    shaped = replace(shaped, rules=np.array(landmarks.rules)).improve(4, retries=2)
    shaped = replace(
        shaped, frames=frames, effective_frames=_EFFECTIVE_FRAMES, stiffness_share=_STIFFNESS_SHARE
    )
    shaped.improve(4)
    if len(standing := np.flatnonzero(sources == len(trials))):
        up = up or find_up(_calibration(shaped, names, {}), frames[standing])
        points = np.ma.masked_invalid(frames[standing]).mean(axis=0).filled(np.nan)
        landmarks.add_standing(points, shaped.poses()[standing[0]], np.array(UP_AXES[up][2]))
        shaped = replace(shaped, rules=np.array(landmarks.rules))
    return _calibration(shaped.improve(20, retries=2), names, landmarks.zeros), aside


def _landmarks(shaped: Adjustment, names: list[str], selection: Selection) -> Landmarks:
    """Only labels vouch for a landmark. Of two markers that claim one, it is the first."""
    marked: dict[str, int] = {}
    for marker, (name, site) in enumerate(zip(names, shaped.chosen, strict=True)):
        if len(meant := selection.meanings[name]) <= 2:
            for found in (found for found in meant if sites().links[found] == sites().links[site]):
                marked.setdefault(sites().names[found], marker)
    marked = {site: i for site, i in marked.items() if not (sites().on(site) and _CLUSTER.search(names[i]))}
    landmarks = Landmarks(shaped, marked)
    if selection.keypoints:
        landmarks.add_keypoints(
            {names.index(n): point for n, point in selection.keypoints.items() if n in names}
        )
    else:
        landmarks.add_skin_markers()
    return landmarks


def _with_forefeet(shaped: Adjustment, meanings: list[tuple[int, ...]]) -> Adjustment:
    """With a marker that may be on the toes or the foot put on the foot, unless others show its direction."""
    known, chosen = sites(), shaped.chosen.copy()
    for side in SIDES:
        toe, tip, *others = (
            known.names.index(f"{side}_{n}") for n in ("toe", "toe_tip", "inner_toe", "outer_toe")
        )
        if not any((other,) in meanings for other in others):
            chosen[(chosen == tip) & [toe in meant for meant in meanings]] = toe
    for marker in np.flatnonzero(chosen != shaped.chosen).tolist():
        shaped = shaped.moved(marker, chosen[marker], shaped.scale * known.points[chosen[marker]])
    return shaped


def _check_one_person(frames: Array, sources: np.ndarray, links: np.ndarray) -> None:
    """Raise if the markers of each segment are not equally far apart in every source's `frames`."""
    first, second = np.nonzero(np.triu(links == links[:, None], 1))
    apart = np.ma.masked_invalid(np.linalg.norm(frames[:, first] - frames[:, second], axis=2))
    usual = [apart[sources == source].mean(axis=0) for source in np.unique(sources)]
    for change in (np.abs(other - usual[0]).compressed() for other in usual[1:]):
        if len(change) and np.median(change) > _MOVED:
            raise AvatarError(
                f"the files are not of one person in one set of markers: those on a segment are "
                f"{1000 * np.median(change):.0f} mm further apart or closer in one than in another"
            )


def _calibration(shaped: Adjustment, names: list[str], zeros: Mapping[str, str]) -> Calibration:
    body, links = usual_body(), sites().links[shaped.chosen]
    offsets = [(x, y, z) for x, y, z in shaped.offsets.round(5).tolist()]
    usual = zip(body.joints, np.median(shaped.postures[:, 7:], axis=0), free_joints(body, links), strict=True)
    return Calibration(
        lengths={name: round(length, 5) for name, length in shaped.lengths.items()},
        markers={name: (body.tree.links[i], at) for name, i, at in zip(names, links, offsets, strict=True)},
        rest={joint: round(float(angle), 3) for joint, angle, free in usual if free},
        zeros=zeros,
    )
