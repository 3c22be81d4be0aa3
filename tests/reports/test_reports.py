import re
from dataclasses import replace
from html import unescape

import numpy as np
import pytest

from avatar.core.recording import Recording
from avatar.core.roles import ELBOW
from avatar.learning.evaluation import MODEL, evaluate
from avatar.limits import Limit
from avatar.limits.joints import SHIPPED
from avatar.limits.range_of_motion import RangeOfMotion
from avatar.markers.fit import fit_capture
from avatar.markers.results.summary import summary
from avatar.pipeline import Avatar
from avatar.reports import elbows
from avatar.reports.limits import write_limit_report
from avatar.reports.markers import write_fit_report
from avatar.reports.moments import TimeAxis, worst_frames
from avatar.reports.page import figure
from avatar.viewer.sources import Recorded
from avatar.viewer.stage import Stage
from tests.learning.person import USER, person
from tests.markers.measures import hidden
from tests.markers.performer import clean_fit, perform


def read(path):
    """The finding, which must come first, and all of the page's words."""
    page = path.read_text()
    finding = re.search(r'</h1>\s*<div class="finding">(.*?)</div>', page)[1]
    return (unescape(re.sub(r"<[^>]*>", " ", part)) for part in (finding, page))


@pytest.fixture(scope="module")
def two_takes():
    """They start at 500 s, with an hour between them. One right elbow is 30 cm off, and ten left are lost."""
    motion = person()[:200]
    frames = motion.frames.copy()
    frames[150, ELBOW + 1, 2] += 0.3
    frames[:10, ELBOW] = np.nan
    return Recording(500 + np.arange(200) / 30 + 3600 * (np.arange(200) >= 100), frames, USER)


def test_the_elbows_worst_moment_has_the_viewers_time_frame_and_error(two_takes, tmp_path):
    elbows.write_elbow_report(tmp_path / "r.html", [evaluate("take", two_takes)])
    finding, page = read(tmp_path / "r.html")
    with Stage("test", port=0) as stage:
        source = Recorded(stage, two_takes)
        source.restart(USER, Avatar, fuse=False)
        source.timeline.step(150)
        poses, true_elbows, _ = source.read()
    error = 100 * np.linalg.norm(poses.elbows[1] - true_elbows[1])
    assert f"at {poses.time:.2f} s (frame 150) of take: {error:.1f} cm, at the right elbow" in finding
    assert "390 elbows were scored" in finding
    assert "Another 10 were not" in finding
    assert "Pauses between takes are closed up: 1" in page
    assert all(term in page.partition(" Terms ")[2] for term in ("RMS", "SSE", "90% region", "fixed rule"))


def test_a_rule_that_beats_the_network_is_called_the_best_and_a_cut_is_owned(
    two_takes, tmp_path, monkeypatch
):
    monkeypatch.setattr(elbows, "_MAX_TIMELINES", 1)
    worse = evaluate("worse", two_takes)
    worse.predicted["fixed rule"] = worse.measured + np.array((0.001, 0, 0))
    better = replace(worse, name="better", predicted=worse.predicted | {MODEL: worse.measured + 0.002})
    elbows.write_elbow_report(tmp_path / "r.html", [better, worse])
    finding, page = read(tmp_path / "r.html")
    assert "The best method is “fixed rule”, with a mean error of 0.10 cm" in finding
    assert "The one under test, “network”" in finding
    assert re.search(r"Only the 1 worst of the 2 inputs are drawn\.\s+worse\. A line", page)


def test_the_markers_report_names_the_worst_and_takes_no_empty_frame_for_a_fit(tmp_path):
    capture = hidden(perform().capture, perform().capture.names, np.arange(300, 303)[:, None])
    capture.points[:, capture.names.index("LTHI"), 2] += 0.02 * np.exp(-(((capture.time - 4) / 0.3) ** 2))
    fit = fit_capture(replace(capture, time=capture.time + 70), clean_fit().calibration)
    write_fit_report(tmp_path / "r.html", fit, "take")
    finding, page = read(tmp_path / "r.html")
    assert "The worst marker is LTHI, on the left thigh" in finding
    time, frame = re.search(r"worst moment is at ([\d.]+) s \(frame (\d+)\).* where LTHI", finding).groups()
    assert float(time) == pytest.approx(74, abs=0.1)
    assert time == f"{fit.time[int(frame)]:.2f}"
    assert "no marker to fit in 3 of the 600 frames, the first at 72.50 s" in finding
    assert "Only the 20 longest of the 38 gaps" in page
    assert "No marker measured: left toes, right toes" in page
    assert summary(fit)["Frames with no markers"].startswith("3,")
    assert "nan" not in page.lower()


def test_a_limits_report_opens_with_its_widest_movement(tmp_path):
    motion = RangeOfMotion(Limit.load(SHIPPED["neck"]))
    write_limit_report(tmp_path / "r.html", ".html", "neck", motion, [])
    movement, *_, degrees = max(motion.table()[1:], key=lambda row: int(row[-1]))
    assert f"The widest range is {degrees}° ({movement})" in next(read(tmp_path / "r.html"))


@pytest.mark.parametrize(
    "takes",
    [
        [(13.7 * n, 1.4) for n in range(40)],
        [(0, 3)],
        [(1.7e9, 40)],
        [(12.3, 5), (20, 5), (9000.5, 2)],
        [(5, 0.01)],
        [(7.31, 0.4), (9.1, 0.4)],
    ],
)
def test_every_tick_says_the_files_own_time_at_its_place(takes):
    time = np.concatenate([start + np.arange(0, seconds, 0.01) for start, seconds in takes])
    axis, axes = TimeAxis(time), figure().subplots()
    axis.draw(axes)
    said = np.array([float(label.get_text()) for label in axes.get_xticklabels()])
    assert len(said) >= min(4, len(time))
    np.testing.assert_allclose(np.interp(axes.get_xticks(), axis.places, time), said, rtol=0, atol=1e-4)
    assert axis.places[-1] == pytest.approx(sum(seconds for _, seconds in takes), abs=0.03)


def test_one_bad_stretch_is_one_moment_and_a_frame_with_no_error_is_none():
    time, errors = np.arange(50) / 10, np.full(50, np.nan)
    errors[[10, 11, 12, 40]] = (5, 6, 5, 1)
    assert worst_frames(time, errors) == [11, 40]
