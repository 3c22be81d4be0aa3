"""The types and numbers that are used everywhere."""

import os

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
PathName = str | os.PathLike[str]

SMALLEST = 1e-300
"""Added to a divisor that may be zero. It changes no other quotient."""
UNIT_TOLERANCE = 0.1
"""How far from 1 the length of a quaternion that someone typed may be. One decimal is within it."""
