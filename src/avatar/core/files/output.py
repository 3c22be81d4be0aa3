"""Writing output so that it appears whole or not at all, and never in place of an input."""

import errno
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from avatar.core.errors import FileError
from avatar.core.files.scratch import scratch_folder
from avatar.core.types import PathName

BAG_FILE = re.compile(r"(?i).*\.((mcap|db3)(\.zstd)?|bag(\.active)?)")
_FORMULA = r"\s*[=+\-@]"
_CELL_START = r"(?:^|(?<=[;\t]))"  # In some countries a spreadsheet splits CSV at semicolons.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_output(path: PathName | None, suffixes: Sequence[str], *inputs: PathName | None) -> str:
    """Raise now whatever would stop the file `path` from being written, so that no work is lost to it.

    Args:
        suffixes: Those of the formats that can be written, in lower case.
        inputs: What the command reads, and so must not overwrite.

    Returns:
        The suffix that decides the format. For no path, a pipe or a name without a suffix it is the first,
        unless "" is among `suffixes`.
    """
    if path is None:
        return suffixes[0]
    refuse_overwrite(path, *inputs)
    check_writable(path)
    suffix = Path(path).suffix.lower()
    if suffix in suffixes:
        return suffix
    if suffix and not _is_stream(path):
        *others, last = filter(None, suffixes)
        endings = f"{', '.join(others)} or " * bool(others) + last
        raise FileError(path, f"cannot be written as {suffix}; the name must end in {endings}")
    return suffixes[0]


def check_output_folder(path: PathName, *inputs: PathName | None) -> None:
    """Like `check_output`, for a bag or another folder."""
    refuse_overwrite(path, *inputs)
    if Path(path).exists() and not Path(path).is_dir():
        raise FileError(path, "is already a file; choose another output path")
    with ExitStack() as scratches:
        _scratch(path, scratches)


def refuse_overwrite(output: PathName | None, *inputs: PathName | None) -> None:
    """Raise if `output` is an input under any name, or a file read with one, or lies in an input bag."""
    if output is None:
        return
    target = Path(os.path.realpath(output))
    for source in (Path(name) for name in inputs if name is not None and Path(name).exists()):
        source = source.parent if source.name == "metadata.yaml" else source
        if target.exists() and _is_read_with(target, source):
            raise FileError(output, "writing here would overwrite an input; choose another output path")
        around = target.parents if source.is_dir() else ()
        for folder in (folder for folder in around if folder.is_relative_to(source.resolve())):
            if folder.is_dir() and any(BAG_FILE.fullmatch(file.name) for file in folder.iterdir()):
                raise FileError(output, "is inside an input bag; choose another output path")


def _is_read_with(target: Path, source: Path) -> bool:
    if target.is_char_device():  # A terminal can be read and written.
        return False
    files = [source, *(source.rglob("*") if source.is_dir() else [])]
    files += [source.parent / f"{name}roles.yaml" for name in ("", f"{source.stem}.", f"{source.name}.")]
    if source.suffix.lower() == ".amc":
        files += source.parent.glob("*.[aA][sS][fF]")
    return target in source.resolve().parents or any(map(target.samefile, filter(Path.exists, files)))


@contextmanager
def writing(path: PathName) -> Iterator[Path]:
    """Yield a path at which to make a file or a folder. It moves to `path` if the block succeeds.

    A file replaces an older file, whose permissions it keeps. Nothing replaces a folder with something in it.
    """
    with writing_all([path]) as (temporary,):
        yield temporary


@contextmanager
def writing_all(paths: Sequence[PathName]) -> Iterator[list[Path]]:
    """Like `writing`, for outputs that appear together or not at all."""
    with ExitStack() as scratches:
        made = [Path(path) if _is_stream(path) else _scratch(path, scratches) for path in paths]
        try:
            yield made
        except OSError as error:
            if error.errno not in _NO_ROOM:  # It may be about an input.
                raise
            raise _unwritable(", ".join(map(str, paths)), error) from error
        moves = [(new, path) for new, path in zip(made, paths, strict=True) if not _is_stream(path)]
        for new, path in moves:
            if Path(path).exists() and Path(path).is_dir() != new.is_dir():
                raise FileError(
                    path, f"is already a {'file' if new.is_dir() else 'folder'}; choose another output path"
                )
        for new, path in moves:
            with _naming(path):
                target = Path(os.path.realpath(path))
                if target.exists():
                    shutil.copymode(target, new)
                target.parent.mkdir(parents=True, exist_ok=True)
                new.replace(target)


def check_writable(path: PathName) -> None:
    """Raise now what `writing` would raise for a file, so that no long work is lost to a bad path."""
    if Path(path).is_dir():
        raise FileError(path, "is already a folder; choose another output path")
    if not _is_stream(path):
        with ExitStack() as scratches:
            _scratch(path, scratches)


def _is_stream(path: PathName) -> bool:
    return Path(path).is_char_device() or Path(path).is_fifo()


def _scratch(path: PathName, scratches: ExitStack) -> Path:
    """A hidden place on the same disk, from which a rename takes no time."""
    target = Path(os.path.realpath(path))
    if target.is_dir() and any(target.iterdir()):
        raise FileError(path, "is a folder that is not empty; choose another output path")
    if target.exists() and not os.access(target, os.W_OK):
        raise FileError(path, "cannot be written: it is read-only")
    with _naming(path):
        parent = next(filter(Path.exists, target.parents))
        return scratches.enter_context(scratch_folder(parent)) / target.name


@contextmanager
def _naming(path: PathName) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unwritable(path, error) from error


def _unwritable(path: PathName, error: OSError) -> FileError:
    return FileError(path, f"cannot be written: {error.strerror}")


def as_text(name: str) -> str:
    """`name`, with a `'` wherever a spreadsheet would start to run it as a formula."""
    return re.sub(f"{_CELL_START}(?={_FORMULA})", "'", name)


def from_text(cell: str) -> str:
    """The inverse of `as_text`."""
    return re.sub(f"{_CELL_START}'(?={_FORMULA})", "", cell)
