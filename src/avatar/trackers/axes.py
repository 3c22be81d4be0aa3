"""Other people's axes to ours. Each function relabels both the world's axes and the sensor's."""

from collections.abc import Callable

Pose = tuple[float, ...]
"""`x y z qx qy qz qw`."""


def from_ros(x: float, y: float, z: float, qx: float, qy: float, qz: float, qw: float) -> Pose:
    """From x forward, y left, z up: no change."""
    return (x, y, z, qx, qy, qz, qw)


def from_z_down(x: float, y: float, z: float, qx: float, qy: float, qz: float, qw: float) -> Pose:
    """From x forward, y right, z down: Polhemus and Ascension."""
    return (x, -y, -z, qx, -qy, -qz, qw)


def from_y_up(x: float, y: float, z: float, qx: float, qy: float, qz: float, qw: float) -> Pose:
    """From x right, y up, z back: OpenVR, OpenXR, WebXR and Motive."""
    return (-z, -x, y, -qz, -qx, qy, qw)


def from_unity(x: float, y: float, z: float, qx: float, qy: float, qz: float, qw: float) -> Pose:
    """From the left-handed x right, y up, z forward: Unity and VMC."""
    return (z, -x, y, -qz, qx, -qy, qw)


AXES: dict[str, Callable[..., Pose]] = {
    "ros": from_ros,
    "z_down": from_z_down,
    "y_up": from_y_up,
    "unity": from_unity,
}
