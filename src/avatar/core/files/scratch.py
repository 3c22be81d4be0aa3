"""Temporary folders that go away wherever Ctrl-C lands.

`tempfile` arranges a folder's removal only after making it, and gives that up before removing it.
"""

import atexit
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_FOLDERS: set[Path] = set()


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A new, hidden and private folder in `parent`, or else in the system's temporary folder."""
    folder = Path(parent or tempfile.gettempdir(), f".avatar-{secrets.token_hex(8)}")
    _FOLDERS.add(folder)
    try:
        folder.mkdir(0o700)
        yield folder
    finally:
        _remove(folder)


def visible_below(folder: Path) -> list[Path]:
    """All that is below `folder` and in no hidden place, such as the scratch folder of a killed run."""
    found = folder.rglob("*")
    return sorted(
        path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts)
    )


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    _FOLDERS.discard(folder)


@atexit.register
def _remove_all() -> None:
    for folder in list(_FOLDERS):
        _remove(folder)
