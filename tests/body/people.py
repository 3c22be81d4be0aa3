"""Simulated people who follow the calibration guide imperfectly.

Nothing here is shared with the fit. The arm is a chain of rotations, and the collar bone turns about the
breastbone by a curve of each person's own, which lags behind the arm.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from avatar.body.calibration.guide import GET_READY, STEPS
from avatar.core.recording import Recording, empty_frames
from avatar.core.roles import ROLES
from avatar.core.user import User
from avatar.geometry.poses import compose, invert, pose

RATE = 60
NO_CHEST = ("head", "left_hand", "right_hand")
FOUR = (*NO_CHEST, "chest")
TRAINING = ("head", "chest", "right_elbow", "right_hand")
SIX = ROLES[:6]


@dataclass
class Session:
    truth: User
    parts: Recording  # the body's parts, in a world that the person faces along
    raw: Recording


def _turn(axis, degrees):
    return Rotation.from_rotvec(np.multiply.outer(degrees, np.eye(3)["xyz".index(axis)]), degrees=True)


def _wander(random, count, size, seconds, width=3):
    """Smooth noise of RMS `size` on each axis."""
    noise = gaussian_filter1d(random.normal(size=(count, width)), seconds * RATE, axis=0)
    return size * noise / noise.std(axis=0)


def _arm_angles(name, t, vigour):
    """A left arm's degrees: azimuth from sideways, elevation, twist, elbow, deviation and flexion."""
    circle = 2 * np.pi * t * vigour
    sin, cos = np.sin, np.cos
    return {
        "T-pose": (0, 90, 0, 3, 0, 0),
        "wrists": (0, 8, 0, 90, 18 * cos(circle), 40 * sin(circle)),
        "elbows": (0, 6, 35 * cos(0.6 * circle), 85 + 40 * sin(0.6 * circle), 0, 0),
        "arms": (45 - 45 * cos(0.3 * circle), 48 + 40 * sin(0.3 * circle + 0.6), 0, 5, 0, 0),
    }.get(name, (0, 7, 0, 6, 0, 0))


