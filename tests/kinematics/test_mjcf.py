import mujoco
import numpy as np
import pytest
import trimesh

from avatar.core.errors import FileError
from avatar.geometry.poses import pose, transform
from avatar.kinematics.meshes import shape_meshes
from avatar.kinematics.tree import Tree

MODEL = """<?xml version="1.0"?>
<!-- <robot> is what a URDF would start with. -->
<mujoco model="arm">
  <compiler meshdir="parts"/>
  <default><joint range="-90 120" axis="0 1 0"/><geom size="0.02"/></default>
  <asset><mesh file="wedge.stl" scale="0.1 0.2 0.1" refpos="0.5 0 1" refquat="1 0 1 0"/></asset>
  <worldbody>
    <geom type="plane" size="1 1 1"/>
    <body name="base" pos="0 0 0.5" euler="0 0 30"><freejoint/><geom type="box" size="0.1 0.2 0.3"/>
      <body name="upper" pos="0.1 0 0">
        <joint name="swing" pos="0 0 0.05" ref="20"/>
        <joint name="slide" type="slide" range="0 0.1" ref="0.02"/>
        <geom type="capsule" fromto="0 0 0 0.3 0 0"/>
        <body pos="0.3 0 0">
          <joint name="spin" axis="1 0 0" limited="false"/>
          <geom type="mesh" mesh="wedge" pos="0 0.1 0" euler="10 20 30" contype="0" conaffinity="0"/><geom/>
          <site name="tool" pos="0.1 0 0" zaxis="1 0 0"/><site name="upper"/>
          <body name="jaw"><joint name="jaw" ref="10"/><geom/></body>
          <body name="other_jaw"><joint name="other_jaw"/><geom/></body>
        </body>
      </body>
    </body>
  </worldbody>
  <equality><joint joint1="jaw" joint2="other_jaw" polycoef="0.1 -2 0 0 0"/></equality>
  <actuator><position joint="swing" forcerange="-7 7"/></actuator>
</mujoco>"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "parts").mkdir()
    trimesh.convex.convex_hull(np.random.default_rng(0).normal(size=(8, 3))).export(
        tmp_path / "parts/wedge.stl"
    )
    (tmp_path / "arm.xml").write_text(MODEL)
    return tmp_path / "arm.xml"


def test_links_sites_and_meshes_are_where_mujoco_has_them(path):
    tree, model = Tree.from_file(path), mujoco.MjModel.from_xml_path(str(path))
    data, q = mujoco.MjData(model), np.array([0.7, 0.05, -2.0, 0.3])
    for name, value in tree.values(q).items():
        data.joint(name).qpos = value
    mujoco.mj_forward(model, data)
    assert np.abs(data.efc_pos[data.efc_type == int(mujoco.mjtConstraint.mjCNSTR_EQUALITY)]) < 1e-12
    corners = np.eye(3)
    for name in ("base", "upper", "jaw", "other_jaw"):
        theirs = pose(data.body(name).xpos, np.roll(data.body(name).xquat, -1))
        assert transform(tree.pose(q, name), corners) == pytest.approx(transform(theirs, corners))
    site = data.site("tool")
    assert transform(tree.pose(q, "tool"), corners) == pytest.approx(site.xpos + site.xmat.reshape(3, 3).T)
    (wedge,) = tree.parts[tree.index("body_3")].visuals
    ours, geom = transform(tree.pose(q, "body_3"), shape_meshes(wedge)[0].vertices), data.geom(3)
    theirs = geom.xpos + model.mesh_vert @ geom.xmat.reshape(3, 3).T
    assert np.linalg.norm(ours[:, None] - theirs, axis=-1).min(axis=1).max() < 1e-6


def test_limits_mimics_and_shapes_are_read(path):
    tree = Tree.from_file(path)
    assert (tree.name, tree.joints) == ("arm", ("swing", "slide", "spin", "jaw"))
    assert tree.upper[:3] == pytest.approx((np.radians(120), 0.1, np.inf))
    assert (tree.moving[0].effort, tree.moving[-1].mimic) == (7, "jaw")
    world, base, *_ = tree.parts
    assert (world.collisions, base.collisions[0].size) == ((), (0.2, 0.4, 0.6))
    assert tree.parts[tree.index("upper")].collisions[0].size == pytest.approx((0.02, 0.3))


@pytest.mark.parametrize(("old", "cause"), [("wedge.stl", "Error opening file"), ("</mujoco>", "XML")])
def test_mujocos_complaint_names_the_file(path, old, cause):
    path.write_text(MODEL.replace(old, "gone/wedge.stl"))
    with pytest.raises(FileError, match=rf"arm\.xml: MuJoCo: .*{cause}"):
        Tree.from_file(path)


PARALLELOGRAM = """
<mujoco><compiler angle="radian"/>
  <default>
    <joint axis="1 0 0" damping="0.002"/><geom type="capsule" size="0.004" fromto="0 0 0 0 0 0.05"/>
  </default>
  <worldbody>
    <body name="rocker" pos="0 0.02 0"><joint name="rocker" ref="0.1"/><geom/>
      <body name="pad" pos="0 0 0.05"><joint name="pad"/><geom/></body>
    </body>
    <body name="crank"><joint name="crank" range="-0.3 0.6"/><geom/></body>
  </worldbody>
  <equality><connect body1="crank" body2="pad" anchor="0 0 0.05"/></equality>
  <tendon><fixed name="pull"><joint joint="crank" coef="1"/></fixed></tendon>
  <actuator><position DRIVE/></actuator>
</mujoco>"""


@pytest.mark.parametrize("drive", ['joint="crank"', 'tendon="pull"'])
def test_the_passive_joints_of_a_closed_linkage_mimic_the_driven_one(tmp_path, drive):
    (path := tmp_path / "finger.xml").write_text(PARALLELOGRAM.replace("DRIVE", drive))
    tree = Tree.from_file(path)
    assert list(tree.joints) == ["crank"]
    for angle in (-0.3, 0.2, 0.6):
        wanted = (0, 0.02 - 0.05 * np.sin(angle), 0.05 * np.cos(angle), 0, 0, 0, 1)
        np.testing.assert_allclose(tree.pose([angle], "pad"), wanted, atol=1e-3)
