"""The usual joint limits, fitted to the same samples as ours. Each has `contains` and `correct`."""

import warnings

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.limits.surface import Cloud

ORDERS = ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")


def euler_angles(rotations, order):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # gimbal lock
        return rotations.as_euler(order)


class EulerBox:
    """Bounds on three angles about the samples' mean, in the order of axes that gives the smallest box."""

    def __init__(self, samples, tail=0.0005, orders=ORDERS):
        self.centre = Rotation.from_quat(samples).mean()
        boxes = {
            order: np.quantile(self._angles(samples, order), [tail, 1 - tail], axis=0) for order in orders
        }
        self.order = min(boxes, key=lambda order: self._volume(*boxes[order]))
        self.low, self.high = boxes[self.order]

    def contains(self, q):
        return self.overshoot(q) <= 0

    def correct(self, q):
        angles = self._angles(q, self.order).clip(self.low, self.high)
        return (self.centre * Rotation.from_euler(self.order, angles)).as_quat()

    def overshoot(self, q):
        angles = self._angles(q, self.order)
        return np.maximum(self.low - angles, angles - self.high).max(axis=1)

    def volume(self, margin=0.0):
        return self._volume(self.low - margin, self.high + margin)

    def _angles(self, q, order):
        return euler_angles(self.centre.inv() * Rotation.from_quat(q), order)

    @staticmethod
    def _volume(low, high):
        first, _, third = np.minimum(high - low, 2 * np.pi)
        middle = np.sin(min(high[1], np.pi / 2)) - np.sin(max(low[1], -np.pi / 2))
        return first * middle * third / (8 * np.pi**2)


def box_volume_accepting(samples, frames, share):
    """The smallest box learnt from `samples` that accepts a `share` of `frames`, at any order and margin."""
    boxes = [EulerBox(samples, tail, [order]) for order in ORDERS for tail in (0.0005, 0.005)]
    return min(box.volume(np.quantile(box.overshoot(frames), share)) for box in boxes)


class SwingTwistEllipse:
    """An ellipse round the swings and an interval round the twists. It is told the twist's axis, x."""

    def __init__(self, samples, tail=0.0005):
        self.centre = Rotation.from_quat(samples).mean()
        swing, twist = self._split(samples)
        self.middle, self.twists = swing.mean(axis=0), np.quantile(twist, [tail, 1 - tail])
        self.shape = np.linalg.inv(np.linalg.cholesky(np.cov(swing.T))).T
        self.shape /= np.quantile(self._size(swing), 1 - 2 * tail)

    def contains(self, q):
        swing, twist = self._split(q)
        return (self._size(swing) <= 1) & (twist == twist.clip(*self.twists))

    def correct(self, q):
        swing, twist = self._split(q)
        swing = self.middle + (swing - self.middle) / np.maximum(self._size(swing), 1)[:, None]
        swings = Rotation.from_rotvec(np.column_stack([0 * twist, swing]))
        return (
            self.centre * swings * Rotation.from_rotvec(np.outer(twist.clip(*self.twists), (1, 0, 0)))
        ).as_quat()

    def _size(self, swing):
        return np.linalg.norm((swing - self.middle) @ self.shape, axis=1)

    def _split(self, q):
        rotations = self.centre.inv() * Rotation.from_quat(q)
        x, _, _, w = rotations.as_quat(canonical=True).T
        twist = 2 * np.arctan2(x, w)
        return (rotations * Rotation.from_rotvec(np.outer(-twist, (1, 0, 0)))).as_rotvec()[:, 1:], twist


class NearestSample:
    """Valid near a sample, and otherwise the nearest one. Near is the widest 0.5% of their gaps."""

    def __init__(self, samples):
        self.cloud = Cloud(samples)
        self.near = np.quantile(self.cloud.nearest(samples, 2)[0][:, 1], 0.995)

    def contains(self, q):
        return self.cloud.nearest(q)[0] <= self.near

    def correct(self, q):
        angles, rows = self.cloud.nearest(q)
        return np.where((angles <= self.near)[:, None], q, self.cloud.points[rows])
