"""What a node would lose by being restarted: live parameter changes, the calibration and so on.

A launch names a private folder in the environment, and removes it at the end. Without one, nothing is kept.
"""

import json
import os
from pathlib import Path
from typing import Any

from rclpy.logging import get_logger

from avatar.core.files.output import writing
from avatar.nodes import MEMORY_VARIABLE


class Memory:
    """One node's values by name, each of them anything that JSON can hold."""

    def __init__(self, node: str) -> None:
        folder = os.environ.get(MEMORY_VARIABLE)
        self._path = Path(folder, f"{node}.json") if folder else None
        self._values = json.loads(self._path.read_text()) if self._path and self._path.exists() else {}

    def recall(self, name: str, default: Any = None) -> Any:
        """The value stored last, by this process or by the one that it replaces."""
        return self._values.get(name, default)

    def store(self, name: str, value: Any) -> None:
        """Keep a value. A full disk is no reason to stop the node."""
        if value == self.recall(name):
            return
        self._values[name] = value
        if self._path:
            try:
                with writing(self._path) as temporary:
                    temporary.write_text(json.dumps(self._values))
            except OSError as error:
                get_logger("avatar").warning(f"A restart would lose recent changes: {error}", once=True)
