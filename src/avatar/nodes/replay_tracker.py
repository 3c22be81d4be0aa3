"""A tracker that plays any file that `avatar solve` reads."""

from dataclasses import dataclass, replace
from pathlib import Path

from avatar.errors import AvatarError
from avatar.formats.read import read_recording
from avatar.formats.recording import ROLES
from avatar.nodes._calibration import offer_user
from avatar.nodes._node import AvatarNode, parameter, run
from avatar.nodes._pacer import NEW_TAKE
from avatar.nodes._playback import Playback
from avatar.pipeline import user_for


@dataclass(frozen=True)
class Parameters:
    """Of `replay_tracker`."""

    file: str = parameter("", "Tracker CSV, bag, BVH or AMC.")
    loop: bool = parameter(True, "Start again at the end, as a new take.")
    speed: float = parameter(1.0, "1 is real time.", bounds=(0.01, 100))
    roles: tuple[str, ...] = parameter(ROLES, "The roles to send, if the file has them.", choices=ROLES)
    buttons: bool = parameter(False, "Also send the file's buttons, which can engage a robot.")


class ReplayTracker(AvatarNode[Parameters]):
    """Also suggests the file's own person and calibration."""

    def __init__(self) -> None:
        super().__init__("replay_tracker", Parameters)
        params = self.params
        if not params.file:
            raise AvatarError("replay_tracker needs its `file` parameter")
        recording = read_recording(Path(params.file).expanduser())
        offer_user(self, user_for(recording))
        if not params.buttons:
            recording = replace(recording, buttons=None)
        Playback(self, recording, params.roles, params.speed, rewind=NEW_TAKE if params.loop else None)


def main() -> None:
    """Run the node."""
    run(ReplayTracker)
