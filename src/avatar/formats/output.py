"""Writing output so that it appears whole or not at all, and never in place of an input."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from avatar.errors import FileError

PathName = str | PathLike[str]


def refuse_overwrite(output: PathName | None, *inputs: PathName | None) -> None:
    """Raise if `output` is an input, a file inside one, or the ASF or roles file of one."""
    if output is None or not Path(output).exists():
        return
    target = Path(output).resolve()
    for source in (Path(name).resolve() for name in inputs if name is not None and Path(name).exists()):
        companion = target.parent == source.parent and target.name.lower().endswith((".asf", "roles.yaml"))
        if companion or target.samefile(source) or source in target.parents or target in source.parents:
            raise FileError(output, "writing here would overwrite an input; choose another output path")


@contextmanager
def writing(path: PathName) -> Iterator[Path]:
    """Yield a path at which to make a file or a folder. It moves to `path` if the block succeeds.

    A file replaces an older file. Nothing ever replaces a folder that has something in it.
    """
    if Path(path).is_char_device() or Path(path).is_fifo():
        yield Path(path)
        return
    target = Path(path).resolve()
    if target.is_dir() and any(target.iterdir()):
        raise FileError(path, "is a folder that is not empty; choose another output path")
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".avatar-", dir=target.parent))
    try:
        yield scratch / target.name
        if target.exists() and target.is_dir() != (scratch / target.name).is_dir():
            raise FileError(path, f"is already a {'folder' if target.is_dir() else 'file'}")
        (scratch / target.name).replace(target)
    finally:
        shutil.rmtree(scratch)
