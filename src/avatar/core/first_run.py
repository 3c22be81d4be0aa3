"""What is said while kernels compile. It does not import Numba, so a command can watch at no cost."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Notice:
    """Explains the pause in one line, once.

    Attributes:
        watchers: Each is told how many functions are done so far, and whether the pause goes on.
    """

    watchers: list[Callable[[int, bool], None]] = field(default_factory=list)
    _done: int = 0
    _open: int = 0

    def begin(self, kept: bool) -> None:
        """A function starts to compile. `kept` says whether its machine code can be stored."""
        if not (self._done or self._open):
            later = (
                "later runs start at once" if kept else "set NUMBA_CACHE_DIR to a writable folder to keep it"
            )
            print(f"avatar: compiling for this machine; {later}.", file=sys.stderr)
        self._open += 1
        self._tell()

    def end(self) -> None:
        """The function that began last is done."""
        self._done, self._open = self._done + 1, self._open - 1
        self._tell()

    def _tell(self) -> None:
        for watcher in self.watchers:
            watcher(self._done, self._open > 0)


NOTICE = Notice()
