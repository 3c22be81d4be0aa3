"""A pause in garbage collection, for work that makes much and keeps most of it."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """What is made meanwhile counts as old, or the next collection would scan it all."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # Whatever the program has frozen itself must stay so.
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()
