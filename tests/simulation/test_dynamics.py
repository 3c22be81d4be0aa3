import os
import subprocess
import sys

import numpy as np
import pytest

from avatar import AvatarError
from avatar.geometry.poses import invert, transform
from avatar.robots import load_robot
from avatar.simulation.cameras import Cameras, camera_poses, lens_matrices
from avatar.simulation.dynamics import Simulation
from avatar.simulation.judge import Judge
from avatar.simulation.task import load_task

SCENE = """<mujoco><worldbody>
  <camera name="from above" pos="0 0 0.5"/>
  <body name="plate" pos="0 0.15 0.005"><geom type="cylinder" size="0.06 0.005"/></body>
  <body name="egg" pos="0 0 1" euler="0 0 90">
    <freejoint/><geom type="ellipsoid" size="0.02 0.025 0.015"/>
  </body>
</worldbody></mujoco>"""


@pytest.fixture(scope="module")
def demo():
    return load_robot("demo")


def place(simulation, name):
    return simulation.poses[[part.name for part in simulation.parts].index(name)]


def put(simulation, name, position):
    simulation.data.joint(simulation.model.body_jntadr[simulation.body(name)]).qpos[:3] = position


def run(simulation, judge, seconds):
    for _ in range(round(seconds * 60)):
        simulation.advance(1 / 60)
        judge.watch(1 / 60)
    return judge.succeeded


def test_a_seed_places_the_objects_and_they_rest_on_the_table(demo):
    simulation, places = Simulation(demo, task=load_task("stack")), []
    for seed in (1, 2, 1):
        simulation.reset(seed)
        before = place(simulation, "red_cube")
        assert not run(simulation, Judge(simulation), 1.5)
        assert place(simulation, "red_cube") == pytest.approx(before, abs=2e-4)
        assert simulation.touching("red_cube") == {"table"}
        places.append(before.tolist())
    assert places[0] == places[2] != places[1]
    assert simulation.robot.table == pytest.approx(simulation.workspace.height)


def test_a_thrown_cube_is_not_picked_and_a_stack_must_stand(demo):
    simulation = Simulation(demo, task=load_task("pick"))
    judge = Judge(simulation)
    put(simulation, "cube", place(simulation, "cube")[:3] + np.array([0.2, 0, 5]))
    assert not run(simulation, judge, 2)
    for aside, stands in ((0.01, True), (0.03, False)):
        simulation = Simulation(demo, task=load_task("stack"))
        judge = Judge(simulation)
        put(simulation, "red_cube", transform(place(simulation, "green_cube"), (aside, 0, 0.04)))
        assert run(simulation, judge, 2) == stands


def test_a_cube_is_seen_where_the_camera_info_says(demo):
    simulation, views = Simulation(demo, task=load_task("pick")), []
    cameras = Cameras(simulation, views.append)
    cameras.capture(2.5)
    cameras.finish()
    cameras.close()
    assert list(views[0]) == simulation.cameras == ["scene", "right_wrist"]
    red, green, _ = views[0]["scene"].rgb.astype(int).transpose(2, 0, 1)
    seen = np.argwhere(red > 3 * green).mean(axis=0)[::-1]
    point = transform(invert(camera_poses(simulation)[0]), place(simulation, "cube")[:3])
    pixel = lens_matrices(simulation, "scene")["k"].reshape(3, 3) @ point
    assert seen == pytest.approx(pixel[:2] / pixel[2], abs=1)


def test_a_task_may_bring_an_mjcf_scene(demo, tmp_path):
    (tmp_path / "kitchen.xml").write_text(SCENE)
    (tmp_path / "serve.yaml").write_text(
        "instruction: Serve it.\nscene: kitchen.xml\nobjects: {egg: {y: [-0.2, -0.1]}}\n"
        "goals: [{object: egg, rests_on: plate, seconds: 0.3}]"
    )
    simulation = Simulation(demo, task=load_task(tmp_path / "serve.yaml"))
    judge = Judge(simulation)
    assert "from_above" in simulation.cameras
    assert place(simulation, "plate")[:3] - simulation.workspace.centre == pytest.approx([0, 0.15, 0.005])
    assert not run(simulation, judge, 1)
    assert simulation.touching("egg") == {"table"}
    put(simulation, "egg", place(simulation, "plate")[:3] + np.array([0, 0, 0.021]))
    assert run(simulation, judge, 2)
    bare = Simulation(demo, task=load_task(tmp_path / "kitchen.xml"))
    assert place(bare, "egg")[3:] == pytest.approx([0, 0, 0.5**0.5, 0.5**0.5])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("objects:\n  a: {box: [30, 30, 30]}", "line 3.*metres"),
        ("objects: {a: {sphere: 0.1, box: [1, 1, 1]}}", "not two of them"),
        ("objects: {a: {}}", "no free body a"),
        ("objects: {table: {sphere: 0.02}}", "table"),
        ("objects: {a: {sphere: 0.02}, b: {sphere: 0.02}}", "no room for a, which starts inside b"),
        ("objects: {a: {sphere: 0.02}}\ngoals: [{object: a}]", "line 3.*held_by or rests_on"),
        ("objects: {a: {sphere: 0.02}}\ngoals: [{object: a, held_by: left}]", "needs a left arm"),
        ("objects: {a: {sphere: 0.02}}\ngoals: [{object: a, rests_on: b}]", "no body b. It has: table, a"),
        ("scene: missing.xml", "missing.xml"),
        ("version: 2", "reads up to 1"),
    ],
)
def test_a_task_that_cannot_work_is_refused_with_the_cause(demo, tmp_path, text, words):
    (tmp_path / "task.yaml").write_text(f"instruction: Do it.\n{text}")
    with pytest.raises(AvatarError, match=words):
        Judge(Simulation(demo, task=load_task(tmp_path / "task.yaml")))


@pytest.mark.skipif(sys.platform != "linux", reason="hides Mesa from libglvnd")
def test_a_missing_renderer_gives_the_install_command(tmp_path):
    command = [
        sys.executable,
        "-m",
        "avatar",
        "teleop",
        "--no-browser",
        "--episodes=1",
        "--record",
        tmp_path / "set",
    ]
    hidden = os.environ | {"__EGL_VENDOR_LIBRARY_FILENAMES": "", "MUJOCO_GL": ""}
    done = subprocess.run(command, env=hidden, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "apt install libegl1" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
