"""Learnt joint limits: the map's interpolations, the boundary against its peers, and speed."""

import time

import numpy as np
from minisom import MiniSom
from scipy.spatial.transform import Rotation

from avatar.limits import METHODS, learn_limit, som
from avatar.pipeline import Corrector, Predictor
from avatar.trackers.simulated import simulate
from benchmarks.limit_peers import EulerBox, NearestSample, SwingTwistEllipse
from tests.limits.shapes import Ball, Cone, degrees_between, turned

SAMPLES = 20_000
TILTED = Rotation.from_rotvec((-0.7, 0.4, 1.9))
LOBED = Cone(60, 35, {2: 6, 3: 12}, centre=TILTED)
CASES = {
    "ball, 45°": (Ball(45, TILTED), {}),
    "cone 25°, twist 20°": (Cone(25, 20), {}),
    "cone 70°, twist 50°": (Cone(70, 50, centre=TILTED), {}),
    "cone 130°, twist 80°": (Cone(130, 80), {}),
    "cone 50°, no twist": (Cone(50, 0, centre=TILTED), {}),
    "three lobes": (LOBED, {}),
    "four lobes, twist follows swing": (Cone(55, 30, {4: 11}, lean=0.35), {}),
    "three lobes, uneven": (LOBED, {"uneven": True}),
    "three lobes, 1% bad": (LOBED, {"bad": 0.01}),
}


def row(*cells):
    print("| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |")


def table(title, *header):
    print(f"\n{title}\n")
    row(*header)
    row(*["---"] * len(header))


def seconds(work, repeats=1):
    def once():
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(repeats))


def interpolations(rng):
    """The slides' experiment: cones with no twist, and queries with no twist up to 50 degrees outside."""
    header = ("winner", *(f"{m} +{k}" for m in METHODS[1:4] for k in (1, 2, 4)), "boundary")
    table("Mean error of a correction, in degrees. +k: nodes besides the winner.", "Cone", "Nodes", *header)
    for radius, side in [(15, 25), (30, 25), (60, 25), (90, 25), (120, 25), (60, 5), (60, 10), (60, 50)]:
        cone = Cone(radius, 0)
        queries = Cone(radius + 50, 0).sample(1000, rng, lambda q, cone=cone: ~cone.contains(q))
        limit, exact = learn_limit(cone.sample(SAMPLES, rng), side=side), cone.nearest(queries)
        options = [("winner", 0), *((m, k) for m in METHODS[1:4] for k in (1, 2, 4)), ("boundary", 0)]
        errors = [degrees_between(limit.correct(queries, *option), exact).mean() for option in options]
        row(f"{radius}°", f"{side}²", *errors)


def draw(shape, count, rng, uneven=False, bad=0.0):
    """Uneven samples thin out to a twentieth on the far side. Bad ones are anywhere."""
    peak = (shape.centre * Rotation.from_rotvec((0, 0.25, 0))).as_quat()
    samples = shape.sample(
        count, rng, (lambda q: np.exp(-((degrees_between(q, peak) / 50) ** 2))) if uneven else None
    )
    wrong = rng.random(count) < bad
    samples[wrong] = Rotation.from_quat(rng.normal(size=(count, 4))).as_quat()[wrong]
    return samples


