"""The person who wears the trackers, and how a command leads them through its steps."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from rich.status import Status
from rich.text import Text

from avatar.body.calibration.guide import PATIENCE, Guide, Step
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.roles import HAND, HEAD
from avatar.trackers.driver import POLL, Sample
from avatar.trackers.rig import Rig


class Wearer:
    """In a `with` block, the rig is connected, and what is said goes to the terminal and to any headset."""

    def __init__(self, rig: Rig) -> None:
        self.rig, self._status, self._said = rig, Status(""), ("", "")

    def __enter__(self) -> "Wearer":
        self.rig.__enter__()
        print(self.rig.notice, flush=True)
        self._status.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._status.stop()
        self.rig.__exit__()

    def say(self, instruction: str, detail: str = "") -> None:
        """A new `instruction` is printed, with a bell. `detail`, such as a countdown, only passes by."""
        if instruction != self._said[0]:
            self._status.console.bell()
            self._status.console.print(Text(instruction, "bold"), soft_wrap=True)
        if (instruction, detail) != self._said:
            self._said = (instruction, detail)
            self._status.update(Text(detail))
            self.rig.prompt(f"{instruction} {detail}".strip())

    def read(self, patience: float = PATIENCE) -> list[Sample]:
        """What has arrived, waiting up to `patience` seconds if nothing has."""
        return self.rig.read(patience)

    def wait(self) -> None:
        """Return once the head and a hand are tracked."""
        while not any(map(_is_worn, self.read(POLL))):
            self.say("Waiting for the head and a hand.", self.rig.status)

    def samples(self, until: Callable[[], bool]) -> Iterator[Sample]:
        """Each sample as it comes, until the condition holds. Raises if the poses stop."""
        while not until():
            if not (arrived := self.read()):
                raise AvatarError(f"the poses stopped. {self.rig.status}".strip())
            yield from arrived

    def follow(self, steps: Sequence[Step]) -> Recording:
        """The raw poses of the person as they follow `steps`."""
        guide = Guide(steps, lambda instruction, countdown, _: self.say(instruction, countdown))
        for sample in self.samples(lambda: guide.done):
            guide.add(sample.time, sample.frame)
        return guide.recording


def _is_worn(sample: Sample) -> bool:
    seen = ~np.isnan(sample.frame[:, 0])
    return bool(seen[HEAD] and seen[HAND : HAND + 2].any())
