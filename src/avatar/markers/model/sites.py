"""The places on a body where markers go, and which of them a label means."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import yaml

from avatar.core.types import Array
from avatar.geometry.poses import transform
from avatar.markers.model.body import usual_body
from avatar.resources import resource

_SIDES = {"left": "left_", "l": "left_", "right": "right_", "r": "right_"}
_SUFFIX = re.compile(r"((?i:left|right|[_. ][lr])|(?<=[a-z])[LR])\d*$")


class Keypoint(NamedTuple):
    """A point that pose estimators give.

    Attributes:
        site: The nearest site, which is on the same link.
        point: `(3,)` metres in that link's frame for a person of 1.72 m, or None for its joint's centre.
    """

    name: str
    site: int
    point: Array | None


@dataclass(frozen=True, eq=False)
class Sites:
    """`config/marker_sites.yaml`, with both sides spelt out. Each array has a row for each site.

    Attributes:
        links: Indices into the body's tree.
        points: `(S, 3)` in the link's frame, for a person of 1.72 m.
        looseness: Metres that a marker may well be from its site.
        mirrors: The index of the same site on the other side.
        opposites: The site that a marker would be at if the person faced the other way.
        patterns: By side (or "") and pattern, the sites that such a label may mean.
        stems: By how a label starts, the segments that it may be on.
        keypoints: By side (or "") and pattern, the keypoint that such a label may mean.
    """

    names: tuple[str, ...]
    links: np.ndarray
    points: Array
    looseness: Array
    mirrors: np.ndarray
    opposites: np.ndarray
    patterns: dict[tuple[str, re.Pattern[str]], tuple[int, ...]]
    stems: dict[str, list[str]]
    keypoints: dict[tuple[str, re.Pattern[str]], Keypoint]

    @lru_cache(maxsize=4096)  # noqa: B019  There is only one instance.
    def meant_by(self, label: str) -> tuple[int, ...]:
        """A site or two for a landmark's label, whole segments' for a vaguer one, and none for the rest."""
        for side, word in _readings(label):
            matches = (
                found
                for (s, pattern), found in self.patterns.items()
                if s == side and pattern.fullmatch(word)
            )
            if meant := sum(matches, ()):
                return meant
        return self._by_stem(label)

    def keypoint(self, label: str) -> Keypoint | None:
        """What a label means, if it is a pose estimator's."""
        for side, word in _readings(label):
            for (own_side, pattern), keypoint in self.keypoints.items():
                if own_side == side and pattern.fullmatch(word):
                    return keypoint
        return None

    def _by_stem(self, label: str) -> tuple[int, ...]:
        whole = re.sub(r"[^a-z]", "", label.rpartition(":")[2].lower())
        prefix = next((mark for mark in _SIDES if whole.startswith(mark)), "")
        suffix = "".join(_SUFFIX.findall(label)).strip("_. ").lower()
        for side, stem in ((suffix, whole), (prefix, whole.removeprefix(prefix))):
            for pattern, segments in self.stems.items():
                if re.match(pattern, stem):
                    sides = ("", _SIDES[side]) if side else ("", "left_", "right_")
                    return tuple(
                        sorted(i for s in sides for segment in segments for i in self.on(s + segment))
                    )
        return ()

    def on(self, segment: str) -> tuple[int, ...]:
        """The sites of the link of this name."""
        names = usual_body().tree.links
        return tuple(site for site, link in enumerate(self.links) if names[link] == segment)


@cache
def sites() -> Sites:
    """The sites that ship with the package."""
    config, tree = yaml.safe_load(resource("config/marker_sites.yaml").read_text()), usual_body().tree

    def link(side: str, segment: str) -> int:
        return tree.index(side + segment if side + segment in tree.links else segment)

    rows: list[tuple] = [("", name, *row) for name, row in config["centre"].items()]
    rows += [(side, name, *row) for side in ("left_", "right_") for name, row in config["sided"].items()]
    names = tuple(side + name for side, name, *_ in rows)
    links = np.array([link(side, segment) for side, _, segment, *_ in rows])
    points = np.array([(x, -y if side == "left_" else y, z) for side, _, _, (x, y, z), *_ in rows], float)
    other = {"": "", "left_": "right_", "right_": "left_"}
    mirrors = np.array([names.index(other[side] + name) for side, name, *_ in rows])
    patterns: dict[tuple[str, re.Pattern[str]], tuple[int, ...]] = {
        (side, re.compile(labels)): (site,) for site, (side, *_, labels) in enumerate(rows)
    }
    for segment, labels in config["segments"].items():
        for side in other if segment in tree.links else ("left_", "right_"):
            patterns[side, re.compile(labels)] = tuple(np.flatnonzero(links == link(side, segment)).tolist())
    looseness, opposites = np.array([row[4] for row in rows]), mirrors[_back_to_front(links, points)]
    keypoints = {}
    for name, (site, labels, *point) in config["keypoints"].items():
        for side in [""] if site in names else ("left_", "right_"):
            placed = np.multiply(point[0], (1, -1 if side == "left_" else 1, 1)) if point else None
            keypoints[side, re.compile(labels)] = Keypoint(side + name, names.index(side + site), placed)
    return Sites(names, links, points, looseness, mirrors, opposites, patterns, config["stems"], keypoints)


def _back_to_front(links: np.ndarray, points: Array) -> np.ndarray:
    """`(S,)`: the site of the same segment that is nearest to each one's reflection from front to back."""
    tree = usual_body().tree
    placed = transform(tree.poses(np.zeros(len(tree.joints)))[links], points)
    together = links == links[:, None]
    reflected = placed.copy()
    reflected[:, 0] = 2 * (together @ placed[:, 0]) / together.sum(axis=1) - placed[:, 0]
    return np.where(together, np.linalg.norm(reflected[:, None] - placed, axis=2), np.inf).argmin(axis=1)


def _readings(label: str) -> Iterator[tuple[str, str]]:
    """The ways to split a label into a side and a word, the most literal first."""
    whole = re.sub(r"[^a-z0-9]", "", label.rpartition(":")[2].lower()[:64]).removesuffix("study")
    for word in dict.fromkeys((whole, whole.rstrip("0123456789"))):
        yield "", word
        for mark, side in _SIDES.items():
            if word.startswith(mark):
                yield side, word.removeprefix(mark)
            if word.endswith(mark):
                yield side, word.removesuffix(mark)
                yield side, word.removesuffix(mark).rstrip("0123456789")
