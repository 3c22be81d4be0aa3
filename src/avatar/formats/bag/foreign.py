"""Bags from other software, whose poses are on topics or in TF."""

from array import array
from dataclasses import dataclass, field

import numpy as np

from avatar.core.errors import FileError
from avatar.core.files.text import LARGEST
from avatar.core.merge import HOLD
from avatar.core.parameter import SettingError
from avatar.core.recording import Recording, empty_frames
from avatar.core.roles import HAND, ROLES
from avatar.core.types import Array
from avatar.formats.bag.messages import NANOSECOND, TF
from avatar.formats.bag.poses import FRAME_NAMES, stamped_poses
from avatar.formats.bag.storage import Storage
from avatar.formats.logs.conventions import Conventions
from avatar.formats.logs.names import CONTROLLERS, parse_name
from avatar.formats.logs.standard import Standardiser
from avatar.formats.roles_file import roles_path

_XR_WORDS = CONTROLLERS | {"hmd", "headset"}  # A robot has a head and wrists too.


@dataclass
class _Track:
    """The poses of a topic or a TF frame in its parent frame."""

    parent: str
    static: bool
    stamps: array = field(default_factory=lambda: array("q"))
    poses: array = field(default_factory=lambda: array("d"))

    def at(self, stamps: np.ndarray) -> Array:
        """The newest pose at each stamp, or NaN if that is stale or invalid."""
        order = np.argsort(self.stamps, kind="stable")
        own, poses = np.array(self.stamps)[order], np.array(self.poses).reshape(-1, 7)[order]
        poses[~(np.abs(poses) < LARGEST).all(axis=1)] = np.nan
        length = np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
        poses[:, 3:] /= np.where(length > 0.5, length, np.nan)
        poses[np.isnan(poses[:, 6])] = np.nan
        if self.static:
            return poses[-1]
        newest = np.searchsorted(own, stamps, side="right") - 1
        fresh = (newest >= 0) & (stamps - own[newest] <= HOLD / NANOSECOND)
        return np.where(fresh[:, None], poses[newest], np.nan)


@dataclass(frozen=True)
class BagRoles(Conventions):
    """A bag's roles file, with the `namespace` of one of several avatars and the TF frame that is `world`."""

    namespace: str = ""
    world: str = ""


def read_foreign(storage: Storage, roles: BagRoles) -> Recording:
    """Take each role from the topic or frame that `roles` names, or else the one that is named after it."""
    from avatar.geometry.frame_tree import chain, locate

    tracks = _tracks(storage)
    sources = _sources(storage, tracks, roles)
    parents = {name: track.parent for name, track in tracks.items()}
    chains = {role: chain(parents, name) for role, name in sources.items()}
    pace = next(chains[role] for role in (*ROLES[HAND : HAND + 2], *ROLES) if role in chains)
    stamps = np.unique(max((tracks[name] for name in pace[:-1]), key=lambda track: len(track.stamps)).stamps)
    world = chain(parents, (roles.world or pace[-1]).lstrip("/"))
    if len(roots := {frames[-1] for frames in (world, *chains.values())}) > 1:
        raise FileError(storage.path, f"its TF does not join the frames {' and '.join(sorted(roots))}")

    frames = empty_frames(len(stamps))
    for role, source in sources.items():
        frames[:, ROLES.index(role)] = locate(parents, lambda name: tracks[name].at(stamps), source, world[0])
    standard = Standardiser(frames, roles, promised=True)
    standard.scale()
    standard.turn()
    hands = [name for role, name in sources.items() if role.endswith("hand")]
    words = {word for name in hands for word in parse_name(name).device.words}
    standard.mount(None if CONTROLLERS.isdisjoint(words) else words)
    standard.tell(storage.path)
    return Recording(stamps * NANOSECOND, frames)


def _tracks(storage: Storage) -> dict[str, _Track]:
    """By topic, with a leading slash, and by TF frame, without one."""
    tracks: dict[str, _Track] = {}

    def wanted(topic: str, kind: str) -> bool:
        return kind in FRAME_NAMES and (kind != TF or topic.rpartition("/")[2] in ("tf", "tf_static"))

    known: dict[str | bytes, _Track] = {}  # By each name as it is sent.
    for topic, received, data in storage.messages(wanted):
        kind = storage.topics[topic]
        for stamp, names, pose in stamped_poses(kind, data, storage.is_ros1):
            if (track := known.get(key := names[-1] if kind == TF else topic)) is None:
                parent, child = (
                    name.rstrip(b"\0").decode(errors="replace").lstrip("/") for name in (names[0], names[-1])
                )
                name, static = (
                    (child, topic.endswith("_static")) if kind == TF else ("/" + topic.lstrip("/"), False)
                )
                track = known[key] = tracks.setdefault(name, _Track(parent, static))
            track.stamps.append(stamp or received)
            track.poses.extend(pose)
    return tracks


def _sources(storage: Storage, tracks: dict[str, _Track], roles: BagRoles) -> dict[str, str]:
    sources = {}
    for role, name in roles.named.items():
        sources[role] = next((known for known in (name, f"/{name}", name.lstrip("/")) if known in tracks), "")
        if not sources[role]:
            raise SettingError(
                f"{storage.path} has no poses called {name!r}. {_listed(storage, tracks)}", role
            )
    if sources:
        return sources
    for role in ROLES:
        named = [name for name in tracks if name.removesuffix("/pose").rpartition("/")[2] == role]
        named = [name for name in named if name.endswith(f"tracker/{role}")] or named
        named = named or _usually_named(tracks, role)
        if len(named) == 1:
            sources[role] = named[0]
    if not any(role.endswith("hand") for role in sources):
        lines = "".join(f"  {role}: TOPIC OR FRAME\n" for role in ("head", "left_hand", "right_hand"))
        advice = f"Say where the poses are in {roles_path(storage.path)}, like this:\n{lines}" * bool(tracks)
        raise FileError(
            storage.path, f"has no messages on a `trackers` topic. {advice}{_listed(storage, tracks)}"
        )
    return sources


def _usually_named(tracks: dict[str, _Track], role: str) -> list[str]:
    """Such as `/vive/hmd/pose` or `controller_left`. Topics come first, since TF often repeats them."""
    devices = {name: parse_name(name).device for name, track in tracks.items() if not track.static}
    named = [name for name, device in devices.items() if device.role == role and _XR_WORDS & {*device.words}]
    return [name for name in named if name.startswith("/")] or named


def _listed(storage: Storage, tracks: dict[str, _Track]) -> str:
    topics = ", ".join(f"{name} ({kind.rpartition('/')[2]})" for name, kind in sorted(storage.topics.items()))
    frames = ", ".join(sorted(name for name in tracks if not name.startswith("/")))
    return f"Its topics are {topics or 'none'}." + f" Its TF frames are {frames}." * bool(frames)
