"""Seeded scenes in which an operator does something other than ask the robot to move."""

import numpy as np

from avatar import Avatar
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, invert, pose
from tests.robots.bench import DT, USER, Bench, eased, frame

NOISE = 2e-4  # m


def about_z(angle):
    return pose(orientation=quat.about(vec.Z, float(angle)))


def carried(still, roles, shift, yaw, seconds, pitch=0.0):
    """Frames in which `roles` shift, and turn about the chest, as one."""
    frames, centre = [], pose(still[CHEST, :3])
    for share in eased(0.0, 1.0, seconds):
        turn = quat.multiply(quat.about(vec.Z, share * yaw), quat.about(vec.Y, share * pitch))
        each = still.copy()
        each[roles] = compose(compose(pose(centre[:3] + share * shift, turn), invert(centre)), still[roles])
        frames.append(each)
    return frames


def level(rng, low, high):
    bearing = rng.uniform(-np.pi, np.pi)
    return rng.uniform(low, high) * np.array([np.cos(bearing), np.sin(bearing), 0])


def walks_off(rng, still):
    return carried(still, [HEAD, CHEST], level(rng, 0.5, 3), rng.uniform(-3, 3), rng.uniform(2, 4))


def takes_the_headset_off(rng, still):
    up = carried(still, [HEAD], np.array([0, 0, 0.15]), 0.0, 0.6)
    shift = level(rng, 0.2, 0.5) - (0, 0, rng.uniform(0.4, 0.9))
    return up + carried(up[-1], [HEAD], shift, rng.uniform(-3, 3), rng.uniform(1, 2), rng.uniform(-0.5, 0.5))


def sits_down(rng, still):
    shift = level(rng, 0, 0.3) - (0, 0, rng.uniform(0.3, 0.5))
    return carried(still, slice(None), shift, 0.0, rng.uniform(0.8, 3))


def sits_down_loosely(rng, still):
    """The trunk leans and the hands wobble on the way, as real ones do."""
    frames = np.array(sits_down(rng, still))
    wobble, lean = rng.uniform(-0.01, 0.01, (2, 3)), rng.uniform(0, 0.15)
    for each, share in zip(frames, np.sin(np.linspace(0, np.pi, len(frames))) ** 2, strict=True):
        each[HAND:ELBOW, :3] += share * wobble
        each[[HEAD, CHEST], 3:] = quat.about(vec.Y, float(share * lean))
    return list(frames)


def walks_with_the_controllers(rng, still):
    return carried(still, slice(None), level(rng, 0.5, 3), rng.uniform(-3, 3), rng.uniform(2, 4))


def looks_around(rng, still):
    frames = [still]
    for _ in range(3):
        frames += carried(frames[-1], [HEAD], np.zeros(3), rng.uniform(-0.8, 0.8), rng.uniform(0.4, 1))
    return frames


def keeps_still(rng, still):
    return [still] * round(30 / DT)


def recentres(rng, still):
    """By a little, or by more than the pipeline's guard lets through."""
    size = rng.choice([0.05, 0.3, 1.0])
    return [
        compose(compose(pose(size * rng.uniform(-1, 1, 3)), about_z(3 * size * rng.uniform(-1, 1))), still)
    ]


def flips_a_controller(rng, still):
    flipped = still.copy()
    turn = quat.about(vec.unit(tuple(rng.normal(size=3))), rng.uniform(0.5, np.pi))
    grip = pose((0.08, 0, 0))
    flipped[HAND + 1] = compose(compose(compose(still[HAND + 1], grip), pose(orientation=turn)), invert(grip))
    return [flipped] * rng.integers(1, 4) + [still]


SCENES = [
    walks_off,
    takes_the_headset_off,
    sits_down,
    sits_down_loosely,
    walks_with_the_controllers,
    looks_around,
    keeps_still,
    recentres,
    flips_a_controller,
]


def play(robot, scene, chest, seed):
    """The tools' poses `(N, arms, 7)` through a scene and 2 s beyond it, with the whole pipeline at work."""
    rng, avatar, bench = np.random.default_rng(seed), Avatar(USER), Bench(robot)
    still = frame(rng.uniform((0.25, -0.15, -0.25), (0.4, 0.0, 0.05)))
    place = compose(pose(level(rng, 0, 2)), about_z(rng.uniform(-np.pi, np.pi)))

    def run(frames):
        frames = compose(place, frames)
        frames[..., :3] += rng.normal(0, NOISE, frames[..., :3].shape)
        frames[:, ELBOW:] = np.nan
        if not chest:
            frames[:, CHEST] = np.nan
        poses = avatar.step(bench.now + DT * np.arange(1, len(frames) + 1), frames)
        return [
            bench.run([each], tracked)[0] for each, tracked in zip(poses.frame, poses.tracked, strict=True)
        ]

    run([still] * 50)
    bench.teleop.engage(bench.now)
    for _ in range(12):
        before = run([still] * 100)[-1]
        if all(arm.state in ("following", "blocked") for arm in bench.teleop.arms):
            break
    else:
        raise AssertionError(bench.teleop.status)
    frames = scene(rng, still)
    return robot.hands(np.array([before, *run(frames + frames[-1:] * 200)]))