def against_peers(rng):
    table(
        f"{SAMPLES} samples. Per cent classed rightly beyond 2° of the boundary (target 99.5), and mean error"
        " in degrees (target 2, and half the winner's). Queries are valid ones turned by up to 50°."
        " The last column's are anywhere.",
        *(
            "Range",
            "Ours",
            "Winner",
            "Euler box",
            "Ellipse",
            "Nearest sample",
            "Ours, anywhere: mean, median",
        ),
    )
    for name, (shape, faults) in CASES.items():
        samples = draw(shape, SAMPLES, rng, **faults)
        near = Measure(shape, turned(shape.sample(3000, rng), 50, rng))
        far = Measure(shape, Rotation.from_quat(rng.normal(size=(1000, 4))).as_quat())
        limit = learn_limit(samples)
        tail = {"tail": faults["bad"]} if "bad" in faults else {}  # the peers are told of the bad frames
        peers = EulerBox(samples, **tail), SwingTwistEllipse(samples, **tail), NearestSample(samples)
        winner, distant = (
            near.errors(limit.correct(near.queries, "winner")),
            far.errors(limit.correct(far.queries)),
        )
        row(
            name,
            near.score(limit),
            winner.mean(),
            *map(near.score, peers),
            f"{distant.mean():.2f}, {np.median(distant):.2f}",
        )

    table("Three lobes, by the number of samples.", "Samples", "Ours", "Winner")
    near = Measure(LOBED, turned(LOBED.sample(3000, rng), 50, rng))
    for count in (500, 2000, 10_000, 100_000):
        limit = learn_limit(LOBED.sample(count, rng))
        row(count, near.score(limit), near.errors(limit.correct(near.queries, "winner")).mean())


class Measure:
    def __init__(self, shape, queries):
        self.queries, self.valid, self.exact = queries, shape.contains(queries), shape.nearest(queries)

    def errors(self, answers):
        return degrees_between(answers, self.exact)[~self.valid]

    def score(self, limit):
        clear = degrees_between(self.queries, self.exact) > 2
        right = 100 * np.mean((limit.contains(self.queries) == self.valid)[clear])
        return f"{right:.2f}%, {self.errors(limit.correct(self.queries)).mean():.2f}°"


def speed(rng):
    samples, queries = LOBED.sample(SAMPLES, rng), turned(LOBED.sample(SAMPLES, rng), 50, rng)
    limit, peer = learn_limit(samples), MiniSom(25, 25, 4, sigma=6, random_seed=0)
    training = seconds(lambda: peer.train_batch_offline(samples, som.EPOCHS))
    querying = seconds(lambda: [peer.winner(q) for q in queries], 3)
    invalid, million = queries[~limit.contains(queries)], LOBED.sample(1_000_000, rng)

    table(
        f"Three lobes, 25² nodes, {som.EPOCHS} epochs.",
        "Work",
        "Ours",
        "MiniSom",
        "Times as fast (target 10)",
    )
    for name, work in [
        ("the map", lambda: som.train_som(samples)),
        ("map and boundary", lambda: learn_limit(samples)),
    ]:
        ours = seconds(work, 3)
        row(
            f"Learn {name}, {SAMPLES} samples", f"{ours:.2f} s", f"{training:.1f} s", f"{training / ours:.0f}"
        )
    for name, rows, method in [
        ("Winner", queries, "winner"),
        ("Geometric", queries, "geometric"),
        (f"Boundary, {len(invalid) / SAMPLES:.0%} invalid", queries, "boundary"),
        ("Boundary, all invalid", invalid, "boundary"),
    ]:
        ours, theirs = (
            seconds(lambda r=rows, m=method: limit.correct(r, m), 9) / len(rows),
            querying / SAMPLES,
        )
        row(f"{name}, a query", f"{1e6 * ours:.2f} µs", f"{1e6 * theirs:.1f} µs", f"{theirs / ours:.0f}")
    print(f"\nA million samples: {seconds(lambda: learn_limit(million)):.1f} s (target 30).")

    motion = simulate(duration=60).withheld()
    targets = Predictor(motion.user).step(motion.time, motion.frames)
    on, off = (
        seconds(lambda s=s: Corrector(motion.user, s).step(motion.time, targets), 9) for s in (True, False)
    )
    print(f"The limits add {1e6 * (on - off) / len(motion):.1f} µs to the step for both arms.")


def main():
    for part in (interpolations, against_peers, speed):
        part(np.random.default_rng(0))


if __name__ == "__main__":
    main()
