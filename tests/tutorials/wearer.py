"""Someone in the emulated headset, who does what `avatar personalise` asks."""

import itertools

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.core.roles import HAND, SHOULDER, SIDES
from avatar.core.user import User
from avatar.geometry.poses import compose, invert, pose
from avatar.trackers.mounting import GRIPS
from tests.body.people import NO_CHEST, session
from tests.cli.wearers import Follower
from tests.trackers.senders import Y_UP, in_axes

SIZED = User(*session(200, NO_CHEST).truth.size)

# In the page, so that it keeps up with the frames: the arm takes whichever of `poses` is nearest to the ball.
FOLLOW = """([poses, hanging]) => {
    const put = (side, pose) => {
        quest.controllers[side].position.set(...pose.slice(0, 3));
        quest.controllers[side].quaternion.set(...pose.slice(3));
    };
    const follow = (ball) => {
        const gap = ([place]) => Math.hypot(...place.map((x, axis) => x - ball[axis]));
        const [, hand, strap] = poses.reduce((best, each) => (gap(each) < gap(best) ? each : best));
        put("right", hand);
        put("left", strap);
    };
    const parse = JSON.parse;
    JSON.parse = (text) => {
        const news = parse(text);
        if (news.prompt?.startsWith("Strap the left")) {
            follow([0.3, -0.2, 1.2]);
            quest.controllers.right.updateButtonValue("trigger", 1);
        }
        news.balls?.forEach(follow);
        return news;
    };
    put("right", poses[0][1]);
    put("left", hanging);
}"""


def controllers(page):
    """The arguments of `FOLLOW`. iwer places a controller by its ray, from which the grip is offset."""

    def ray(side, T_world_grip):
        return in_axes(Y_UP, compose(T_world_grip, T_grip_rays[side]))

    T_grip_rays, follower, poses = {}, Follower(SIZED), []
    for side in SIDES:
        columns = page.evaluate(f"IWER.metaQuest3.controllerConfig.layout.{side}.gripOffsetMatrix")
        matrix = np.reshape(columns, (4, 4)).T
        turn = Rotation.from_matrix(Y_UP.T @ matrix[:3, :3] @ Y_UP)
        T_grip_rays[side] = invert(pose(matrix[:3, 3] @ Y_UP, turn.as_quat()))
    for step in itertools.product(range(1, 7), range(-6, 7), range(-6, 7)):
        if np.linalg.norm(step) <= 6:
            follower.towards(follower.frame[SHOULDER + 1, :3] + 0.09 * np.array(step), np.inf)
            hand = follower.frame[HAND + 1]
            grip = compose(hand, invert(GRIPS.offsets["right_hand"]))
            poses.append([hand[:3].tolist(), ray("right", grip), ray("left", follower.strap)])
    return [poses, ray("left", follower.frame[HAND])]
