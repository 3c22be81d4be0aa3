"""Episodes' bags into a LeRobot data set."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from avatar.core.errors import AvatarError, FileError
from avatar.core.files.output import refuse_overwrite
from avatar.core.types import PathName
from avatar.episodes.reading import UnfinishedError, read_episode, read_notes
from avatar.formats.bag import is_bag
from avatar.formats.lerobot.dataset import LeRobotWriter
from avatar.formats.lerobot.episode import Episode
from avatar.formats.lerobot.video import check_encoder

BAGS, OPEN_BAGS = "bags", "unfinished"
"""Inside a recorded data set: the folder of the bags that were kept, and that of any others."""

_LOCK = ".lock"


@dataclass
class Exported:
    """What `export` did.

    Attributes:
        added: The bags that became episodes.
        total: How many episodes the set has now.
        unfinished: The bags that were left out because they were never kept.
        faults: Why each of the others was left out.
    """

    added: list[Path] = field(default_factory=list)
    total: int = 0
    unfinished: list[Path] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


def open_dataset(folder: Path, videos: bool = True) -> LeRobotWriter:
    """The set in `folder`, which must hold one, or nothing else. With `videos`, an encoder must be there."""
    if videos:
        check_encoder()
    if folder.suffix.lower() in (".csv", ".h5", ".hdf5", ".mcap", ".mp4", ".parquet", ".zip"):
        raise FileError(folder, f"a data set is a folder, not a {folder.suffix} file")
    if folder.exists() and not folder.is_dir():
        raise FileError(folder, "is a file; a data set is a folder")
    dataset, names = LeRobotWriter(folder), {path.name for path in folder.glob("[!.]*")}
    if not (dataset.episodes or names <= {BAGS, OPEN_BAGS} or (folder / _LOCK).exists()):
        raise FileError(folder, "is neither empty nor a data set; choose another folder")
    return dataset


def find_bags(paths: Iterable[PathName]) -> Iterator[Path]:
    """The bags at or under `paths`, in the order of their names."""
    for path in map(Path, paths):
        if not path.exists():
            raise FileError(path, "No such file or directory")
        if (path / "metadata.yaml").exists() or (path.is_file() and is_bag(path)):
            yield path.parent if path.name == "metadata.yaml" else path
        elif path.is_dir():
            yield from find_bags(inner for inner in sorted(path.glob("[!.]*")) if not inner.is_symlink())


def export(
    inputs: Iterable[PathName],
    folder: PathName,
    progress: Callable[[Sequence[Path]], Iterable[Path]] = iter,
    edit: Callable[[Episode], Episode] = lambda episode: episode,
) -> Exported:
    """Add the kept episodes at or under `inputs` to the data set in `folder`, unless they are in it.

    `edit` may trim or label each on its way. A bag that cannot be read, or does not suit the set, is left
    out and named in the result.
    """
    bags, folder, done = list(find_bags(inputs)), Path(folder), Exported()
    if not bags:
        raise AvatarError("found no bags there")
    refuse_overwrite(folder, *(bag for bag in bags if not bag.resolve().is_relative_to(folder.resolve())))
    open_dataset(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / _LOCK):
        dataset = LeRobotWriter(folder)
        known = {row["id"] for row in dataset.episodes}
        for bag in progress(bags):
            try:
                if (notes := read_notes(bag)) and notes.id in known:
                    continue
                dataset.add(episode := edit(read_episode(bag)))
            except UnfinishedError:
                done.unfinished.append(bag)
            except AvatarError as error:
                done.faults.append(str(error) if str(bag) in str(error) else f"{bag}: {error}")
            else:
                known.add(episode.labels["id"])
                done.added.append(bag)
        done.total = len(dataset.episodes)
    return done
