import numpy as np
import pytest
from typer.testing import CliRunner

from avatar.cli import ik, retarget
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.roles import HAND
from avatar.formats.table.sheet import read_table, write_table
from avatar.formats.table.tracker_csv import write_tracker_csv
from avatar.kinematics.tree import Tree
from avatar.resources import resource
from avatar.trackers.simulated import simulate
from tests.kinematics.robots import description
from tests.robots.bench import assert_within_limits, eased, frame, robot_named, turn

URDF = resource("urdf/demo_arm.urdf.xacro")
ARM = Tree.from_file(URDF).chain("tool")
POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")


def run(command, *arguments):
    result = CliRunner().invoke(command.app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def solve(folder, *options):
    said = run(ik, URDF, folder / "targets.csv", "--tip", "tool", "-o", folder / "out.csv", *options)
    return read_table(folder / "out.csv", [*ARM.joints, "converged", "position_error"], ["time"]), said


def random_targets(count):
    return ARM.pose(np.random.default_rng(0).uniform(*ARM.span, (count, 7)), "tool")


def test_rows_are_independent_and_a_miss_is_reported(tmp_path):
    targets = random_targets(20)
    targets[5], targets[7, 3:], targets[8, 0] = targets[0], np.nan, 3.0
    write_table(tmp_path / "targets.csv", dict(zip(POSE, targets.T, strict=True)))
    table, said = solve(tmp_path)
    q = table.stack(ARM.joints)
    distances = np.linalg.norm(ARM.pose(q, "tool")[:, :3] - targets[:, :3], axis=1)
    assert (
        np.flatnonzero(table["converged"] == 0).tolist() == np.flatnonzero(distances > 2e-5).tolist() == [8]
    )
    assert table["position_error"] == pytest.approx(distances, abs=1e-6)
    assert (q[5] == q[0]).all()
    assert "19 of 20" in said
    assert "line 10" in said


@pytest.mark.parametrize("solver", ["dls", "analytic"])
def test_with_a_time_column_the_joints_keep_to_their_speed(tmp_path, solver):
    time, targets = np.arange(600) / 100, random_targets(2).repeat([10, 590], axis=0)
    write_table(tmp_path / "targets.csv", {"time": time, **dict(zip(POSE, targets.T, strict=True))})
    table, _ = solve(tmp_path, "--solver", solver)
    assert (np.abs(np.diff(table.stack(ARM.joints), axis=0)) <= 0.01 * ARM.speed).all()
    assert table["converged"][[0, 10, -1]].tolist() == [1, 0, 1]


def test_a_path_starts_from_a_posture_that_can_follow_it(tmp_path):
    arm, time = Tree.from_file(description("ur5")).chain("tool0"), np.arange(200) / 50
    for seed in range(8):
        middle, phase = np.random.default_rng(seed).uniform(-2, 2, (2, 6))
        targets = arm.pose(middle + np.sin(0.7 * time[:, None] + phase), "tool0")
        write_table(tmp_path / "in.csv", {"time": time, **dict(zip(POSE, targets.T, strict=True))})
        said = run(ik, description("ur5"), tmp_path / "in.csv", "--tip", "tool0", "-o", tmp_path / "out.csv")
        assert "200 of 200" in said


@pytest.mark.parametrize("name", ["ur5", "panda"])
def test_retarget_fits_a_recording_into_a_table_arms_workspace(tmp_path, name):
    write_tracker_csv(tmp_path / "in.csv", simulate(duration=20.0, rate=30.0))
    out = tmp_path / "out.csv"
    said = run(
        retarget, tmp_path / "in.csv", "--robot", name, "--urdf", description(name), "--targets", "-o", out
    )
    robot, targets = robot_named(name), [f"right_target_{axis}" for axis in "xyz"]
    table = read_table(out, [*robot.joints, *targets, "right_target_position_error"])
    tips = robot.tree.pose(robot.tree.configuration({j: table[j] for j in robot.joints}), robot.arms[0].tip)
    distances = np.linalg.norm(tips[:, :3] - table.stack(targets), axis=1)
    assert np.ptp(tips[:, :3], axis=0).max() > 0.2
    assert distances.mean() < 0.02
    assert table["right_target_position_error"] == pytest.approx(distances, abs=1e-4)
    assert f"is {1000 * distances.mean():.1f} mm" in said


def test_retarget_lowers_the_tool_straight_down(tmp_path):
    drop = eased(0.0, 0.25, 3)[::3]
    frames = np.array([frame((0.42, 0.05, -z), roll=-0.8) for z in drop])
    write_tracker_csv(tmp_path / "in.csv", Recording(np.arange(len(drop)) / 30, frames))
    run(
        retarget,
        tmp_path / "in.csv",
        "--robot",
        "panda",
        "--urdf",
        description("panda"),
        "-o",
        tmp_path / "q.csv",
    )
    robot = robot_named("panda")
    tools = robot.hands(read_table(tmp_path / "q.csv", robot.joints).stack(robot.joints))[:, 0]
    assert np.ptp(tools[:, :3], axis=0) == pytest.approx((0, 0, 0.25), abs=0.002)
    assert turn(tools) < 0.2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y,z\n300,-200,1200", "line 2: .* use metres"),
        ("x,y,z\n0.3,0,1\n0.3,,1", "line 3: y is empty"),
        ("x,y,z,qx,qy,qz,qw\n0.3,0,1,0,0,0,0", "line 2: .* not a unit quaternion"),
        ("x,y,z,qx,qy,qz,qw\n0.3,0,1,0,0,,1", "line 2: give all of qx"),
        ("x,y,z,qx,qy,qz\n0.3,0,1,0,0,0", "no column qw"),
        ("tiem,x,y,z\n0,0.3,0,1", "line 1: .* no column time .it has 'tiem'"),
        ("time,x,y,z\n1,0.3,0,1\n0,0.3,0,1", "line 3: time runs backwards"),
    ],
)
def test_bad_targets_are_named_and_leave_no_output(tmp_path, text, cause):
    (tmp_path / "targets.csv").write_text(text)
    with pytest.raises(AvatarError, match=cause):
        solve(tmp_path)
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("rate", [12.0, 90.0])
def test_retarget_follows_holds_through_a_loss_and_starts_each_take_on_target(tmp_path, rate):
    motion, robot = simulate(duration=12.0, rate=rate).withheld(), robot_named("demo")
    kept, lost = (motion.time < 7) | (motion.time > 9), (motion.time > 3) & (motion.time < 4)
    motion.frames[lost, HAND + 1] = np.nan
    write_tracker_csv(tmp_path / "in.csv", Recording(motion.time, motion.frames)[kept])
    run(
        retarget,
        tmp_path / "in.csv",
        "--robot",
        URDF,
        "--tip",
        "tool",
        "--targets",
        "-o",
        tmp_path / "out.csv",
    )
    targets = [f"right_target_{axis}" for axis in "xyz"]
    table = read_table(tmp_path / "out.csv", ["time", *robot.joints, *targets])
    time, q = table["time"], table.stack(robot.joints)
    distances = np.linalg.norm(ARM.pose(q, "tool")[:, :3] - table.stack(targets), axis=1)
    assert_within_limits(robot, time, q)
    assert np.ptp(q[(time > 3.25) & (time < 4)], axis=0).max() == 0
    assert distances[[0, np.argmax(time > 9)]].max() < 1e-3
    assert np.nanmedian(distances) < 2e-3  # Limiting jerk costs a little.


def test_retarget_needs_the_hand_and_never_overwrites_its_input(tmp_path):
    motion = simulate(duration=4.0, rate=10.0)
    motion.frames[:, HAND + 1] = np.nan
    write_tracker_csv(tmp_path / "in.csv", motion)
    with pytest.raises(AvatarError, match=r"right.hand"):
        run(retarget, tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    with pytest.raises(AvatarError, match="overwrite an input"):
        run(retarget, tmp_path / "in.csv", "-o", tmp_path / "in.csv")
