"""Marker fitting: speed beside OpenSim and Pinocchio, accuracy, gaps, unlabelled markers and long takes."""

import argparse
import re
import tempfile
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from avatar.formats.capture.points import Capture
from avatar.formats.capture.read import read_capture
from avatar.formats.capture.trc import write_trc
from avatar.kinematics.least_squares import LOWER, UPPER
from avatar.markers.calibration.calibrate import calibrate
from avatar.markers.calibration.pooling import FRAMES
from avatar.markers.calibration.subject import Calibration
from avatar.markers.fit import fit_capture
from avatar.markers.live import LiveFit
from avatar.markers.model.body import ROOT, whole_body_urdf
from avatar.markers.model.sampling import sample_frames
from avatar.markers.tracking.fitter import Fitter
from benchmarks.marker_peers import PREFIX, SIMPLE, opensim_ik, pinocchio_ik
from tests.formats.exporters import EXPORTERS
from tests.markers.measures import cut_gaps, flexion_differences, gap_errors, wrist_gap_steps, write_cme

CAPTURES = {
    "hamner": "hamner/subject02_running.trc",
    "85_02": "85_02.c3d",
    "135_02": "135_02.c3d",
    "HDM_bd": "HDM_bd_05-01_01_120.c3d",
    "tennis": "kinematics_tennis_serve_nan.c3d",
}
STANDING = "hamner/subject02_static.trc"
MODES = {"whole take": None, "lookahead 15": 15, "live": 0}


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def timed(function, *arguments, **options):
    began = time.process_time()
    return function(*arguments, **options), time.process_time() - began


def rms(fit, rows=slice(None)):
    """In mm, over every visible marker: those that the fit took for ghosts too."""
    return 1000 * np.sqrt(np.nanmean(np.sum((fit.markers - fit.measured)[rows] ** 2, axis=2)))


class Simple(Calibration):
    """With only the joints that OpenSim's model moves. The others stay as they were calibrated."""

    @property
    def degrees_of_freedom(self):
        return ROOT + sum(joint.endswith(SIMPLE) for joint in self.body.joints)

    def marker_model(self, matrix_free=False):
        model = super().marker_model(matrix_free)
        locked = [ROOT + i for i, joint in enumerate(self.body.joints) if not joint.endswith(SIMPLE)]
        model.springs[LOWER, locked] = model.springs[UPPER, locked] = model.anchor[locked]
        model.samples[:, locked] = model.anchor[locked]
        return model


def only(capture, names):
    names = [name for name in capture.names if name in names]
    return Capture(capture.time, names, capture.columns(names))


def our_job(capture, source, kind, matrix_free):
    """Calibrate on `source` and fit `capture`. Gives the fit, frames a second and the seconds for both."""
    (found, _), calibrating = min((timed(calibrate, source) for _ in range(3)), key=lambda pair: pair[1])
    names = [name for name in found.markers if name in capture.names]
    calibration = kind(found.lengths, {name: found.markers[name] for name in names}, found.rest)
    runs = (timed(fit_capture, capture, calibration, matrix_free=matrix_free) for _ in range(3))
    fit, fitting = min(runs, key=lambda pair: pair[1])
    fitters = (Fitter(calibration, capture.rate, len(capture), matrix_free) for _ in range(7))
    seconds = min(timed(fitter.push, fit.time, fit.measured, last=True)[1] for fitter in fitters)
    return fit, len(capture) / seconds, calibrating + fitting


def speed(folder, fit):
    """Every solver gets the markers that OpenSim's model has. That model was scaled on the standing trial."""
    model = folder / "hamner/subject02_registered.osim"
    known = re.findall(r'<Marker name="(.*?)"', model.read_text())
    capture = only(fit.capture, set(known) & set(fit.names))
    sources = {"standing": only(read_capture(folder / STANDING), known), "this take": capture}
    rows, fits = [], []
    for name, source, kind in (
        ("avatar, OpenSim's joints", "standing", Simple),
        ("avatar", "standing", Calibration),
        ("avatar", "this take", Calibration),
        ("avatar, matrix-free", "this take", Calibration),
    ):
        ours, rate, seconds = our_job(capture, sources[source], kind, "matrix-free" in name)
        rows.append([name, source, ours.calibration.degrees_of_freedom, rms(ours), rate, f"{seconds:.2f}"])
        fits.append(ours)
    simple = fits[0]
    urdf, markers = whole_body_urdf(simple.calibration.lengths, PREFIX), simple.calibration.markers
    start = simple.root[0], {name: values[0] for name, values in simple.joints.items()}
    runs = (pinocchio_ik(urdf, list(markers.values()), simple.measured, *start) for _ in range(7))
    rate, error, freedom = max(runs)
    rows.append(["Pinocchio, Gauss-Newton", "standing", freedom, 1000 * error, rate, ""])
    if find_spec("opensim"):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool, tempfile.TemporaryDirectory() as scratch:
            write_trc(trc := Path(scratch, "take.trc"), capture)
            rate, error = pool.submit(opensim_ik, model, trc).result()
        rows.append(["OpenSim", "standing", 29, 1000 * error, rate, f"{len(capture) / rate:.1f} + scaling"])
    header = [f"Solver on hamner, {len(capture.names)} markers", "Calibrated on", "Degrees of freedom"]
    table(
        [*header, "RMS (mm)", "Frames a second", "Whole job (s)"],
        [[*row, f"{error:.1f}", f"{rate:,.0f}", job] for *row, error, rate, job in rows],
    )
    live, steps = LiveFit(fit.calibration), []
    for moment, points in zip(fit.time, fit.measured.tolist(), strict=True):
        steps.append(timed(live.step, moment, dict(zip(fit.names, points, strict=True)))[1])
    print(f"One live frame through `LiveFit.step`: {1e6 * np.median(steps):.0f} us (median)\n")


