"""Where `urdf/`, `config/` and `launch/` are: in a checkout, a pip install or a colcon install."""

from functools import cache
from pathlib import Path

from avatar.core.errors import AvatarError


@cache
def _share() -> Path:
    for parent in Path(__file__).resolve().parents:
        for folder in (parent, parent / "share" / "avatar"):
            if (folder / "urdf" / "avatar.urdf.xacro").exists():
                return folder
    raise AvatarError("The package's urdf/ and config/ folders are missing. Install it again.")


def resource(name: str) -> Path:
    """The path of a file that ships with the package, such as `config/body.yaml`."""
    return _share() / name
