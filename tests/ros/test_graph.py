import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped
from numpy.testing import assert_allclose
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage

from avatar.core.recording import empty_frames
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD
from avatar.core.user import User
from avatar.formats.read import read_recording
from avatar.formats.table.sheet import read_table
from avatar.formats.table.tracker_csv import write_tracker_csv
from avatar.formats.user import read_user, user_from_yaml, user_to_yaml, write_user
from avatar.nodes.support.messages import from_transform
from avatar.nodes.support.streams import LATCHED
from avatar.pipeline import JOINTS, Avatar, Corrector
from avatar.pipeline.solvers import SolverCorrector
from avatar.trackers.mounting import Mounting, offset
from avatar.trackers.simulated import simulate
from tests.ros.body import MOTION, SECOND, Body, frames_on, known_user, stamp_of

TALL = replace(User.from_height(1.95), offsets={"right_hand": (-0.04, 0.0, 0.02, 0.0, 0.6, 0.0, 0.8)})
SHORT_TAKE = MOTION[100:130].withheld()


def assert_solves_like(body, avatar):
    assert_allclose(body.play(SHORT_TAKE), avatar.solve(SHORT_TAKE).joints, atol=1e-5)


def test_live_joints_equal_those_of_avatar_solve(graph, tmp_path):
    motion = MOTION[:300].withheld()
    motion.frames[60:90, HAND] = motion.frames[120:140, HAND:ELBOW] = motion.frames[200:, CHEST] = np.nan
    write_tracker_csv(tmp_path / "in.csv", motion)
    write_user(tmp_path / "me.yaml", TALL)
    solve = [sys.executable, "-m", "avatar", "solve", "in.csv", "--user", "me.yaml", "-o", "out.csv"]
    subprocess.run(solve, cwd=tmp_path, check=True, timeout=300)
    root = [f"root_{field}" for field in ("x", "y", "z", "qx", "qy", "qz", "qw")]
    solved = read_table(tmp_path / "out.csv", required=[*JOINTS, *root])

    body = Body(graph, user=tmp_path / "me.yaml")
    tf, elbows = graph.listen("/tf", TFMessage), graph.listen("right_elbow", PoseWithCovarianceStamped)
    bodies = frames_on(graph, "body")
    live = body.play(read_recording(tmp_path / "in.csv"))

    assert tuple(body.joints[-1].name) == JOINTS
    assert np.ptp(live, axis=0).max() > 0.5
    assert_allclose(live, solved.stack(JOINTS), atol=1e-5)
    tracked = np.array([flags for _, _, flags in body.targets[-300:]])
    assert tracked[:60, :ELBOW].all()
    assert not tracked[60:90, HAND].any()
    assert not tracked[:, ELBOW:].any()

    def last_chest():
        last = (t for m in tf[-3:] for t in m.transforms if stamp_of(t) == stamp_of(body.joints[-1]))
        return next((t for t in last if t.child_frame_id == "avatar/chest"), None)

    assert_allclose(from_transform(graph.wait(last_chest)), solved.stack(root)[-1], atol=1e-5)
    graph.wait(lambda: stamp_of(elbows[-1]) == stamp_of(body.joints[-1]))
    poses = Avatar(TALL).solve(motion)
    graph.wait(lambda: bodies[-1][0] == stamp_of(body.joints[-1]))
    assert_allclose(bodies[-1][1][ELBOW : ELBOW + 2, :3], poses.elbows[-1], atol=1e-5)
    assert (bodies[-1][2] == tracked[-1]).all()
    covariance = poses.targets.covariance[-1, 1]
    assert_allclose(elbows[-1].pose.covariance.reshape(6, 6)[:3, :3], covariance, atol=1e-7)
    for node in (body.predictor, body.corrector):
        assert node.interrupt() == 0
        assert not [line for line in node.output.splitlines() if "compiling" not in line]


def test_method_model_user_solver_and_tracking_change_while_running(graph, tmp_path):
    write_user(tmp_path / "average.yaml", User.from_height())
    body = Body(graph, user=tmp_path / "average.yaml")
    for method in ("rule", "correction", "network"):
        assert graph.set("elbow_predictor", method=method).successful
        assert_solves_like(body, Avatar(User.from_height(), method=method))

    classic = "2002"
    assert graph.set("elbow_predictor", model=classic).successful
    assert_solves_like(body, Avatar(User.from_height(), classic))

    file = tmp_path / "me.yaml"
    for user in (User.from_height(1.5), TALL):
        write_user(file, user)
        assert graph.set("elbow_predictor", user=str(file), model="").successful
        graph.wait(lambda user=user: body.user == user)
        body.connect()
        assert_solves_like(body, Avatar(user))

    assert "missing.yaml" in graph.set("elbow_predictor", model=classic, user="missing.yaml").reason
    assert "me.yaml" in graph.set("elbow_predictor", model=str(file), user="").reason
    file.write_text("height: 1.6\nlimits: {neck: gone.safetensors}")
    assert "gone.safetensors" in graph.set("elbow_predictor", user=str(file)).reason
    assert_solves_like(body, Avatar(TALL))

    assert graph.set("ik_correction", solver="dls", limits=False).successful
    targets = Avatar(TALL).solve(SHORT_TAKE).targets
    general = SolverCorrector(Corrector(TALL, limits=False), "dls").step(SHORT_TAKE.time, targets)
    assert_allclose(body.play(SHORT_TAKE), general.joints, atol=1e-7)
    assert graph.set("ik_correction", solver="analytic", limits=True).successful

    assert graph.call("track", SetBool, data=False).success
    body.trackers.publish(ignored := body.new_take(), MOTION.frames[0])
    graph.spin(0.3)
    assert graph.call("track", SetBool, data=True).success
    assert_solves_like(body, Avatar(TALL))
    assert ignored not in [stamp for stamp, _, _ in body.targets]


