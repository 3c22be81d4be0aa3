from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import trimesh
from scipy.optimize import nnls
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from avatar.geometry.poses import IDENTITY, pose, transform
from avatar.kinematics.description import Link, Shape
from avatar.robots import Robot, load_robot
from avatar.robots.collision.contacts import least_gap, near_contacts
from avatar.robots.collision.convex import distance
from avatar.robots.collision.hulls import all_vertices, enclose, link_hulls, shape_hulls
from tests.kinematics.robots import description

HANGING = {"right_elbow_joint": 1.3, "right_shoulder_roll_joint": -0.25, "left_shoulder_roll_joint": 0.35}


@cache
def preset(name):
    return load_robot(name, description(name))


def contacts(robot, obstacles, q, within, most=200):
    gaps, rows, ids = np.empty(most), np.empty((most, len(q))), np.empty(most, int)
    count = near_contacts(robot.chain.table, obstacles, robot.chain.poses(q), within, gaps, rows, ids)
    return gaps[:count], rows[:count], ids[:count]


def from_origin(points):
    """The distance to the points' hull, as a least-squares problem."""
    weights = nnls(np.vstack([points.T, np.full(len(points), 1e4)]), [0, 0, 0, 1e4], maxiter=10_000)[0]
    return np.linalg.norm(weights @ points)


@pytest.mark.parametrize("kind", ["cloud", "flat", "segment", "aligned boxes"])
def test_the_distance_is_that_of_a_quadratic_program(kind):
    rng, apart = np.random.default_rng(0), 0
    for _ in range(100):
        a, b = rng.normal(scale=0.1, size=(2, 8, 3))
        T_b_a = pose(rng.normal(scale=0.2, size=3), Rotation.random(None, rng).as_quat())
        if kind == "aligned boxes":
            a = b = 0.2 * np.array(list(np.ndindex(2, 2, 2)))
            T_b_a = pose(0.1 * rng.integers(-3, 4, 3))
        a = {"flat": a * (1, 1, 0), "segment": a[:2]}.get(kind, a)
        on_a, on_b, start = transform(T_b_a, a), b, rng.integers(len(a), size=(3, 2))
        found, point, normal = distance(a, b, (tuple(T_b_a[:3]), tuple(T_b_a[3:])), start, np.inf)
        assert found == pytest.approx(from_origin((on_a[:, None] - on_b).reshape(-1, 3)), abs=1e-5)
        if found > 1e-3:
            apart += 1
            assert from_origin(on_a - point) < 1e-5
            assert from_origin(on_b - point + found * np.array(normal)) < 1e-5
    assert 20 < apart < 100


def test_a_bent_part_is_cut_into_hulls_that_hold_it_tightly():
    post = trimesh.creation.cylinder(0.02, segment=[(0, 0, 0), (0, 0, 0.4)])
    beam = trimesh.creation.cylinder(0.02, segment=[(0, 0, 0.4), (0.3, 0, 0.4)])
    part = post + beam
    hulls, same = enclose(part.triangles), (IDENTITY[:3], IDENTITY[3:])
    assert sum(ConvexHull(hull.vertices).volume for hull in hulls) < 0.4 * part.convex_hull.volume
    for point in np.array(trimesh.sample.sample_surface(part, 300, seed=0)[0]):
        outside = [
            distance(point[None], own, same, np.zeros((3, 2), int), 1.0)[0] - pad for own, pad in hulls
        ]
        assert min(outside) < 1e-5
    assert max(hull.padding for hull in hulls) <= 0.001


@pytest.mark.parametrize(("side", "reaches"), [(0.05, 0.15), (0.29, 0.145)])
def test_a_visual_counts_only_if_the_collision_shape_is_clearly_too_small(side, reaches):
    link = Link("hip", visuals=(Shape("box", (0.3,) * 3),), collisions=(Shape("box", (side,) * 3),))
    assert all_vertices(link_hulls(link)).max() == pytest.approx(reaches)


