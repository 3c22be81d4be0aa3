"""Which people's bags are for training and which for validation."""

from collections.abc import Iterable
from pathlib import Path

from avatar.errors import FileError
from avatar.formats.bag import is_bag
from avatar.formats.settings import read_settings


def find_recordings(inputs: Iterable[Path]) -> list[Path]:
    """The inputs, with each folder that is not itself a bag replaced by the bags below it."""
    found = []
    for path in inputs:
        if path.is_dir() and not is_bag(path):
            bags = sorted(folder for folder in path.rglob("[!.]*") if folder.is_dir() and is_bag(folder))
            if not bags:
                raise FileError(path, "is not a bag, and has no bag below it")
            found += bags
        else:
            found.append(path)
    return found


def apply_split(split: Path, recordings: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """Training and validation recordings, by a split file. A recording is named after its person."""
    settings = read_settings(split, ("version", "validation", "same_person"))
    settings.check_version(1)
    held = set(map(_person, settings.texts("validation")))
    for group in settings.texts("same_person", ()):
        if held & (names := set(map(_person, group.split()))):
            held |= names
    paths = list(recordings)
    validation = [path for path in paths if _person(path.stem) in held]
    return [path for path in paths if path not in validation], validation


def _person(name: str) -> str:
    return name.casefold().lstrip("0")
