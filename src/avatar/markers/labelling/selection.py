"""Sorting a capture's points: the person's markers, and what is set aside."""

import re
from collections import Counter
from collections.abc import Container, Mapping
from typing import NamedTuple

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.parameter import SettingError
from avatar.core.settings import SettingsFile
from avatar.core.types import PathName
from avatar.formats.capture.points import Capture
from avatar.markers.labelling.computed import COMPUTED_LABEL, find_computed
from avatar.markers.labelling.keypoints import find_keypoints
from avatar.markers.model.markers import MAX_MARKERS
from avatar.markers.model.sampling import sample_frames
from avatar.markers.model.sites import Keypoint, sites

IGNORE = "ignore"

_UNLABELLED = re.compile(r"\*\d+|u_\d+|unlabell?ed.*|unnamed.*")
_NUMBERED = re.compile(r"(?i)marker[ _]?\d+")
_PERSON = 4  # Known labels that make a subject a person rather than a prop.
_NAMELESS_PERSON = 15  # The same, in labels that we do not know.
_SIGHTINGS = 5  # Frames in which a marker has to be seen.
_FRAMES, _SEARCHED = 12, 2000  # How many frames show what is computed, and among how many they are chosen.


class Selection(NamedTuple):
    """A capture's points, by label.

    Attributes:
        meanings: The person's markers, each with the sites that it may be at, or none if that is unknown.
        set_aside: The others, each with the reason.
        keypoints: Those of the markers that are a pose estimator's, and not on the skin.
        mapped: Those that a mapping places.
    """

    meanings: dict[str, tuple[int, ...]]
    set_aside: dict[str, str]
    keypoints: dict[str, Keypoint]
    mapped: set[str]


def read_mapping(path: PathName) -> dict[str, str]:
    """Read lines of `marker: place`. A place is a label that we know, a site, a segment, or `ignore`."""
    file = SettingsFile(path)
    mapping = file.read(dict[str, str])
    with file.locating():
        for name, place in mapping.items():
            _check_place(name, place)
    return mapping


def mapping_for(capture: Capture, mapping: Mapping[str, str]) -> dict[str, str]:
    """The part of a `mapping` for several files that is about the markers of `capture`."""
    labels = {*capture.names, *map(plain, capture.names)}
    return {name: place for name, place in mapping.items() if name in labels}


def _check_place(name: str, place: str) -> None:
    if place.lower() != IGNORE and not places(place):
        hint = "a label such as LASI, a segment such as left_forearm, or ignore"
        raise SettingError(f"{name} is mapped to {place[:40]!r}, but needs {hint}", name)


def places(word: str) -> tuple[int, ...]:
    """The sites that a mapping's place stands for."""
    known = sites()
    return known.on(word) or ((known.names.index(word),) if word in known.names else known.meant_by(word))


def plain(name: str) -> str:
    """A label without its subject."""
    return name.rpartition(":")[2]


def owner_of(name: str) -> str:
    """A label's subject, or "" if it names none."""
    return name.rpartition(":")[0]


def select(
    capture: Capture, subject: str | None, mapping: Mapping[str, str], trusted: Container[str] | None = None
) -> Selection:
    """Sort the points of `capture` by their labels, the `mapping`, and how exactly they follow others.

    `trusted` has the labels, without their subject, that a saved calibration has already taken for markers.
    """
    for name, place in mapping.items():
        _check_place(name, place)
        if name not in capture.names and name not in map(plain, capture.names):
            raise AvatarError(f"the mapping names {name}, but the markers are {', '.join(capture.names)}")
    mapped = {name: mapping.get(name, mapping.get(plain(name), "")) for name in capture.names}
    meanings = {name: places(place) if place else sites().meant_by(name) for name, place in mapped.items()}
    given = set(meanings.values())
    for name, found in meanings.items():  # With nothing like it on the right, an L may be lateral or lower.
        mirrored = tuple(sorted(sites().mirrors[list(found)].tolist()))
        if len(found) > 2 and not mapped[name] and mirrored > found and mirrored not in given:
            meanings[name] = found + mirrored
    person, people = _person(meanings, subject)
    # OptiTrack names a rigid body's markers after it, as in `LeftForearm:Marker1`.
    worn = {name for name in capture.names if _NUMBERED.fullmatch(plain(name)) and len(people) < 2}
    worn = {name for name in worn if not mapped[name] and sites().meant_by(owner_of(name))}
    meanings |= {name: sites().meant_by(owner_of(name)) for name in worn}
    labelled = sum(map(bool, meanings.values())) > max(len(mapping), _PERSON)
    sightings = dict(zip(capture.names, np.isfinite(capture.points[..., 0]).sum(axis=0), strict=True))
    aside = {}
    for name in capture.names:
        owner, label = owner_of(name), plain(name).lower()
        reasons = {
            "ignored by the mapping": mapped[name].lower() == IGNORE,
            f"part of {owner or 'no subject'}": person not in (None, owner) and name not in {*mapping, *worn},
            capture.computed.get(name, "a computed point"): not mapped[name]
            and (name in capture.computed or COMPUTED_LABEL.fullmatch(label))
            and plain(name) not in (trusted or ()),
            "never seen": sightings[name] == 0,
            "hardly ever seen": sightings[name] < min(_SIGHTINGS, len(capture) / 2),
            "unlabelled": labelled and not mapped[name] and _UNLABELLED.fullmatch(label),
        }
        if why := [reason for reason, applies in reasons.items() if applies]:
            aside[name] = why[0]
    meanings = {name: found for name, found in meanings.items() if name not in aside}
    selection = Selection(meanings, aside, {}, {name for name in meanings if mapped[name]})
    return _without_computed(capture, selection) if trusted is None else selection


def _without_computed(capture: Capture, selection: Selection) -> Selection:
    """With what the points' motion shows, too: which are computed, and which are keypoints."""
    meanings, aside, _, mapped = selection
    if not 0 < len(meanings) <= 2 * MAX_MARKERS:
        return selection
    points = capture[:: len(capture) // _SEARCHED + 1].columns(list(meanings))
    if not np.isfinite(points).any():
        return selection
    frames = points[sample_frames(points, _FRAMES)]
    keypoints, computed = find_keypoints(frames, meanings)
    keypoints = {name: point for name, point in keypoints.items() if name not in mapped}
    meanings = meanings | {name: (point.site,) for name, point in keypoints.items()}
    computed += [name for name in find_computed(frames, meanings) if name not in keypoints]
    aside = aside | {name: "a computed point" for name in meanings if name in computed and name not in mapped}
    return Selection(
        {name: at for name, at in meanings.items() if name not in aside}, aside, keypoints, mapped
    )


def _person(meanings: Mapping[str, tuple[int, ...]], subject: str | None) -> tuple[str | None, list[str]]:
    """The prefix of the chosen person's labels, or None if prefixes mark no people; and all who are there."""
    owners = Counter(map(owner_of, meanings))
    known = Counter(owner_of(name) for name, found in meanings.items() if found)
    people = [owner for owner in owners if known[owner] >= _PERSON]
    people = people or [owner for owner in owners if owners[owner] >= _NAMELESS_PERSON]
    names = ", ".join(filter(None, people or owners))
    if subject is not None:
        for owner in owners:
            if owner.casefold() == subject.casefold():
                return owner, people
        raise AvatarError(f"there is no subject {subject}: the capture has {names or 'no named subjects'}")
    if len(people) > 1:
        raise AvatarError(f"the capture has {len(people)} people: {names}. Choose one with --subject")
    return (people[0] if people else None), people
