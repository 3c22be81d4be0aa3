"""A scripted operator at a `Teleop`, with a log of what the robot was told."""

from functools import cache

import numpy as np

from avatar.core.recording import empty_frames
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, SHOULDER
from avatar.core.user import User
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import IDENTITY, pose, transform
from avatar.robots import Teleop, load_robot
from avatar.robots.collision import contacts
from tests.kinematics.robots import description

USER = User(0.18, 0.3, 0.26)
DT = 0.01
FORWARD = (0.38, 0.0, -0.1)


@cache
def robot_named(name, mapping=None):
    if name == "xarm7":
        return load_robot(description(name), tip="link_eef", mapping=mapping)
    return load_robot(name, None if name == "demo" else description(name), mapping=mapping)


def frame(hand=FORWARD, swivel=0.7, roll=0.0):
    """Both arms, mirrored. `hand` is the right wrist from its shoulder. `swivel` 0 is elbow down."""
    out, line = empty_frames(), vec.unit(tuple(map(float, hand)))
    out[CHEST], out[HEAD] = pose((0, 0, 1.4)), pose((0.08, 0, 1.62))
    bend = quat.rotate(quat.about(line, -swivel), vec.perpendicular(line, (0.0, 0.0, -1.0)))
    for side, sign in enumerate((-1.0, 1.0)):
        shoulder, flip = np.array([0, -sign * USER.shoulder, 1.4]), np.array([1, sign, 1])
        out[SHOULDER + side] = pose(shoulder)
        out[HAND + side] = pose(shoulder + flip * hand, quat.about(vec.X, sign * (roll + 0.8)))
        out[ELBOW + side] = pose(
            shoulder + flip * (0.5 * np.array(hand) + 0.15 * np.array(bend)), IDENTITY[3:]
        )
    return out


def eased(start, end, seconds):
    """Values from `start` to `end`, one for each step, at rest at both ends."""
    share = (1 - np.cos(np.linspace(0, np.pi, round(seconds / DT)))) / 2
    return np.add(start, np.multiply.outer(share, np.subtract(end, start)))


class Bench:
    """The robot is perfect, unless it is given a `simulation`."""

    def __init__(self, robot="demo", start=None, simulation=None, **options):
        self.robot = robot_named(robot) if isinstance(robot, str) else robot
        self.teleop, self.simulation, self.now = Teleop(self.robot, USER, **options), simulation, 100.0
        self.q = self.robot.home if start is None else np.array(start, float)
        self.log, self.sent = [self.q], 0

    def engaged(self, first=None, seconds=8.0):
        """Engage, and wait for the ramp to `first`."""
        first = frame() if first is None else first
        self.run([first])
        self.teleop.engage(self.now)
        self.hold(first, seconds)
        return self

    def hold(self, still, seconds):
        return self.run([still] * round(seconds / DT))

    def run(self, frames, tracked=None, state=True):
        """Step once for each frame, which is None for silence. Gives the commands in force."""
        first = len(self.log)
        for each in frames:
            self.now += DT
            if each is not None:
                self.teleop.observe(self.now, each, np.ones(8, bool) if tracked is None else tracked)
            if state:
                self.teleop.measure(self.now, self.simulation.positions if self.simulation else self.q)
            if (command := self.teleop.step(self.now)) is not None:
                self.q, self.sent = command, self.sent + 1
            if self.simulation:
                self.simulation.command(dict(zip(self.robot.joints, self.q, strict=True)))
                self.simulation.advance(DT)
            self.log.append(self.q)
        return np.array(self.log[first:])

    def miss(self):
        return np.linalg.norm(self.robot.hands(self.q)[:, :3] - self.teleop.aims[:, :3], axis=1).max()

    def assert_safe(self):
        assert_within_limits(self.robot, np.arange(len(self.log)) * DT, np.array(self.log))


def assert_within_limits(robot, time, q):
    """By divided differences, which are means of the derivatives at any spacing."""
    lower, upper, *rates = robot.limits
    assert ((np.minimum(lower, q[0]) - 1e-12 <= q) & (q <= np.maximum(upper, q[0]) + 1e-12)).all()
    for order, most in enumerate(rates, 1):
        q = order * np.diff(q, axis=0) / (time[order:] - time[:-order])[:, None]
        assert (np.abs(q) <= most).all()


def least_gap(robot, q):
    obstacles = robot.obstacles()
    return min(contacts.least_gap(obstacles, poses, 1.0) for poses in robot.chain.poses(q))


def travel(points):
    """How far points `(N, ..., 3)` get from where they began."""
    return np.linalg.norm(points[..., :3] - points[0, ..., :3], axis=-1).max()


def turn(poses):
    """How far poses `(N, ..., 7)` turn from how they began, in degrees."""
    return np.degrees(2 * np.arccos(np.abs((poses[..., 3:] * poses[0, ..., 3:]).sum(-1)).clip(max=1).min()))


def top_speed(q):
    return np.abs(np.diff(q, axis=0)).max() / DT


def wrists(robot, q, arm=0):
    return transform(robot.chain.pose(q, robot.arms[arm].tip), robot.arms[arm].wrist)
