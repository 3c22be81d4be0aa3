"""Which people's bags are for training and which for validation."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

from avatar.core.errors import AvatarError, FileError
from avatar.core.files.scratch import visible_below
from avatar.core.settings import SettingsFile
from avatar.data.prepare import held_out
from avatar.formats.bag import is_bag
from avatar.formats.roles_file import roles_path
from avatar.formats.skeleton.asf import skeleton_for

VERSION = 1


@dataclass(frozen=True)
class _SplitFile:
    validation: tuple[str, ...]
    same_person: tuple[str, ...] = ()


def find_recordings(inputs: Iterable[Path]) -> list[Path]:
    """The inputs, with each folder that is not itself a bag replaced by the bags below it."""
    found = []
    for path in inputs:
        if not path.exists():
            raise FileError(path, "No such file or directory")
        if path.is_dir() and not is_bag(path):
            bags = [folder for folder in visible_below(path) if folder.is_dir() and is_bag(folder)]
            if not bags:
                raise FileError(path, "is not a bag, and has no bag below it")
            found += bags
        else:
            found.append(path)
    return found


def apply_split(split: Path, recordings: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """Training and validation recordings, by a split file. A recording is named after its person."""
    given = SettingsFile(split).read(_SplitFile, VERSION)
    held = set(map(_person, given.validation))
    for group in given.same_person:
        if held & (names := set(map(_person, group.split()))):
            held |= names
    return _sides(recordings, held)


def split_people(recordings: Sequence[Path], share: float, seed: int = 0) -> tuple[list[Path], list[Path]]:
    """Like `apply_split`, with people drawn at random to make up about `share` of the bytes."""
    sizes: Counter[str] = Counter()
    for path in recordings:
        sizes[_person(path.stem)] += sum(file.stat().st_size for file in (path, *path.rglob("*")))
    if len(sizes) < 2:
        raise AvatarError("splitting by person needs at least two people, each in an input of their own")
    held = set(compress(sizes, held_out(list(sizes.values()), share, seed)))
    return _sides(recordings, held)


def copy_recordings(chosen: Sequence[Path], among: Sequence[Path], folder: Path) -> None:
    """Copy recordings, with the files that go with them, to a new folder laid out as `among` are."""
    top = os.path.commonpath([path.resolve().parent for path in among])
    folder.mkdir()
    for path in (path.resolve() for path in chosen):
        place = folder / path.parent.relative_to(top)
        place.mkdir(parents=True, exist_ok=True)
        beside = [roles_path(path), path.with_name("roles.yaml"), path.with_suffix(".user")]
        for source in (path, *beside, *([skeleton_for(path)] if path.suffix.lower() == ".amc" else [])):
            if source.is_dir():
                shutil.copytree(source, place / source.name, copy_function=shutil.copyfile)
            elif source.exists():
                shutil.copyfile(source, place / source.name)


def _sides(recordings: Iterable[Path], held: set[str]) -> tuple[list[Path], list[Path]]:
    sides: tuple[list[Path], list[Path]] = ([], [])
    for path in recordings:
        sides[_person(path.stem) in held].append(path)
    return sides


def _person(name: str) -> str:
    """`07`, `7` and the clip `07_12` are one person."""
    return re.sub(r"^0*(\d+)(_\d+)?$", r"\1", name.casefold())
