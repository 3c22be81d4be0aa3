"""Rotations, poses, swing and twist.

`vector` and `quaternion` work on tuples, which cost nothing inside a kernel. `poses` applies them
to arrays of any leading shape.
"""

Vec = tuple[float, float, float]
Quat = tuple[float, float, float, float]
"""A unit quaternion, `x y z w`."""
