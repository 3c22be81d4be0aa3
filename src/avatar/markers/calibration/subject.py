"""A calibrated person, and the file that keeps them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import yaml

from avatar.core.files.output import writing
from avatar.core.settings import read_settings
from avatar.core.types import PathName
from avatar.core.user import User
from avatar.geometry import Vec
from avatar.markers.model.body import ROOT, USUAL_LENGTHS, Body, usual_body
from avatar.markers.model.markers import MAX_MARKERS, MarkerModel, free_joints, new_marker_model

VERSION = 1


@dataclass(frozen=True, eq=False)
class Calibration:
    """A person's size, and where they wear their markers.

    Attributes:
        lengths: Metres, by the names of the whole-body xacro's arguments.
        markers: By name, the link that a marker is on and its position in that link's frame.
        rest: The angle to which a joint relaxes while no marker shows it, if that is not the usual one.
    """

    lengths: Mapping[str, float]
    markers: Mapping[str, tuple[str, Vec]]
    rest: Mapping[str, float]

    @cached_property
    def body(self) -> Body:
        """The body at this size."""
        return Body(self.lengths)

    @property
    def user(self) -> User:
        """The size of the upper body."""
        return User(self.lengths["shoulder"], self.lengths["upper_arm"], self.lengths["forearm"])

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
        return new_marker_model(body, self.links, offsets, np.clip(rest, body.lower, body.upper), matrix_free)


def write_calibration(path: PathName, calibration: Calibration) -> None:
    """Write YAML that `read_calibration` reads back exactly."""
    content = {
        "version": VERSION,
        "lengths": dict(calibration.lengths),
        "markers": {name: {"link": link, "at": list(at)} for name, (link, at) in calibration.markers.items()},
        "rest": dict(calibration.rest),
    }
    with writing(path) as temporary:
        text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True)
        temporary.write_text(text, encoding="utf-8")


def read_calibration(path: PathName) -> Calibration:
    """Read what `write_calibration` wrote."""
    settings, body = read_settings(path, ("version", "lengths", "markers", "rest")), usual_body()
    settings.check_version(VERSION)
    lengths, rest = settings.section("lengths", USUAL_LENGTHS), settings.section("rest", body.joints)
    for name, usual in USUAL_LENGTHS.items():
        if not 0.2 * usual <= lengths.number(name) <= 2.2 * usual:
            raise lengths.error(
                name, f"{name} is {lengths.number(name):g}, but must be in metres, near {usual}"
            )
    markers, listed = {}, settings.section("markers")
    for name in listed:
        entry = listed.section(name, ("link", "at"))
        link, (x, y, z) = entry.text("link"), entry.numbers("at", 3)
        if link not in body.tree.links[ROOT:]:
            raise entry.error("link", f"the body has no link {link[:40]!r}")
        if max(abs(x), abs(y), abs(z)) > 1.0:
            raise entry.error("at", f"{name} must be within a metre of its link, and given in metres")
        markers[name] = (link, (x, y, z))
    if not 3 <= len(markers) <= MAX_MARKERS:
        raise settings.error("markers", f"has {len(markers)} markers, but needs from 3 to {MAX_MARKERS}")
    return Calibration(
        {n: lengths.number(n) for n in USUAL_LENGTHS}, markers, {n: rest.number(n) for n in rest}
    )