@pytest.mark.parametrize("cache", ["new", "damaged", "unwritable", "homeless"])
def test_a_mesh_has_the_same_hulls_whatever_the_cache(tmp_path, monkeypatch, cache):
    trimesh.creation.box((0.1, 0.2, 0.3)).export(tmp_path / "box.stl")
    shape, folder = Shape("mesh", (1.0, 1.0, 2.0), mesh=tmp_path / "box.stl"), tmp_path / "cache"
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    if cache == "unwritable":
        folder.touch()
    if cache == "homeless":
        monkeypatch.delenv("XDG_CACHE_HOME")
        monkeypatch.setattr(Path, "home", lambda: Path("~nobody-at-all").expanduser())
    first = all_vertices(shape_hulls(shape))
    files = list(tmp_path.rglob("*.npy"))
    assert len(files) == (cache in ("new", "damaged"))
    if cache == "damaged":
        files[0].write_bytes(files[0].read_bytes()[:150])
    assert np.array_equal(all_vertices(shape_hulls(shape)), first)
    assert np.ptp(first, axis=0) == pytest.approx((0.1, 0.2, 0.6))


def test_the_rows_are_the_gaps_gradients():
    robot, rng, checked = load_robot("g1", description("g1"), waist=True), np.random.default_rng(0), 0
    obstacles = robot.obstacles()
    for q in robot.chain.configuration(HANGING) + rng.normal(scale=0.15, size=(20, len(robot.joints))):
        step = 1e-3 * rng.normal(size=len(q))
        gaps, rows, ids = contacts(robot, obstacles, q, 0.06)
        ahead, behind = (
            dict(zip(*contacts(robot, obstacles, at, 0.07)[::-2], strict=True)) for at in (q + step, q - step)
        )
        for row, pair in zip(rows[gaps > 0], ids[gaps > 0], strict=True):
            assert (ahead[pair] - behind[pair]) / 2 == pytest.approx(row @ step, abs=6e-5)
            checked += abs(row @ step) > 2e-4
    assert checked > 50


def test_the_nearest_contacts_are_kept_and_the_least_gap_is_among_them():
    robot = preset("g1")
    obstacles, q = robot.obstacles(), robot.chain.configuration(HANGING)
    everything = np.sort(contacts(robot, obstacles, q, 0.1, most=2000)[0])
    assert len(everything) > 20
    assert np.sort(contacts(robot, obstacles, q, 0.1, most=5)[0]) == pytest.approx(everything[:5], abs=1e-5)
    assert least_gap(obstacles, robot.chain.poses(q), 1.0) == pytest.approx(everything[0], abs=1e-5)
    assert least_gap(obstacles, robot.chain.poses(q), everything[0] - 0.001) == everything[0] - 0.001


def test_what_is_remembered_from_earlier_poses_hides_no_contact():
    robot, rng, seen = preset("g1"), np.random.default_rng(1), 0
    used, q = robot.obstacles(), robot.chain.configuration(HANGING)
    for step in range(300):
        q = 0.98 * q + 0.02 * robot.chain.configuration(HANGING) + rng.normal(scale=0.03, size=len(q))
        at = np.full(len(q), np.nan) if step % 100 == 50 else q
        ahead = robot.chain.poses(q + rng.normal(scale=0.03, size=len(q)))
        (_, _, ids), (_, _, fresh) = (contacts(robot, each, at, 0.02) for each in (used, robot.obstacles()))
        assert sorted(ids) == sorted(fresh)
        if (least := least_gap(robot.obstacles(), ahead, 0.02)) > 0.0:
            assert least_gap(used, ahead, 0.02) == pytest.approx(least, abs=1e-5)
            seen += least < 0.02
    assert seen > 50


def test_a_hand_inside_the_hip_is_shown_the_way_out():
    robot = preset("g1")
    obstacles, q = robot.obstacles(), robot.chain.configuration(HANGING | {"right_shoulder_roll_joint": 0.05})
    gaps, rows, ids = contacts(robot, obstacles, q, 0.0)
    assert gaps.min() < -0.02
    assert any("right_hip" in robot.describe_pair(pair) for pair in ids)
    for _ in range(40):
        q += 0.1 * rows.sum(axis=0) / max(len(gaps), 1)
        gaps, rows, _ = contacts(robot, obstacles, q, 0.0)
    assert not len(gaps)


