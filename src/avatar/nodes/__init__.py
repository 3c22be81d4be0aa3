"""ROS. Each module here is an executable that only converts messages."""

import os
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

MEMORY_VARIABLE = "AVATAR_MEMORY"
"""Names the folder in which nodes keep what must outlast a restart."""


def main() -> None:
    """Run the node that this executable is named for. Ctrl-C is quiet even while that is being imported."""
    exit_on_stop_signal()
    name = Path(sys.argv[0]).stem
    try:
        node = import_module(f"{__name__}.{name}")
    except ModuleNotFoundError as error:
        sys.exit(f"{name} needs {error.name}. {_how_to_install(error.name or '')}")
    node.main()


def _how_to_install(module: str) -> str:
    if module.startswith(("rcl", "builtin_interfaces")) or "_msgs" in module or "_srvs" in module:
        distro = os.environ.get("ROS_DISTRO", "jazzy")
        return f"Run: sudo apt install ros-{distro}-ros-base && source /opt/ros/{distro}/setup.bash"
    return f"From the workspace, run: {sys.executable} -m pip install ./src/avatar"


def on_stop_signal(action: Callable[[], object]) -> None:
    """Call `action` on SIGINT and on SIGTERM."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: action())


def exit_on_stop_signal() -> None:
    """For a node that is starting. An exception would not do: Numba's compiler can swallow it."""
    on_stop_signal(lambda: os._exit(0))
