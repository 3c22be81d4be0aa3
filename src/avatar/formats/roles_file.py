"""The roles file, which says what is what in a recording whose names or units are not recognised."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TypeVar

from avatar.core.errors import AvatarError, FileError
from avatar.core.parameter import SettingError
from avatar.core.roles import ROLES
from avatar.core.settings import SettingsFile
from avatar.core.types import PathName

VERSION = 1
ALWAYS_TRUE = {"mounting": "none"}
"""What may be stated of any file, since it asks for nothing to be done."""


@dataclass(frozen=True)
class Roles:
    """The columns, joint, topic or frame of each role, if named. Each format adds keys of its own."""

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


_Roles = TypeVar("_Roles", bound=Roles)


def roles_path(path: PathName) -> Path:
    """`NAME.roles.yaml`, beside the recording `NAME.EXT` or the bag folder `NAME`."""
    path = Path(path).absolute()
    return path.with_name(f"{path.name if path.is_dir() else path.stem}.roles.yaml")


def roles_file(path: PathName) -> SettingsFile | None:
    """The recording's own roles file, or else its folder's `roles.yaml`."""
    own = roles_path(path)
    return next(map(SettingsFile, filter(Path.is_file, (own, own.with_name("roles.yaml")))), None)


def read_roles(file: SettingsFile | None, kind: type[_Roles], stated: Mapping[str, object]) -> _Roles:
    """The keys of `file`, overruled by those that the caller has `stated`."""
    roles = replace(file.read(kind, VERSION), _file=file) if file else kind()
    declared = {key.name: key for key in fields(kind)}
    for key, value in stated.items():
        from avatar.core.validation import checked

        if key in declared:
            roles = replace(roles, **{key: checked(declared[key], value)})
        elif (key, value) not in ALWAYS_TRUE.items():
            raise AvatarError(f"{key} does not apply to this kind of file")
    return roles


@contextmanager
def stating(path: PathName, roles: Roles) -> Iterator[None]:
    """Name the recording, or the line of its roles file, in an error; and say where things are stated."""
    try:
        yield
    except FileError:
        raise
    except AvatarError as error:
        if isinstance(error, SettingError) and roles._file:
            raise roles._file.error(str(error), *error.keys) from None
        where = f"\nThat goes in {roles_path(path)}, as `key: value`." * ("state " in str(error))
        raise FileError(path, f"{error}{where}") from None
