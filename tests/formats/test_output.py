import pytest

from avatar.errors import FileError
from avatar.formats.output import refuse_overwrite, writing


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "out").write_text("old")

    def fail():
        with writing(tmp_path / "out") as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_folder_with_contents_is_never_replaced(tmp_path):
    (tmp_path / "keep").touch()
    with pytest.raises(FileError, match="not empty"), writing(tmp_path):
        pass


@pytest.mark.parametrize("output", ["bag/a.mcap", "bag/../bag/a.mcap", "link", "hard", "bag", "bag/a.asf"])
def test_an_input_is_recognised_under_any_name(tmp_path, output):
    source = tmp_path / "bag" / "a.mcap"
    source.parent.mkdir()
    source.touch()
    source.with_suffix(".asf").touch()
    (tmp_path / "link").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    with pytest.raises(FileError, match="would overwrite an input"):
        refuse_overwrite(tmp_path / output, None, source)
    refuse_overwrite(tmp_path / "new", source)
