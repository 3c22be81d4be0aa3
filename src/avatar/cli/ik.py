"""`avatar ik`: target poses to any robot's joints."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from avatar.cli.support.options import Output, new_app
from avatar.cli.support.progress import progress
from avatar.core.errors import AvatarError, FileError
from avatar.core.files.output import check_output
from avatar.core.types import Array
from avatar.formats.table.sheet import Sheet, read_table, write_table
from avatar.kinematics.ik import SOLVERS, Follower, Solver, lasting_start, make_solver
from avatar.kinematics.source import xacro_arguments
from avatar.kinematics.tree import Tree

app = new_app()

_POSITION, _TURN, _ELBOW = ("x", "y", "z"), ("qx", "qy", "qz", "qw"), ("elbow_x", "elbow_y", "elbow_z")
_ABSURD = 20.0  # times the length of the chain


@app.command()
def ik(
    urdf: Annotated[Path, typer.Argument(metavar="URDF", help="A URDF or xacro file.")],
    targets: Annotated[
        Path, typer.Argument(metavar="TARGETS", help="CSV of x y z, and optionally qx qy qz qw and time.")
    ],
    tip: Annotated[str, typer.Option(help="The link to put on each target.")],
    output: Output,
    solver: Annotated[str, typer.Option(help=f"One of {', '.join(SOLVERS)}.")] = "dls",
    base: Annotated[
        str | None, typer.Option(help="The link that targets are relative to; by default the root.")
    ] = None,
    elbow: Annotated[
        str | None, typer.Option(help="The link that should approach elbow_x, elbow_y, elbow_z.")
    ] = None,
    start: Annotated[
        str | None, typer.Option(help="Joint values to start from, with commas between.")
    ] = None,
    tolerance: Annotated[float, typer.Option(help="In metres.")] = 1e-5,
    angle_tolerance: Annotated[float, typer.Option(help="In radians.")] = 1e-4,
    speed: Annotated[
        float | None, typer.Option(help="With a time column, a lower speed limit than the URDF's.")
    ] = None,
    arguments: Annotated[
        list[str] | None, typer.Option("--arg", help="A xacro argument, as NAME=VALUE.")
    ] = None,
) -> None:
    """Write the joints for each row of TARGETS. With a time column they follow within their speed limits."""
    check_output(output, [".csv"], urdf, targets)
    tree = Tree.from_file(urdf, xacro_arguments(arguments or ()))
    method = make_solver(
        tree, tip, solver, base=base, elbow=elbow, tolerance=tolerance, angle_tolerance=angle_tolerance
    )
    table = read_table(targets, [*_POSITION, *(_ELBOW if elbow else ())], [*_TURN, "time"])
    if "time" not in table and (like := table.header.likeness("time", table.columns)):
        # Or the motion would lose its speed limits.
        raise FileError(targets, table.header.lacking(["time"], like), table.header.line)
    if speed is not None and "time" not in table:
        raise FileError(targets, "has no time column, which --speed needs")
    goals, elbows, first = _goals(table, method), _elbows(table), _start(start)
    rows = progress(range(len(table)), "Solving")
    columns = {"time": table.time()} if "time" in table else {}
    if columns:
        steps = list(zip(columns["time"].tolist(), goals, elbows, strict=True))
        follower = Follower(method, first or lasting_start(method, steps, speed), speed)
        solutions = [follower.step(*steps[row]) for row in rows]
    else:
        solutions = [method.solve(goals[row], first, elbows[row]) for row in rows]
    q, converged, distance, angle, _ = map(np.array, zip(*solutions, strict=True))
    residuals = {"converged": converged, "position_error": distance, "angle_error": angle}
    write_table(output, columns | method.chain.values(q) | residuals)
    summary = f"{converged.sum()} of {len(table)} targets reached; joints written to {output}"
    if not converged.all():
        worst = int(distance.argmax() if distance.max() > tolerance else angle.argmax())
        miss = f"{distance[worst]:.3g} m and {angle[worst]:.3g} rad"
        summary += f". The worst, on line {table.lines[worst]}, is missed by {miss}"
    typer.echo(summary, err=True)


def _start(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(value) for value in text.split(",")]
    except ValueError:
        raise AvatarError(f"--start takes numbers with commas between, not {text!r}") from None


def _goals(table: Sheet, solver: Solver) -> list[Array]:
    """Each row's pose, or only its position if its quaternion is empty."""
    positions = table.filled(_POSITION)
    distances, chain = np.linalg.norm(positions, axis=1), solver.chain
    slides = [joint.upper - joint.lower for joint in chain.moving if joint.kind == "prismatic"]
    reach = np.linalg.norm(chain.table["origin"][:, :3], axis=1).sum() + sum(slides)
    if distances.min() > _ABSURD * reach > 0:
        raise table.error(
            0, f"the target is {distances[0]:.4g} away, but the arm reaches {reach:.2f} m: use metres"
        )
    if not any(name in table for name in _TURN):
        return list(positions)
    given = _whole_or_empty(table, _TURN)
    poses = np.hstack([positions, table.quaternions(_TURN)])
    return [pose if whole else pose[:3] for pose, whole in zip(poses, given, strict=True)]


def _elbows(table: Sheet) -> list[Array | None]:
    if _ELBOW[0] not in table:
        return [None] * len(table)
    given = _whole_or_empty(table, _ELBOW)
    return [point if whole else None for point, whole in zip(table.stack(_ELBOW), given, strict=True)]


def _whole_or_empty(table: Sheet, names: tuple[str, ...]) -> np.ndarray:
    empty = np.isnan(table.stack(names))
    table.refuse(empty.sum(axis=1) % len(names) > 0, f"give all of {', '.join(names)}, or none")
    return ~empty[:, 0]
