"""One motion, logged in the manner of many programs. SciPy does the changes of axes."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avatar.core.errors import AvatarError, FileError
from avatar.core.roles import HAND, HEAD
from avatar.core.user import User
from avatar.formats.logs.names import parse_name
from avatar.formats.read import read_recording
from avatar.formats.table.tracker_csv import write_tracker_csv
from avatar.geometry.poses import compose, invert
from avatar.trackers.mounting import GRIPS, VIVE
from avatar.trackers.simulated import simulate
from tests.formats.actor import assert_same_poses
from tests.formats.damage import survivors

MOTION = simulate(duration=8.0, rate=30.0)
WORN = [HEAD, HAND, HAND + 1]
POSES = MOTION.frames[:, WORN]
DIRECTIONS = {
    "F": (1, 0, 0),
    "L": (0, 1, 0),
    "U": (0, 0, 1),
    "B": (-1, 0, 0),
    "R": (0, -1, 0),
    "D": (0, 0, -1),
}
OURS = ("head", "left_hand", "right_hand")
XR = ("hmd", "left_controller", "right_controller")
NAMES = [
    (XR, "{}_pos_{}", "{}_rot_{}"),
    (("Head", "LeftTouch", "RightTouch"), "{}Pos{}", "{}Orientation{}"),
    (("head", "left_ctrl", "right_ctrl"), "{}_{}", "{}_q{}"),
    (("head", "lhand", "rhand"), "{}pos{}", "{}rot{}"),
    (("HMD", "L", "R"), "{}_P{}", "{}_R{}"),
    (("CenterEyeAnchor", "LeftControllerAnchor", "RightControllerAnchor"), "{}_pos_{}", "{}_quat_{}"),
    (("Unity.HeadPosition", "Unity.L_Wrist", "Unity.R_Wrist"), "{}.position_{}", "{}.rotation.quaternion_{}"),
    (("head", "lcontroller", "rcontroller"), "frame-movements-pos-{1}-{0}", "frame-movements-quat-{1}-{0}"),
    (("p1 camera", "p1 hand left", "p1 hand right"), "{} location {}", "{} rotation {}"),
]


def log(
    folder, names=NAMES[0], axes="RUB", scale=1, order="xyzw", time=None, poses=POSES, angles=None, **more
):
    """`angles` gives the columns of an orientation from a `Rotation`, in place of a quaternion's."""
    devices, position, rotation = names
    R_theirs_ours = np.array([DIRECTIONS[letter] for letter in axes])
    columns = dict(time or {"time": MOTION.time[: len(poses)]})
    for device, own in zip(devices, poses.swapaxes(0, 1), strict=True):
        turns = Rotation.from_matrix(
            R_theirs_ours @ Rotation.from_quat(own[:, 3:]).as_matrix() @ R_theirs_ours.T
        )
        parts = angles(turns) if angles else {part: turns.as_quat()[:, "xyzw".index(part)] for part in order}
        columns |= {
            position.format(device, a): v
            for a, v in zip("xyz", R_theirs_ours @ own[:, :3].T * scale, strict=True)
        }
        columns |= {rotation.format(device, part): values for part, values in parts.items()}
    columns |= {name: np.broadcast_to(value, len(poses)) for name, value in more.items()}
    rows = [columns, *zip(*columns.values(), strict=True)]
    (folder / "log.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return folder / "log.csv"


def assert_read(path, wanted=POSES, **stated):
    found = read_recording(path, **stated)
    assert_same_poses(found.frames[:, WORN], wanted, 1e-6)
    np.testing.assert_allclose(found.time - found.time[0], MOTION.time[: len(wanted)], atol=2e-5)


@pytest.mark.parametrize("seed", range(36))
def test_any_usual_names_units_axes_and_order_give_the_same_poses(tmp_path, seed):
    rng = np.random.default_rng(seed)
    clocks = [
        ("time", 1, 0),
        ("Timestamp", 1e3, 1.7e9),
        ("t", 1e3, 0),
        ("%time", 1e9, 1.7e9),
        ("time_us", 1e6, 0),
    ]
    name, count, start = [*clocks, ("stamp", 1e7, 6.38e10)][seed % 6]
    heading = rng.uniform(-np.pi, np.pi) / 2
    poses = compose(
        (*rng.uniform(-3, 3, 2), rng.choice([0, -1.6]), 0, 0, np.sin(heading), np.cos(heading)), POSES
    )
    path = log(
        tmp_path,
        NAMES[seed % len(NAMES)],
        rng.choice(["FLU", "RUB", "RUF", "FRU", "FRD", "RFU", "LUF"]),
        rng.choice([1, 100, 1000]),
        rng.choice(["xyzw", "wxyz"]),
        {name: (start + MOTION.time) * count},
        poses,
    )
    assert_read(path, poses)


@pytest.mark.parametrize("axes", ["RUB", "RUF", "FRD"])
def test_our_own_names_in_other_axes_are_converted_and_say_so(tmp_path, axes, caplog):
    assert_read(log(tmp_path, (OURS, "{}_{}", "{}_q{}"), axes))
    assert "is read with axes" in caplog.text


def test_our_own_names_in_other_axes_are_converted_while_the_hands_are_raised(tmp_path):
    poses = POSES.copy()
    poses[:, 1:, 2] = poses[:, :1, 2] + 0.1
    assert_read(log(tmp_path, (OURS, "{}_{}", "{}_q{}"), poses=poses), poses)


@pytest.mark.parametrize("seed", range(6))
def test_tracker_csv_stays_as_it_is_however_its_person_lies_or_its_trackers_sit(tmp_path, seed):
    turns = np.hstack([np.zeros((8, 3)), Rotation.random(8, seed).as_quat()])
    tipped = (0, 0, 0.2, *Rotation.from_euler("yz", (90, 90 * seed), degrees=True).as_quat())
    for frames, stated in (
        (compose(MOTION.frames, turns), {"mounting": "none"}),
        (compose(tipped, MOTION.frames), {}),
    ):
        write_tracker_csv(tmp_path / "t.csv", replace(MOTION, frames=frames))
        assert_same_poses(read_recording(tmp_path / "t.csv", **stated).frames[:, WORN], frames[:, WORN], 1e-6)


def test_tracker_csv_of_someone_on_their_side_who_lifts_their_head_is_not_converted(tmp_path):
    poses = POSES.copy()
    poses[:, 0] = compose(poses[:, 0], (0, 0, 0, *Rotation.from_euler("x", 40, degrees=True).as_quat()))
    lying = Rotation.from_euler("zx", (180, -90), degrees=True)
    poses = compose((0, 0, 0.2, *lying.as_quat()), poses)
    path = log(tmp_path, (OURS, "{}_{}", "{}_q{}"), "FLU", poses=poses)
    with pytest.raises(FileError, match=r"whether its axes are ros .* or "):
        read_recording(path)
    assert_read(path, poses, axes="ros")


def test_a_user_whose_world_is_tipped_keeps_the_axes_that_it_corrects(tmp_path):
    path = log(tmp_path, (OURS, "{}_{}", "{}_q{}"))
    user = replace(User.from_height(), world=(0, 0, 0, 0.5, -0.5, -0.5, 0.5))
    assert read_recording(path, user=user).frames[0, HEAD, 1] == pytest.approx(POSES[0, 0, 2])


def test_a_time_of_day_is_read_past_midnight(tmp_path):
    dates = [(datetime(2024, 3, 1, 23, 59, 57) + timedelta(seconds=t)).isoformat() for t in MOTION.time]
    assert_read(log(tmp_path, time={"Timestamp": dates}))


def test_of_several_times_the_one_that_counts_up_finely_is_taken(tmp_path):
    steps = np.random.default_rng(0).uniform(0.03, 0.04, len(POSES))
    assert_read(
        log(
            tmp_path, time={"deltaTime": steps, "unix_time": MOTION.time // 1, "ElapsedMs": 1e3 * MOTION.time}
        )
    )


def test_other_columns_are_left_alone(tmp_path):
    others = [
        f"{name}_{a}" for name in ("hmd_vel", "left_eye", "left_controller_local_pos", "cube") for a in "xyz"
    ]
    assert_read(log(tmp_path, note="trial 1", **dict.fromkeys(others, 0.5)))


@pytest.mark.parametrize("order", ["xyzw", "wxyz"])
def test_numbered_quaternions_are_taken_in_the_order_that_makes_a_person(tmp_path, order):
    def numbered(turns):
        return {k: turns.as_quat()[:, "xyzw".index(part)] for k, part in enumerate(order)}

    assert_read(log(tmp_path, (XR, "{}_{}", "{}_q{}"), angles=numbered))


@pytest.mark.parametrize("devices", [XR, OURS])
def test_quaternions_under_the_wrong_names_are_refused_until_stated(tmp_path, devices):
    def misnamed(turns):
        return dict(zip("xyzw", np.roll(turns.as_quat(), 1, axis=1).T, strict=True))

    path = log(tmp_path, (devices, "{}_{}", "{}_q{}"), "FLU", angles=misnamed)
    with pytest.raises(FileError, match="unless its quaternions are wxyz"):
        read_recording(path)
    assert_read(path, quaternion="wxyz")


@pytest.mark.parametrize(
    ("axes", "order", "names", "signs"),
    [
        ("RUF", "YXZ", "yxz", 1),
        ("RUB", "YXZ", ("yaw", "pitch", "roll"), 1),
        ("FLU", "ZYX", ("yaw", "pitch", "roll"), 1),
        ("FRU", "ZYX", ("yaw", "pitch", "roll"), (1, -1, -1)),
    ],
)
def test_euler_angles_mean_what_they_do_in_each_engine(tmp_path, axes, order, names, signs):
    def euler(turns):
        return dict(zip(names, (turns.as_euler(order, degrees=True) * signs % 360).T, strict=True))

    assert_read(log(tmp_path, axes=axes, angles=euler))


def test_small_angles_are_refused_until_their_unit_is_stated(tmp_path):
    path = log(tmp_path, angles=lambda turns: dict(zip("xyz", turns.as_euler("XYZ").T, strict=True)))
    with pytest.raises(FileError, match="could be degrees; state `angle_unit`"):
        read_recording(path)
    assert_read(path, angle_unit="radians", euler="xyz")


@pytest.mark.parametrize("mounting", [GRIPS, VIVE], ids=["grips", "vive"])
def test_controllers_are_moved_to_the_wrists_unless_the_user_is_calibrated(tmp_path, mounting):
    held = POSES.copy()
    held[:, 1:] = compose(POSES[:, 1:], invert([mounting.offsets[role] for role in OURS[1:]]))
    assert_read(log(tmp_path, poses=held))
    assert_read(log(tmp_path, poses=held), held, user=mounting.applied_to(User.from_height()))


def test_a_controller_on_a_table_is_no_evidence(tmp_path):
    poses = POSES.copy()
    poses[:, 1] = (-2.5, -1, 0.7, 0, 0, 1, 0)
    assert_read(log(tmp_path, poses=poses), poses)


def test_a_hand_at_the_origin_is_lost(tmp_path):
    poses = POSES.copy()
    poses[5, 1] = (0, 0, 0, 0, 0, 0, 1)
    assert np.isnan(read_recording(log(tmp_path, poses=poses)).frames[:, HAND, 0]).nonzero()[0].tolist() == [
        5
    ]


def test_the_roles_file_states_what_the_names_do_not(tmp_path):
    path = log(
        tmp_path,
        (("dev0", "dev1", "dev2"), "{}_{}", "{}_q{}"),
        "ULB",
        1 / 0.0254,
        time={"n": range(len(POSES))},
    )
    with pytest.raises(
        FileError, match=r"(?s)`left_hand: dev_0`. Its poses are dev_0, dev_1.*log.roles.yaml"
    ):
        read_recording(path)
    right = ", ".join(f"dev2_{part}" for part in ("x", "y", "z", "qx", "qy", "qz", "qw"))
    keys = f"head: dev0\nleft_hand: dev1\ncolumns:\n  right_hand: [{right}]\n"
    keys += "axes: ULB\nlength_unit: in\nrate: 30\n"
    (tmp_path / "log.roles.yaml").write_text(keys)
    assert_read(path)
    (tmp_path / "log.roles.yaml").write_text(keys.replace("dev1", "dev7"))
    with pytest.raises(FileError, match=r"roles.yaml, line 2: the table has no columns for 'dev7'"):
        read_recording(path)


def test_the_roles_file_of_a_skeleton_is_not_for_the_table_made_from_it(tmp_path):
    write_tracker_csv(tmp_path / "take.csv", MOTION)
    (tmp_path / "take.roles.yaml").write_text("head: Bone12\nunit: 0.01\nrate: 60\n")
    assert_read(tmp_path / "take.csv")


def hanging():
    """Arms down, with nothing to show which way is forward."""
    return np.tile(
        [(0, 0, 1.6, 0, 0, 0, 1), (0, 0.2, 0.9, 0, 0, 0, 1), (0, -0.2, 0.9, 0, 0, 0, 1)], (20, 1, 1)
    )


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"poses": hanging()}, r"whether its axes are y_up .* or unity"),
        ({"poses": POSES + np.eye(3, 7)[:, :1] * np.eye(1, 7) * 2.5}, "in one frame of reference"),
        ({"scale": 1 / 0.0254}, "could be in cm or in; state `length_unit`"),
        (
            {"poses": POSES * np.where(np.arange(21).reshape(3, 7) < 7, 1, [0, 0, 0, 1, 1, 1, 1])},
            "pose of a hand",
        ),
        ({"scale": 1e5}, "fits no unit"),
        ({"time": {"frame": MOTION.time}}, "no column time.*`rate`"),
        ({"time": {"time": range(len(POSES))}}, "may count frames"),
        ({"time": {"time": MOTION.time // 1}}, "the same in most rows"),
        ({"angles": lambda turns: {}}, "no column hmd_qx"),
        (
            {f"left_hand_{part}": 1 for part in ("px", "py", "pz", "rx", "ry", "rz")},
            "could be left_controller or left_hand",
        ),
    ],
)
def test_what_is_in_doubt_is_refused_with_its_cause(tmp_path, written, message):
    with pytest.raises(FileError, match=message):
        read_recording(log(tmp_path, **written))


def test_an_option_that_does_not_apply_or_is_misspelt_is_refused(tmp_path):
    with pytest.raises(AvatarError, match="axes is 'sideways', but must be one of"):
        read_recording(log(tmp_path), axes="sideways")
    with pytest.raises(AvatarError, match="up does not apply"):
        read_recording(log(tmp_path), up="y")


@pytest.mark.parametrize(
    "name", ["left_foot_x", "head_vel_x", "LeftEyePosX", "left_hand_thumb_tip_x", "hand_x"]
)
def test_other_parts_have_no_role(name):
    assert parse_name(name).device.role is None


def test_a_name_of_any_length_is_parsed_at_once():
    assert not parse_name("or" * 10**5 + "!").component


@pytest.mark.parametrize("dated", [False, True])
def test_damaged_logs_are_refused_or_hold_whole_poses(tmp_path, dated):
    time = {"time": [f"10:00:0{k}.5" for k in range(8)] if dated else np.arange(8) * 20}
    path = log(tmp_path, scale=100, time=time, poses=POSES[::30].round(3))
    for found in survivors(path, lambda: read_recording(path), 50):
        seen = found.frames[np.isfinite(found.frames).any(axis=2)]
        np.testing.assert_allclose(np.linalg.norm(seen[:, 3:], axis=1), 1)
        assert (np.diff(found.time) >= 0).all()
