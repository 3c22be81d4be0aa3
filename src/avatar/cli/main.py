"""The `avatar` command. Only the chosen subcommand is imported, so each starts quickly."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from io import TextIOWrapper
from threading import Timer
from traceback import walk_stack
from types import FrameType

import typer

from avatar.cli.support.progress import CompileCounter
from avatar.core.errors import AvatarError
from avatar.core.first_run import NOTICE
from avatar.core.garbage import uncollected

COMMANDS = {
    "demo": "Show a moving avatar in the browser.",
    "view": "Play a recording in the browser.",
    "solve": "Turn tracked motion into body poses.",
    "send": "Send the avatar to a VTuber or game tool, over VMC.",
    "listen": "Check a tracking device.",
    "calibrate": "Measure a person and how their trackers sit.",
    "personalise": "Calibrate a person, and train their own elbows.",
    "data": "Import, inspect and prepare recordings.",
    "train": "Adapt the elbow model to a person, or train a new one.",
    "evaluate": "Measure the elbow error on recordings.",
    "ik": "Solve inverse kinematics for any URDF.",
    "retarget": "Turn human motion into a robot's joints.",
    "teleop": "Drive a simulated robot, and record demonstrations.",
    "limits": "Learn, apply and show joint limits.",
    "fit": "Fit a whole body to marker motion capture.",
}


def main() -> None:
    """Run the subcommand named on the command line, and turn the user's errors into one line."""
    # Our matrices are small: more threads only spin, and make a trained model depend on the core count.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # The last collection would take up to a second, to free what ends anyway.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # not under nohup
        signal.signal(signal.SIGHUP, _interrupt)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A file's name need not be UTF-8.
    if sys.stderr.isatty():
        NOTICE.watchers.append(CompileCounter())
    name, *arguments = sys.argv[1:] or ["--help"]
    if name == "--version":
        from importlib.metadata import version

        return print(f"avatar {version('avatar')}")
    if name not in COMMANDS:
        _overview()([name], prog_name="avatar")
    try:
        _load(name)(arguments, prog_name=f"avatar {name}")
    except (AvatarError, OSError) as error:
        sys.exit(f"avatar {name}: {error}")
    except MemoryError:
        sys.exit(f"avatar {name}: ran out of memory; give it a shorter recording, or fewer at a time")
    except KeyboardInterrupt:  # Typer catches it only once the command has loaded
        sys.exit(130)


def _load(name: str) -> typer.Typer:
    """Imports make no garbage, and looking for some would take a tenth of their time."""
    with uncollected():
        return import_module(f"avatar.cli.{name}").app


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Unwind, which clears unfinished output away. Inside LLVM that would crash, so try again shortly."""
    if not any("llvmlite" in caller.f_code.co_filename for caller, _ in walk_stack(frame)):
        raise KeyboardInterrupt
    retry = Timer(0.01, os.kill, (os.getpid(), number))
    retry.daemon = True
    retry.start()


def _overview() -> typer.Typer:
    app = typer.Typer(add_completion=False, help="An upper body with natural elbows, from head and hands.")
    for name, summary in COMMANDS.items():
        app.command(name, help=summary)(lambda: None)
    return app
