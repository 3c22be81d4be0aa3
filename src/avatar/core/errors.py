"""The errors that a user can cause, and so can fix."""

import math
import sys
from importlib.util import find_spec
from os import PathLike


class AvatarError(Exception):
    """Base of every error that the package raises on purpose."""


class FileError(AvatarError):
    """A file cannot be used. The message names the file, the line if there is one, and the cause."""

    def __init__(self, path: str | PathLike[str], cause: str, line: int | None = None) -> None:
        super().__init__(f"{path}: {cause}" if line is None else f"{path}, line {line}: {cause}")
        self.path, self.cause, self.line = path, cause, line


def check_time(seconds: float) -> None:
    """Raise unless it is finite. NaN fails every comparison, so it would never count as stale."""
    if not math.isfinite(seconds):
        raise AvatarError(f"a time must be a finite number of seconds, but is {seconds}")


def require(module: str, purpose: str) -> None:
    """Raise with the install command unless the optional dependency `module` is present."""
    if find_spec(module) is None:
        command = f"{sys.executable} -m pip install {module}"
        raise AvatarError(f"{purpose} needs {module}. Install it with: {command}")
