import numpy as np

from avatar.formats.table.sheet import read_table
from tests.commands import ROOT, run, started, tutorial
from tests.viewer.browser import UNDRAWN, explains_itself, field, open_page, reads


def test_from_markers_to_angles(tmp_path):
    fit, view, mend = tutorial("markers")
    (tmp_path / "datasets").symlink_to(ROOT / "datasets")

    assert set(tutorial("markers", "text")) < set(run(tmp_path, fit).splitlines())
    angles = read_table(tmp_path / "angles.csv", ["time", "right_knee", "pelvis_tilt"])
    stride = 2 * np.pi * angles["time"] / 1.1  # the knee that make_walk.py made
    knee = 25 + 20 * np.cos(stride - 2 * np.pi * 0.77) + 16 * np.cos(2 * stride - 4 * np.pi * 0.7)
    np.testing.assert_allclose(angles["right_knee"], knee, atol=3)
    report = (tmp_path / "walk.html").read_text()
    assert "The worst marker is RTIB" in report
    assert "The worst moment is at 2.30 s (frame 138)" in report

    with started(tmp_path, view, "--port 0") as viewer, open_page(viewer.page, script=UNDRAWN) as page:
        explains_itself(page, "violation is its distance", "Swapped or a ghost", "next frame")
        field(page, "Frame").click()
        page.get_by_role("button", name="Play", exact=True).wait_for()
        field(page, "Frame").fill("138")
        reads(page, "Seconds", "2.3")
        reads(page, "Worst", "RTIB")

    (tmp_path / "map.yaml").write_text("\n".join(tutorial("markers", "yaml")))
    assert "Model: 37 markers" in run(tmp_path, mend)
    assert "knee_angle_r" in (tmp_path / "walk.mot").read_text()
    assert "\nright_knee," in (tmp_path / "ranges.csv").read_text()
