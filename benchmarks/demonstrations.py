"""How often the scripted operator succeeds, whether replays agree, and whether a recording keeps time.

python -m benchmarks.demonstrations success [ROBOT:TASK ...] [--seeds 100] [--first 0]
python -m benchmarks.demonstrations timing [ROBOT:TASK ...] [--seconds 60]
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from avatar.formats.lerobot.dataset import ACTION, LeRobotWriter
from avatar.robots import load_robot
from avatar.simulation.cameras import FRAME_RATE
from avatar.simulation.judge import replay
from avatar.simulation.operator import ScriptedOperator
from avatar.simulation.session import PERIOD, Session
from avatar.simulation.task import load_task

PICKS = ["demo:pick", "panda:pick", "so101:pick"]


def success(robot, task, folder, arguments):
    """One try at each seed. The replays take the actions from the data set, at its 30 Hz."""
    with Session(robot, task, seed=arguments.first, record=folder, cameras=False) as session:
        session.source = ScriptedOperator(session, arguments.first)
        while len(session.outcomes) < arguments.seeds:
            session.step()
    episodes, repeated = LeRobotWriter(folder).episodes, []
    frames = pl.read_parquet(folder / "data/*/*.parquet")
    joints = session.recorder.notes.actions
    for row in episodes:
        actions = frames[ACTION][row["dataset_from_index"] : row["dataset_to_index"]].to_numpy()
        repeated.append(
            replay(session.simulation, row["seed"], dict(zip(joints, actions.T, strict=True)), FRAME_RATE)
        )
    failed = [
        arguments.first + index for index, outcome in enumerate(session.outcomes) if outcome != "success"
    ]
    seconds = [row["length"] / FRAME_RATE for row in episodes]
    return (
        f"{len(episodes)} of {arguments.seeds} succeeded, in {np.mean(seconds):.1f} s "
        f"(at worst {max(seconds):.1f}); {sum(repeated)} replays repeat it; failed seeds: {failed or 'none'}"
    )


class Timed(Session):
    def step(self):
        self.starts.append(time.perf_counter())
        super().step()


def timing(robot, task, folder, arguments):
    """In real time, with every camera, the bags and the export. The first second is left out."""
    with Timed(robot, task, seed=arguments.first, record=folder) as session:
        session.source, session.starts = ScriptedOperator(session), []
        before = sum(os.times()[:4])
        with session.running():
            session.finished.wait(arguments.seconds)
    cores, starts = (sum(os.times()[:4]) - before) / arguments.seconds, session.starts[round(1 / PERIOD) :]
    median, p99, worst = 1000 * np.percentile(np.diff(starts), [50, 99, 100])
    speed = (len(starts) - 1) * PERIOD / (starts[-1] - starts[0])
    return (
        f"{speed:.3f} of real time on {cores:.2f} cores; period {median:.1f} ms, p99 {p99:.1f},"
        f" worst {worst:.1f}; {session.cameras.dropped} frames dropped; {session.kept} episodes kept"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=("success", "timing"))
    parser.add_argument("cases", nargs="*", metavar="ROBOT:TASK")
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=60)
    arguments = parser.parse_args()
    measure, cases = (
        (success, [*PICKS, "demo_pair:handover"]) if arguments.measure == "success" else (timing, PICKS)
    )
    for case in arguments.cases or cases:
        robot, _, task = case.rpartition(":")
        with tempfile.TemporaryDirectory() as folder:
            print(
                f"{case}: {measure(load_robot(robot), load_task(task), Path(folder), arguments)}", flush=True
            )


if __name__ == "__main__":
    main()
