from dataclasses import replace

import numpy as np
import pytest

from avatar.body.size import guess_user
from avatar.core.errors import FileError
from avatar.core.recording import Recording
from avatar.core.roles import CHEST, ELBOW, HAND
from avatar.core.user import User
from avatar.formats.read import read_recording
from avatar.formats.table.tracker_csv import write_tracker_csv
from tests.formats import actor
from tests.formats.damage import survivors


@pytest.fixture
def recording():
    frames = actor.expected()
    frames[:, CHEST] = frames[3:6, HAND] = np.nan
    return Recording(1.8e9 + np.arange(len(frames)) / 60, frames, buttons=np.eye(len(frames), 6))


def rewritten(folder, recording):
    write_tracker_csv(folder / "t.csv", recording)
    return read_recording(folder / "t.csv")


def test_poses_gaps_and_buttons_come_back(tmp_path, recording):
    found = rewritten(tmp_path, recording)
    np.testing.assert_array_equal(found.time, recording.time)
    np.testing.assert_allclose(found.frames, recording.frames, atol=1e-7)
    np.testing.assert_array_equal(found.buttons, recording.buttons)
    header = (tmp_path / "t.csv").read_text().partition("\n")[0]
    assert "chest" not in header
    assert "elbow_qw" not in header


def test_the_size_comes_back_and_a_user_file_beside_it_wins(tmp_path, recording):
    assert rewritten(tmp_path, replace(recording, user=User(*actor.SIZE))).user == User(*actor.SIZE)
    (tmp_path / "t.user").write_text("height: 1.9")
    assert read_recording(tmp_path / "t.csv").user == User.from_height(1.9)


@pytest.mark.parametrize("measured", [True, False])
@pytest.mark.parametrize("scale", [0, 0.9, 1.2])
def test_bad_first_rows_do_not_set_the_size(recording, measured, scale):
    recording = recording if measured else recording.withheld()
    wanted = guess_user(recording)
    recording.frames[:2, :, :3] *= scale
    assert guess_user(recording).size == pytest.approx(wanted.size, rel=0.02)


def test_a_header_of_9000_columns_is_read_whole(tmp_path, recording):
    wanted = rewritten(tmp_path, recording[:3])
    header, *rows = (tmp_path / "t.csv").read_text().splitlines()
    others = "".join(f"another_long_column_{k}," for k in range(9000))
    (tmp_path / "t.csv").write_text("\n".join([others + header, *("0," * 9000 + row for row in rows)]))
    np.testing.assert_array_equal(read_recording(tmp_path / "t.csv").frames, wanted.frames)


def test_a_pose_with_an_empty_cell_or_a_zero_quaternion_is_lost(tmp_path, recording):
    recording.frames[0, HAND, 1] = recording.frames[1, ELBOW, 2] = np.nan
    recording.frames[2, HAND + 1] = 0
    frames = rewritten(tmp_path, recording).frames
    assert np.isnan([frames[0, HAND], frames[1, ELBOW], frames[2, HAND + 1]]).all()


@pytest.mark.parametrize("scale", [100, 1000])
def test_other_units_of_length_are_converted(tmp_path, recording, scale):
    found = rewritten(tmp_path, replace(recording, frames=recording.frames * [*[scale] * 3, 1, 1, 1, 1]))
    np.testing.assert_allclose(found.frames, recording.frames, atol=1e-7)


def test_numbers_that_are_no_quaternion_are_refused(tmp_path, recording):
    with pytest.raises(FileError, match=r"line 2: head_qx, .* is not a unit quaternion"):
        rewritten(tmp_path, replace(recording, frames=recording.frames * (1, 1, 1, 90, 90, 90, 90)))


def test_milliseconds_are_converted_but_separate_poses_are_not(tmp_path, recording):
    time = np.arange(len(recording)) * 16.7
    np.testing.assert_allclose(rewritten(tmp_path, replace(recording, time=time)).time, time / 1000)
    shuffled = np.random.default_rng(0).permutation(recording.frames)
    assert len(rewritten(tmp_path, Recording(time, shuffled)).takes()) == len(time)


def test_a_role_with_a_misspelt_column_is_refused(tmp_path, recording):
    rewritten(tmp_path, recording)
    (tmp_path / "t.csv").write_text(
        (tmp_path / "t.csv").read_text().replace("right_hand_qw", "rihgt_hand_qw")
    )
    with pytest.raises(FileError, match=r"no column right_hand_qw \(it has 'rihgt_hand_qw'"):
        read_recording(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("role", "slip"), [("head", "hed"), ("left_hand", "lfet_hand"), ("left_hand", "left_dev")]
)
def test_a_misnamed_role_is_refused_but_another_tracker_is_ignored(tmp_path, recording, role, slip):
    rewritten(tmp_path, recording)
    text = (tmp_path / "t.csv").read_text()
    (tmp_path / "t.csv").write_text(text.replace(role, slip))
    with pytest.raises(FileError, match=rf"no columns are named like the {role}; .*`{role}: {slip}`"):
        read_recording(tmp_path / "t.csv")
    for other in ("left_foot", "waist", "heel", "cube"):
        (tmp_path / "t.csv").write_text(text.replace(role, other))
        assert len(read_recording(tmp_path / "t.csv")) == len(recording)


def test_damaged_files_are_refused_or_hold_whole_poses(tmp_path, recording):
    rewritten(tmp_path, recording[:4])
    for found in survivors(tmp_path / "t.csv", lambda: read_recording(tmp_path / "t.csv"), 60):
        seen = found.frames[np.isfinite(found.frames).any(axis=2)]
        np.testing.assert_allclose(np.linalg.norm(seen[:, 3:], axis=1), 1)
        assert np.isfinite(seen).all()
        assert (np.diff(found.time) >= 0).all()
