"""`avatar fit`: marker motion capture to joint angles."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from avatar.cli.support.options import new_app
from avatar.cli.support.progress import bars, working
from avatar.core.errors import AvatarError
from avatar.core.files.output import refuse_overwrite, writing_all
from avatar.formats.capture.read import read_capture
from avatar.formats.capture.trc import write_trc
from avatar.markers.calibration.subject import read_calibration, write_calibration
from avatar.markers.fit import Fit, fit_capture
from avatar.markers.labelling.selection import read_mapping
from avatar.markers.results import export
from avatar.markers.results.summary import summary

app = new_app()
_Writer = Callable[[Path, Fit], None]


def _output(description: str, *names: str) -> typer.models.OptionInfo:
    return typer.Option(*names, help=description, rich_help_panel="Outputs")


@app.command()
def fit(
    source: Annotated[Path, typer.Argument(metavar="MARKERS", help="A C3D, TRC or .cme file.")],
    output: Annotated[
        Path | None, _output("Joint angles as CSV, or BVH if it ends in .bvh.", "--output", "-o")
    ] = None,
    fitted: Annotated[Path | None, _output("The model's markers in every frame, as TRC.")] = None,
    bvh: Annotated[Path | None, _output("The motion as BVH.")] = None,
    bag: Annotated[Path | None, _output("A bag to replay, or to train on.")] = None,
    report: Annotated[Path | None, _output("An HTML report.")] = None,
    save_calibration: Annotated[Path | None, _output("The person's lengths and marker positions.")] = None,
    urdf: Annotated[Path | None, _output("The body at the person's size.")] = None,
    lookahead: Annotated[
        str, typer.Option(metavar="N|all", help="How many later frames a frame may use; 0 is live.")
    ] = "all",
    subject: Annotated[str | None, typer.Option(help="Whom to fit, if there are several people.")] = None,
    calibration: Annotated[Path | None, typer.Option(help="A saved calibration to use.")] = None,
    mapping: Annotated[Path | None, typer.Option(help="Lines of `marker: label or segment`.")] = None,
    up: Annotated[str | None, typer.Option(help="The file's up axis, such as y or -z.")] = None,
    solver: Annotated[Literal["direct", "matrix-free"], typer.Option(help="Of the linear steps.")] = "direct",
) -> None:
    """Calibrate a whole body to the person in MARKERS, fit it to every frame, and print the results."""
    if lookahead != "all" and not lookahead.isdecimal():
        raise AvatarError(f"--lookahead is {lookahead}, but must be a number of frames or `all`")
    as_bvh = output is not None and output.suffix.lower() == ".bvh"
    wanted: list[tuple[Path | None, _Writer]] = [
        (output, export.write_fit_bvh if as_bvh else export.write_joints_csv),
        (fitted, lambda path, result: write_trc(path, result.model_capture())),
        (bvh, export.write_fit_bvh),
        (bag, export.write_fit_bag),
        (report, lambda path, result: _write_report(path, result, source.name)),
        (save_calibration, lambda path, result: write_calibration(path, result.calibration)),
        (urdf, export.write_fit_urdf),
    ]
    outputs = [(path, write) for path, write in wanted if path]
    if len({path.resolve() for path, _ in outputs}) < len(outputs):
        raise AvatarError("two outputs have the same path")
    for path, _ in outputs:
        refuse_overwrite(path, source, calibration, mapping)
    person = read_calibration(calibration) if calibration else None
    places = read_mapping(mapping) if mapping else None
    with writing_all([path for path, _ in outputs]) as temporaries:
        with working("Reading"):
            capture = read_capture(source)
        with _fitting(len(capture)) as advance:
            result = fit_capture(
                capture,
                person,
                subject=subject,
                mapping=places,
                lookahead=None if lookahead == "all" else int(lookahead),
                up=up and up.lower().lstrip("+"),
                matrix_free=solver == "matrix-free",
                progress=advance,
            )
        with working("Writing"):
            for temporary, (_, write) in zip(temporaries, outputs, strict=True):
                write(temporary, result)
    for heading, text in summary(result).items():
        typer.echo(f"{heading}: {text}")


@contextmanager
def _fitting(frames: int) -> Iterator[Callable[[int], None]]:
    """On a terminal, a bar that pulses during the calibration and then counts the frames."""
    with bars() as bar:
        task = bar.add_task("Calibrating", total=None)
        yield lambda done: bar.update(task, description="Fitting", total=frames, advance=done)


def _write_report(path: Path, result: Fit, name: str) -> None:
    from avatar.reports.markers import write_fit_report  # Matplotlib is slow to import.

    write_fit_report(path, result, name)
