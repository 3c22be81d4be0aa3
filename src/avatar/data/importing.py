"""Motion capture files, folders and archives to bags: one bag a person, one take a clip."""

import math
import shutil
import tarfile
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, count, islice
from pathlib import Path, PurePosixPath

from avatar.core.errors import AvatarError, FileError
from avatar.core.files.output import writing
from avatar.core.files.scratch import scratch_folder, visible_below
from avatar.core.recording import Recording
from avatar.data.defects import without_defects
from avatar.data.files import protect_inputs, read_example
from avatar.data.prepare import join, thin
from avatar.formats.bag import check_bag_name, is_bag, write_bag
from avatar.formats.bag.writer import write_bag_folder
from avatar.formats.skeleton.read import MOCAP_SUFFIXES, read_skeleton
from avatar.formats.skeleton.zeroing import zero_hands, zero_torso
from avatar.formats.unpacking import Unpacker

_UNPACKED = (*MOCAP_SUFFIXES, ".asf", ".yaml")
_SAME_ARMS = 0.008  # metres by which skeletons that were fitted to one person's clips may differ


@dataclass
class Imported:
    """What an import made, and its notes on what it left out."""

    bags: int = 0
    takes: int = 0
    frames: int = 0
    notes: list[str] = field(default_factory=list)


class _Work:
    """Counts each file's bytes twice: when it has been read, and when what it holds has been written."""

    def __init__(self, files: Iterable[Path], tell: Callable[[float], object]) -> None:
        files = list(files)
        self._sizes = {file: file.stat().st_size + 1 for file in files}
        self._done, self._total, self._tell = 0, 2 * sum(map(self._sizes.__getitem__, files)), tell

    def passed(self, *files: Path) -> None:
        self._done += sum(map(self._sizes.__getitem__, files))
        self._tell(self._done / self._total)


def import_recordings(
    inputs: Sequence[Path],
    output: Path,
    rate: float | None = None,
    keep_all: bool = False,
    user: Path | None = None,
    progress: Callable[[float], object] = float,
) -> Imported:
    """Write a folder of bags laid out like the inputs; or, if there is one person, that person's bag.

    Clips are one person's if they share a folder and arm lengths. `rate` is the most frames a second
    to keep. Unless `keep_all`, broken motion capture is left out. `user` is for files with no skeleton.
    `progress` is told the share of the work that is done.
    """
    protect_inputs(output, inputs, user)
    check_bag_name(output)
    done = Imported()
    with writing(output) as temporary, _scratch(inputs) as scratch:
        folders: dict[Path, list[Path]] = {}
        for k, source in enumerate(inputs):
            for name, file in _files(source, scratch / str(k)):
                folders.setdefault(name, []).append(file)
        above = {parent for name in folders for parent in name.parents}  # No bag goes inside another.
        work = _Work(chain(*folders.values()), progress)
        for name, files in folders.items():
            people = _people(files, keep_all, user, done.notes, work)
            leading = list(islice(people, 2))
            for first, takes in chain(leading, people):
                recording = join([thin(take, rate) if rate else take for take in takes])
                if len(folders) == len(leading) == 1:
                    write_bag(temporary, recording)
                else:
                    alone = len(leading) == 1 and name != Path() and name not in above
                    write_bag_folder(temporary / (name if alone else name / first), recording)
                done.bags += 1
                done.takes += len(recording.takes())
                done.frames += len(recording)
        if not done.bags:
            raise AvatarError("\n".join(["nothing is left to import; --keep-all keeps it", *done.notes]))
    return done


@contextmanager
def _scratch(inputs: Sequence[Path]) -> Iterator[Path]:
    """A folder in which input `k` unpacks to `k/`. Errors name the archive in place of that folder."""
    with scratch_folder() as folder:
        try:
            yield folder
        except FileError as error:
            if not Path(error.path).is_relative_to(folder):
                raise
            index, *inside = Path(error.path).relative_to(folder).parts
            raise FileError(Path(inputs[int(index)], *inside), error.cause, error.line) from None


def _files(source: Path, scratch: Path) -> list[tuple[Path, Path]]:
    """Each recording in `source`, after the place of its bag in the output."""
    if not source.exists():
        raise FileError(source, "No such file or directory")
    if ".tar" in source.suffixes or source.suffix == ".tgz":
        folder, top = _unpack(source, scratch), scratch
    elif source.is_dir() and not is_bag(source):
        folder, top = source.resolve(), source.resolve().parent
    else:
        return [(Path(), source)]
    files = [file for file in visible_below(folder) if file.suffix.lower() in MOCAP_SUFFIXES]
    if not files:
        raise FileError(source, "has no .bvh or .amc file")
    return [(file.parent.relative_to(top), file) for file in files]


def _unpack(archive: Path, folder: Path) -> Path:
    sizes = Unpacker(archive)  # A sparse member can be far larger than the archive that holds it.
    try:
        with Unpacker(archive).whole() as plain, tarfile.open(plain, "r:") as members:
            for member in members:
                name = PurePosixPath(member.name)
                if name.is_absolute() or ".." in name.parts:
                    raise FileError(archive, f"has a path that leads outside it: {member.name[:200]!r}")
                if (
                    member.isfile()
                    and name.suffix.lower() in _UNPACKED
                    and (data := members.extractfile(member))
                ):
                    sizes.spend(member.size)
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    with (folder / name).open("wb") as file:
                        shutil.copyfileobj(data, file, 2**20)
    except (tarfile.TarError, ValueError, OSError) as error:
        raise FileError(archive, f"cannot be unpacked: {error}") from error
    return folder


def _people(
    files: list[Path], keep_all: bool, user: Path | None, notes: list[str], work: _Work
) -> Iterator[tuple[str, list[Recording]]]:
    """Each person's takes, after the name of their first file, as soon as all of them are known."""
    names: set[str] = set()
    skeletons: list[tuple[dict[str, Recording], list[Path]]] = []
    for file in files:
        if file.suffix.lower() in MOCAP_SUFFIXES:
            clip = read_skeleton(file)
            alike = (known for known in skeletons if _same_arms(clip, next(iter(known[0].values()))))
            clips, sources = next(alike, ({}, []))
            if not clips:
                skeletons.append((clips, sources))
            clips[_fresh(file.stem, clips)] = clip
            sources.append(file)
            work.passed(file)
        else:
            names.add(name := _fresh(file.stem, names))
            yield name, [read_example(file, user)]
            work.passed(file, file)
    for clips, sources in skeletons:
        first = next(iter(clips))
        clips = dict(zip(clips, zero_torso(list(clips.values())), strict=True))
        if keep_all:
            takes = zero_hands(list(clips.values()))
        else:
            kept, cuts = without_defects(clips)
            takes = list(kept.values())
            notes += cuts
        if takes:
            names.add(name := _fresh(first, names))
            yield name, takes
        work.passed(*sources)


def _same_arms(first: Recording, second: Recording) -> bool:
    """The arm's bones tell people apart. The shoulders' width changes as the collar bones move."""
    return math.dist(*(clip.user.size[1:] for clip in (first, second) if clip.user)) < _SAME_ARMS


def _fresh(name: str, taken: Container[str]) -> str:
    names = chain([name], (f"{name}_{number}" for number in count(2)))
    return next(name for name in names if name not in taken)
