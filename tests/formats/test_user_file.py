import pytest

from avatar.core.errors import AvatarError, FileError
from avatar.core.user import User
from avatar.formats.user import read_user, standalone, user_from_yaml, user_to_yaml, write_user
from tests.formats.damage import survivors

CALIBRATED = User(0.2, 0.3, 0.25, {"head": (0.1, 0, 1e-7, 0, 0.6, 0, 0.8)}, (1, 2, 0, 0, 0, 1, 0))


def read(folder, text):
    (folder / "me.user").write_bytes(text.encode())
    return read_user(folder / "me.user")


@pytest.mark.parametrize(
    "text",
    [
        "0.2\n0.3\n0.25\n",
        "\ufeff0,2\r\n\r\n 0,3 \r\n0,25",
        "# Ann: metres\n.2 # shoulder\n3e-1\n0.25\n",
        "Ann's sizes\n0.2\n0.3\n0.25\n",
        "0.2, 0.3, 0.25",
        "shoulder: 0.2\nupper_arm: 0.3\nforearm: 0.25\n",
        "\ufeff---\r\nVersion: 1\r\nShoulder : 0,2\r\nUpper arm:\t'0.3'\r\nforearm: 25e-2\r\noffsets:\r\n",
    ],
)
def test_both_forms_however_saved(tmp_path, text):
    assert read(tmp_path, text) == User(0.2, 0.3, 0.25)


def test_height_fills_in_what_is_missing(tmp_path):
    assert read(tmp_path, "height: 1.5") == User.from_height(1.5)
    assert read(tmp_path, "forearm: 0.2\nheight: 2").size == (*User.from_height(2).size[:2], 0.2)


def test_a_calibration_comes_back_exactly():
    assert user_from_yaml(user_to_yaml(CALIBRATED)) == CALIBRATED


def test_a_side_has_its_own_lengths(tmp_path):
    user = read(tmp_path, "shoulder: 0.2\nupper_arm: 0.3\nforearm: 0.25\nleft: {forearm: 0.27}")
    assert user.sizes == ((0.2, 0.3, 0.27), (0.2, 0.3, 0.25))
    assert user_from_yaml(user_to_yaml(user)) == user
    sides = "left:\n  upper_arm: 0.32\nright:\n  upper_arm: 0.28\nshoulder: 0.2\nforearm: 0.25"
    assert read(tmp_path, sides).size == pytest.approx((0.2, 0.3, 0.25))


def test_the_model_moves_with_the_file_and_stays_out_of_bags(tmp_path):
    write_user(tmp_path / "a" / "me.yaml", User(0.2, 0.3, 0.25, model=tmp_path / "a" / "me.model"))
    (tmp_path / "a").rename(tmp_path / "b")
    user = read_user(tmp_path / "b" / "me.yaml")
    assert user.model == tmp_path / "b" / "me.model"
    assert standalone(user).model is None


def test_limit_maps_move_with_the_file(tmp_path):
    write_user(tmp_path / "a" / "me.yaml", User(0.2, 0.3, 0.25, limits={"neck": tmp_path / "a" / "neck.map"}))
    (tmp_path / "a").rename(tmp_path / "b")
    assert read_user(tmp_path / "b" / "me.yaml").limits == {"neck": tmp_path / "b" / "neck.map"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("height: 1.8\nleft:\n  forearm: 26", "line 3: forearm is 26, but must be in metres"),
        ("shoulder: 0.2\nupper_arm: 0.3\nleft: {forearm: 0.26}", "needs either height or forearm"),
        ("0.2\n300\n0.25", "line 2: upper_arm is 300, but must be in metres"),
        ("0.2\n0.3", "three lengths"),
        ("\nheight: 172", "line 2: height is 172, but must be in metres"),
        ("height: 1.7\nforarm: 0.2", "line 2: unknown key 'forarm'; did you mean forearm"),
        ("height: 1.7\nheight: 1.8", "line 2: height is given twice"),
        ("height: tall", "line 1: height is 'tall', but must be a number"),
        ("shoulder: 0.2", "needs either height or upper_arm, forearm"),
        ("version: 3\nheight: 1.7", "line 1: has version 3"),
        ("version: 3\nnew_key: 1.7", "line 1: has version 3"),
        ("height: 1.7\noffsets:\n  head: [0, 0, 0]", "line 3: head needs a list of 7 numbers"),
        ("height: 1.7\noffsets:\n  head: [90, 0, 0, 0, 0, 0, 1]", "line 3: .* must be in metres"),
        ("height: 1.7\nworld: [0, 0, 0, 0, 0, 0, 0]", "line 2: .* quaternion's length is 0"),
        (r'height: "\U99999999"', "is not valid YAML"),
        ("height: [1.7", "line 1: is not valid YAML"),
        ("height: " + "[" * 5000, "nested deeper than the limit of 32"),
        ("#" * 2**21, "larger than the limit of 1 MiB"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_wrong_file_names_the_line_and_cause(tmp_path, text, message):
    with pytest.raises(FileError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("text", [user_to_yaml(CALIBRATED), "0.21\n0.31\n0.25\n"])
def test_damaged_files_are_refused_or_can_be_written_again(tmp_path, text):
    read(tmp_path, text)
    for user in survivors(tmp_path / "me.user", lambda: read_user(tmp_path / "me.user")):
        assert user_from_yaml(user_to_yaml(user)) == user


@pytest.mark.parametrize(
    ("calibration", "message"),
    [
        ({"offsets": {"hed": User.world}}, "no role 'hed'"),
        ({"offsets": {"head": (0, 0, 0)}}, "head must be seven finite numbers"),
        ({"world": (0,) * 7}, "quaternion's length is 0"),
    ],
)
def test_a_user_made_in_python_is_checked_too(calibration, message):
    with pytest.raises(AvatarError, match=message):
        User(0.2, 0.3, 0.25, **calibration)
