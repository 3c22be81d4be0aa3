"""A bag's trackers, buttons and calibration as a recording."""

from array import array
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np
import zstandard

from avatar.core.errors import AvatarError, FileError
from avatar.core.merge import Merger
from avatar.core.recording import TAKE_GAP, Recording, wrong_unit
from avatar.core.roles import BUTTONS, ROLES
from avatar.core.types import Array, PathName
from avatar.core.user import User
from avatar.formats.bag import transforms
from avatar.formats.bag.foreign import BagRoles, read_foreign
from avatar.formats.bag.messages import JOY, NANOSECOND, STRING, TF, deserialise
from avatar.formats.bag.storage import Storage
from avatar.formats.roles_file import ALWAYS_TRUE, read_roles, roles_file, roles_path, stating
from avatar.formats.user import standalone, user_from_yaml

_TOPICS = {"trackers": TF, "buttons": JOY, "calibration": STRING}
_MAX_DRIVERS = 16


def read_bag(path: PathName, stated: Mapping[str, object] = {}, user: User | None = None) -> Recording:
    """Read a bag's folder, or a bare `.mcap`, `.db3` or ROS 1 file, up to where it was cut short.

    `stated` overrules its roles file, and `user` wore the trackers.
    """
    storage = Storage(path)
    roles = read_roles(roles_file(storage.path), BagRoles, stated)
    with stating(path, roles):
        try:
            ours = None if roles.named or storage.is_ros1 else _read_ours(storage, roles.namespace.strip("/"))
            recording = ours or read_foreign(storage, roles.worn_by(user))
        except zstandard.ZstdError as error:
            raise FileError(path, str(error)) from error
    if ours and stated.items() - ALWAYS_TRUE.items():
        raise FileError(path, f"is in our own units and axes, so {', '.join(stated)} does not apply")
    if fault := wrong_unit(recording.frames):
        raise FileError(path, fault[1])
    return recording


class _Avatar:
    """What one namespace's topics said."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.merger: Merger | None = Merger()
        self.stamps, self.frames = array("q"), bytearray()
        self.buttons: list[tuple[int, list[int]]] = []
        self.pressed: dict[str, list[int]] = {}  # By driver.
        self.users: list[tuple[int, User]] = []
        self.delay = 0

    def trackers(self, received: int, data: bytes) -> None:
        stamp, frame, _ = transforms.decode(data)
        if stamp is None:  # Everything is lost, so there is no stamp but the time of arrival.
            stamp = max([received - self.delay, *self.stamps[-1:]])
        stamp = stamp or received
        self.delay = received - stamp
        if (merged := self.merger.add(stamp * NANOSECOND, frame) if self.merger else frame) is not None:
            self.stamps.append(stamp)
            self.frames += merged.tobytes()

    def joy(self, received: int, data: bytes) -> None:
        message = deserialise(JOY, data)
        self.pressed[message.header.frame_id] = [*message.buttons.tolist(), *[0] * len(BUTTONS)][
            : len(BUTTONS)
        ]
        if len(self.pressed) > _MAX_DRIVERS:
            del self.pressed[next(iter(self.pressed))]
        self.buttons.append((len(self.stamps), list(map(max, zip(*self.pressed.values(), strict=True)))))

    def calibration(self, received: int, data: bytes) -> None:
        try:
            self.users.append((len(self.stamps), _user_in(bytes(data))))
        except FileError as error:
            raise FileError(self.source, error.cause, error.line) from None

    def recording(self) -> Recording:
        frames = np.frombuffer(self.frames).reshape(-1, len(ROLES), 7)
        recording = Recording(_seconds(np.array(self.stamps)), frames)
        if self.buttons:
            rows, states = zip((0, [0] * len(BUTTONS)), *self.buttons, strict=True)
            newest = np.searchsorted(rows, np.arange(len(frames)), side="right") - 1
            recording = replace(recording, buttons=np.array(states, float)[newest])
        if self.users:
            _recalibrate(frames, self.users)
            recording = replace(recording, user=standalone(self.users[-1][1]))
        return recording


@lru_cache(maxsize=4)  # A person's bags share one, and YAML takes as long as a second of frames.
def _user_in(calibration: bytes) -> User:
    return user_from_yaml(deserialise(STRING, calibration).data)


def _read_ours(storage: Storage, namespace: str) -> Recording | None:
    avatars: dict[str, _Avatar] = {}
    handlers = {}

    def wanted(topic: str, kind: str) -> bool:
        space, _, name = topic.strip("/").rpartition("/")
        if _TOPICS.get(name) != kind or namespace not in ("", space):
            return False
        avatar = avatars.setdefault(space, _Avatar(f"{storage.path}, topic /{space}/calibration"))
        if topic in storage.merged:
            avatar.merger = None
        handlers[topic] = {TF: avatar.trackers, JOY: avatar.joy, STRING: avatar.calibration}[kind]
        return True

    for topic, received, data in storage.messages(wanted):
        handlers[topic](received, data)
    tracked = {space: avatar for space, avatar in avatars.items() if avatar.stamps}
    if len(tracked) > 1:
        advice = (
            f"Choose one in {roles_path(storage.path)}, with a line such as `namespace: /{min(tracked)}`."
        )
        raise AvatarError(f"has several avatars: /{', /'.join(tracked)}. {advice}")
    return next((avatar.recording() for avatar in tracked.values()), None)


def _seconds(stamps: np.ndarray) -> Array:
    """Where the clock jumped back, a new take begins, as it does live."""
    steps = np.diff(stamps, prepend=stamps[0])
    return (stamps + np.cumsum(np.where(steps < 0, round(2 * TAKE_GAP / NANOSECOND) - steps, 0))) * NANOSECOND


def _recalibrate(frames: Array, users: list[tuple[int, User]]) -> None:
    """Change frames from before a new calibration so that the last one gives what their own gave."""
    last = users[-1][1]
    for k, (start, user) in enumerate(users[:-1]):
        if (user.offsets, user.world) == (last.offsets, last.world):
            continue
        from avatar.geometry.poses import IDENTITY, compose, invert

        rows = slice(start if k else 0, users[k + 1][0])
        own, final = (np.array([u.offsets.get(role, IDENTITY) for role in ROLES]) for u in (user, last))
        moved = compose(compose(invert(last.world), user.world), frames[rows])
        frames[rows] = compose(moved, compose(own, invert(final)))
