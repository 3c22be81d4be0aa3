"""The newest transforms of a TF tree, and where they put a frame."""

from functools import reduce

import numpy as np

from avatar.core.types import Array
from avatar.geometry.poses import IDENTITY, compose, invert

_DEEPEST = 64  # a tree with a loop in it must not hang us


class FrameTree:
    """Frames by name, each placed in its parent."""

    def __init__(self) -> None:
        self._links: dict[str, tuple[str, Array]] = {}
        self._fixed: set[str] = set()

    def place(self, child: str, parent: str, T_parent_child: Array, fixed: bool = False) -> None:
        """Add or move a frame."""
        self._links[child] = (parent, T_parent_child)
        if fixed:
            self._fixed.add(child)

    def carrier(self, frame: str) -> str:
        """The nearest frame at or above `frame` that moves. News of that one is news of `frame`."""
        return next((name for name in self.chain(frame) if name not in self._fixed), frame)

    def chain(self, frame: str) -> list[str]:
        """`frame`, its parent and so on, up to the root."""
        chain = [frame]
        while chain[-1] in self._links and len(chain) < _DEEPEST:
            chain.append(self._links[chain[-1]][0])
        return chain

    def find(self, frame: str, base: str = "") -> Array | None:
        """`T_base_frame`, or None if they are not joined. With no `base`, the root is meant."""
        ups = self.chain(frame)
        downs = self.chain(base or ups[-1])
        common = next((name for name in ups if name in downs), None)
        if common is None:
            return None
        T_common_frame = self._along(ups[: ups.index(common)])
        if common == downs[0]:
            return T_common_frame
        return compose(invert(self._along(downs[: downs.index(common)])), T_common_frame)

    def _along(self, frames: list[str]) -> Array:
        poses = [self._links[frame][1] for frame in reversed(frames)]
        return reduce(compose, poses) if poses else np.array(IDENTITY)