def accuracy(fits):
    rows = []
    for name, fit in fits.items():
        capture, half = fit.capture, len(fit.capture) // 2
        unused = np.setdiff1d(np.arange(len(capture)), sample_frames(fit.measured, FRAMES))
        from_half = fit_capture(capture, calibrate(capture[:half])[0])
        with tempfile.TemporaryDirectory() as folder:
            write_cme(Path(folder, "take.cme"), capture.columns(fit.names), capture.rate, seed=1)
            stripped = read_capture(Path(folder, "take.cme"))
        (found, _), seconds = timed(calibrate, stripped)
        errors = (
            rms(fit, unused),
            rms(from_half, slice(half, None)),
            rms(fit_capture(stripped, found), unused),
        )
        times = timed(calibrate, capture)[1], seconds
        freedom = f"{fit.calibration.degrees_of_freedom} ({found.degrees_of_freedom})"
        rows.append(
            [
                name,
                freedom,
                *(f"{e:.1f}" for e in errors),
                6 if name == "hamner" else 9,
                "{:.1f} ({:.1f})".format(*times),
            ]
        )
    header = [
        "Capture",
        "Degrees of freedom (as .cme)",
        "RMS, other frames (mm)",
        "Second half, from the first",
    ]
    table([*header, "Shuffled .cme", "Target", "Calibration, s (as .cme); target 10"], rows)


def gaps(fits):
    rows = []
    for mode, lookahead in MODES.items():
        cells = []
        for name, seeds in (("85_02", 6), ("135_02", 1), ("HDM_bd", 1)):
            found = []
            for seed in range(100, 100 + seeds):
                cut = cut_gaps(fits[name].capture, seed)
                found.append(gap_errors(fit_capture(cut, lookahead=lookahead), fits[name].capture))
            hidden, jumps = (1000 * np.concatenate(part) for part in zip(*found, strict=True))
            cells.append(f"{hidden.mean():.1f}, {np.quantile(jumps, 0.99):.1f}")
        with_gap, without = np.degrees(wrist_gap_steps(fits["hamner"], lookahead))
        rows.append(
            [mode, *cells, "12, 5" if lookahead is None else "16, 8", f"{with_gap:.1f} / {without:.1f}"]
        )
    header = ["Hidden error, jump p99 (mm)", "85_02", "135_02", "HDM_bd", "Target"]
    table([*header, "Elbow step with / without the wrist gap (deg); target 2 times"], rows)


def growth(fit):
    rows, capture = [], fit.capture
    there_and_back = np.concatenate([capture.points, capture.points[::-1]])
    for minutes in (1, 5, 30):
        count = round(minutes * 60 * capture.rate)
        points = np.resize(there_and_back, (count, *capture.points.shape[1:]))
        long = cut_gaps(replace(capture, time=np.arange(count) / capture.rate, points=points), 0)
        tracemalloc.start()
        result, seconds = timed(fit_capture, long)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        rows.append([minutes, f"{count:,}", f"{seconds:.1f}", f"{peak / 1e6:.0f}", f"{rms(result):.1f}"])
    table(["Minutes of 135_02, with gaps", "Frames", "Calibrate and fit (s)", "Peak (MB)", "RMS (mm)"], rows)


def readers(fit):
    import pandas

    capture, rows = fit.capture, []
    long = replace(
        capture,
        time=np.arange(7200) / 120,
        points=np.resize(capture.points, (7200, *capture.points.shape[1:])),
    )
    for name, export in EXPORTERS.items():
        with tempfile.TemporaryDirectory() as folder:
            path, text = Path(folder, "take.csv"), export(long)
            path.write_text(text)
            first = next(
                i for i, line in enumerate(text.split("\n")) if line[:1].isdigit() and len(line) > 200
            )
            options = {
                "sep": "\t" if "\t" in text else ",",
                "header": None,
                "skiprows": first,
                "nrows": len(long),
            }
            pairs = [
                (timed(read_capture, path)[1], timed(pandas.read_csv, path, **options)[1]) for _ in range(5)
            ]
        ours, theirs = np.min(pairs, axis=0)
        rows.append([name, f"{1000 * ours:.0f}", f"{1000 * theirs:.0f}"])
    table(["A minute of 135_02", "read_capture (ms)", "pandas.read_csv, told where the rows are (ms)"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data/markers"
    )
    parser.add_argument("--only", nargs="+", default=["speed", "accuracy", "gaps", "growth", "readers"])
    options = parser.parse_args()
    fits = {name: fit_capture(read_capture(options.data / file)) for name, file in CAPTURES.items()}
    if "speed" in options.only:
        speed(options.data, fits["hamner"])
    if "accuracy" in options.only:
        accuracy(fits)
        differences = flexion_differences(fits["hamner"], options.data / "hamner/subject02_running_ik.mot")
        table(
            ["Against OpenSim", *differences, "Target"],
            [["RMS (deg)", *(f"{d:.1f}" for d in differences.values()), 5]],
        )
    if "gaps" in options.only:
        gaps(fits)
    if "growth" in options.only:
        growth(fits["135_02"])
    if "readers" in options.only and find_spec("pandas"):
        readers(fits["135_02"])


if __name__ == "__main__":
    main()
