"""Whole commands on a usual input and on ten times as much: CPU seconds and peak memory, start included."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

_TELEOP = "teleop --robot panda --tracker scripted --no-browser --seed 1 --episodes {scale}"
GROUPS = {
    "A minute at 120 Hz": [
        *(
            f"solve {name} -o out/a.csv"
            for name in "take.csv log.csv stacked.csv vectors.csv take.bag take.mvnx take.bvh".split()  # noqa: SIM905
        ),
        "solve log.csv -o out/a.bvh",
        "solve log.csv -o out/a.glb",
        "solve log.csv -o out/a.csv --smooth",
        "retarget take.csv -o out/a.csv --robot panda --mapping tool",
        "retarget take.csv -o out/a.csv --robot panda --mapping body",
        "retarget take.csv -o out/a.csv --robot g1",
    ],
    "Ten seconds of markers, or five trials of two": [
        *(f"fit {name} -o out/a.csv" for name in ("take.trc", "vicon.csv", "motive.csv", "qualisys.tsv")),
        "fit take.trc -o out/a.mot --static static.trc",
        "fit take.trc -o out/a.bvh",
        "fit trials -o out/angles",
    ],
    "A minute to learn from, or twelve gestures": [
        "train lesson -o out/a.model",
        "data segment gestures -o out/a.csv",
    ],
    "One episode, with two cameras if it is recorded": [
        _TELEOP,
        f"{_TELEOP} --record episodes",
        "data export episodes -o out/set",
        "data segment episodes -o out/set",
    ],
}


def cost(folder, *arguments, **variables):
    """CPU seconds, peak megabytes and whether it compiled. It runs in `folder`, and `out` is removed."""
    (folder / "out").mkdir()
    command = [sys.executable, "-m", "avatar", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as said:
        run = subprocess.Popen(command, cwd=folder, env=os.environ | variables, stdout=said, stderr=said)
        _, status, used = os.wait4(run.pid, 0)
        run.returncode = os.waitstatus_to_exitcode(status)
        said.seek(0)
        text = said.read()
    if run.returncode:
        sys.exit(f"{shlex.join(command)}\n{text[-2000:]}")
    shutil.rmtree(folder / "out")
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, "compiling" in text


def compiled_cost(folder, command, scale):
    """Of a run that did not have to compile."""
    while True:
        if "--record" in command:
            shutil.rmtree(folder / "episodes", ignore_errors=True)
        seconds, megabytes, compiled = cost(folder, *command.format(scale=scale).split())
        if not compiled:
            return f"{seconds:.1f} s, {megabytes:.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="run only the commands that have this text")
    only = parser.parse_args().only
    print("| `avatar` | Usual | Ten times as much |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as usual, tempfile.TemporaryDirectory() as large:
        folders = {1: Path(usual), 10: Path(large)}
        for scale, folder in folders.items():  # Elsewhere, since a child starts with its parent's peak.
            subprocess.run([sys.executable, "-m", "benchmarks.inputs", folder, str(scale)], check=True)
        for title, commands in GROUPS.items():
            print(f"| **{title}** | | |")
            for command in (command for command in commands if only in command):
                costs = [compiled_cost(folder, command, scale) for scale, folder in folders.items()]
                print(
                    f"| `{command.format(scale='N').replace('out/', '')}` | {' | '.join(costs)} |", flush=True
                )


if __name__ == "__main__":
    main()
