"""A tracker that plays any file that `avatar solve` reads."""

from dataclasses import dataclass, replace
from pathlib import Path

from avatar.core.errors import AvatarError
from avatar.core.roles import ROLES
from avatar.formats.read import read_recording
from avatar.nodes.support.calibration import offer_user
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.pacer import NEW_TAKE
from avatar.nodes.support.playback import ReplayPublisher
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
        ReplayPublisher(self, recording, params.roles, params.speed, rewind=NEW_TAKE if params.loop else None)


def main() -> None:
    """Run the node."""
    run(ReplayTracker)
