"""`avatar limits`: learn a joint's range from motion, keep orientations within it, and look at it."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

from avatar.cli.support.options import Output, UserFile, new_app
from avatar.cli.support.progress import progress, working
from avatar.core.errors import AvatarError, FileError
from avatar.core.files.output import check_output, check_writable
from avatar.core.types import Array
from avatar.formats.table.sheet import read_table, write_table
from avatar.limits import Limit, learn_limit
from avatar.limits.joints import SHIPPED, kind_of
from avatar.limits.limit import Method

app = new_app()

_COLUMNS = ("qx", "qy", "qz", "qw")
_RECORDED_MARGIN = 5.0  # Degrees: a recording seldom shows the very end of a range.
_MAP_SUFFIXES = (".map", ".safetensors")
_REPORT_SUFFIXES = (".html", ".htm", ".png", ".svg", ".pdf")
_Map = Annotated[
    Path, typer.Argument(metavar="MAP", help="A map's file, or a shipped one: shoulder, wrist, neck.")
]


@app.callback()
def limits() -> None:
    """Learn, apply and show joint limits."""


@app.command()
def learn(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="Tables of qx qy qz qw; with --joint, recordings."),
    ],
    output: Output,
    joint: Annotated[
        str | None,
        typer.Option(help="neck; left_ or right_ shoulder or wrist; or shoulder or wrist for both sides."),
    ] = None,
    user: UserFile = None,
    margin: Annotated[
        float | None,
        typer.Option(min=0, max=45, help="Degrees to widen by.", show_default="0; 5 with --joint"),
    ] = None,
    trim: Annotated[
        float, typer.Option(min=0, max=0.5, help="Share of samples to leave out, rarest first.")
    ] = 0.0,
    side: Annotated[int, typer.Option(min=2, max=200, help="Nodes along each side of the lattice.")] = 25,
) -> None:
    """Learn the range of orientations that INPUT fills. Isolated bad frames are left out."""
    if user and not joint:
        raise AvatarError("--user is for recordings, which need --joint too")
    check_output(output, _MAP_SUFFIXES, *inputs, user)
    kind = "" if joint is None else kind_of(joint)
    samples = np.vstack(
        [_table(path) for path in inputs] if joint is None else _recorded(inputs, joint, user)
    )
    margin = (_RECORDED_MARGIN if joint else 0.0) if margin is None else margin
    try:
        with working("Learning"):
            limit = learn_limit(samples, margin=np.radians(margin), trim=trim, side=side, kind=kind)
    except AvatarError as error:
        raise FileError(", ".join(map(str, inputs)), str(error)) from None
    limit.save(output)
    typer.echo(
        f"{output}: learnt from {limit.samples} orientations, of which {limit.dropped} were left out",
        err=True,
    )


@app.command()
def apply(
    source: _Map,
    queries: Annotated[Path, typer.Argument(metavar="QUERIES", help="A table of qx qy qz qw.")],
    output: Output,
    method: Annotated[
        Method, typer.Option(help="All but boundary answer from the nodes, and move valid rows too.")
    ] = "boundary",
    neighbours: Annotated[
        int, typer.Option(min=0, max=24, help="Nodes besides the winner to interpolate.")
    ] = 2,
    details: Annotated[
        bool, typer.Option("--details", help="Add the columns valid and distance (radians).")
    ] = False,
) -> None:
    """Write the nearest valid orientation for each row of QUERIES. Valid rows and gaps stay as they are."""
    check_output(output, [".csv"], _map_path(source), queries)
    limit, table = Limit.load(_map_path(source)), read_table(queries, _COLUMNS, ["time"])
    asked = table.quaternions(_COLUMNS)
    if np.isnan(asked).all():
        raise FileError(queries, "no row has all of qx, qy, qz and qw")
    valid, answers = limit.contains(asked), limit.correct(asked, method, neighbours)
    time = {"time": table["time"]} if "time" in table else {}
    more = {"valid": valid, "distance": limit.distance(asked)} if details else {}
    write_table(output, {**time, **dict(zip(_COLUMNS, answers.T, strict=True)), **more})
    typer.echo(f"{len(asked)} rows to {output}; {valid.sum()} were valid", err=True)


@app.command()
def show(
    source: _Map,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Plot the boundary: .html, .png, .svg or .pdf.")
    ] = None,
    axis: Annotated[
        Literal["x", "y", "z"], typer.Option(help="The limb's axis, for a map learnt from a table.")
    ] = "x",
) -> None:
    """Report a map's range of motion, and plot its boundary."""
    from avatar.limits.range_of_motion import RangeOfMotion

    suffix = check_output(output, _REPORT_SUFFIXES, _map_path(source))
    limit = Limit.load(_map_path(source))
    if limit.kind and axis != "x":
        raise AvatarError(f"--axis is for maps learnt from tables; the limb of a {limit.kind} is along x")
    motion = RangeOfMotion(limit, axis)
    middle = " ".join(f"{value + 0.0:.3f}" for value in motion.neutral.as_quat(canonical=True).round(3))
    facts = [
        f"A map of the {limit.kind}."
        if limit.kind
        else f"Angles are from the middle of the range, which is the quaternion {middle} (x y z w).",
        f"Learnt from {limit.samples:,} orientations. It admits {limit.volume():.2%} of all rotations.",
    ]
    if _map_path(source) in SHIPPED.values():
        facts.append("It has to admit everyone, so it is wider than any one person's range.")
    if output is not None:
        from avatar.reports.limits import write_limit_report

        write_limit_report(output, suffix, f"Range of motion: {source.name}", motion, facts)
    rows = [f"{forth:<30}{a:>8}   {back:<22}{b:>8}{total:>8}" for forth, a, back, b, total in motion.table()]
    typer.echo("\n".join([*facts, "", *rows]))
    typer.echo(f"\nPlot: {output}" if output else "\nTo plot the boundary, add: -o range.html", err=True)


