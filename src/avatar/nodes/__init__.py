"""ROS. Each module here is an executable that only converts messages, and so is each plain driver."""

import os
import signal
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

MEMORY_VARIABLE = "AVATAR_MEMORY"
"""Names the folder in which nodes keep what must outlast a restart."""

_PLAIN_DRIVERS = {f"{name}_tracker": name for name in ("fastrak", "flock", "liberty", "openvr", "vmc")}
EXECUTABLES = sorted([*_PLAIN_DRIVERS, *(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))])
"""The nodes' names. `setup.py` reads them, so this module imports only the standard library."""


def main(name: str = "") -> None:
    """Run the node `name`, or the one that this executable is named for. Ctrl-C is quiet from the start."""
    exit_on_stop_signal()
    name = name or Path(sys.argv[0]).stem
    try:
        node = import_module(f"{__name__}.{'support.driver' if name in _PLAIN_DRIVERS else name}")
    except ModuleNotFoundError as error:
        sys.exit(f"{name} needs {error.name}. {_how_to_install(error.name or '')}")
    if name in _PLAIN_DRIVERS:
        node.run_driver(_PLAIN_DRIVERS[name])
    else:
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