def test_without_a_user_file_the_size_is_learnt_but_never_under_an_engaged_robot(graph, tmp_path):
    body, status = Body(graph), graph.publisher("robot_status", String, LATCHED)
    sizes, bodies = graph.listen("learnt_size", String, LATCHED), frames_on(graph, "body")
    child = simulate(User.from_height(1.2), duration=30, rate=5).withheld()

    def forearms_after(status_text, take):
        status.publish(String(data=status_text))
        body.connect()
        body.play(take)
        graph.wait(lambda: bodies[-1][0] == stamp_of(body.joints[-1]))
        frames = np.array([frame for _, frame, _ in bodies[-len(take) :]])
        return np.linalg.norm(frames[:, ELBOW, :3] - frames[:, HAND, :3], axis=1)

    assert np.ptp(forearms_after("right following", child[:20])) < 1e-6
    forearm = forearms_after("disengaged: asked to", child)[-1]
    assert forearm == pytest.approx(child.user.forearm, rel=0.12)
    assert body.user == User.unknown()
    assert user_from_yaml(sizes[-1].data).forearm == pytest.approx(forearm, abs=0.001)
    assert graph.set("elbow_predictor", save_user=str(tmp_path / "me.yaml")).successful
    assert read_user(tmp_path / "me.yaml").forearm == pytest.approx(forearm, abs=0.001)


def test_drivers_and_played_bags_fill_in_the_user(graph, tmp_path):
    body = Body(graph)
    graph.publisher("calibration", String, LATCHED).publish(String(data=user_to_yaml(TALL)))
    body.connect()
    assert_solves_like(body, Avatar(TALL))

    (tmp_path / "me.user").write_text("0.2\n0.31\n0.27\n")
    assert graph.set("elbow_predictor", user=str(tmp_path / "me.user")).successful
    head = {"head": offset(0.1, 0, -0.1)}
    mounting = graph.publisher("mounting", String, LATCHED)
    mounting.publish(String(data="not a mounting"))
    graph.wait(lambda: "Ignoring a message on mounting" in body.predictor.output)
    mounting.publish(String(data=Mounting(head).to_text()))
    graph.wait(lambda: body.user == User(0.2, 0.31, 0.27, {**head, **TALL.offsets}))


def test_a_second_driver_adds_its_roles_at_the_pace_of_the_hands(graph):
    body = Body(graph, user=known_user(graph))
    start, frame = body.new_take(), MOTION.frames[0]
    headset, chest = empty_frames(2)
    headset[[HEAD, HAND, HAND + 1]], chest[CHEST] = frame[[HEAD, HAND, HAND + 1]], frame[CHEST]
    stamps = [start + step * SECOND // 50 for step in range(30)]
    for stamp in stamps:
        if stamps[0] < stamp <= stamps[10]:
            body.trackers.publish(stamp - 1000, chest)
        body.step(stamp, headset)

    assert [stamp for stamp, _, _ in body.targets[-30:]] == stamps
    _, merged, tracked = body.targets[-12]
    assert tracked[:ELBOW].all()
    assert_allclose(merged[:ELBOW], frame[:ELBOW], atol=1e-6)
    assert not body.targets[-1][2][CHEST]


def test_two_avatars_share_a_graph(graph):
    joints, tf = {}, graph.listen("/tf", TFMessage)
    for name, rate in (("avatar", 20), ("bob", 25)):
        joints[name] = graph.listen(f"/{name}/joint_states", JointState)
        graph.start("simulated_tracker", "-r", f"__ns:=/{name}", rate=rate, duration=5)
        for executable in ("elbow_predictor", "ik_correction"):
            graph.start(executable, "-r", f"__ns:=/{name}")

    def parents():
        return {t.child_frame_id: t.header.frame_id for message in tf for t in message.transforms}

    graph.wait(lambda: min(map(len, joints.values())) > 15 and len(parents()) == 10)
    assert all(parent == f"{child.split('/')[0]}/world" for child, parent in parents().items())
    assert {"avatar/chest", "bob/chest", "bob/tracker/head"} <= set(parents())
    steps = {name: np.median(np.diff([stamp_of(m) for m in messages])) for name, messages in joints.items()}
    assert steps == pytest.approx({"avatar": SECOND / 20, "bob": SECOND / 25})


def test_the_targets_go_on_tf_on_request(graph):
    body, tf = Body(graph, target_tf=True), graph.listen("/tf", TFMessage)

    def frames():
        body.play(SHORT_TAKE[:2])
        return {link.child_frame_id for message in tf for link in message.transforms}

    graph.wait(lambda: {"avatar/target/right_hand", "avatar/estimate/right_elbow"} <= frames())
