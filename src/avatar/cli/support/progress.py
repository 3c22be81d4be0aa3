"""What long work shows on a terminal. Elsewhere it shows nothing. Rich is loaded only when needed."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn

_Item = TypeVar("_Item")


def bars(*columns: "str | ProgressColumn") -> "Progress":
    """Bars that clear themselves, for work that reports its own steps. Print through their `console`."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    hidden = not sys.stderr.isatty()
    return Progress(*columns, console=console, transient=True, disable=hidden, redirect_stdout=False)


def progress(items: Sequence[_Item], description: str) -> Iterable[_Item]:
    """`items`, with a bar that clears itself."""
    if not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, console=Console(stderr=True), transient=True)


@contextmanager
def working(description: str) -> Iterator[None]:
    """A spinner and a clock, for a step whose length is not known."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.progress import SpinnerColumn, TimeElapsedColumn

    with bars(SpinnerColumn(), description, TimeElapsedColumn()) as spinner:
        spinner.add_task(description)
        yield