@app.command()
def rebuild(
    bags: Annotated[
        list[Path], typer.Argument(metavar="BAGS...", help="Folders that `avatar data import` made.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the three maps.")],
) -> None:
    """Make the shipped maps again: recorded motion, the reaches that it lacks, and a margin."""
    from avatar.data.split import find_recordings
    from avatar.learning.shipped_limits import RECIPES, learn_shipped, recorded_rotations

    for shipped in SHIPPED.values():
        check_writable(output / shipped.name)
    recorded = recorded_rotations(progress(find_recordings(bags), "Reading"))
    maps = {
        kind: learn_shipped(kind, recorded[kind], RECIPES[kind])
        for kind in progress(list(recorded), "Learning")
    }
    for kind, limit in maps.items():
        limit.save(output / SHIPPED[kind].name)
        typer.echo(
            f"{kind}: {len(recorded[kind])} frames; admits {limit.volume():.1%} of all rotations", err=True
        )


def _map_path(source: Path) -> Path:
    return source if source.is_file() else SHIPPED.get(str(source), source)


def _table(path: Path) -> Array:
    hint = "to learn from a recording, name a joint, as in --joint right_shoulder"
    if path.is_dir() or path.suffix.lower() in (".bvh", ".amc", ".mcap", ".db3"):
        raise FileError(path, f"is not a table of quaternions; {hint}")
    try:
        return read_table(path, _COLUMNS).quaternions(_COLUMNS)
    except FileError as error:
        raise (
            FileError(path, f"{error.cause}; {hint}") if "no header row" in error.cause else error
        ) from None


def _recorded(inputs: list[Path], joint: str, user: Path | None) -> list[Array]:
    from dataclasses import replace

    from avatar.body.joint_rotations import joint_rotations
    from avatar.data.split import find_recordings
    from avatar.formats.read import read_recording
    from avatar.pipeline import user_for

    found = []
    for path in progress(find_recordings(inputs), "Reading"):
        recording = read_recording(path)
        found.append(joint_rotations(replace(recording, user=user_for(recording, user)), joint))
        if np.isnan(found[-1]).all():
            needs = "the head" if joint == "neck" else "that arm's hand and a measured, bent elbow"
            raise FileError(path, f"has no frame with the chest and {needs}, which --joint {joint} needs")
    return found
