import base64
import json
import struct
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from avatar import Avatar, AvatarError, User, read_recording
from avatar.core.roles import ELBOW, HAND, SHOULDER
from avatar.exports.animation import write_animation
from avatar.trackers.simulated import simulate

USER = User(0.2, 0.31, 0.27, sides={"left": (0.19, 0.29, 0.26)})
MOTION = simulate(USER, duration=4.0, rate=60.0).withheld()


@pytest.fixture(scope="module")
def solved():
    return Avatar(USER).solve(MOTION)


def bvh_arms(path):
    recording = read_recording(path)
    return recording.time, np.stack(
        [recording.frames[:, row : row + 2, :3] for row in (SHOULDER, ELBOW, HAND)], 1
    )


def gltf_arms(path):
    """By the specification's rules alone."""
    data = path.read_bytes()
    if path.suffix == ".glb":
        magic, version, length, size, kind = struct.unpack_from("<4sIII4s", data)
        assert (magic, version, length, kind, size % 4) == (b"glTF", 2, len(data), b"JSON", 0)
        document, data = json.loads(data[20 : 20 + size]), data[28 + size :]
    else:
        document = json.loads(data)
        data = base64.b64decode(document["buffers"][0]["uri"].partition(",")[2])

    def values(index):
        view = document["bufferViews"][(accessor := document["accessors"][index])["bufferView"]]
        return (
            np.frombuffer(data, "<f4", view["byteLength"] // 4, view["byteOffset"])
            .reshape(accessor["count"], -1)
            .copy()
        )

    (animation,), nodes, places = document["animations"], document["nodes"], {}
    for channel in animation["channels"]:
        nodes[channel["target"]["node"]][channel["target"]["path"]] = values(
            animation["samplers"][channel["sampler"]]["output"]
        )

    def visit(node, place, turn):
        places[node["name"]] = place = place + turn.apply(node["translation"])
        for child in node.get("children", ()):
            visit(nodes[child], place, turn * Rotation.from_quat(node["rotation"]))

    visit(nodes[0], 0, Rotation.identity())
    arms = np.array(
        [[places[side + bone] for side in ("Left", "Right")] for bone in ("Arm", "ForeArm", "Hand")]
    )
    return values(animation["samplers"][0]["input"])[:, 0], arms.transpose(2, 0, 1, 3)[..., [2, 0, 1]]


@pytest.mark.parametrize(("suffix", "read"), [(".bvh", bvh_arms), (".glb", gltf_arms), (".gltf", gltf_arms)])
def test_the_joints_are_where_we_solved_them(tmp_path, solved, suffix, read):
    write_animation(tmp_path / f"a{suffix}", USER, solved)
    time, arms = read(tmp_path / f"a{suffix}")
    np.testing.assert_allclose(time, MOTION.time, atol=1e-6)
    np.testing.assert_allclose(arms, solved.arms, atol=2e-5)


def test_the_joints_follow_a_size_that_is_being_learnt(tmp_path):
    avatar, child = Avatar(), simulate(User.from_height(1.3), duration=20.0, rate=30.0).withheld()
    solved = avatar.step(child.time, child.frames)
    assert np.ptp(np.linalg.norm(solved.elbows - solved.wrists, axis=-1)) > 0.005
    write_animation(tmp_path / "a.glb", avatar.user, solved)
    np.testing.assert_allclose(gltf_arms(tmp_path / "a.glb")[1], solved.arms, atol=2e-5)


def test_another_library_finds_a_body_in_a_t_pose(tmp_path, solved):
    write_animation(tmp_path / "a.glb", USER, solved)
    width, height, depth = trimesh.load_scene(tmp_path / "a.glb").extents
    assert 1.7 < width < 2.0
    assert 0.8 < height < 1.0
    assert depth < 0.3


def test_uneven_times_are_resampled_and_pauses_are_cut(tmp_path, solved):
    rows = np.sort(np.random.default_rng(0).choice(len(MOTION), 180, replace=False))
    time, frames = solved.time[rows] + 1e9, solved.targets.frame[rows]
    part = replace(
        solved,
        time=time,
        joints=solved.joints[rows],
        arms=solved.arms[rows],
        targets=replace(solved.targets, frame=frames),
    )
    write_animation(tmp_path / "a.glb", USER, [part, replace(part, time=time + 3600)])
    found, arms = gltf_arms(tmp_path / "a.glb")
    wanted = [
        np.interp(found[:180] + solved.time[rows[0]], solved.time, axis) for axis in solved.wrists[:, 1].T
    ]
    np.testing.assert_allclose(arms[:, 2, 1], np.tile(np.transpose(wanted), (2, 1)), atol=0.005)


def test_one_frame_can_be_written_and_another_format_cannot(tmp_path):
    pose = Avatar(USER).step(0.0, MOTION.frames[0])
    write_animation(tmp_path / "a.bvh", USER, pose)
    np.testing.assert_allclose(bvh_arms(tmp_path / "a.bvh")[1], [pose.arms], atol=2e-5)
    with pytest.raises(AvatarError, match=r"cannot be written as \.fbx"):
        write_animation(tmp_path / "a.fbx", USER, pose)
