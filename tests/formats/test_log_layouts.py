"""Logs with a row for each device, or a whole vector in a cell."""

import numpy as np
import pytest

from avatar.core.errors import FileError
from avatar.core.roles import HAND
from avatar.formats.logs.conventions import to_axes
from avatar.formats.read import read_recording
from tests.formats.actor import assert_same_poses
from tests.formats.damage import survivors
from tests.formats.test_logs import MOTION, OURS, POSES, WORN, XR, assert_read

HEADER = "time,device,x,y,z,qx,qy,qz,qw"
UNITY = to_axes(POSES, "RUF")


def write(folder, header, rows, separator=","):
    lines = [header.split(","), *rows]
    (folder / "log.csv").write_text("".join(separator.join(map(str, row)) + "\n" for row in lines))
    return folder / "log.csv"


def stacked(devices=XR, poses=UNITY, stagger=0.0):
    return [
        [time + stagger * k, device, *frame[k]]
        for time, frame in zip(MOTION.time, poses, strict=True)
        for k, device in enumerate(devices)
    ]


def vectors(form="({})", between=", "):
    return [
        [
            time,
            *(form.format(between.join(map(str, part))) for pose in frame for part in (pose[:3], pose[3:])),
        ]
        for time, frame in zip(MOTION.time, UNITY, strict=True)
    ]


VECTORS = "Time," + ",".join(f"{who}Position,{who}Rotation" for who in ("Head", "LeftHand", "RightHand"))


@pytest.mark.parametrize("seed", range(8))
def test_a_row_for_each_device_reads_as_a_row_for_each_moment(tmp_path, seed):
    rng = np.random.default_rng(seed)
    header = [HEADER, "t,name,px,py,pz,rx,ry,rz,rw", "stamp,who,PosX,PosY,PosZ,RotX,RotY,RotZ,RotW"][seed % 3]
    poses = to_axes(POSES, rng.choice(["FLU", "RUB", "RUF"])) * np.repeat([rng.choice([1, 1000]), 1], (3, 4))
    rows = stacked([XR, OURS, ("Head", "L", "R"), XR][seed % 4], poses, rng.choice([0, 0.002]))
    assert_read(write(tmp_path, header, rows[::3] + rows[1::3] + rows[2::3] if seed > 5 else rows))


def test_a_kind_and_a_side_in_two_columns_name_a_device_and_others_are_skipped(tmp_path):
    rows = stacked(("hmd,none", "controller,left", "controller,right"))
    rows[3][1] = "HMD,"
    rows += [[0.5, "base station,", 2, 2, 2, 0, 0, 0, 1]]
    assert_read(write(tmp_path, HEADER.replace("device", "type,hand"), rows))


def test_numbered_devices_must_be_given_roles(tmp_path):
    path = write(tmp_path, HEADER.replace("device", "tracker_id"), stacked((3, 5, 8)))
    with pytest.raises(FileError, match="Its poses are 3, 5, 8"):
        read_recording(path)
    (tmp_path / "log.roles.yaml").write_text("head: 3\nleft_hand: 5\nright_hand: 8\n")
    assert_read(path)


def test_the_device_column_and_a_rate_can_be_stated(tmp_path):
    path = write(tmp_path, "what,x,y,z,qx,qy,qz,qw", [row[1:] for row in stacked(("a", "b", "c"))])
    assert_read(path, device="what", rate=30, head="a", left_hand="b", right_hand="c")
    with pytest.raises(FileError, match="no column 'which'"):
        read_recording(path, device="which")


def test_a_device_without_rows_is_lost_meanwhile_and_takes_no_other_with_it(tmp_path):
    gaps = {XR[0]: range(20, 30), XR[1]: range(100, 160), XR[2]: range(50)}
    rows = [row for k, row in enumerate(stacked()) if k // 3 not in gaps[row[1]]]
    found = read_recording(write(tmp_path, HEADER, rows))
    np.testing.assert_allclose(found.time, np.delete(MOTION.time, [20, 29]), atol=1e-9)
    left = found.frames[:, HAND]
    lost = np.isnan(left[:, 0])
    np.testing.assert_allclose(found.time[lost], MOTION.time[101:159])
    assert_same_poses(left[-80:], POSES[-80:, 1], 1e-6)


def test_a_device_whose_time_goes_back_is_refused_at_that_line(tmp_path):
    rows = stacked()
    rows[301][0] = 0.0
    with pytest.raises(FileError, match=r"303.*time"):
        read_recording(write(tmp_path, HEADER, rows))


@pytest.mark.parametrize(
    ("form", "between", "separator"),
    [
        ("({})", ", ", ","),
        ('"({})"', ", ", ","),
        ("[{}]", " ", ";"),
        ('"[{}]"', ",", ","),
        ("({})", ";", "\t"),
    ],
)
def test_vectors_in_cells_read_as_columns(tmp_path, form, between, separator):
    assert_read(write(tmp_path, VECTORS, vectors(form, between), separator))


def test_vectors_with_decimal_commas(tmp_path):
    path = write(tmp_path, VECTORS, vectors(), ";")
    path.write_text(path.read_text().replace(".", ","))
    assert_read(path)


def test_an_empty_vector_loses_its_own_pose_only(tmp_path):
    rows = [[*row, "(0.0, 1.0)"] for row in vectors()]
    for row in rows[:210]:
        row[3:5] = "", "null"
    wanted = POSES.copy()
    wanted[:210, 1] = np.nan
    found = read_recording(write(tmp_path, VECTORS + ",Thumbstick", rows), axes="unity").frames[:, WORN]
    assert np.isnan(found[:210, 1]).all()
    assert_same_poses(found[:, ::2], POSES[:, ::2], 1e-6)
    assert_same_poses(found[210:], POSES[210:], 1e-6)


def test_a_vector_of_another_length_is_refused_at_its_line(tmp_path):
    rows = vectors()
    rows[7][1] = "(1, 2)"
    with pytest.raises(FileError, match=r"9.*2 numbers in a vector of 3"):
        read_recording(write(tmp_path, VECTORS, rows))


def test_vectors_in_a_row_for_each_device(tmp_path):
    rows = [[t, who, tuple(map(float, pose[:3])), tuple(map(float, pose[3:]))] for t, who, *pose in stacked()]
    assert_read(write(tmp_path, "time,device,position,rotation", rows))


@pytest.mark.parametrize("layout", ["stacked", "vectors"])
def test_damaged_logs_are_refused_or_hold_whole_poses(tmp_path, layout):
    if layout == "stacked":
        path = write(tmp_path, HEADER, stacked(poses=UNITY.round(3))[:24])
    else:
        path = write(tmp_path, VECTORS, vectors()[:8])
    for found in survivors(path, lambda: read_recording(path, axes="unity"), 80):
        seen = found.frames[np.isfinite(found.frames).any(axis=2)]
        np.testing.assert_allclose(np.linalg.norm(seen[:, 3:], axis=1), 1)
        assert (np.diff(found.time) >= 0).all()
