"""Whole frames from a source that sends each pose on its own, and marks no frame's end."""

from collections.abc import Hashable
from typing import Generic, TypeVar

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")
_LONGEST = 1000  # items, so that a source that never repeats itself cannot fill the memory


class Cycle(Generic[_Key, _Value]):
    """A cycle ends as soon as it has all that the last one had, or else when something comes again."""

    def __init__(self) -> None:
        self._pending: dict[_Key, _Value] = {}
        self._expected: set[_Key] = set()

    def add(self, items: dict[_Key, _Value]) -> list[dict[_Key, _Value]]:
        """The cycles that these items, which came together, bring to an end."""
        done = [] if self._pending.keys().isdisjoint(items) else self.flush()
        self._pending.update(items)
        if (self._expected and self._pending.keys() >= self._expected) or len(self._pending) > _LONGEST:
            done += self.flush()
        return done

    def flush(self) -> list[dict[_Key, _Value]]:
        """End the cycle in progress, if there is one."""
        cycle, self._pending = self._pending, {}
        if not cycle:
            return []
        self._expected = set(cycle)
        return [cycle]
