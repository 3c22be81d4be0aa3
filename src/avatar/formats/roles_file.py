"""The roles file, which says what is what in a BVH, AMC or bag whose names are not recognised."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from avatar.core.errors import FileError
from avatar.core.roles import ROLES
from avatar.core.settings import SettingsFile
from avatar.core.types import PathName

VERSION = 1


@dataclass(frozen=True)
class Roles:
    """The joint, topic or frame of each role, if the file names it. Each format adds keys of its own."""

    head: str = ""
    chest: str = ""
    left_hand: str = ""
    right_hand: str = ""
    left_elbow: str = ""
    right_elbow: str = ""
    left_shoulder: str = ""
    right_shoulder: str = ""
    _file: SettingsFile | None = None

    @property
    def named(self) -> dict[str, str]:
        """By role, the names that were given."""
        return {role: name for role in ROLES if (name := getattr(self, role))}

    def error(self, key: str, cause: str) -> FileError:
        """An error that names the line of `key`, which the file gave."""
        assert self._file
        return self._file.error(cause, key)


_Roles = TypeVar("_Roles", bound=Roles)


def roles_path(path: PathName) -> Path:
    """`NAME.roles.yaml`, beside the recording `NAME.EXT` or the bag folder `NAME`."""
    path = Path(path).absolute()
    return path.with_name(f"{path.name if path.is_dir() else path.stem}.roles.yaml")


def read_roles(path: PathName, kind: type[_Roles]) -> _Roles:
    """The recording's own roles file, or else its folder's `roles.yaml`, or else the defaults."""
    own = roles_path(path)
    for file in map(SettingsFile, filter(Path.is_file, (own, own.with_name("roles.yaml")))):
        return replace(file.read(kind, VERSION), _file=file)
    return kind()
