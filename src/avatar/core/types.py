"""The types that signatures everywhere use."""

import os

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
PathName = str | os.PathLike[str]
