"""A tracker on the upper arm of someone whose true joints are known."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from avatar.core.roles import CHEST, ELBOW, HAND, SHOULDER
from avatar.geometry.poses import compose, pose

LAG = 0.25  # the share of the bone's twist that skin and muscle do not follow


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def upper_arms(recording, side, lag=LAG):
    """`T_world_arm` at the elbow: x down the upper arm, and y the way that the forearm bends."""
    shoulder, elbow, wrist = (recording.frames[:, row + side, :3] for row in (SHOULDER, ELBOW, HAND))
    R_world_chest = Rotation.from_quat(recording.frames[:, CHEST, 3:])
    along, forearm = (R_world_chest.inv().apply(unit(bone)) for bone in (elbow - shoulder, wrist - elbow))
    usual = unit(along.mean(axis=0))
    swing = Rotation.from_quat(np.column_stack([np.cross(usual, along), 1 + along @ usual]))
    swing = swing * Rotation.align_vectors([usual], [(1, 0, 0)])[0]
    _, y, z = swing.inv().apply(forearm).T
    # A nearly straight arm hides its twist, so there it is that of the frames around.
    bend = (y + 1j * z) * np.hypot(y, z) ** 2
    bend = bend + 0.05 * gaussian_filter1d(bend, 20)
    twist = np.angle(bend.mean()) + (1 - lag) * np.angle(bend / bend.mean())
    return pose(elbow, (R_world_chest * swing * Rotation.from_rotvec(np.outer(twist, (1, 0, 0)))).as_quat())


def strapped(recording, side, seed, slip=0.01, lost=1 / 3):
    """The head, one hand, and in the elbow's row a controller 8 to 15 cm above the elbow, turned any way.

    It slides by `slip` metres in the course of the recording, and is `lost` in stretches of about 2 s.
    """
    random, count = np.random.default_rng(seed), len(recording)
    around = random.uniform(0, 2 * np.pi)
    place = np.array([-random.uniform(0.08, 0.15), 0.07 * np.cos(around), 0.07 * np.sin(around)])
    places = place + np.outer(np.linspace(0, slip, count), unit(random.normal(size=3)))
    T_arm_tracker = pose(places + random.normal(0, 0.001, (count, 3)), unit(random.normal(size=4)))
    frames = recording.frames.copy()
    frames[:, ELBOW + side] = compose(upper_arms(recording, side), T_arm_tracker)
    hidden = gaussian_filter1d(random.normal(size=count), 0.6 / np.median(np.diff(recording.time)))
    frames[hidden < np.quantile(hidden, lost), ELBOW + side] = np.nan
    frames[:, [CHEST, HAND + 1 - side, ELBOW + 1 - side, SHOULDER, SHOULDER + 1]] = np.nan
    return replace(recording, frames=frames)
