"""`avatar data segment` beside a flat HMM, on people left out: `python -m benchmarks.segment ue-adl.tar.xz`.

Each person's trials are joined in a random order with no pause, once as they are and once with each join
faded over, so that no jump gives it away. The constants were chosen on the first eight people, and only the
other eight are scored, unless `--tuning` is given. It needs `requirements-segment.txt`.
"""

import argparse
import logging
import tarfile
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from hmmlearn.hmm import GaussianHMM
from scipy.optimize import linear_sum_assignment

from avatar import Recording, read_recording
from avatar.data.segmentation import Label, discover_activities, hand_motion, learn_activities, segment
from avatar.data.segmentation.training import STEPS

NEAR = 0.3  # Seconds within which a boundary counts.
FADE = 0.5  # Seconds over which a trial's first pose is reached from the last trial's last.
SIDES = {"L": "left", "R": "right"}


def read_people(archive):
    """For each person, the trials as (activity and side, recording)."""
    people = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
        for path in sorted(Path(folder).rglob("*.bvh")):
            people[path.parent.name].append(((path.name[0], SIDES[path.name[1]]), read_recording(path)))
    return list(people.values())


def joined(trials, seed, fade):
    """The motions of one unbroken recording, and its true (start, end, activity and side)."""
    period, parts, truth, start = np.diff(trials[0][1].time).mean(), [], [], 0.0
    for index in np.random.default_rng(seed).permutation(len(trials)):
        name, trial = trials[index]
        frames = trial.frames
        if fade and parts:
            frames = _faded(parts[-1][-1], frames, round(FADE / period))
        parts.append(frames)
        truth.append((start, start := start + period * len(frames), name))
    frames = np.concatenate(parts)
    return hand_motion(Recording(np.arange(len(frames)) * period, frames, trials[0][1].user)), truth


def _faded(last, frames, count):
    frames, last = frames.copy(), last.copy()
    last[:, 3:] *= np.sign(np.sum(last[:, 3:] * frames[0, :, 3:], axis=1, keepdims=True))
    frames[:count, :, 3:] *= np.sign(np.sum(frames[:count, :, 3:] * frames[0, :, 3:], axis=2, keepdims=True))
    frames[:count] += (last - frames[0]) * (1 + np.cos(np.linspace(0, np.pi, count)))[:, None, None] / 2
    frames[..., 3:] /= np.linalg.norm(frames[..., 3:], axis=2, keepdims=True)
    return frames


def mistakes(found, truth):
    """Trials, those misnamed, boundaries, those missed, and boundaries found beyond the true number.

    A trial is named by the take that covers most of it, and that must be over half.
    """
    misnamed = 0
    for start, end, name in truth:
        cover, said = max((min(end, b) - max(start, a), said) for a, b, said in found)
        misnamed += said != name or cover < (end - start) / 2
    cuts = np.array([np.inf, *(start for start, _, _ in found[1:])])
    missed = sum(np.abs(cuts - start).min() > NEAR for start, _, _ in truth[1:])
    return np.array([len(truth), misnamed, len(truth) - 1, missed, max(len(found) - len(truth), 0)])


def ours(trials):
    model = learn_activities([(motions, [Label(name[0])]) for name, motions in trials])
    return partial(our_takes, model)


def our_takes(model, motions):
    return [(take.start, take.end, (take.activity, take.side)) for take in segment(model, motions)]


def flat(trials, covariance, floor):
    """One hmmlearn model with a state for each of our steps on each side, on the same features.

    It is given every advantage: each label's states are trained apart, as a chain that starts out as equal
    parts of the trials, with a prior on their variances, and are then joined end to start. It is told
    where the poses jump.
    """
    names, parts = sorted({name for name, _ in trials}), []
    for name in names:
        rows = [_rows(motions[0]) for label, motions in trials if label == name]
        size = rows[0].shape[1]
        part = GaussianHMM(STEPS, covariance, n_iter=10, init_params="", params="tmc", implementation="log")
        frames = sum(map(len, rows)) / STEPS
        part.covars_prior = (
            floor * frames * (np.tile(np.eye(size), (STEPS, 1, 1)) if covariance == "full" else 1)
        )
        part.covars_weight = size + 1 if covariance == "full" else 2  # As if one frame had been seen.
        part.startprob_, part.transmat_ = np.eye(STEPS)[0], 0.9 * np.eye(STEPS) + 0.1 * np.eye(STEPS, k=1)
        part.transmat_[-1, -1] = 1
        part.transmat_prior = 1 + (part.transmat_ > 0)
        part.means_ = np.mean([[x.mean(axis=0) for x in np.array_split(row, STEPS)] for row in rows], axis=0)
        part.means_prior, part.means_weight = part.means_.copy(), 0.01
        part.covars_ = (
            np.tile(np.eye(size), (STEPS, 1, 1)) if covariance == "full" else np.ones((STEPS, size))
        )
        parts.append(part.fit(np.vstack(rows), list(map(len, rows))))
    model = GaussianHMM(len(names) * STEPS, covariance)
    model.n_features = size
    model.startprob_ = np.tile(np.eye(STEPS)[0], len(names)) / len(names)
    model.transmat_ = np.zeros((model.n_components,) * 2)
    for first, part in zip(range(0, model.n_components, STEPS), parts, strict=True):
        model.transmat_[first : first + STEPS, first : first + STEPS] = part.transmat_
        model.transmat_[first + STEPS - 1] += model.startprob_ / 20
    model.transmat_ /= model.transmat_.sum(axis=1, keepdims=True)
    model.means_ = np.vstack([part.means_ for part in parts])
    model.covars_ = np.concatenate([part._covars_ for part in parts])
    return partial(flat_takes, model, names)


