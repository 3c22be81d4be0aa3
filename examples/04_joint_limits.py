"""Learn a joint's range from samples, and bring an impossible orientation back into it."""

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.limits import learn_limit

angles = np.random.default_rng(0).uniform((-20, -40, -60), (20, 40, 60), (5000, 3))
limit = learn_limit(Rotation.from_euler("xyz", angles, degrees=True).as_quat())

too_far = Rotation.from_euler("z", 90, degrees=True).as_quat()
nearest = Rotation.from_quat(limit.correct(too_far)).as_euler("xyz", degrees=True)
print(f"Valid: {limit.contains(too_far)}. The nearest valid yaw is {nearest[2]:.0f} degrees")
