"""A calibrated person, and the file that keeps them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import cast

import numpy as np
import yaml

from avatar.core.files.output import writing
from avatar.core.parameter import REQUIRED, SettingError, parameter
from avatar.core.settings import SettingsFile
from avatar.core.types import PathName
from avatar.core.user import User
from avatar.geometry import Vec
from avatar.markers.model.body import ROOT, USUAL_LENGTHS, Body, usual_body
from avatar.markers.model.markers import MAX_MARKERS, MarkerModel, free_joints, new_marker_model
from avatar.markers.model.sites import sites

_OUTER_KEYPOINT = 0.1  # The weight of one on a foot or a face, which wavers more than a joint's centre does.
VERSION = 2  # Version 1 has no `zeros`.
_SIZE_RANGE = (0.2, 2.2)  # Shares of a usual length: from an infant to beyond any adult.


@dataclass(frozen=True, eq=False)
class Calibration:
    """A person's size, and where they wear their markers.

    Attributes:
        lengths: Metres, by the names of the whole-body xacro's arguments.
        markers: By name, the link that a marker is on and its position in that link's frame.
        rest: The angle to which a joint relaxes while no marker shows it, if that is not the usual one.
        zeros: By segment, what made its frame anatomical: `landmarks`, `keypoints` or `standing`. The others'
            come from the usual sites and the motion.
    """

    lengths: Mapping[str, float]
    markers: Mapping[str, tuple[str, Vec]]
    rest: Mapping[str, float]
    zeros: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def body(self) -> Body:
        """The body at this size."""
        return _sized_body(tuple(self.lengths.items()))

    @property
    def user(self) -> User:
        """The size of the upper body."""
        return User(self.lengths["shoulder"], self.lengths["upper_arm"], self.lengths["forearm"])

    @property
    def has_keypoints(self) -> bool:
        """Whether the markers are a pose estimator's, and not on the skin."""
        return "keypoints" in self.zeros.values()

    @property
    def links(self) -> np.ndarray:
        """`(M,)` each marker's link, as an index into the body's tree."""
        return np.array([usual_body().tree.index(link) for link, _ in self.markers.values()])

    @property
    def degrees_of_freedom(self) -> int:
        """How many values are solved for in each frame. Joints without markers are not among them."""
        return ROOT + int(free_joints(usual_body(), self.links).sum())

    def marker_model(self, matrix_free: bool = False) -> MarkerModel:
        """Fresh arrays for the solver."""
        body = self.body
        rest = np.array([self.rest.get(*usual) for usual in zip(body.joints, body.rest, strict=True)])
        offsets = np.array([point for _, point in self.markers.values()])
        model = new_marker_model(
            body, self.links, offsets, np.clip(rest, body.lower, body.upper), matrix_free
        )
        if self.has_keypoints:
            centres = [
                (point := sites().keypoint(name)) is not None and point.point is None for name in self.markers
            ]
            model.weights[:] = np.where(centres, 1.0, _OUTER_KEYPOINT)
        return model


def write_calibration(path: PathName, calibration: Calibration) -> None:
    """Write YAML that `read_calibration` reads back exactly."""
    content = {
        "version": VERSION,
        "lengths": dict(calibration.lengths),
        "markers": {name: {"link": link, "at": list(at)} for name, (link, at) in calibration.markers.items()},
        "rest": dict(calibration.rest),
        "zeros": dict(calibration.zeros),
    }
    with writing(path) as temporary:
        text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True)
        temporary.write_text(text, encoding="utf-8")


@dataclass(frozen=True)
class _Marker:
    link: str
    at: tuple[float, ...] = parameter(
        REQUIRED, "In the link's frame.", bounds=(-1, 1), unit="metres", count=3
    )

    def __post_init__(self) -> None:
        if self.link not in usual_body().tree.links[ROOT:]:
            raise SettingError(f"the body has no link {self.link[:40]!r}", "link")


@dataclass(frozen=True)
class _CalibrationFile:
    markers: Mapping[str, _Marker]
    lengths: Mapping[str, float] = parameter(REQUIRED, "In metres.", keys=lambda: USUAL_LENGTHS)
    rest: Mapping[str, float] = parameter({}, "In radians, by joint.", keys=lambda: usual_body().joints)
    zeros: Mapping[str, str] = parameter({}, "By segment.", keys=lambda: usual_body().tree.links)

    def __post_init__(self) -> None:
        for name, usual in USUAL_LENGTHS.items():
            if (length := self.lengths.get(name)) is None:
                raise SettingError(f"{name} is missing", "lengths")
            if not _SIZE_RANGE[0] * usual <= length <= _SIZE_RANGE[1] * usual:
                raise SettingError(
                    f"{name} is {length:g}, but must be in metres, near {usual}", "lengths", name
                )
        if not 3 <= len(self.markers) <= MAX_MARKERS:
            raise SettingError(
                f"has {len(self.markers)} markers, but needs from 3 to {MAX_MARKERS}", "markers"
            )


def read_calibration(path: PathName) -> Calibration:
    """Read what `write_calibration` wrote."""
    given = SettingsFile(path).read(_CalibrationFile, VERSION)
    markers = {name: (marker.link, cast(Vec, marker.at)) for name, marker in given.markers.items()}
    return Calibration(
        {name: given.lengths[name] for name in USUAL_LENGTHS}, markers, given.rest, given.zeros
    )


@lru_cache(maxsize=4)  # Each of a person's trials gets a calibration of its own, with the same lengths.
def _sized_body(lengths: tuple[tuple[str, float], ...]) -> Body:
    return Body(dict(lengths))
