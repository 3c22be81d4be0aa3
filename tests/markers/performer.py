"""A made-up person in Plug-in Gait's markers, whose true size and joint angles are known."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.formats.capture.points import Capture
from avatar.geometry.poses import pose, transform
from avatar.markers.fit import fit_capture
from avatar.markers.model.body import USUAL_LENGTHS, Body
from avatar.markers.model.sites import sites

RATE = 120.0
UPPER = ["C7", "T10", "CLAV", "STRN"] + [
    side + name for side in "LR" for name in ("FHD", "BHD", "SHO", "UPA", "ELB", "FRM", "WRA", "WRB", "FIN")
]
LOWER = [side + name for side in "LR" for name in ("ASI", "PSI", "THI", "KNE", "TIB", "ANK", "HEE", "TOE")]
LANDMARKS = ("ASI", "PSI", "THI", "KNE", "TIB", "ANK", "HEE", "TOE", "SHO", "ELB", "WRA", "WRB")
LENGTHS = {name: 1.04 * length for name, length in USUAL_LENGTHS.items()} | {"thigh": 0.455, "forearm": 0.25}
ON_THE_BONES = {
    "ASI": (-0.02, 0, 0.02),
    "THI": (-0.02, 0, 0),
    "KNE": (0, 0, -0.028),
    "ANK": (0.005, 0, 0),
    "WRA": (-0.018, 0, 0),
    "WRB": (-0.018, 0, 0),
}


@dataclass(frozen=True)
class Performance:
    capture: Capture
    joints: dict
    root: np.ndarray
    links: dict


@cache
def perform(frames=600, turns=0.2, overhead=False, still=False):
    """Joints swing, each at its own pace, while the person walks along x and makes `turns` full turns."""
    body, random = Body(LENGTHS), np.random.default_rng(1)
    time = np.arange(frames) / RATE
    paces, phases = (random.uniform(*span, len(body.joints) - 1) for span in ((1.5, 5.0), (0, 7)))
    waves = np.insert(np.sin(np.outer(time, paces) + phases), body.joints.index("spine_slide"), 0, axis=1)
    middle = np.clip(body.rest, body.lower + 1.1 * body.spread, body.upper - 1.1 * body.spread)
    angles = middle + body.spread * waves
    if overhead:
        angles[:, body.joints.index("right_shoulder_raise")] = 0.2 - 1.5 * np.cos(2.5 * time)
    if still:
        angles[:] = [-1.4 * joint.endswith("shoulder_raise") for joint in body.joints]
    heading = Rotation.from_rotvec(np.outer(np.linspace(0, 2 * np.pi * turns, frames), (0, 0, 1))).as_quat()
    root = pose(np.outer(time, (0.3 * (not still), 0, 0)) + np.array((1.0, 2.0, 0.96)), heading)
    return in_markers(time, root, angles, random)


def in_markers(time, root, angles, random):
    """The person with the pelvis at `root` `(N, 7)` and the joints at `angles` `(N, joints)`."""
    body, names = Body(LENGTHS), (*UPPER, *LOWER)
    chosen = [sites().meant_by(name)[0] for name in names]
    placing = [[0.002 if name[1:] in LANDMARKS else 0.008] for name in names]
    links, offsets = (
        sites().links[chosen],
        1.04 * sites().points[chosen] + random.normal(0, placing, (len(names), 3)),
    )
    for name, offset in zip(
        names, offsets, strict=True
    ):  # Landmarks are where this person's bones have them.
        offset += ON_THE_BONES.get(name[1:], 0)
    points = transform(body.poses(np.hstack([root, angles]))[:, links], offsets)
    capture = Capture(time, names, points + random.normal(0, 0.0003, points.shape))
    on = {name: body.tree.links[link] for name, link in zip(names, links, strict=True)}
    return Performance(capture, dict(zip(body.joints, angles.T, strict=True)), root, on)


def stand():
    return perform(frames=120, turns=0.0, still=True).capture


@cache
def clean_fit():
    return fit_capture(perform().capture)


def only(capture, names):
    return Capture(capture.time, tuple(names), capture.columns(names))


def nameless(capture, names):
    return Capture(capture.time, tuple(f"M{i}" for i in range(len(names))), capture.columns(names))


def joined(capture, names, points, **fields):
    return Capture(
        capture.time, (*capture.names, *names), np.concatenate([capture.points, points], 1), **fields
    )
