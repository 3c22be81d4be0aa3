"""The whole step beside mink, `avatar solve` on an hour of input, and how soon commands start."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mink
import mujoco
import numpy as np

from avatar import Avatar, Recording, User
from avatar.cli.main import COMMANDS
from avatar.core.roles import CHEST, ELBOW, HAND, SIDES
from avatar.formats.table.tracker_csv import write_tracker_csv
from avatar.geometry import poses
from avatar.trackers.simulated import simulate

USER, RATE, ROUNDS = User.from_height(1.81), 120, 10
MOTION = simulate(USER, seed=11, duration=30, rate=RATE).withheld()


class MinkArms:
    """Two seven-joint arms on a fixed chest. A frame gets up to `steps` to reach 1 mm and 0.01 rad."""

    def __init__(self, steps):
        self.steps = steps
        arms = "".join(self._arm(side, sign) for side, sign in zip(SIDES, (1, -1), strict=True))
        model = mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{arms}</worldbody></mujoco>")
        self.configuration = mink.Configuration(model, np.tile([0, 0, 0, 1.5, 0, 0, 0], 2).astype(float))
        self.hands = [mink.FrameTask(side, "site", 1.0, 0.3, lm_damping=1e-3) for side in SIDES]
        posture = mink.PostureTask(model, 1e-2)
        posture.set_target_from_configuration(self.configuration)
        self.tasks, self.limits = [*self.hands, posture], [mink.ConfigurationLimit(model)]

    @staticmethod
    def _arm(side, sign):
        ball = '<joint axis="1 0 0"/><joint axis="0 1 0"/><joint axis="0 0 1"/><geom size=".04"/>'
        return (
            f'<body pos="0 {sign * USER.shoulder} 0">{ball}<body pos="0 0 {-USER.upper_arm}">'
            f'<joint axis="0 -1 0" range="0 160"/><geom size=".04"/><body pos="0 0 {-USER.forearm}">{ball}'
            f'<site name="{side}" euler="0 90 0"/></body></body></body>'
        )

    def step(self, _time, hands):
        for task, wxyz_xyz in zip(self.hands, hands, strict=True):
            task.set_target(mink.SE3(wxyz_xyz))
        for step in range(self.steps):
            if step and all(self._reached(task) for task in self.hands):
                break
            velocity = mink.solve_ik(self.configuration, self.tasks, 1 / RATE, "daqp", limits=self.limits)
            self.configuration.integrate_inplace(velocity, 1 / RATE)

    def _reached(self, task):
        error = task.compute_error(self.configuration)
        return np.linalg.norm(error[:3]) < 1e-3 and np.linalg.norm(error[3:]) < 1e-2


def step_times():
    chestless = MOTION.frames.copy()
    chestless[:, CHEST] = np.nan
    on_chest = poses.compose(poses.invert(MOTION.frames[:, CHEST, None]), MOTION.frames[:, HAND:ELBOW])
    hands = np.ascontiguousarray(on_chest[..., [6, 3, 4, 5, 0, 1, 2]])
    runners = {
        "mink, to 1 mm": (MinkArms(5).step, hands),
        "mink, one unchecked step": (MinkArms(1).step, hands),
        "`Avatar.step`": (Avatar(USER).step, MOTION.frames),
        "`Avatar.step`, no chest tracker": (Avatar(USER).step, chestless),
    }
    taken = {name: [] for name in runners}
    for rows in np.array_split(np.arange(len(MOTION)), ROUNDS):
        for name, (step, inputs) in runners.items():
            for row in rows:
                start = time.perf_counter()
                step(MOTION.time[row], inputs[row])
                taken[name].append(1e6 * (time.perf_counter() - start))
    medians = {name: np.median(times) for name, times in taken.items()}
    print("| One frame, both arms | Median µs | p99 µs | Of mink to 1 mm (target 0.25) | Of its one step |")
    print("|---|---|---|---|---|")
    for name, median in medians.items():
        shares = " | ".join(f"{median / medians[peer]:.2f}" for peer in list(runners)[:2])
        print(f"| {name} | {median:.0f} | {np.percentile(taken[name], 99):.0f} | {shares} |")


def run(*arguments):
    """Seconds and peak megabytes of one command. A small launcher keeps this process's memory out of it."""
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    command = [sys.executable, "-c", launcher, sys.executable, "-m", "avatar", *map(os.fspath, arguments)]
    return tuple(map(float, subprocess.check_output(command).split()))


def command_times(folder):
    frames = np.tile(MOTION.frames, (120, 1, 1))
    write_tracker_csv(folder / "hour.csv", Recording(np.arange(len(frames)) / RATE, frames))
    write_tracker_csv(folder / "second.csv", MOTION[:RATE])
    output = ("-o", folder / "poses.csv")
    run("solve", folder / "second.csv", *output)
    print("\n| Command | Seconds | MB | Target |\n|---|---|---|---|")
    for name, arguments, target in (
        ("`avatar solve`, a second at 120 Hz", ("second.csv",), "2 s"),
        ("`avatar solve`, an hour at 120 Hz", ("hour.csv",), "60 s, 1 GB"),
        ("the same with `--smooth`", ("hour.csv", "--smooth"), ""),
    ):
        seconds, megabytes = run("solve", folder / arguments[0], *arguments[1:], *output)
        print(f"| {name} | {seconds:.1f} | {megabytes:.0f} | {target} |")
    (seconds, megabytes), name = max((run(name, "--help"), name) for name in COMMANDS)
    print(f"| the slowest to load, `avatar {name} --help` | {seconds:.1f} | {megabytes:.0f} | 2 s |")


def main():
    step_times()
    with tempfile.TemporaryDirectory() as folder:
        command_times(Path(folder))


if __name__ == "__main__":
    main()
