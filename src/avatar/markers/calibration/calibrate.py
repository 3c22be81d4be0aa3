"""From a capture to a calibration."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from avatar.formats.capture.points import Capture
from avatar.markers.calibration.subject import Calibration
from avatar.markers.labelling.label import label
from avatar.markers.model.adjust import Adjustment
from avatar.markers.model.body import usual_body
from avatar.markers.model.markers import free_joints
from avatar.markers.model.sites import sites

# Once each marker's segment is known, the motion counts for far more than the usual shape and posture.
_EFFECTIVE_FRAMES, _STIFFNESS_SHARE = 40.0, 0.2  # See `Adjustment`.


@threadpool_limits.wrap(limits=1)  # The matrices are small, so more threads only spin.
def calibrate(
    capture: Capture, subject: str | None = None, mapping: Mapping[str, str] | None = None
) -> tuple[Calibration, dict[str, str]]:
    """Estimate the person from their own motion. Also gives the points that were set aside, and why."""
    names, frames, shaped, aside = label(capture, subject, mapping or {})
    shaped = replace(
        shaped, frames=frames, effective_frames=_EFFECTIVE_FRAMES, stiffness_share=_STIFFNESS_SHARE
    )
    shaped.improve(4).improve(20, retries=2)
    return _calibration(shaped, names), aside


def _calibration(shaped: Adjustment, names: list[str]) -> Calibration:
    body, links = usual_body(), sites().links[shaped.chosen]
    offsets = [(x, y, z) for x, y, z in shaped.offsets.round(5).tolist()]
    usual = zip(body.joints, np.median(shaped.postures[:, 7:], axis=0), free_joints(body, links), strict=True)
    return Calibration(
        lengths={name: round(length, 5) for name, length in shaped.lengths.items()},
        markers={name: (body.tree.links[i], at) for name, i, at in zip(names, links, offsets, strict=True)},
        rest={joint: round(float(angle), 3) for joint, angle, free in usual if free},
    )
