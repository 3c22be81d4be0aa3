"""One demonstration, at a data set's steady rate."""

from dataclasses import dataclass, field, replace

from avatar.core.types import Array


@dataclass(frozen=True, eq=False)
class Episode:
    """Row `i` of each array is at `i / fps` seconds. Joints are in radians or metres.

    Attributes:
        robot: The robot's name.
        instruction: What was to be done.
        state: By joint, `(N,)` as measured.
        action: By joint, `(N,)` as commanded.
        images: By camera, `N` JPEG files' bytes.
        grippers: Which of `action` open and close a gripper.
        phases: `N` names, such as `reach`, or none. LeRobot calls them subtasks.
        labels: What else the data set says of the episode as a whole, such as its `outcome`.
    """

    robot: str
    instruction: str
    fps: int
    state: dict[str, Array]
    action: dict[str, Array]
    images: dict[str, list[bytes]] = field(default_factory=dict)
    labels: dict[str, str | int] = field(default_factory=dict)
    grippers: tuple[str, ...] = ()
    phases: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(next(iter(self.action.values())))

    def __getitem__(self, rows: slice) -> "Episode":
        state, action = (
            {name: row[rows] for name, row in part.items()} for part in (self.state, self.action)
        )
        images = {camera: frames[rows] for camera, frames in self.images.items()}
        return replace(self, state=state, action=action, images=images, phases=self.phases[rows])
