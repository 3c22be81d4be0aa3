import numpy as np
import pytest

from avatar.core.errors import AvatarError
from avatar.geometry import quaternion as quat
from avatar.geometry.poses import compose, invert, transform
from avatar.kinematics import motion
from avatar.kinematics.tree import Tree
from avatar.resources import resource
from tests.kinematics.robots import FILES, MIXED, description


@pytest.fixture(params=["mixed", "body", *FILES])
def tree(request):
    if request.param == "mixed":
        return Tree.from_text(MIXED)
    return Tree.from_file(
        resource("urdf/avatar.urdf.xacro") if request.param == "body" else description(request.param)
    )


def random_q(tree, *shape):
    return np.random.default_rng(0).uniform(*tree.span, (*shape, len(tree.joints)))


def assert_same_poses(a, b):
    difference = compose(invert(a), b)
    np.testing.assert_allclose(difference[..., :6], 0, atol=1e-9)


@pytest.mark.parametrize("robot", ["mixed", *FILES])
def test_poses_equal_pinocchios(robot):
    pinocchio = pytest.importorskip("pinocchio")
    text = MIXED if robot == "mixed" else description(robot).read_text()
    tree, model = Tree.from_text(text), pinocchio.buildModelFromXML(text)
    q, data = random_q(tree), model.createData()
    rates = np.zeros(model.nv)
    for name, value in tree.values(q).items():
        rates[model.joints[model.getJointId(name)].idx_v] = value
    pinocchio.framesForwardKinematics(
        model, data, pinocchio.integrate(model, pinocchio.neutral(model), rates)
    )
    theirs = [pinocchio.SE3ToXYZQUAT(data.oMf[model.getBodyId(link)]) for link in tree.links]
    assert_same_poses(tree.poses(q), theirs)


def test_jacobians_equal_finite_differences(tree):
    q, point, h = random_q(tree), (0.1, -0.2, 0.05), 1e-6
    after, before = (tree.poses(q + sign * h * np.eye(len(q))) for sign in (1, -1))
    for index, link in enumerate(tree.links):
        a, b = after[:, index], before[:, index]
        turns = [quat.log(quat.load(turn)) for turn in compose(a, invert(b))]
        expected = np.hstack([transform(a, point) - transform(b, point), turns]).T / (2 * h)
        np.testing.assert_allclose(tree.jacobian(q, link, point), expected, atol=1e-7)


def test_products_equal_those_of_the_matrices(tree):
    rng, q = np.random.default_rng(1), random_q(tree)
    poses, rates, wrenches = tree.poses(q), rng.normal(size=len(q)), rng.normal(size=(len(tree.links), 6))
    at_origin = np.array(
        [tree.jacobian(q, link, invert(pose)[:3]) for link, pose in zip(tree.links, poses, strict=True)]
    )
    twists, efforts = np.zeros_like(wrenches), np.empty(len(q))
    motion.jacobian_times(tree.table, poses, rates, twists)
    motion.transpose_times(tree.table, poses, wrenches.copy(), efforts)
    np.testing.assert_allclose(twists, at_origin @ rates, atol=1e-10)
    np.testing.assert_allclose(efforts, np.einsum("lij,li->j", at_origin, wrenches), atol=1e-10)


def test_many_configurations_on_a_moving_root():
    tree, root = Tree.from_text(MIXED), (1, 2, 3, 0.5, 0.5, -0.5, 0.5)
    q = random_q(tree, 2, 3)
    assert_same_poses(tree.poses(q, root)[1, 2], compose(root, tree.poses(q[1, 2])))


@pytest.mark.parametrize("base", ["root", "post", "sign", "carriage"])
def test_a_chain_moves_its_tip_as_the_tree_does(base):
    tree = Tree.from_text(MIXED)
    chain, q = tree.chain("tool", base=base), random_q(tree)
    assert "other" not in chain.links
    expected = compose(invert(tree.pose(q, base)), tree.pose(q, "tool"))
    assert_same_poses(chain.pose(chain.configuration(tree.values(q)), "tool"), expected)


def test_locked_joints_stay_at_neutral():
    tree = Tree.from_text(MIXED)
    locked = tree.locked({"bend"})
    q = random_q(locked)
    assert locked.joints == ("slide", "spin", "aside")
    assert_same_poses(locked.poses(q), tree.poses(tree.configuration(locked.values(q))))


def test_locking_takes_whole_names_that_exist():
    tree = Tree.from_text(MIXED.replace('"aside"', '"spin_2"'))
    assert tree.locked("spin_2").joints == ("slide", "spin", "bend")
    with pytest.raises(AvatarError, match=r"no free joint bent\. It has: slide"):
        tree.locked(["bent"])


def test_an_array_of_configurations_gives_an_array_of_jacobians():
    tree = Tree.from_text(MIXED)
    q = np.random.default_rng(0).uniform(*tree.span, (2, 3, len(tree.joints)))
    each = [[tree.jacobian(one, "tool", (0.1, 0, 0)) for one in row] for row in q]
    np.testing.assert_array_equal(tree.jacobian(q, "tool", (0.1, 0, 0)), each)


def test_a_floating_root_adds_six_joints():
    tree = Tree.from_text(MIXED)
    q = random_q(tree.floating())
    poses = tree.floating().poses(q)
    np.testing.assert_allclose(poses[6, :3], q[:3])
    assert_same_poses(poses[6:], tree.poses(q[6:], poses[6]))


def test_a_mimic_joint_tightens_its_leaders_limits():
    tree = Tree.from_text(MIXED)
    assert tree.joints == ("slide", "spin", "bend", "aside")
    assert (tree.lower[2], tree.upper[2], tree.speed[2]) == pytest.approx((-0.95, 1.05, 1.5))
    assert (tree.lower[1], tree.upper[1]) == (-np.inf, np.inf)


def test_mistakes_say_what_would_do():
    tree = Tree.from_text(MIXED)
    with pytest.raises(AvatarError, match=r"no link hand\. Its links are: root, post"):
        tree.index("hand")
    with pytest.raises(AvatarError, match="a value for each of slide, spin"):
        tree.poses([0, 0])
    with pytest.raises(AvatarError, match="base other must be above tool"):
        tree.chain("tool", base="other")
