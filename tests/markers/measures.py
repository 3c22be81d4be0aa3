"""How a marker fit is scored. The tests and the benchmark share it."""

from dataclasses import replace

import numpy as np

from avatar.markers.fit import fit_capture


def cut_gaps(capture, seed, every=800):
    """Each marker loses 10 to 90 frames, at a random place in each stretch of `every` frames."""
    random, points = np.random.default_rng(seed), capture.points.copy()
    for marker in range(points.shape[1]):
        for stretch in range(0, len(points) - every + 1, every):
            length = random.integers(10, 91)
            start = stretch + random.integers(1, every - length)
            points[start : start + length, marker] = np.nan
    return replace(capture, points=points)


def hidden(capture, names, rows):
    points = capture.points.copy()
    points[rows, [capture.names.index(name) for name in names]] = np.nan
    return replace(capture, points=points)


def gap_errors(fit, whole):
    """The error of each hidden point, and at each edge the model marker's step less the real one's."""
    model, real = fit.model_capture().columns(fit.names), whole.columns(fit.names)
    missing = np.isnan(fit.measured[..., 0])
    model_steps, real_steps = (np.linalg.norm(np.diff(points, axis=0), axis=2) for points in (model, real))
    return np.linalg.norm(model - real, axis=2)[missing], (model_steps - real_steps)[
        missing[1:] != missing[:-1]
    ]


def wrist_gap_steps(hamner, lookahead):
    """The right elbow's largest step around frames 60 to 81, with the wrist hidden there and not."""
    gapped = hidden(hamner.capture, ["R.Wrist.Med", "R.Wrist.Lat"], slice(60, 82))
    fits = (fit_capture(capture, lookahead=lookahead) for capture in (gapped, hamner.capture))
    return [np.abs(np.diff(fit.joints["right_elbow"][55:100])).max() for fit in fits]


def flexion_differences(fit, mot):
    """RMS degrees between our angles and those in OpenSim's result, after a constant offset."""
    theirs = np.genfromtxt(mot, names=True, skip_header=10)
    pairs = {"hip_flexion": ("hip_flexion", 1), "knee": ("knee_angle", -1), "elbow": ("elbow_flex", 1)}
    return {
        f"{side}_{ours}": np.std(
            np.degrees(fit.joints[f"{side}_{ours}"][: len(theirs)]) - sign * theirs[f"{name}_{side[0]}"]
        )
        for ours, (name, sign) in pairs.items()
        for side in ("left", "right")
    }


def write_cme(path, points, rate, seed):
    """Write `points` in a shuffled order, which it returns."""
    order = np.random.default_rng(seed).permutation(points.shape[1])
    header = f"frames = {len(points)} markers = {len(order)} Hz = {rate:g}"
    np.savetxt(path, np.nan_to_num(points[:, order]).reshape(-1, 3), "%.6f", header=header, comments="")
    return order
