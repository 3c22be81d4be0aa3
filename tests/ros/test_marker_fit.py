import numpy as np
from sensor_msgs.msg import JointState
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from avatar.formats.bag.transforms import encode
from avatar.formats.capture.trc import write_trc
from avatar.geometry.poses import pose
from avatar.markers.calibration.subject import read_calibration, write_calibration
from avatar.markers.fit import fit_capture
from avatar.nodes.support.messages import from_time, from_transform
from tests.markers.measures import hidden
from tests.markers.performer import clean_fit, perform

START = 1_800_000_000 * 10**9


def test_the_node_gives_what_the_file_does_with_each_frames_own_stamp(graph, tmp_path):
    write_calibration(tmp_path / "ann.yaml", clean_fit().calibration)
    fit = fit_capture(
        hidden(perform().capture[:60], ["RELB"], slice(20, 40)), clean_fit().calibration, lookahead=3
    )
    process = graph.start("marker_fit", calibration=tmp_path / "ann.yaml", lookahead=3)
    states, roots = graph.listen("joint_states", JointState), graph.listen("/tf", TFMessage)
    publisher = graph.publisher("capture", TFMessage)
    graph.wait(lambda: graph.node.count_publishers("joint_states"))
    graph.spin(1.0)
    stamps = [START + round(time * 1e9) for time in fit.time]
    for row, stamp in enumerate(stamps):
        publisher.publish(
            encode(stamp, "world", [f"mocap/{name}" for name in fit.names], pose(fit.measured[row]))
        )
        graph.wait(lambda row=row: min(len(states), len(roots)) >= row - 2)
    assert [from_time(state.header.stamp) for state in states] == stamps[:-3]
    expected = np.column_stack([fit.joints[name] for name in states[0].name])
    np.testing.assert_allclose([state.position for state in states], expected[:-3], atol=1e-3)
    assert roots[-1].transforms[0].child_frame_id == "avatar/pelvis"
    np.testing.assert_allclose(from_transform(roots[-1].transforms[0]), fit.root[-4], atol=1e-4)
    assert process.interrupt() == 0


def test_a_replayed_file_is_calibrated_once_from_the_stream_and_drawn_on_the_links(graph, tmp_path):
    write_trc(tmp_path / "take.trc", perform().capture)
    node = graph.start("marker_fit", seconds=1.5, save=tmp_path / "ann.yaml")
    graph.start("marker_replay", file=tmp_path / "take.trc")
    drawn = graph.listen("violation_markers", MarkerArray)
    graph.wait(lambda: len(drawn) > 3)
    node = graph.restart(node)
    graph.spin(0.2)
    drawn.clear()
    graph.wait(lambda: drawn)
    assert "Calibrat" not in node.output

    spheres, lines = drawn[-1].markers[::2], drawn[-1].markers[1::2]
    ends = np.array([(p.x, p.y, p.z) for line in lines for p in line.points]).reshape(-1, 2, 3)
    frames = [each.header.frame_id for each in spheres for _ in each.colors]
    sites = read_calibration(tmp_path / "ann.yaml").markers.values()
    expected = [
        (frame, at) for frame in dict.fromkeys(frames) for link, at in sites if frame == f"avatar/{link}"
    ]
    assert len(expected) == len(frames) == 38
    np.testing.assert_allclose(ends[:, 1], [at for _, at in expected], atol=1e-4)
    assert 0 < np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1).mean() < 0.01
