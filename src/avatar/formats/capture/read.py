"""One reader above all the marker formats."""

from importlib import import_module
from pathlib import Path

from avatar.core.errors import FileError
from avatar.core.types import PathName
from avatar.formats.capture.points import Capture

CAPTURE_SUFFIXES = (".c3d", ".trc", ".cme")


def read_capture(path: PathName) -> Capture:
    """Read a C3D, TRC or `.cme` file, going by its suffix."""
    suffix = Path(path).suffix.lower()
    if suffix not in CAPTURE_SUFFIXES:
        raise FileError(path, f"is not a marker file: its name must end in {', '.join(CAPTURE_SUFFIXES)}")
    if not Path(path).is_file():
        raise FileError(path, "there is no such file")
    kind = suffix[1:]
    return getattr(import_module(f"avatar.formats.capture.{kind}"), f"read_{kind}")(path)
