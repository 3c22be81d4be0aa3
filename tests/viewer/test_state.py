import re
import time
from dataclasses import replace

import numpy as np
import pytest

from avatar.body.calibrated import mounting
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.roles import ELBOW, HAND
from avatar.core.user import User
from avatar.geometry.poses import compose, invert
from avatar.pipeline import Avatar
from avatar.scene.layout import Layout
from avatar.trackers.mounting import SENSORS
from avatar.trackers.rig import open_rig
from avatar.trackers.simulated import simulate
from avatar.viewer.page import AvatarPage
from avatar.viewer.sources import Generated, Live, Recorded
from avatar.viewer.stage import Stage
from avatar.viewer.state import AvatarState
from avatar.viewer.timeline import Timeline
from tests.trackers.emulators import Fastrak
from tests.trackers.motion import until

MOTION = simulate(duration=8, rate=60)


@pytest.fixture
def stage():
    with Stage("test", port=0) as stage:
        yield stage


def play(stage, recording=MOTION, method="network"):
    state = AvatarState(Recorded(stage, recording), Layout(), recording.user, None, method)
    stage.every_frame(state.step)
    return state


def run(stage, start, end):
    for now in np.arange(start, end, 0.05):
        stage.tick(now)


@pytest.mark.parametrize("method", ["network", "rule", "correction"])
def test_playback_shows_what_solve_gives_without_the_true_elbows(stage, method):
    state = play(stage, method=method)
    run(stage, 0, 3)
    index = state.source.timeline.index
    assert index == pytest.approx(177, abs=1)
    solved = Avatar(MOTION.user, method=method).solve(MOTION.withheld())
    assert state.poses.joints == pytest.approx(solved.joints[index], abs=1e-6)
    assert np.array_equal(state.true_elbows, MOTION.frames[index, ELBOW : ELBOW + 2, :3])


def test_a_frame_shows_what_solve_gives_however_it_was_reached(stage):
    motion = simulate(duration=40, rate=120)
    motion.frames[4000:4700, HAND] = np.nan  # what the solver then does rests on the seconds before
    motion = replace(motion, user=replace(motion.user, estimated=True))  # and so does the size that it learns
    solved, state = Avatar(motion.user).solve(motion.withheld()), play(stage, motion)
    for index in (4650, 30, 4650, 4799):
        state.source.timeline.step(index - state.source.timeline.index)
        run(stage, 0, 0.15)
        assert state.poses.joints == pytest.approx(solved.joints[index], abs=1e-9)


def test_true_elbows_reach_the_solver_only_when_asked(stage):
    state = play(stage, method="rule")
    errors = []
    for state.fuse in (False, True):
        state.source.timeline.step(150 - state.source.timeline.index)
        state.configure()
        stage.tick(0.0)
        errors.append(np.abs(state.poses.elbows - state.true_elbows).max())
    assert errors[1] < 0.3 * errors[0]


def test_a_recordings_calibration_is_applied_once(stage):
    offset, world = (0.05, 0.0, 0.1, 0.6, 0.0, 0.0, 0.8), (1.0, 2.0, 0.0, 0.0, 0.0, 0.6, 0.8)
    raw = compose(invert(world), MOTION.frames)
    raw[:, HAND] = compose(raw[:, HAND], invert(offset))
    state = play(
        stage, Recording(MOTION.time, raw, replace(MOTION.user, offsets={"left_hand": offset}, world=world))
    )
    run(stage, 0, 1)
    assert state.poses.wrists == pytest.approx(MOTION.frames[state.source.timeline.index, HAND:ELBOW, :3])


def test_keys_take_the_body_over_where_it_is_and_the_timeline_takes_it_back(stage):
    state = play(stage)
    run(stage, 0, 0.3)
    wrists, index = state.poses.wrists, state.source.timeline.index
    for key in "3ee":
        state.press(key)
    run(stage, 0.3, 2)
    assert not state.tracking
    assert state.source.timeline.index == index
    assert state.poses.wrists - wrists == pytest.approx(np.array([(0, 0, 0.04), (0, 0, 0)]), abs=1e-3)
    assert np.isnan(state.true_elbows).all()
    state.source.timeline.step(1)
    stage.tick(2.0)
    assert state.tracking
    assert state.poses.wrists == pytest.approx(MOTION.frames[index + 1, HAND:ELBOW, :3])


def test_a_device_moves_the_avatar_through_its_default_offsets(stage, tmp_path):
    parts = compose((0.4, 0, -1.3, 0, 0, 0, 1), MOTION.frames[200])  # the transmitter is at chest height
    sensors = compose(parts, invert(mounting(SENSORS.applied_to(MOTION.user))[:-1]))
    with (
        Fastrak(tmp_path, np.tile(sensors, (10_000, 1, 1)), rate=60) as device,
        open_rig("fastrak", device.port) as rig,
    ):
        state = AvatarState(Live(stage, rig), Layout(), MOTION.user, None, "network")
        stage.every_frame(state.step)
        until(
            lambda: (
                stage.tick(time.monotonic())
                or np.allclose(state.poses.wrists, parts[HAND:ELBOW, :3], atol=2e-3)
            )
        )
    assert state.scene.T_scene_world[2] == pytest.approx(1.3, abs=0.1)


def test_a_lost_hand_is_shown_as_lost_and_not_as_an_error(stage):
    motion = replace(MOTION, frames=MOTION.frames.copy())
    motion.frames[60:, HAND] = np.nan
    state = AvatarState(Recorded(stage, motion), Layout(), motion.user, None, "network")
    page = AvatarPage(stage, state)
    run(stage, 0, 2)
    assert re.fullmatch(r"L hand lost, R \d+\.\d cm", page.panel.error.value)


def test_a_refused_change_changes_nothing(stage):
    state = play(stage)
    with pytest.raises(AvatarError, match="no such model"):
        state.configure(User.from_height(2.0), "missing.safetensors")
    assert state.user == MOTION.user


def test_a_new_user_resizes_the_motion_and_remakes_the_displays(stage):
    class Probe:
        def __init__(self, _, user):
            self.height, self.poses, self.removed = user.height, None, False
            probes.append(self)

        def update(self, poses):
            self.poses = poses

        def remove(self):
            self.removed = True

    probes, state = [], AvatarState(Generated(stage), Layout(), User.from_height(1.5), None, "rule")
    AvatarPage(stage, state, extras=[Probe])
    stage.tick(0.0)
    state.configure(User.from_height(2.0))
    stage.tick(0.0)
    assert [(round(probe.height, 2), probe.removed) for probe in probes] == [(1.5, True), (2.0, False)]
    assert probes[1].poses.root[2] / probes[0].poses.root[2] == pytest.approx(2.0 / 1.5, rel=1e-3)


@pytest.mark.parametrize(
    ("times", "shown"),
    [([5, 5.25, 5.5, 900, 900.25], [0, 1, 2, 3, 4, 0, 1]), ([3], [0, 0, 0]), ([0, 0, 0.25], [0, 2, 1, 2])],
)
def test_the_timeline_loops_and_skips_pauses(stage, times, shown):
    timeline = Timeline(stage, np.array(times, dtype=float))
    assert [stage.tick(0.25 * tick) or timeline.index for tick in range(len(shown))] == shown
