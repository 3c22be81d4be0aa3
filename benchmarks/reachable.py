"""Which of a recording's targets an arm can reach at its speed, judged without the controller.

A swarm of postures, in every branch of the IK and at every swivel, tries to stay exactly on the target.
One that cannot is replaced: by a copy of a survivor that then goes its own way, or by a fresh start.
"""

import math

import numba
import numpy as np

from avatar.core.recording import TAKE_GAP
from avatar.geometry.poses import compose, invert
from avatar.kinematics.least_squares import GOAL, LOWER, UPPER, minimise, new_springs
from avatar.kinematics.motion import forward
from avatar.robots.collision.clearance import measure_gaps

SWARM, FRESH = 24, 6
EXACT = 1e-4  # m, and ten times as many radians


def time_on_target(motion, index):
    """For each frame, the longest that any motion of the arm can have been on its target, in seconds.

    That motion keeps to the joints' ranges and speeds, with any acceleration, and stays clear of the table,
    the body and the other arm. NaN if no posture does. Of `motion.q`, only the other arm's place counts.
    """
    robot, arm, columns = motion.robot, motion.robot.arms[index], motion.robot.columns[index]
    own = [robot.chain.index(joint.child) for joint in robot.chain.moving[columns]]
    links, chain = np.r_[robot.capsules["link"], 0], robot.chain.chain(arm.tip)
    pairs = robot.pairs[np.isin(links[robot.pairs["a"]], own) | np.isin(links[robot.pairs["b"]], own)]
    goals = np.zeros(1, GOAL)
    goals["link"], goals["weight"], goals["turn_weight"] = chain.index(arm.tip), 1.0, 0.01
    tips = compose(motion.aims[:, index], invert(arm.hand))
    room = robot.chain.table, robot.capsules, pairs, robot.profile.clearance, motion.q.copy(), columns.start
    steps, speed = np.diff(motion.time, prepend=-np.inf), robot.limits[2, columns]
    return _swarm(chain.table, goals, new_springs(chain), np.array(chain.span), speed, tips, steps, room)


@numba.njit
def _swarm(table, goals, springs, span, speed, tips, steps, room):
    np.random.seed(0)
    q, ages, longest = np.zeros((SWARM, len(speed))), np.full(SWARM, -1.0), np.full(len(tips), np.nan)
    box, poses = springs.copy(), np.zeros((len(table), 7))
    poses[0, 6] = 1.0
    for row, dt in enumerate(steps):
        last_q, last_ages, fresh = q.copy(), ages.copy(), 0
        alive, ages[:] = np.flatnonzero((ages >= 0) & (dt <= TAKE_GAP)), -1.0
        goals[0]["target"][:] = tips[row]
        for one in range(0 if math.isnan(tips[row, 0]) else SWARM):
            survives = (alive == one).any()
            if survives or (len(alive) and one % 2):
                parent = one if survives else np.random.choice(alive)
                box[LOWER] = np.maximum(springs[LOWER], last_q[parent] - speed * dt)
                box[UPPER] = np.minimum(springs[UPPER], last_q[parent] + speed * dt)
                q[one], age = last_q[one] if survives else _between(box), last_ages[parent] + dt
            elif fresh < FRESH:
                box[:], q[one], age, fresh = springs, _between(span), 0.0, fresh + 1
            else:
                continue
            cost = minimise(table, goals, box, q[one], poses, EXACT**2, 0.05, 30)[0]
            if cost <= EXACT**2 and _clear(room, row, q[one]):
                ages[one] = age
        if ages.max() >= 0:
            longest[row] = ages.max()
    return longest


@numba.njit
def _between(bounds):
    return bounds[LOWER] + np.random.random(bounds.shape[1]) * (bounds[UPPER] - bounds[LOWER])


@numba.njit
def _clear(room, row, q):
    table, capsules, pairs, clearance, all_q, first = room
    poses, gaps = np.zeros((len(table), 7)), np.empty(len(pairs))
    all_q[row, first : first + len(q)], poses[0, 6] = q, 1.0
    forward(table, all_q[row], poses)
    measure_gaps(capsules, pairs, poses, np.empty((len(capsules), 6)), gaps)
    return gaps.min() >= clearance
