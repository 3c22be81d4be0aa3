"""What long work shows on a terminal. Elsewhere it shows nothing. Rich is loaded only when needed."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn, TaskID

_Item = TypeVar("_Item")
_shown: list["Progress"] = []


@contextmanager
def bars(*columns: "str | ProgressColumn") -> Iterator["Progress"]:
    """Bars that clear themselves, for work that reports its own steps. Print through their `console`."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    hidden = not sys.stderr.isatty()
    with Progress(*columns, console=console, transient=True, disable=hidden, redirect_stdout=False) as shown:
        _shown.append(shown)
        try:
            yield shown
        finally:
            _shown.remove(shown)


def progress(items: Sequence[_Item], description: str) -> Iterable[_Item]:
    """`items`, with a bar that clears itself."""
    if not sys.stderr.isatty():
        yield from items
        return
    with bars() as bar:
        yield from bar.track(items, description=description)


@contextmanager
def working(description: str) -> Iterator[None]:
    """A spinner and a clock, for a step whose length is not known."""
    if not sys.stderr.isatty():
        yield
        return
    with _spinners() as spinners:
        spinners.add_task(description)
        yield


class CompileCounter:
    """A watcher of `first_run.NOTICE`. It adds a row to the bars on show, or has one of its own."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._row: tuple[Progress, TaskID] | None = None

    def __call__(self, done: int, busy: bool) -> None:
        """Show that `done` functions are compiled, for as long as the compiler is `busy`."""
        if not self._row and (_shown or sys.stderr is sys.__stderr__):  # Or some other display has taken it.
            shown = _shown[-1] if _shown else self._stack.enter_context(_spinners())
            self._row = shown, shown.add_task("Compiling", total=None)
            self._stack.callback(shown.remove_task, self._row[1])
        if self._row and busy:
            self._row[0].update(self._row[1], description=f"Compiling function {done + 1}")
        else:
            self._stack.close()
            self._row = None


@contextmanager
def _spinners() -> Iterator["Progress"]:
    from rich.progress import SpinnerColumn, TimeElapsedColumn

    with bars(SpinnerColumn(), "{task.description}", TimeElapsedColumn()) as spinners:
        yield spinners
