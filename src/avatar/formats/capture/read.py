"""One reader above all the marker formats."""

import re
from importlib import import_module
from pathlib import Path

from avatar.core.errors import FileError
from avatar.core.files.text import checked_text, open_text
from avatar.core.types import PathName
from avatar.formats.capture.points import Capture

_SUFFIXES = (".c3d", ".trc", ".cme")  # Only marker files have these.
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_START = 2**16  # Characters.
_EXPORTERS = {  # A line near the start of each one's files.
    "motive": r'format version"?[,;\t]',
    "qualisys": r'no_of_frames"?[,;\t]',
    "vicon": r'(trajectories|events|devices|model outputs|joints|segments|analysis)[",;\t ]*$',
}
_EXPORTER = re.compile(
    '\n[ "]*(?im:{})'.format("|".join(f"(?P<{k}>{line})" for k, line in _EXPORTERS.items()))
)


def read_capture(path: PathName) -> Capture:
    """Read C3D, TRC or `.cme` by the suffix, or a text export of Vicon, Motive or Qualisys by its header."""
    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES + _TEXT_SUFFIXES:
        endings = ", ".join(_SUFFIXES + _TEXT_SUFFIXES)
        raise FileError(path, f"is not a marker file: its name must end in {endings}")
    if not Path(path).is_file():
        raise FileError(path, "there is no such file")
    if not (kind := _kind(path)):
        raise FileError(
            path, "is not a marker file: it lacks the header of a Vicon, Motive or Qualisys export"
        )
    return getattr(import_module(f"avatar.formats.capture.{kind}"), f"read_{kind}")(path)


def is_capture(path: PathName) -> bool:
    """Whether `path` is of a kind that `read_capture` reads."""
    try:
        return bool(_kind(path))
    except FileError:
        return False


def _kind(path: PathName) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in _TEXT_SUFFIXES:
        return suffix[1:] if suffix in _SUFFIXES else ""
    with open_text(path) as file:
        start = checked_text(path, file.read(_START))
    found = _EXPORTER.search(f"\n{start}")  # A pattern with a fixed first character is far faster.
    return (found and found.lastgroup) or ""
