"""What an intent holds."""

import numpy as np
from numpy.typing import NDArray

TRACKED, LOST, OUT_OF_REACH = range(3)
INTENT = np.dtype(
    [
        ("tracking", "i8"),  # one of the above
        ("motion", "f8", 7),  # the sum of all meant motion; only its changes matter
        ("pose", "f8", 7),  # a hand from its relaxed shoulder, the head on the chest, the chest as it faces
        ("bend", "f8", 3),  # the way that the elbow points; shorter than 1 as the arm straightens
        ("swivel", "f8"),  # the same as an angle about the arm, from elbow down, without wrapping
        ("usual_swivel", "f8"),  # what the arm's direction alone would give, less a constant
        ("speed", "f8"),  # m/s of meant motion
        ("left_behind", "?"),  # whether the body or the head moves without the hand, and so drags the elbow
        ("leaps", "i8"),  # how often the hand has turned up somewhere else after a loss or a jump
    ]
)
"""One row for each of the roles before `ELBOW`. Axes are the chest's, or those of `Operator.facing`."""

Intents = NDArray[np.void]
