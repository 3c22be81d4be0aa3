"""Over real UDP, on loopback."""

import socket
import subprocess
import sys

import numpy as np
import pytest
from pythonosc.osc_packet import OscPacket

from avatar import Avatar, AvatarError, User
from avatar.core.roles import HAND, HEAD, SHOULDER
from avatar.exports.vmc import VmcSender, parse_address
from avatar.formats.table.tracker_csv import write_tracker_csv
from avatar.geometry.poses import compose
from avatar.trackers.axes import from_unity
from avatar.trackers.drivers.vmc import bones
from avatar.trackers.rig import open_rig
from avatar.trackers.simulated import simulate
from tests.formats.actor import assert_same_poses
from tests.trackers.motion import collect, frames_of

USER = User.from_height()
MOTION = simulate(USER, duration=3.0, rate=60.0).withheld()[150:170]


@pytest.fixture
def receiver():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        listener.settimeout(120)
        yield listener


def received_bones(receiver):
    datagrams = [receiver.recv(65536) for _ in range(2)]
    assert max(map(len, datagrams)) < 1472
    messages = [timed.message for datagram in datagrams for timed in OscPacket(datagram).messages]
    assert [message.address for message in messages[-2:]] == ["/VMC/Ext/OK", "/VMC/Ext/T"]
    return {m.params[0]: from_unity(*m.params[1:]) for m in messages if m.address == "/VMC/Ext/Bone/Pos"}


def elbow_of(local):
    chain = ["Hips", "Spine", "Chest", "UpperChest", "LeftShoulder", "LeftUpperArm", "LeftLowerArm"]
    T_world_bone = local[chain[0]]
    for name in chain[1:]:
        T_world_bone = compose(T_world_bone, local[name])
    return T_world_bone[:3]


def test_python_osc_finds_our_elbows_and_hands_in_the_bones(receiver):
    poses = Avatar(USER).solve(MOTION)
    with VmcSender(USER, *receiver.getsockname()) as sender:
        sender.send(poses)
    local = received_bones(receiver)
    np.testing.assert_allclose(elbow_of(local), poses.elbows[-1, 0], atol=1e-5)
    for row, role in ((HAND, "left_hand"), (HAND + 1, "right_hand"), (HEAD, "head")):
        part = compose(bones.frame_from(local)[row], bones.MOUNTING.offsets[role])
        assert_same_poses(part, poses.frame[-1, row], 0.02 if row == HEAD else 1e-5)


def test_our_own_driver_reads_the_same_pose_back():
    avatar, sent = Avatar(USER), []
    with open_rig("vmc", 0) as rig, VmcSender(USER, port=rig.devices["vmc"].driver.port) as sender:
        for time, frame in zip(MOTION.time, MOTION.frames, strict=True):
            sent.append(avatar.step(time, frame))
            sender.send(sent[-1])
        frames = frames_of(collect(rig, len(MOTION)))
    assert_same_poses(frames[:, :SHOULDER], np.array([poses.frame[:SHOULDER] for poses in sent]), 1e-5)
    again = Avatar(rig.mounting.applied_to(USER)).step(MOTION.time, frames)
    np.testing.assert_allclose(again.arms[:, 1:], [poses.arms[1:] for poses in sent], atol=0.002)


def test_the_command_plays_a_recording(tmp_path, receiver):
    write_tracker_csv(tmp_path / "take.csv", MOTION)
    command = [
        sys.executable,
        "-m",
        "avatar",
        "send",
        tmp_path / "take.csv",
        "--to",
        str(receiver.getsockname()[1]),
    ]
    subprocess.run(command, check=True)
    wanted = Avatar.for_recording(MOTION).solve(MOTION).elbows[:, 0]
    np.testing.assert_allclose([elbow_of(received_bones(receiver)) for _ in wanted], wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("39540", ("127.0.0.1", 39540)),
        ("studio", ("studio", 39539)),
        ("[::1]:5", ("::1", 5)),
        (":7", ("127.0.0.1", 7)),
    ],
)
def test_an_address_is_on_loopback_unless_it_names_a_host(text, address):
    assert parse_address(text) == address


@pytest.mark.parametrize("text", ["0", "70000", "700000", "a:b"])
def test_a_wrong_address_is_refused(text):
    with pytest.raises(AvatarError, match="is no receiver"):
        parse_address(text)
