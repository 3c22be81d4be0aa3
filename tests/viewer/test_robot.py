import numpy as np

from avatar.kinematics.ik import SOLVERS
from avatar.pipeline import Avatar
from avatar.trackers.simulated import simulate
from avatar.viewer.displays.robot import RobotDisplay
from avatar.viewer.displays.solvers import show_solvers
from avatar.viewer.stage import Stage
from tests.robots.bench import robot_named


def test_the_drawn_robot_follows_the_avatar_until_it_is_disengaged():
    motion, robot = simulate(duration=12.0, rate=60.0).withheld(), robot_named("demo")
    avatar = Avatar(motion.user, method="rule")
    with Stage("robot", port=0) as stage:
        display, wrists, aims = RobotDisplay(stage, motion.user, robot), [], []
        for row in range(len(motion)):
            display.engaged.value = row < 500
            display.update(avatar.step(motion.time[row], motion.frames[row]))
            wrists.append(display.figure.links["wrist"].position.copy())
            aims.append(display.balls[0].position.copy())
        display.remove()
    assert np.median(np.linalg.norm(np.subtract(wrists, aims)[250:500], axis=1)) < 1e-3
    assert np.ptp(wrists[250:500], axis=0).max() > 0.1
    assert np.ptp(wrists[530:], axis=0).max() == 0


def test_every_solver_that_fits_chases_the_target():
    with Stage("solvers", port=0) as stage:
        copies = show_solvers(stage, robot_named("demo"))
        for now in np.arange(20) / 20:
            stage.tick(now)
    tips = [robot_named("demo").chain.pose(copy.q, "tool")[:3] for copy in copies]
    assert len(tips) == len(SOLVERS)
    assert np.ptp(tips, axis=0).max() < 3e-4
    assert np.abs(copies[0].q - robot_named("demo").home).max() > 0.2
