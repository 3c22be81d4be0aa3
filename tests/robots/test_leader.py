import numpy as np
import pytest

from avatar import Avatar
from avatar.core.errors import AvatarError
from avatar.core.roles import BUTTONS
from avatar.robots.leader import Leader
from avatar.trackers.driver import Sample
from avatar.trackers.mounting import Mounting
from tests.robots.bench import FORWARD, USER, eased, frame, robot_named

ROBOT = robot_named("demo", "tool")
KEYS = [f"{joint}.pos" for joint in ROBOT.joints]


class Script:
    """Trackers that give the samples that they were handed."""

    mounting = Mounting()

    def __init__(self):
        self.samples = []

    def read(self, timeout):
        samples, self.samples = self.samples, []
        return samples

    def prompt(self, text):
        self.shown = text


class Follower:
    """Goes where it is told, but sags by half a degree. It is read and driven at 30 Hz."""

    def __init__(self, user=USER, **options):
        self.rig, self.now, self.avatar = Script(), 100.0, Avatar(user)
        self.leader = Leader(ROBOT, self.rig, self.avatar, **{"motors": {}} | options)
        self.state = dict(zip(KEYS, np.degrees(ROBOT.home), strict=True)) | {
            "gripper.pos": 40.0,
            "head.pos": 7.0,
        }

    def run(self, hands, *pressed):
        for hand in hands:
            self.now += 1 / 30
            self.rig.samples.append(
                Sample(self.now, frame(hand), tuple(float(b in pressed) for b in BUTTONS))
            )
            action = self.leader.action(self.now, self.state | {"camera": np.zeros((2, 2))})
            self.state = {key: value - 0.5 for key, value in action.items()}
        return action


def tool(action):
    return ROBOT.hands(np.radians([action[key] for key in KEYS]))[0, :3]


def test_the_follower_moves_only_while_engaged_and_starts_from_where_it_is():
    follower, lifted = Follower(), np.add(FORWARD, (0, 0, 0.08))
    start = dict(follower.state)
    assert follower.run(eased(lifted, FORWARD, 0.4), "right_trigger") == start
    assert follower.rig.shown.startswith("disengaged")

    follower.run([FORWARD] * 10)
    engaged = follower.run([FORWARD] * 10, "right_thumb")
    assert np.linalg.norm(tool(engaged) - tool(start)) < 0.02
    raised = follower.run([*eased(FORWARD, lifted, 0.4), *[lifted] * 40], "right_trigger")
    assert tool(raised)[2] - tool(engaged)[2] > 0.04
    assert (raised["gripper.pos"], raised["head.pos"]) == (0, 7)

    stopped = follower.run([lifted] * 20, "right_thumb", "right_trigger")
    assert follower.run(eased(lifted, FORWARD, 0.4)) == stopped


def test_someone_without_a_user_file_is_learnt_only_while_disengaged():
    follower, there = Follower(user=None), np.add(FORWARD, (0.1, 0, 0.1))
    wave = [*eased(FORWARD, there, 0.6), *eased(there, FORWARD, 0.6)]
    first = follower.avatar.user.size
    follower.run(wave)
    follower.run([FORWARD] * 10, "right_thumb")
    engaged = follower.avatar.user.size
    follower.run(wave)
    assert follower.leader.teleop.engaged
    assert first != engaged == follower.avatar.user.size


def test_motors_that_do_not_match_are_named():
    with pytest.raises(AvatarError, match="knee is not one of"):
        Follower(motors={"knee": "m1"})
    with pytest.raises(AvatarError, match=r"the follower has no m1\.pos, only .*gripper\.pos"):
        Follower(motors={ROBOT.joints[0]: "m1"}).run([FORWARD])
