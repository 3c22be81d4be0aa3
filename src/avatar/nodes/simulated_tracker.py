"""A tracker that needs no hardware: a generated person who reaches and gestures."""

from dataclasses import dataclass
from functools import partial

from avatar.core.roles import ELBOW, ROLES
from avatar.core.user import User
from avatar.nodes.support.calibration import follow_user, offer_mounting, offer_user
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.playback import ReplayPublisher
from avatar.trackers.mounting import exactly
from avatar.trackers.simulated import simulate


@dataclass(frozen=True)
class Parameters:
    """Of `simulated_tracker`."""

    rate: float = parameter(120.0, "Frames a second.", bounds=(1, 2000))
    roles: tuple[str, ...] = parameter(ROLES[:ELBOW], "The roles to send.", choices=ROLES)
    seed: int = parameter(0, "Chooses the gestures.", bounds=(0, 2**32))
    duration: float = parameter(60.0, "Seconds before the motion repeats.", bounds=(1, 600))


class SimulatedTracker(AvatarNode[Parameters]):
    """The person has the size of the user in force, whose tracker offsets do not apply."""

    def __init__(self) -> None:
        super().__init__("simulated_tracker", Parameters)
        params = self.params
        self._simulate = partial(simulate, seed=params.seed, duration=params.duration, rate=params.rate)
        self._playback = ReplayPublisher(
            self, self._simulate(), params.roles, speed=1.0, rewind=1 / params.rate
        )
        offer_mounting(self, exactly(*params.roles))
        offer_user(self, User.from_height())  # so that there is no size to learn
        follow_user(self, self._resize)

    def _resize(self, user: User) -> None:
        if self._playback.recording.user != User(*user.size):
            self._playback.recording = self._simulate(user)


def main() -> None:
    """Run the node."""
    run(SimulatedTracker)
