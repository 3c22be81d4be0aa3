"""Sending the avatar with the Virtual Motion Capture protocol, as VTuber and game tools take it."""

import re
import socket
import time
from collections.abc import Iterable
from ipaddress import ip_address

import numpy as np
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import build_msg

from avatar.core.errors import AvatarError
from avatar.core.roles import CHEST, ELBOW, HAND, ROLES, SHOULDER
from avatar.core.types import Array
from avatar.core.user import User
from avatar.exports.humanoid import BONES, Humanoid
from avatar.formats.logs.conventions import AXES, to_axes
from avatar.geometry.poses import IDENTITY
from avatar.pipeline import Poses
from avatar.trackers.drivers.vmc.names import OWN

HOST, PORT = "127.0.0.1", 39539
"""Where receivers listen unless told otherwise."""

_UNITY_NAMES = {"Spine1": "Chest"} | {
    side + ours: side + theirs
    for side in ("Left", "Right")
    for ours, theirs in (("Arm", "UpperArm"), ("ForeArm", "LowerArm"))
}
_BONES = [_UNITY_NAMES.get(name, name) for name in BONES]
_DEVICES = [
    ("Hmd" if role == "head" else "Con" if "hand" in role else "Tra", OWN + role) for role in ROLES[:SHOULDER]
]
_Message = tuple[str, list[str | float | int]]


def parse_address(text: str) -> tuple[str, int]:
    """The host and port in `HOST:PORT`, `HOST` or `PORT`."""
    match = re.fullmatch(r"(\d{1,5})|(?:\[(.+)]|([^:]*))(?::(\d{1,5}))?", text.strip())
    if not match or not 0 < (port := int(match[1] or match[4] or PORT)) < 2**16 or (match[3] or "").isdigit():
        raise AvatarError(f"{text!r} is no receiver: give HOST:PORT or a port from 1 to 65535")
    return match[2] or match[3] or HOST, port


class VmcSender:
    """Sends one person's poses over UDP. Use it in a `with` block.

    Each frame has the bones from the hips up, and the head, chest, hands and elbows as devices.

    Attributes:
        address: Where the poses go, as an IP address and a port.
    """

    def __init__(self, user: User, host: str = HOST, port: int = PORT) -> None:
        try:
            family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM))  # IPv4 first
        except (OSError, UnicodeError) as error:
            raise AvatarError(f"cannot send to {host}: {error}") from None
        self.address = (str(address[0]), port)
        self.resize(user)
        self._socket, self._start = socket.socket(family, socket.SOCK_DGRAM), time.monotonic()

    def __enter__(self) -> "VmcSender":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the socket."""
        self._socket.close()

    def reaches(self, host: str, port: int) -> bool:
        """Whether what it sends would come to our own listener on this address."""
        own = ip_address(self.address[0])
        return port == self.address[1] and (own.is_loopback or own.is_unspecified or host == str(own))

    def resize(self, user: User) -> None:
        """From now on the poses are this person's."""
        self._humanoid = Humanoid(user)

    def send(self, poses: Poses) -> None:
        """Send one frame's poses, or the last of many."""
        frame, joints = poses.frame, poses.joints
        self.send_frame(*((frame[-1], joints[-1]) if joints.ndim > 1 else (frame, joints)))

    def send_frame(self, frame: Array, joints: Array) -> None:
        """Like `send`, given `Poses.frame` `(8, 7)` and `Poses.joints`."""
        arms = np.array([frame[row : row + 2, :3] for row in (SHOULDER, ELBOW, HAND)])
        poses = np.vstack([frame[:SHOULDER], self._humanoid.local(frame[CHEST], joints, arms)])
        rows = to_axes(poses, AXES["unity"]).tolist()
        devices = zip(_DEVICES, rows, strict=False)
        # Two bundles, so that each fits in one packet.
        self._send((f"/VMC/Ext/{kind}/Pos", [name, *row]) for (kind, name), row in devices)
        # A model may or may not have an upper chest. One that adds nothing suits both.
        bones = [*zip(_BONES, rows[SHOULDER:], strict=True), ("UpperChest", IDENTITY)]
        self._send(
            [
                ("/VMC/Ext/Root/Pos", ["root", *IDENTITY]),
                *(("/VMC/Ext/Bone/Pos", [name, *row]) for name, row in bones),
                ("/VMC/Ext/OK", [1]),
                ("/VMC/Ext/T", [time.monotonic() - self._start]),
            ]
        )

    def _send(self, messages: Iterable[_Message]) -> None:
        bundle = OscBundleBuilder(IMMEDIATELY)
        for address, arguments in messages:
            bundle.add_content(build_msg(address, arguments))
        self._socket.sendto(bundle.build().dgram, self.address)