def _script(random, steps, angles, wrong):
    """Each step's angles, begun late, held `wrong` degrees off, and blended into the next."""
    pieces = []
    for step in steps:
        t = np.arange(round((GET_READY + step.seconds) * RATE)) / RATE
        moving = np.maximum(t - random.uniform(3.0, GET_READY + 0.7), 0)
        columns = np.broadcast_arrays(t, *angles(step.name, moving, random.uniform(0.8, 1.25)))[1:]
        pieces.append(np.column_stack(columns) + random.normal(0, wrong, len(columns)))
    script = np.concatenate(pieces)
    for start in np.cumsum([len(piece) for piece in pieces[:-1]]):
        begin, span = start + random.integers(RATE // 2, RATE), round(1.5 * RATE)
        script[start:begin] = script[start - 1]
        share = (1 - np.cos(np.linspace(0, np.pi, span)))[:, None] / 2
        script[begin : begin + span] = (1 - share) * script[start - 1] + share * script[begin : begin + span]
    return script


def _shoulder(random, upper, rhythm, width):
    """Up to 4 cm of rise and 4 cm of reach with the arm level, and a few millimetres of fidget."""
    raising, reaching, power, slope, sweep = rhythm
    ahead, _, up = gaussian_filter1d(upper, 0.1 * RATE, axis=0)[np.maximum(np.arange(len(upper)) - 6, 0)].T
    lift = np.maximum(np.degrees(np.arccos(np.clip(-up, -1, 1))) - 10, 0) / 80
    fidget = _wander(random, len(upper), 1.0, 1.5)
    rise = slope + raising * lift**power + fidget[:, 0]
    reach = -sweep + reaching * (1.3 * ahead - 0.3) * lift + fidget[:, 1]
    collar = (0, 0.88 * width, 0)
    relaxed = (_turn("z", sweep) * _turn("x", slope)).apply(collar)
    return np.array((0, width, 0)) + (_turn("z", -reach) * _turn("x", rise)).apply(collar) - relaxed


def _left_arm(random, steps, size, rhythm, wrong):
    """The elbow's and the hand's poses in the chest's frame."""
    angles = _script(random, steps, _arm_angles, wrong)
    angles += _wander(random, len(angles), np.array([1.0, 1.0, 1.5, 1.5, 2.0, 2.0]), 0.5, 6)
    azimuth, elevation, twist, flexed, deviation, flexion = angles.T
    hanging = Rotation.from_matrix([[0, -1, 0], [0, 0, 1], [-1, 0, 0]])  # x down the arm, z outwards
    upper = _turn("z", -azimuth) * _turn("x", elevation) * _turn("z", azimuth + twist) * hanging
    lower = upper * _turn("z", -np.abs(flexed))
    hand = lower * _turn("z", deviation) * _turn("y", flexion)
    along = upper.apply((1, 0, 0))
    elbow = _shoulder(random, along, rhythm, size[0]) + size[1] * along
    return pose(elbow, upper.as_quat()), pose(elbow + lower.apply((size[2], 0, 0)), hand.as_quat())


def _head_angles(name, t, vigour):
    swing = np.sin(2 * np.pi * 0.6 * vigour * t) * (name == "head")
    return (40 * swing * (t > 4), 22 * swing * (t <= 4), 0)


def _mount(random):
    """`T_tracker_part`, half the time at the full 10 cm and 45 degrees."""
    shift, axis = (v / np.linalg.norm(v) for v in random.normal(size=(2, 3)))
    far, turned = np.minimum(random.uniform(0, 2, 2), 1)
    return pose(0.1 * far * shift, Rotation.from_rotvec(45 * turned * axis, degrees=True).as_quat())


def session(seed, roles=FOUR, steps=STEPS, height=None, wrong=3.0):
    """A person of 1.5 to 2.0 m whose three lengths are each up to 7% off the usual proportions."""
    random = np.random.default_rng(seed)
    drawn = random.uniform(1.5, 2.0)
    height = height or drawn
    size = np.array(User.from_height(height).size) * random.uniform(0.93, 1.07, 3)
    rhythm = random.uniform((4, 4, 1.0, 0, 0), (15, 15, 2.0, 15, 20))
    left, right = (
        _left_arm(random, steps, size, rhythm * random.uniform(0.85, 1.15, 5), wrong) for _ in "lr"
    )
    count = len(left[0])
    parts = empty_frames(count)
    parts[:, 1] = (0, 0, 0, 0, 0, 0, 1)
    parts[:, 4], parts[:, 2] = left
    parts[:, 5], parts[:, 3] = np.array(right) * (1, -1, 1, -1, 1, -1, 1)
    scale = (size[1] + size[2]) / 0.554
    look = Rotation.from_euler("ZYX", _script(random, steps, _head_angles, wrong), degrees=True)
    neck = scale * np.array((-0.005, 0, 0.145)) + _wander(random, count, 0.003, 2.0)
    parts[:, 0] = pose(neck + look.apply(scale * np.array((0.09, 0, 0.06))), look.as_quat())

    sway = Rotation.from_rotvec(_wander(random, count, np.array([0.2, 0.3, 1.0]), 1.0), degrees=True)
    parts = compose(pose(sway.apply((0, 0, 0.815 * height)), sway.as_quat())[:, None], parts)
    world = pose(random.uniform(-2, 2, 3), _turn("z", random.uniform(-180, 180)).as_quat())
    offsets = {role: tuple(_mount(random)) for role in SIX}
    raw = empty_frames(count)
    for role in roles:
        jitter = Rotation.from_rotvec(random.normal(0, 0.2, (count, 3)), degrees=True).as_quat()
        noise = pose(random.normal(0, 0.001, (count, 3)), jitter)
        worn = compose(parts[:, ROLES.index(role)], invert(offsets[role]))
        raw[:, ROLES.index(role)] = compose(invert(world), compose(worn, noise))
    time = np.arange(count) / RATE
    truth = User(*size, offsets={role: offsets[role] for role in roles}, world=tuple(world))
    return Session(truth, Recording(time, parts), Recording(time, raw))


def errors(truth, found):
    """Metres for the three lengths, and for each kind of tracker's worst offset; degrees for turns."""
    result = dict(zip(("shoulder", "upper arm", "forearm"), np.subtract(found.size, truth.size), strict=True))
    for role, offset in truth.offsets.items():
        difference = compose(invert(offset), found.offsets[role])
        part = role.split("_")[-1].replace("hand", "wrist")
        result[part] = max(result.get(part, 0), np.linalg.norm(difference[:3]))
        if part == "wrist":
            turn = np.degrees(Rotation.from_quat(difference[3:]).magnitude())
            result["hand angle"] = max(result.get("hand angle", 0), turn)
    heading = compose(found.world, invert(truth.world))
    result["heading"] = np.degrees(Rotation.from_quat(heading[3:]).magnitude())
    return result
