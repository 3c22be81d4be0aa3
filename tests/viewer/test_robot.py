import time

import numpy as np

from avatar.core.user import User
from avatar.geometry.poses import invert, transform
from avatar.kinematics.ik import SOLVERS
from avatar.scene.layout import Layout
from avatar.trackers.rig import open_rig
from avatar.trackers.simulated import rest_frame, simulate
from avatar.viewer.displays.robot import RobotDisplay
from avatar.viewer.displays.solvers import show_solvers
from avatar.viewer.sources import Live, Recorded
from avatar.viewer.stage import SCENERY, Stage, pose_of
from avatar.viewer.state import AvatarState
from tests.robots.bench import robot_named
from tests.trackers.senders import exchange, page_socket, webxr_message


def beside_a_robot(stage, source):
    state = AvatarState(source, Layout(), User.from_height(), None, "rule")
    stage.every_frame(state.step)
    return state, RobotDisplay(stage, state, robot_named("demo"))


def test_the_drawn_robot_follows_the_avatar_until_it_is_disengaged_whoever_the_person_becomes():
    with Stage("robot", port=0) as stage:
        state, display = beside_a_robot(stage, Recorded(stage, simulate(duration=12.0, rate=60.0)))
        robot, tools, aims = robot_named("demo"), [], []
        last = robot.chain.moving[-1].child
        tool = transform(invert(robot.chain.pose(robot.home, last)), robot.hands(robot.home)[0, :3])
        for row in range(700):
            if row in (440, 500):
                state.source.timeline.play(row == 500)
            if row == 500:
                display.engage(False)
            if row == 600:
                state.configure(User.from_height(1.5))
            stage.tick(row / 60)
            tools.append(transform(pose_of(display.figure.links[last]), tool))
            aims.append(display.balls[0].position.copy())
        assert display.figure.links[last].name.startswith(SCENERY)  # so walking leaves it behind
    assert np.linalg.norm(tools[499] - aims[499]) < 1e-3  # after a second of keeping still
    assert np.ptp(tools[250:500], axis=0).max() > 0.1
    assert np.ptp(tools[560:], axis=0).max() == 0


def test_a_headsets_buttons_drive_the_robot_and_do_not_walk():
    frame, shown = rest_frame(User.from_height()), {}
    with (
        Stage("robot", port=0) as stage,
        open_rig("webxr", 0) as rig,
        page_socket(rig.devices["webxr"].driver.server.port) as page,
    ):
        state, _ = beside_a_robot(stage, Live(stage, rig))

        def hold(trigger=0, grip=0, thumb=0):
            for _ in range(25):
                exchange(page, webxr_message(time.monotonic(), frame, (0, 0, 0, trigger, grip, thumb)), shown)
                time.sleep(0.01)
                stage.tick(time.monotonic())
            return shown["status"]

        hold()  # compiles
        assert hold().startswith("disengaged")
        assert not hold(thumb=1).startswith("disengaged")
        assert "clutched" in hold(grip=1)
        hold(trigger=1)
        assert shown["engaged"]
        assert not state.scene.T_scene_world[:2].any()
        state.configure(User.from_height(1.5))
        assert hold() == hold() == "disengaged: the calibration changed"


def test_every_solver_that_fits_chases_the_target():
    with Stage("solvers", port=0) as stage:
        copies = show_solvers(stage, robot_named("demo"))
        for now in np.arange(20) / 20:
            stage.tick(now)
    tips = [robot_named("demo").chain.pose(copy.q, "tool")[:3] for copy in copies]
    assert len(tips) == len(SOLVERS)
    assert np.ptp(tips, axis=0).max() < 3e-4
    assert np.abs(copies[0].q - robot_named("demo").home).max() > 0.2
