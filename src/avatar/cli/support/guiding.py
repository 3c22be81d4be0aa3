"""Leading the wearer of a device through steps, in the terminal and in their headset."""

from collections.abc import Sequence

import numpy as np
from rich.console import Console
from rich.text import Text

from avatar.body.calibration.guide import PATIENCE, Guide, Step
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.roles import HAND, HEAD
from avatar.trackers.driver import Sample
from avatar.trackers.rig import Rig


def wait_for_wearer(rig: Rig) -> None:
    """Return once the head and a hand are tracked."""
    print(rig.notice, flush=True)
    with Console().status("") as status:
        while not any(_is_worn(sample) for sample in rig.read()):
            status.update(Text(f"Waiting for the head and a hand. {rig.status}"))


def _is_worn(sample: Sample) -> bool:
    seen = ~np.isnan(sample.frame[:, 0])
    return bool(seen[HEAD] and seen[HAND : HAND + 2].any())


def guided(rig: Rig, steps: Sequence[Step]) -> Recording:
    """The raw poses of the person as they follow `steps`."""
    console = Console()

    def say(instruction: str, countdown: str, fresh: bool) -> None:
        if fresh:
            console.bell()
            console.print(instruction, style="bold", highlight=False)
        status.update(countdown)
        rig.prompt(f"{instruction} {countdown}")

    guide = Guide(steps, say)
    with console.status("") as status:
        while not guide.done:
            if not (arrived := rig.read(PATIENCE)):
                raise AvatarError(f"the poses stopped. {rig.status}".strip())
            for sample in arrived:
                guide.add(sample.time, sample.frame)
    return guide.recording
