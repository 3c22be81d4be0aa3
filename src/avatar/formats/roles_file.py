"""The roles file, which says what is what in a BVH, AMC or bag whose names are not recognised."""

from collections.abc import Collection
from pathlib import Path

from avatar.core.roles import ROLES
from avatar.core.settings import Settings, read_settings
from avatar.core.types import PathName


def roles_path(path: PathName) -> Path:
    """`NAME.roles.yaml`, beside the recording `NAME.EXT` or the bag folder `NAME`."""
    path = Path(path).absolute()
    return path.with_name(f"{path.name if path.is_dir() else path.stem}.roles.yaml")


def read_roles(path: PathName, extra_keys: Collection[str]) -> Settings:
    """The recording's own roles file, or else its folder's `roles.yaml`, or else no settings."""
    own = roles_path(path)
    for file in (own, own.with_name("roles.yaml")):
        if file.is_file():
            settings = read_settings(file, ("version", *ROLES, *extra_keys))
            settings.check_version(1)
            return settings
    return Settings(own, None)
