"""What the 2002 network takes and gives, from and to arm space.

Its torso frame has X out of the chest, Y up and Z towards the left shoulder. Angles are in radians.
"""

import math

from avatar.body.arm_space import Size, relaxed_shoulder
from avatar.core.jit import kernel
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec

INPUTS, OUTPUTS = 6, 2


@kernel
def inputs(wrist: Vec, R_chest_hand: Quat, size: Size) -> tuple[float, float, float, float, float, float]:
    """The hand's X, Y and Z as shares of the reach from the back, then its roll, pitch and yaw (`sxyz`)."""
    x, y, z = vec.scale(wrist, 1.0 / (size[0] + size[1] + size[2]))
    fingers, up = quat.rotate(R_chest_hand, vec.X), quat.unrotate(R_chest_hand, vec.Z)
    pitch = math.atan2(-fingers[2], math.hypot(fingers[0], fingers[1]))
    return x, z, y, math.atan2(up[1], up[2]), pitch, math.atan2(fingers[1], fingers[0])


@kernel
def pitch_and_yaw(v: Vec) -> tuple[float, float]:
    """The angle of `v` from straight down, and its heading from X towards the right, from -90 to 270 degrees.

    With the vector from the back to the elbow, these are the network's outputs. Measured from Z, as for
    the vector from the shoulder, the yaw is a quarter turn more.
    """
    return math.atan2(math.hypot(v[0], v[1]), -v[2]), math.atan2(-v[0], -v[1]) + 0.5 * math.pi


@kernel
def direction(pitch: float, yaw: float) -> Vec:
    """The unit vector with this `pitch_and_yaw`."""
    return (math.sin(pitch) * math.cos(yaw), -math.sin(pitch) * math.sin(yaw), -math.cos(pitch))


@kernel
def elbow_from_back(pitch: float, yaw: float, size: Size) -> Vec:
    """The point in this direction from the back that is an upper arm's length from the shoulder."""
    ray, shoulder = direction(pitch, yaw), relaxed_shoulder(size)
    foot = vec.dot(ray, shoulder)
    return vec.scale(ray, foot + math.sqrt(max(foot * foot + size[1] ** 2 - size[0] ** 2, 0.0)))