def flat_takes(model, names, motions):
    (motion,) = motions
    splices = np.flatnonzero(motion.jumps[1:] > 1) + 1
    lengths = np.diff([0, *splices, len(motion)])
    chains, steps = np.divmod(model.predict(_rows(motion), lengths), STEPS)
    starts = sorted({0, *splices, *np.flatnonzero(np.diff(steps) < 0) + 1})
    ends = [*motion.time[starts[1:]], motion.end]
    return [(motion.time[row], end, names[chains[row]]) for row, end in zip(starts, ends, strict=True)]


def _rows(motion):
    return motion.features.reshape(len(motion), -1)


def unlabelled(motions, truth, count):
    """Learnt from the recording itself. Each activity found gets the true name that suits it best."""
    found = our_takes(discover_activities(motions, count), motions)
    said, true = (sorted({name[0] for _, _, name in takes}) for takes in (found, truth))
    shared = np.zeros((len(said), len(true)))
    for a, b, (activity, _) in found:
        for start, end, (name, _) in truth:
            shared[said.index(activity), true.index(name)] += max(min(b, end) - max(a, start), 0)
    names = {said[i]: true[j] for i, j in zip(*linear_sum_assignment(-shared), strict=True)}
    return [(a, b, (names.get(activity, ""), side)) for a, b, (activity, side) in found]


def report(title, method, counts, seconds=None):
    """`counts` is, for hard and faded joins, a row of `mistakes` for each person who was scored."""
    cells = []
    for rows in map(np.array, counts):
        trials, misnamed, bounds, missed, extra = rows.sum(axis=0)
        worst = 1 - (rows[:, 1] / rows[:, 0]).max(), 1 - (rows[:, 3] / rows[:, 2]).max()
        cells += [
            f"{1 - misnamed / trials:.1%} ({worst[0]:.0%})",
            f"{1 - missed / bounds:.1%} ({worst[1]:.0%})",
        ]
        cells.append(str(misnamed + missed + extra))
    print("|", " | ".join([title, method, *cells, f"{seconds:.2f}" if seconds else ""]), "|", flush=True)


def compare(people, scored):
    examples = [[(name, hand_motion(trial)) for name, trial in person] for person in people[:8]]
    tests = [[joined(people[k], k, fade) for k in scored] for fade in (False, True)]
    methods = {"avatar": ours} | {
        f"hmmlearn, {kind}, prior {floor:g}": partial(flat, covariance=kind, floor=floor)
        for kind, floor in (("diag", 0.25), ("diag", 1), ("full", 1))
    }
    print("| From | Model | Named | Boundaries | Errors | Faded: named | Boundaries | Errors | s/h |")
    print("|---" * 9 + "|")
    for title, groups in (("2 people", [(0, 1), (2, 3), (4, 5), (6, 7)]), ("8 people", [range(8)])):
        for method, learn in methods.items():
            counts, seconds, hours = ([], []), 0.0, 0.0
            for group in groups:
                if not (left_out := [row for row, k in enumerate(scored) if k not in group]):
                    continue
                decode = learn([trial for k in group for trial in examples[k]])
                decode(tests[0][0][0])
                for rows, test in zip(counts, tests, strict=True):
                    for motions, truth in (test[row] for row in left_out):
                        began = time.process_time()
                        found = decode(motions)
                        seconds, hours = seconds + time.process_time() - began, hours + truth[-1][1] / 3600
                        rows.append(mistakes(found, truth))
            if hours:
                report(title, method, counts, seconds / hours)
    for count in (4, None):
        counts = [[mistakes(unlabelled(*case, count), case[1]) for case in tests[0]]]
        report("no labels", f"avatar, {count or 'any number of'} activities", counts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("--tuning", action="store_true", help="score the first eight people instead")
    arguments = parser.parse_args()
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    compare(read_people(arguments.archive), range(8) if arguments.tuning else range(8, 16))
