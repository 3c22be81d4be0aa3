"""What puts each segment's frame on its bones, so that a joint's zero is anatomical.

Motion shows where the joints are against the markers, but hardly how a segment is turned within them:
tilting the pelvis's frame and adding as much to both hips explains it equally well. So bony landmarks
and the standing pose are stated as linear equations in an `Adjustment`'s shape, which it then obeys.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.geometry import vector as vec
from avatar.geometry.poses import pose, transform
from avatar.markers.model.adjust import Adjustment
from avatar.markers.model.body import USUAL_LENGTHS, unsided, usual_body
from avatar.markers.model.sites import Keypoint, sites

# Tolerances in metres: for what defines a frame, for what is only usual, and for what is left free.
_FIRM, _USUAL, _ROUGH, _FREE = 0.0005, 0.003, 0.01, np.inf

# How far a hip's centre is behind, beside and below the middle of the ASIS markers: metres, and shares of the
# pelvis's width and depth and of the leg's length. The first is by Harrington et al. (2007). Markers on wands
# are the Conventional Gait Model's, whose users compare with its own centres (Davis et al., 1991).
_HARRINGTON = np.array([(0.0099, 0, 0.24, 0), (0.0073, 0.33, 0, 0), (0.0109, 0.30, 0, 0)])
_DAVIS = np.array([(-0.0354, 0, 0, 0.0913), (0.0073, 0.5, 0, -0.0551), (-0.0256, 0, 0, 0.1358)])
_LEG = 1.09  # The length from the ASIS to the ankle, over that of the thigh and the shank.

# For each segment that ends in a joint: its length, and the direction of that in its frame.
_BONES = {
    "thigh": ("thigh", (0, 0, -1)),
    "shank": ("shank", (0, 0, -1)),
    "upper_arm": ("upper_arm", (1, 0, 0)),
    "forearm": ("forearm", (1, 0, 0)),
}
# The landmarks on either side of a hinge's centre, and the tolerances of the outer one when it is alone.
_HINGES = (
    ("thigh", "outer_knee", "inner_knee", (_FIRM, _USUAL, _USUAL)),
    ("shank", "outer_ankle", "inner_ankle", (_FIRM, _USUAL, _USUAL)),
    ("upper_arm", "outer_elbow", "inner_elbow", (_USUAL, _FIRM, _USUAL)),
)
_ON_THE_SIDE = np.tan(np.radians(35))  # A wand that points further forwards or backwards is in no such plane.
_FOREFOOT = (("toe",), ("inner_toe", "outer_toe"), ("outer_toe",), ("inner_toe",))
# In a standing pose, the axis that is level (x) or plumb (z) in each segment that has no landmarks.
_STANDING = {"pelvis": 2, "chest": 2, "head": 2, "foot": 2, "thigh": 0, "shank": 0}
_NEARLY_UPRIGHT = np.cos(np.radians(25))  # A segment that leans further is not as in standing.


class Landmarks:
    """Collects the equations for one person.

    A term is `(3, len(shape) + 1)`: a point in a link's frame, as a linear function of the shape and 1.

    Attributes:
        rules: Each is `(len(shape) + 1,)`, and gives how many tolerances the shape is from its equation.
        zeros: By segment, what has given it its frame. See `Calibration`.
    """

    def __init__(self, shaped: Adjustment, marked: Mapping[str, int]) -> None:
        """`marked` has, by the name of a site, the index of the marker that is labelled as being there."""
        self.rules: list[Array] = []
        self._shaped, self._marked = shaped, marked
        self._unit = np.eye(len(shaped.shape) + 1)
        self.zeros: dict[str, str] = {}

    def add_skin_markers(self) -> None:
        """The frames that the ISB and Plug-in Gait build on markers."""
        self._pelvis()
        self._chest()
        self._as_usual(_both("temple"), _both("back_of_head"), (_FREE, _USUAL, _USUAL))
        for side in SIDES:
            for segment, outer, inner, tolerances in _HINGES:
                self._hinge(f"{side}_{segment}", f"{side}_{outer}", f"{side}_{inner}", tolerances)
            self._at_usual([f"{side}_acromion"], (_USUAL, _USUAL, _ROUGH))
            styloids = [f"{side}_radius", f"{side}_ulna"]
            if not self._at_usual(styloids, (_USUAL, _FIRM, _USUAL)):
                self._at_usual([f"{side}_wrist"], (_USUAL, _USUAL, _USUAL))
            self._as_usual(styloids[:1], styloids[1:], (_FREE, _FREE, _USUAL))
            self._at_usual([f"{side}_knuckle"], (_FREE, _USUAL, _USUAL))
            for front in _FOREFOOT:
                if self._as_usual(
                    [f"{side}_{site}" for site in front], [f"{side}_heel"], (_FREE, _USUAL, _USUAL)
                ):
                    self.zeros[f"{side}_foot"] = "landmarks"
                    break

    def add_keypoints(self, keypoints: Mapping[int, Keypoint]) -> None:
        """Put the markers with these indices at their joints' centres, or where else such keypoints are."""
        for marker, keypoint in keypoints.items():
            segment = _segment(keypoint.site)
            if keypoint.point is not None:
                self._hold(self._offset(marker) - self._fixed(keypoint.point), _ROUGH)
            elif unsided(keypoint.name) in ("hip", "shoulder"):
                self._hold(self._offset(marker), _FIRM)
            else:  # The two sides share a length, but an estimator's need not.
                _, along = _BONES[unsided(segment)]
                self._hold(self._offset(marker) - self._end(segment), np.where(along, _USUAL, _FIRM))
            if keypoint.point is None:
                self.zeros[segment] = "keypoints"

    def add_standing(self, points: Array, poses: Array, up: Array) -> None:
        """Stand upright the feet, and the segments that no landmarks have given a frame.

        Args:
            points: `(M, 3)` the markers in a standing pose, in metres in the capture's axes.
            poses: `(links, 7)` the body's links in that pose.
            up: `(3,)` in the same axes.
        """
        links = sites().links[self._shaped.chosen]
        for link in np.unique(links):
            segment = usual_body().tree.links[link]
            forward, plumb = transform(pose(orientation=poses[link, 3:]), [vec.X, vec.Z])
            open_to_it = unsided(segment) == "foot" or (
                unsided(segment) in _STANDING and segment not in self.zeros
            )
            if open_to_it and plumb @ up > _NEARLY_UPRIGHT:
                axis, level = _STANDING[unsided(segment)], forward - (forward @ up) * up
                measured = points @ (up if axis else level / np.linalg.norm(level))
                markers = np.flatnonzero((links == link) & np.isfinite(measured)).tolist()
                misses = [
                    self._offset(marker)[axis] - measured[marker] * self._unit[-1] for marker in markers
                ]
                self.rules += [(miss - np.mean(misses, axis=0)) / _FIRM for miss in misses]
                self.zeros[segment] = "standing"

    def _pelvis(self) -> None:
        """Its x and y axes lie in the plane of the ASIS and the middle of the PSIS."""
        front, back = self._mean(_both("asis")), self._mean(_both("psis"), ["sacrum"])
        if front is None or back is None:
            return
        width = (self._offset(self._marked["left_asis"]) - self._offset(self._marked["right_asis"]))[1]
        sizes = [
            self._unit[-1],
            width,
            (front - back)[0],
            _LEG * (self._length("thigh") + self._length("shank")),
        ]
        has_wands = any(site in self._marked for site in _both("thigh"))
        behind, beside, below = (_DAVIS if has_wands else _HARRINGTON) @ sizes
        self._hold(front - [behind, 0 * below, below], _FIRM)
        self.rules.append((self._length("hip") - beside) / _ROUGH)
        self._hold(front - back, (_FREE, _FREE, _FIRM))
        self._as_usual(["left_asis"], ["right_asis"], (_FIRM, _FREE, _FIRM))
        self.zeros["pelvis"] = "landmarks"

    def _chest(self) -> None:
        """Its z axis runs from between the xiphoid and T8 or T10 to between the jugular notch and C7."""
        top, bottom = self._mean(["notch", "c7"]), self._mean(["xiphoid", "t8"], ["xiphoid", "t10"])
        self._as_usual(["notch"], ["c7"], (_FREE, _USUAL, _FREE))
        if top is not None and bottom is not None:
            self._hold(top - bottom, (_FIRM, _USUAL, _FREE))
            self.zeros["chest"] = "landmarks"

    def _hinge(self, segment: str, outer: str, inner: str, tolerances: Sequence[float]) -> None:
        middle, alone = self._mean([outer, inner]), self._mean([outer])
        if middle is not None:
            self._hold(middle - self._end(segment), np.where(_BONES[unsided(segment)][1], _USUAL, _FIRM))
        elif alone is not None:  # It is on the hinge's axis.
            across = _usual([outer]) - _usual([inner])
            beside = np.where(np.abs(across) == np.abs(across).max(), across / 2, 0.0)
            alone = alone - self._towards_wand(segment, outer)
            if segment.endswith("upper_arm"):  # Skin slides far there, and a bent elbow shows its own axis.
                elbow = 7 + usual_body().joints.index(segment.replace("upper_arm", "elbow"))
                bend = np.median(np.sin(self._shaped.postures[:, elbow]) ** 2)
                tolerances = np.maximum(tolerances, (0, _ROUGH * bend, 0)).tolist()
            self._hold(alone - self._end(segment) - self._fixed(beside), tolerances)
        if alone is not None:
            self.zeros[segment] = "landmarks"

    def _towards_wand(self, segment: str, outer: str) -> Array:
        """How far forward of the bone the `outer` landmark is, as it is in one plane with that and a wand.

        The Conventional Gait Model has a wand on each thigh and shank, at the site of the segment's name.
        """
        if (wand := self._mean([segment])) is not None and self.zeros.get("pelvis"):
            (forward, wand_out, _), (_, out, _) = self._shaped.offsets[
                [self._marked[segment], self._marked[outer]]
            ]
            if abs(forward) < _ON_THE_SIDE * abs(wand_out):
                return np.outer((np.clip(out / wand_out, 0, 1), 0, 0), wand[0])
        return self._fixed(vec.ZERO)

    def _at_usual(self, group: Sequence[str], tolerances: Sequence[float]) -> bool:
        """Put the middle of these sites' markers where it usually is from the joint. False if one lacks."""
        if (middle := self._mean(group)) is None:
            return False
        segment = _segment(sites().names.index(group[0]))
        length, along = _BONES.get(unsided(segment), ("", vec.ZERO))
        from_joint = _usual(group) - USUAL_LENGTHS.get(length, 0) * np.array(along)
        self._hold(middle - self._end(segment) - self._fixed(from_joint), tolerances)
        return True

    def _as_usual(self, group: Sequence[str], other: Sequence[str], tolerances: Sequence[float]) -> bool:
        """Put two groups' middles as they usually are from each other. False if a marker is absent."""
        first, second = self._mean(group), self._mean(other)
        if first is None or second is None:
            return False
        self._hold(first - second - self._fixed(_usual(group) - _usual(other)), tolerances)
        return True

    def _hold(self, term: Array, tolerances: ArrayLike) -> None:
        self.rules += list(term / np.reshape(tolerances, (-1, 1)))

    def _mean(self, *groups: Sequence[str]) -> Array | None:
        """The middle of the first group of sites that all have markers."""
        for group in groups:
            if all(site in self._marked for site in group):
                return np.mean([self._offset(self._marked[site]) for site in group], axis=0)
        return None

    def _offset(self, marker: int) -> Array:
        return self._unit[len(USUAL_LENGTHS) + 3 * marker :][:3]

    def _length(self, name: str) -> Array:
        return self._unit[list(USUAL_LENGTHS).index(name)]

    def _end(self, segment: str) -> Array:
        """The joint at a long bone's far end, or any other segment's origin."""
        if unsided(segment) not in _BONES:
            return self._fixed(vec.ZERO)
        length, along = _BONES[unsided(segment)]
        return np.outer(along, self._length(length))

    def _fixed(self, point: ArrayLike) -> Array:
        """A point that is given for a person of the usual size."""
        return np.outer(np.asarray(point), self._shaped.scale * self._unit[-1])


def _both(site: str) -> list[str]:
    return [f"{side}_{site}" for side in SIDES]


def _usual(group: Sequence[str]) -> Array:
    return sites().points[[sites().names.index(site) for site in group]].mean(axis=0)


def _segment(site: int) -> str:
    return usual_body().tree.links[sites().links[site]]
