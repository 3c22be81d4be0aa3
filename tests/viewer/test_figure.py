import numpy as np
import pytest
import trimesh

from avatar.kinematics.description import Shape
from avatar.kinematics.meshes import merge, shape_meshes
from avatar.kinematics.tree import Tree
from avatar.viewer.figure import Figure
from avatar.viewer.stage import Stage, pose_of

URDF = """<robot name="arm"><link name="base">{}</link><link name="tip">{}</link>
<joint name="turn" type="continuous"><parent link="base"/><child link="tip"/>
<origin xyz="0 0 0.5"/><axis xyz="0 0 1"/></joint></robot>"""
BALL = '<visual><geometry><sphere radius="0.1"/></geometry></visual>'


@pytest.fixture(scope="module")
def stage():
    with Stage("test", port=0) as stage:
        yield stage


def volume(meshes):
    """Negative if the faces are inside out."""
    return sum(np.linalg.det(mesh.vertices[mesh.faces]).sum() / 6 for mesh in meshes)


@pytest.mark.parametrize(
    ("kind", "size", "expected"),
    [
        ("box", (1, 2, 3), 6),
        ("sphere", (1,), 4 / 3 * np.pi),
        ("cylinder", (1, 3), 3 * np.pi),
        ("capsule", (1, 3), 13 / 3 * np.pi),
    ],
)
def test_primitives_are_closed_and_of_the_right_size(kind, size, expected):
    meshes = shape_meshes(Shape(kind, size, (5, 6, 7, 0.6, 0, 0, 0.8)))
    assert volume(merge(meshes * 2)) == pytest.approx(2 * expected, rel=0.04)


@pytest.mark.parametrize("suffix", ["stl", "obj", "dae"])
def test_mesh_files_are_scaled_and_a_mirrored_one_is_not_inside_out(tmp_path, suffix):
    trimesh.creation.box().export(tmp_path / f"part.{suffix}")
    meshes = shape_meshes(Shape("mesh", (1, -2, 3), mesh=tmp_path / f"part.{suffix}", rgba=(1, 0, 0, 1)))
    assert volume(meshes) == pytest.approx(6)
    assert meshes[0].colour == (255, 0, 0)


def test_links_are_drawn_where_the_tree_puts_them(stage):
    figure = Figure(stage, "/posed", Tree.from_text(URDF.format("", BALL)))
    figure.pose([np.pi], (1, 2, 3, 0, 0, 0, 1))
    assert list(figure.links) == ["tip"]
    assert pose_of(figure.links["tip"]) == pytest.approx((1, 2, 3.5, 0, 0, 1, 0))


@pytest.mark.parametrize(
    "visual", ["", '<visual><geometry><mesh filename="broken.dae"/></geometry></visual>']
)
def test_a_robot_without_usable_visuals_is_drawn_as_sticks(stage, tmp_path, visual):
    (tmp_path / "broken.dae").write_text("not a mesh")
    (tmp_path / "arm.urdf").write_text(URDF.format(visual, visual))
    figure = Figure(stage, "/sticks", Tree.from_file(tmp_path / "arm.urdf"))
    assert stage.scene.get_handle_by_name("/sticks/0/1").vertices[:, 2].max() == pytest.approx(0.51)
    figure.remove()
