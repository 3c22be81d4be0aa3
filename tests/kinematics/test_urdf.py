import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avatar.core.errors import FileError
from avatar.kinematics.tree import Tree
from tests.kinematics.robots import MIXED

SEEDED = settings(derandomize=True, max_examples=200, deadline=None, database=None)


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ('"continuous"', '"floating"', 10, 'joint spin has type "floating"'),
        ('<child link="upper"/>', '<child link="uper"/>', 10, '"uper", which does not exist'),
        ('xyz="0 1 1"', 'xyz="0 0 0"', 10, "axis of zero length"),
        ('xyz="0 0 0.2"', 'xyz="0 0 0,2"', 4, "needs 3 numbers"),
        ('xyz="0 0 0.2"', 'xyz="0 0 nan"', 4, "needs 3 numbers"),
        ('upper="0.4"', 'upper="-1"', 8, "lower limit 0 above its upper -1"),
        ('joint="bend"', 'joint="echo"', 14, "mimics itself"),
        ('name="hang"', 'name="mount"', 6, "a second joint is named mount"),
        ('<child link="sign"/>', '<child link="post"/>', 6, "two parents"),
        ('<parent link="root"/>', '<parent link="tool"/>', 1, "loop"),
        ("</robot>", '<link name="stray"/></robot>', 1, "found: root, stray"),
        ('joint="bend"', 'joint="bent"', 14, 'mimics "bent", which does not exist'),
        ('xyz="0 0 0.2"', 'xyz="0 0 1e99"', 4, "needs 3 numbers"),
        ('<robot name="mixed">', "\n\n<robot><link/>", 3, "a link has no name"),
        ("</robot>", "", 18, "not XML"),
    ],
)
def test_a_mistake_is_reported_with_its_line(old, new, line, cause):
    with pytest.raises(FileError, match=re.escape(cause)) as error:
        Tree.from_text(MIXED.replace(old, new, 1))
    assert error.value.line == line


def test_the_largest_float_is_no_limit():
    tree = Tree.from_text(MIXED.replace('lower="0" upper="0.4"', 'lower="-1.79769e308" upper="1e16"'))
    assert (tree.lower[0], tree.upper[0]) == (-np.inf, np.inf)


def test_endless_nesting_is_refused():
    with pytest.raises(FileError, match="at most 200,000 XML elements"):
        Tree.from_text("<a>" * 300_000)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_editors_save_it(tmp_path, encoding):
    text = MIXED.replace("</robot>", "<!-- Größe --><gazebo><sensor:camera/></gazebo></robot>\n\n")
    (tmp_path / "a.urdf").write_text(text, encoding, newline="\r\n")
    assert Tree.from_file(tmp_path / "a.urdf").edges == Tree.from_text(MIXED).edges


def test_xacro_finds_its_package_and_meshes_without_ros(tmp_path):
    package = tmp_path / "checkout"
    (package / "urdf").mkdir(parents=True)
    (package / "package.xml").write_text("<package><name>arm_description</name></package>")
    (package / "part.stl").touch()
    head = '<robot name="a" xmlns:xacro="http://www.ros.org/wiki/xacro">'
    mesh = '<geometry><mesh filename="package://arm_description/part.stl"/></geometry><material name="red"/>'
    (package / "urdf" / "link.xacro").write_text(
        f'{head}<material name="red"><color rgba="1 0 0 1"/></material><link name="$(arg name)">'
        f'<visual>{mesh}</visual><inertial><mass value="${{1 + 1}}"/></inertial></link></robot>'
    )
    main = package / "urdf" / "a.urdf.xacro"
    main.write_text(f'{head}<xacro:include filename="$(find arm_description)/urdf/link.xacro"/></robot>')
    (link,) = Tree.from_file(main, {"name": "base"}).parts
    assert (link.name, link.mass) == ("base", 2)
    assert (link.visuals[0].mesh, link.visuals[0].rgba) == (package.resolve() / "part.stl", (1, 0, 0, 1))
    with pytest.raises(FileError, match=r"xacro: .*name"):
        Tree.from_file(main)
    (package / "package.xml").unlink()
    with pytest.raises(FileError, match="needs the package arm_description: put"):
        Tree.from_file(main)


def test_only_a_file_named_as_xacro_is_expanded(tmp_path):
    text = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro">\n<xacro:property name="n" value="${1 + 1}"/>'
    for name in ("a.urdf", "a.urdf.xacro"):
        (tmp_path / name).write_text(text + '<link name="${n}"/></robot>')
    assert Tree.from_file(tmp_path / "a.urdf.xacro").links == ("2",)
    with pytest.raises(FileError, match=r"line 2: has <xacro:property>, but only a file named \*.xacro"):
        Tree.from_file(tmp_path / "a.urdf")
    (tmp_path / "a.urdf").write_text('<robot><!-- <xacro:if/> --><link name="${1 + 1}"/></robot>')
    assert Tree.from_file(tmp_path / "a.urdf").links == ("${1 + 1}",)


@pytest.mark.parametrize(
    "address", ["file:///their/ws/share/arm/meshes/a.stl", "package://other/arm/meshes/a.stl"]
)
def test_a_mesh_is_found_though_its_package_has_moved(tmp_path, address):
    for folder in ("meshes", "urdf"):
        (tmp_path / "arm" / folder).mkdir(parents=True)
    (tmp_path / "arm/meshes/a.stl").touch()
    visual = f'<visual><geometry><mesh filename="{address}"/></geometry></visual>'
    (tmp_path / "arm/urdf/a.urdf").write_text(f'<robot><link name="a">{visual}</link></robot>')
    assert (
        Tree.from_file(tmp_path / "arm/urdf/a.urdf")
        .parts[0]
        .visuals[0]
        .mesh.samefile(tmp_path / "arm/meshes/a.stl")
    )


@pytest.mark.parametrize(
    ("safety", "limits"),
    [
        ('soft_lower_limit="-1.5" soft_upper_limit="3"', (-1.5, 2)),
        ('soft_lower_limit="0" soft_upper_limit="0"', (-2, 2)),
        ('k_velocity="10"', (-2, 2)),
    ],
)
def test_soft_limits_only_ever_narrow_a_joint(safety, limits):
    tree = Tree.from_text(
        MIXED.replace('<axis xyz="0 1 0"/>', f'<axis xyz="0 1 0"/><safety_controller {safety}/>')
    )
    joint = next(joint for joint in tree.edges if joint.name == "bend")
    assert (joint.lower, joint.upper) == (-2, 2)
    assert (joint.softened().lower, joint.softened().upper) == limits


@SEEDED
@given(st.permutations(MIXED.split("\n")[1:-1]))
def test_the_order_of_elements_does_not_matter(lines):
    tree, shuffled = Tree.from_text(MIXED), Tree.from_text("\n".join(["<robot>", *lines, "</robot>"]))
    q = shuffled.configuration(tree.values(tree.middle))
    np.testing.assert_array_equal(shuffled.pose(q, "tool"), tree.pose(tree.middle, "tool"))


WORDS = re.split(r'("[^"]*")', MIXED)


@SEEDED
@given(
    st.integers(0, len(WORDS) - 1),
    st.sampled_from([*WORDS, '"1e999"', '"inf"', '"-inf"', '""']) | st.text(max_size=9),
)
def test_damage_gives_a_file_error_or_a_sound_tree(place, word):
    try:
        tree = Tree.from_text("".join([*WORDS[:place], word, *WORDS[place + 1 :]]))
    except FileError:
        return
    assert np.isfinite(tree.poses(tree.middle)).all()
    assert (tree.lower <= tree.upper).all()