@pytest.mark.parametrize("name", ["panda", "so101", "ur5"])
def test_the_tool_comes_within_three_millimetres_of_the_table_and_never_sinks(name):
    pin = pytest.importorskip("pinocchio")
    robot, path = preset(name), description(name)
    model = pin.buildModelFromUrdf(str(path))
    shapes = pin.buildGeomFromUrdf(model, str(path), pin.COLLISION, package_dirs=[str(path.parents[4])])
    q, state = np.r_[robot.home, np.zeros(model.nq - len(robot.home))], shapes.createData()
    pin.updateGeometryPlacements(model, model.createData(), shapes, state, q)
    heights = []
    for shape, T in zip(shapes.geometryObjects, state.oMg, strict=True):
        if shape.parentJoint >= len(robot.home) - 1:
            solid = shape.geometry
            points = solid.vertices() if hasattr(solid, "vertices") else np.zeros(3)
            box = np.abs(T.rotation[2]) @ solid.halfSide if hasattr(solid, "halfSide") else 0.0
            heights.append(np.min(points @ T.rotation[2]) + T.translation[2] - box)
    obstacles = robot.obstacles()._replace(table_height=min(heights))
    gaps, rows, ids = contacts(robot, obstacles, robot.home, 0.0)
    touching = [
        robot.describe_pair(pair) == "the table" and row[-2] != 0 for pair, row in zip(ids, rows, strict=True)
    ]
    assert -0.003 < gaps[touching].min() < -0.001 + 1e-6


def test_a_link_that_lies_flat_touches_at_several_points():
    robot = load_robot("demo")
    q = robot.chain.configuration({"elbow": np.pi / 2})
    level = robot.elbows(q)[0, 2] - 0.03  # the underside of the forearm
    gaps, rows, _ = contacts(robot, robot.obstacles()._replace(table_height=level), q, 0.0)
    levers = rows[np.abs(gaps + 0.001) < 0.0005, robot.joints.index("elbow")]
    assert (levers.min(), levers.max()) == pytest.approx((0.02, 0.26), abs=0.002)


def test_links_that_nest_in_a_joint_keep_its_whole_range():
    robot = load_robot("demo")
    obstacles, q = robot.obstacles(), np.tile(robot.home, (50, 1))
    q[:, 3:] = np.random.default_rng(0).uniform((0.5, -2.9, -1.4, -1), (2, 2.9, 1.4, 1), (50, 4))
    assert min(least_gap(obstacles, poses, 0.0) for poses in robot.chain.poses(q)) == 0.0


def test_a_pandas_hand_is_kept_from_its_forearm():
    robot = preset("panda")
    _, _, ids = contacts(
        robot, robot.obstacles(), np.array([1.37, 0.56, 1.26, -0.75, -1.85, 0.12, -0.4]), 0.0
    )
    assert "panda_link5" in map(robot.describe_pair, ids)


def test_measured_legs_and_waist_move_the_obstacles():
    robot = preset("g1")
    obstacles, poses = robot.obstacles(), robot.chain.poses(robot.chain.configuration(HANGING))
    assert least_gap(obstacles, poses, 0.0) == 0.0
    for joints in ({"right_hip_roll_joint": -0.8}, {"right_hip_roll_joint": 0.0, "waist_roll_joint": 0.8}):
        robot.set_undriven(
            obstacles, joints | {"right_elbow_joint": 0.0, "unknown": 1.0, "left_knee_joint": np.nan}
        )
        assert least_gap(obstacles, poses, 0.0) < -0.01
        assert least_gap(robot.obstacles(), poses, 0.0) == 0.0
    driven = load_robot("g1", description("g1"), waist=True)
    robot.set_undriven(obstacles, {"waist_roll_joint": -0.1, "waist_yaw_joint": 0.3})
    q = driven.chain.configuration(HANGING | {"waist_roll_joint": -0.1, "waist_yaw_joint": 0.3})
    found = [
        contacts(robot, obstacles, q[3:], 0.15, 2000),
        contacts(driven, driven.obstacles(), q, 0.15, 2000),
    ]
    at_the_hip = [
        min(gap for gap, row, pair in zip(*each, strict=True) if row[-1] and "hip" in own.describe_pair(pair))
        for own, each in zip((robot, driven), found, strict=True)
    ]
    assert at_the_hip[0] == pytest.approx(at_the_hip[1], abs=1e-5)


def test_missing_meshes_are_guessed_and_reported():
    real = preset("ur5")
    lost = (Shape("mesh", (1.0, 1.0, 1.0)),)
    parts = [
        replace(link, visuals=(), collisions=lost) if link.collisions else link for link in real.tree.parts
    ]
    robot = Robot(type(real.tree)("ur5", parts, real.tree.edges), real.profile)
    assert robot.caveat.startswith("Found no mesh for 8 links, such as base_link")
    folded = robot.chain.poses([0, -1.5, 3.1, 0, 0, 0])
    assert (
        least_gap(robot.obstacles(), folded, 0.0)
        < 0.0
        == least_gap(robot.obstacles(), robot.chain.poses(robot.home), 0.0)
    )
