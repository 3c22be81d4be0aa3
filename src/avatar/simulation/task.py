"""Task files: which objects lie where, and what counts as success."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from avatar.core.errors import AvatarError
from avatar.core.parameter import REQUIRED, SettingError, parameter
from avatar.core.roles import SIDES
from avatar.core.settings import SettingsFile
from avatar.core.types import PathName
from avatar.kinematics.description import Shape
from avatar.resources import resource

VERSION = 1
MAX_OBJECTS = 50

_SIZE: dict[str, Any] = {"bounds": (0.002, 2.0), "unit": "metres"}
_SPAN: dict[str, Any] = {"bounds": (-2.0, 2.0), "unit": "arm's reaches", "count": 2}


@dataclass(frozen=True)
class TaskObject:
    """An object that is placed anew for each episode. With no shape, it is the scene's body of its name."""

    box: tuple[float, ...] | None = parameter(None, "Its sides.", count=3, **_SIZE)
    cylinder: tuple[float, ...] | None = parameter(None, "Its radius and height.", count=2, **_SIZE)
    sphere: float | None = parameter(None, "Its radius.", **_SIZE)
    colour: tuple[float, ...] = parameter((0.7, 0.7, 0.7), "Red, green and blue.", bounds=(0, 1), count=3)
    mass: float = parameter(0.03, "Its mass.", bounds=(0.001, 20), unit="kg")
    near: str = parameter("right", "The arm in front of which it lies.", choices=(*SIDES, "middle"))
    x: tuple[float, ...] = parameter((0.0, 0.0), "The least and most that it lies ahead of there.", **_SPAN)
    y: tuple[float, ...] = parameter((0.0, 0.0), "Likewise, to the left.", **_SPAN)
    yaw: tuple[float, ...] = parameter(
        (0.0, 0.0), "The least and most that it is turned.", bounds=(-360, 360), unit="degrees", count=2
    )

    def __post_init__(self) -> None:
        if sum(size is not None for size in (self.box, self.cylinder, self.sphere)) > 1:
            raise SettingError("an object is a box, a cylinder or a sphere, but not two of them")

    @property
    def shape(self) -> Shape | None:
        """Its own shape, if it is not the scene's."""
        sizes = {"box": self.box, "cylinder": self.cylinder, "sphere": self.sphere and (self.sphere,)}
        return next((Shape(kind, size, rgba=(*self.colour, 1)) for kind, size in sizes.items() if size), None)


@dataclass(frozen=True)
class Goal:
    """A state of one object, to be reached after the goals before it."""

    object: str = parameter(REQUIRED, "The name of one of the task's objects, or of a body in its scene.")
    held_by: str = parameter("", "It touches this arm's gripper, and nothing else.", choices=("", *SIDES))
    above: float = parameter(0.0, "It is this much higher than it began.", bounds=(0, 2), unit="metres")
    rests_on: str = parameter("", "It lies still on this body, clear of the table and the robot.")
    seconds: float = parameter(0.0, "How long that must last.", bounds=(0, 60), unit="seconds")

    def __post_init__(self) -> None:
        if bool(self.held_by) == bool(self.rests_on):
            raise SettingError("a goal needs either held_by or rests_on")


@dataclass(frozen=True)
class Task:
    """What a task file holds. With no `goals`, the operator decides when an episode is done."""

    instruction: str = parameter(REQUIRED, "What the operator, and later a policy, is told to do.")
    name: str = parameter("", "What the episodes call it. By default, the file's name.")
    scene: str = parameter("", "An MJCF file, whose origin is put at the middle of the work on the table.")
    objects: Mapping[str, TaskObject] = parameter({}, "By name.")
    goals: tuple[Goal, ...] = parameter((), "Success is reaching these in order.")

    def __post_init__(self) -> None:
        if len(self.objects) > MAX_OBJECTS:
            raise SettingError(f"has {len(self.objects)} objects, but the limit is {MAX_OBJECTS}", "objects")


def shipped_tasks() -> dict[str, Path]:
    """The package's own task files, by name."""
    return {path.stem.removeprefix("task_"): path for path in sorted(resource("config").glob("task_*.yaml"))}


def load_task(task: PathName = "pick") -> Task:
    """A task from a shipped one's name, a task file, or an MJCF scene, which has no goals."""
    path = shipped_tasks().get(str(task), Path(task).expanduser())
    if not path.is_file():
        raise AvatarError(f"the task {task} is neither a file nor one of {', '.join(shipped_tasks())}")
    name = path.stem.removeprefix("task_")
    if path.suffix.lower() in (".xml", ".mjcf"):
        return Task(name.replace("_", " "), name, str(path))
    given = SettingsFile(path).read(Task, VERSION)
    scene = given.scene and str(path.parent / Path(given.scene).expanduser())
    return replace(given, name=given.name or name, scene=scene)
