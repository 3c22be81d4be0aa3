"""`avatar data segment`: cut recordings into activities and their phases."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from avatar.cli.support.options import UserFile
from avatar.cli.support.progress import progress, working
from avatar.core.errors import AvatarError
from avatar.core.files.output import check_output_folder
from avatar.core.recording import Recording
from avatar.data.files import blaming, check_data_output, read_example
from avatar.data.prepare import join
from avatar.data.split import find_recordings
from avatar.formats.bag import is_bag, write_bag

if TYPE_CHECKING:  # The other `avatar data` commands do not wait for it.
    from avatar.data.segmentation import Take

_MODELS = (".model", ".safetensors")
_OUTPUTS = (
    "The phases (.csv), the activity model (.model), or the takes as a bag (a folder or .mcap);"
    " for episodes, the folder is a new LeRobot data set. May be repeated."
)
_LISTED = 20  # Takes that are printed when no table is written.


def segment(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Recordings, or folders of bags or of episodes.")
    ],
    outputs: Annotated[list[Path] | None, typer.Option("--output", "-o", help=_OUTPUTS)] = None,
    labels: Annotated[
        Path | None, typer.Option(help="Learn from this table of input, start, end and activity.")
    ] = None,
    model: Annotated[Path | None, typer.Option(help="An activity model that was learnt before.")] = None,
    activities: Annotated[
        int | None, typer.Option(min=1, max=100, help="Without labels or a model, how many to look for.")
    ] = None,
    trim: Annotated[bool, typer.Option(help="Leave idle time out of the bag or the data set.")] = True,
    user: UserFile = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")] = 0,
) -> None:
    """Cut recordings into activities and their phases, or trim and label a robot's episodes."""
    from avatar.data.segmentation.table import write_takes
    from avatar.episodes.reading import read_notes

    if sum(option is not None for option in (labels, model, activities)) > 1:
        raise AvatarError("give only one of --labels, --model and --activities")
    kinds = {path: _check(path, inputs, labels, model, user) for path in outputs or ()}
    paths = find_recordings(inputs)
    if episodes := [path for path in paths if is_bag(path) and read_notes(path)]:
        if len(episodes) < len(paths) or labels or model or activities or set(kinds.values()) - {"", ".csv"}:
            raise AvatarError("episodes are learnt from by themselves, and go only to a .csv or a data set")
        takes = _segment_episodes(paths, [path for path in kinds if not kinds[path]], trim, seed)
    else:
        takes = _segment_recordings(paths, kinds, labels, model, activities, trim, user, seed)
    for path in (path for path in kinds if kinds[path] == ".csv"):
        write_takes(path, takes)
    _describe(takes, listed=not outputs)


def _check(path: Path, inputs: Sequence[Path], *others: Path | None) -> str:
    if path.suffix or path.is_char_device() or path.is_fifo():
        return check_data_output(path, (".csv", *_MODELS, ".mcap"), inputs, *others)
    check_output_folder(path, *inputs, *others)
    return ""


def _segment_recordings(
    paths: Sequence[Path],
    kinds: Mapping[Path, str],
    labels: Path | None,
    stored: Path | None,
    count: int | None,
    trim: bool,
    user: Path | None,
    seed: int,
) -> dict[Path, list["Take"]]:
    from avatar.data import segmentation as hmm
    from avatar.data.segmentation.table import read_labels

    given, model = labels and read_labels(labels, paths), stored and hmm.ActivityModel.load(stored)
    bags = [path for path, kind in kinds.items() if kind in ("", ".mcap")]
    motions, kept = {}, {}
    for path in progress(paths, "Reading"):
        recording = read_example(path, user)
        recording = replace(recording, time=recording.time - recording.time[0])
        with blaming(path):
            motions[path] = hmm.hand_motion(recording)
        if bags:
            kept[path] = recording
    with working("Learning"):
        if given:
            model = hmm.learn_activities([(motions[path], given[path]) for path in given], seed)
        model = model or hmm.discover_activities([m for path in paths for m in motions[path]], count, seed)
    if given:
        typer.echo(
            f"Learnt from {sum(map(len, given.values()))} labels on {len(given)} of the inputs.", err=True
        )
    takes = {path: hmm.segment(model, motions[path]) for path in paths}
    for path in (path for path in kinds if kinds[path] in _MODELS):
        model.save(path)
    for path in bags:
        parts = [part for source in paths for part in _cut(kept[source], takes[source], trim)]
        if not parts:
            raise AvatarError("nothing moves, so no take is left; try --no-trim")
        with working("Writing"):
            write_bag(path, join(parts))
    return takes


def _cut(recording: Recording, takes: Sequence["Take"], trim: bool) -> list[Recording]:
    """A take ends before the next one's first frame, or on the last frame before a pause."""
    spans = [span for take in takes if (span := take.busy if trim else (take.start, take.end))]
    starts = np.searchsorted(recording.time, [start for start, _ in spans])
    ends = np.searchsorted(recording.time, [end for _, end in spans], side="right")
    ends = np.minimum(ends, [*starts[1:], len(recording)][: len(ends)])
    return [recording[start:end] for start, end in zip(starts, ends, strict=True) if end > start]


def _segment_episodes(
    paths: Sequence[Path], folders: Sequence[Path], trim: bool, seed: int
) -> dict[Path, list["Take"]]:
    from avatar.episodes.export import export
    from avatar.episodes.phases import episode_takes, with_phases
    from avatar.episodes.reading import UnfinishedError, read_episode

    episodes = {}
    for path in progress(paths, "Reading"):
        try:
            episodes[path] = replace(read_episode(path), images={})
        except UnfinishedError as error:
            typer.echo(f"Left out: {error}", err=True)
    with working("Learning"):
        takes = dict(zip(episodes, episode_takes(list(episodes.values()), seed), strict=True))
    by_id = {episodes[path].labels["id"]: found for path, found in takes.items()}
    for folder in folders:
        done = export(
            takes,
            folder,
            lambda bags: progress(bags, "Exporting"),
            lambda episode: with_phases(episode, by_id[episode.labels["id"]], trim),
        )
        if done.faults:
            raise AvatarError("\n".join(done.faults))
    return takes


def _describe(takes: Mapping[Path, Sequence["Take"]], listed: bool) -> None:
    every = [(path, take) for path, found in takes.items() for take in found]
    for path, take in every[:_LISTED] if listed else ():
        phases = ", ".join(phase.name for phase in take.phases)
        name = ", ".join(filter(None, (take.activity, take.side)))
        typer.echo(f"{path}: {take.start:.1f} to {take.end:.1f} s: {name}: {phases}")
    if listed and len(every) > _LISTED:
        typer.echo("... For all of them, add: -o phases.csv")
    counts = Counter(take.activity for _, take in every)
    idle = sum(take.end - take.start - np.ptp(take.busy or 0) for _, take in every)
    found = ", ".join(f"{name}: {count}" for name, count in sorted(counts.items()))
    typer.echo(f"Takes, model-labelled: {found}. Idle at their ends: {idle:.1f} s.", err=True)
