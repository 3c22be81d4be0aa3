"""The limits of position, speed, acceleration and jerk that every command keeps to."""

from collections.abc import Sequence

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.kinematics.tree import Tree
from avatar.robots.model.profile import Numbers, Profile

LOWER, UPPER, SPEED, ACCELERATION, JERK = range(5)
"""The rows of `Robot.limits`, an array `(5, joints)`, in rad, rad/s, rad/s² and rad/s³."""

_UNSTATED_SPEED = 3.0  # rad/s: about that of a collaborative arm
_TIME_TO_SPEED = 0.1  # s to full speed, since descriptions state no acceleration
_MOST_ACCELERATION = 100.0  # rad/s², for motors whose stated speed is that without a load
_TIME_TO_ACCELERATION = 0.02  # s to full acceleration. A command trails its goal by as much.


def joint_limits(chain: Tree, arms: Sequence[slice], profile: Profile) -> Array:
    """`(5, joints)` for `chain`, in which `arms` are each arm's columns."""

    def stated(key: str, values: Numbers, default: Array) -> Array:
        if len(values) in (1, len(default)):
            return np.resize(values, len(default))
        for arm in arms if values else ():
            if len(values) != len(default[arm]):
                raise AvatarError(f"{key} needs one value, or one for each of {', '.join(chain.joints)}")
            default[arm] = values
        return default

    usual = np.where(np.isinf(chain.speed), _UNSTATED_SPEED, chain.speed)
    speed = np.minimum(chain.speed, stated("speed", profile.speed, usual))
    usual = np.minimum(speed / _TIME_TO_SPEED, _MOST_ACCELERATION)
    acceleration = stated("acceleration", profile.acceleration, usual)
    jerk = stated("jerk", profile.jerk, acceleration / _TIME_TO_ACCELERATION)
    return np.array([chain.lower, chain.upper, speed, acceleration, jerk])
