from dataclasses import replace

import numpy as np
import pytest

from avatar.robots import Robot, load_robot
from tests.robots.bench import FORWARD, Bench, eased, frame, least_gap, robot_named, top_speed

CORNER = 0.005  # m of the 10 mm clearance that smoothing may cut


def lunge(bench, end, seconds=0.4):
    return bench.run([frame(hand) for hand in eased(FORWARD, end, seconds)] + [frame(end)] * 100)


def true_distance(robot, q, pairs_wanted):
    """The least distance between the description's own collision meshes, by an independent library."""
    pinocchio = pytest.importorskip("pinocchio")
    model = pinocchio.buildModelFromUrdf(str(robot.urdf))
    shapes = pinocchio.buildGeomFromUrdf(
        model, str(robot.urdf), pinocchio.COLLISION, package_dirs=[str(robot.urdf.parents[4])]
    )
    names = [shape.name for shape in shapes.geometryObjects]
    for a, b in np.argwhere([[pairs_wanted(a, b) for b in names] for a in names]).tolist():
        shapes.addCollisionPair(pinocchio.CollisionPair(a, b))
    data, found, least = model.createData(), shapes.createData(), []
    for row in q:
        full = pinocchio.neutral(model)
        full[[model.joints[model.getJointId(name)].idx_q for name in robot.joints]] = row
        least.append(
            found.distanceResults[pinocchio.computeDistances(model, data, shapes, found, full)].min_distance
        )
    return min(least)


@pytest.mark.parametrize(
    "end", [(0.0, 0.15, -0.15), (0.3, 0.3, -0.1)], ids=["into the torso", "into each other"]
)
def test_the_arms_keep_out_of_the_torso_and_each_other(end):
    bench = Bench("g1").engaged()
    q = lunge(bench, end)
    assert least_gap(bench.robot, q) > -CORNER
    assert bench.miss() > 0.01
    bench.assert_safe()

    def wanted(a, b):
        limbs = ("elbow", "wrist")
        return (
            a.startswith("right")
            and any(limb in a for limb in limbs)
            and b.startswith(("torso", "left_wrist", "left_elbow"))
        )

    assert 0 < true_distance(bench.robot, q[20::30], wanted) < 0.08


def test_a_description_without_its_meshes_still_keeps_out_of_the_torso(tmp_path):
    whole = robot_named("g1")
    (tmp_path / "g1.urdf").write_text(whole.urdf.read_text().replace("package://", "missing/"))
    bench = Bench(load_robot("g1", tmp_path / "g1.urdf")).engaged()
    q = lunge(bench, (0.0, 0.15, -0.15))
    assert "guessed" in bench.robot.caveat
    assert (
        true_distance(whole, q[-1:], lambda a, b: a.startswith("right_wrist") and b.startswith("torso")) > 0
    )


def test_the_hand_stops_above_the_table_and_slides_along_it():
    demo = robot_named("demo")
    bench = Bench(Robot(demo.tree, replace(demo.profile, table=1.0))).engaged()
    hands = bench.robot.hands(lunge(bench, (0.25, -0.1, -0.45)))[:, 0]
    assert 1.03 < hands[:, 2].min() < 1.07
    assert hands[-1, :2] == pytest.approx(bench.teleop.aims[0, :2], abs=0.01)


def test_an_arm_that_is_pressed_flat_on_the_table_never_freezes():
    bench, rng, last = Bench("iiwa").engaged(), np.random.default_rng(0), np.array([*FORWARD, 0.7, 0])
    for _ in range(12):
        low = rng.uniform((-0.2, -0.3, -0.5, -0.5, -2), (0.3, 0.2, -0.3, 1.5, 2))
        for goal in (low, [*FORWARD, 0.7, 0]):
            bench.run([frame(row[:3], *row[3:]) for row in eased(last, goal, 1.0)])
            last = goal
        bench.hold(frame(), 2)
        assert bench.miss() < 1e-3


@pytest.mark.parametrize("robot", ["demo", "g1", "panda"])
def test_wild_motion_stays_within_every_limit_and_clear(robot):
    bench, rng, last = Bench(robot).engaged(), np.random.default_rng(0), np.array([*FORWARD, 0.7, 0])
    for _ in range(25):
        goal = rng.uniform((-0.3, -0.5, -0.6, -1, -3), (0.6, 0.5, 0.5, 3, 3))
        bench.run([frame(row[:3], *row[3:]) for row in eased(last, goal, rng.uniform(0.3, 0.8))])
        last = goal
    assert least_gap(bench.robot, np.array(bench.log)) > -CORNER
    bench.assert_safe()
    bench.run([frame(row[:3], *row[3:]) for row in eased(last, [*FORWARD, 0.7, 0], 1.0)])
    assert top_speed(bench.hold(frame(), 4)[-50:]) < 0.02
    bench.teleop.repose()
    bench.hold(frame(), 10)
    assert bench.miss() < 1e-3
