import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from avatar.core.roles import BUTTONS, HAND
from avatar.core.user import User
from avatar.geometry.poses import transform
from avatar.nodes.support.messages import from_pose, from_transform
from avatar.nodes.support.streams import ButtonPublisher, FramePublisher
from avatar.scene.props import PALM
from avatar.trackers.simulated import rest_frame

FRAME = rest_frame(User.from_height())


def test_buttons_grasp_walk_and_drop_and_a_restart_moves_nothing(graph, tmp_path):
    file = tmp_path / "scene.yaml"
    at = transform(FRAME[HAND], PALM).round(3).tolist()
    file.write_text(
        f"objects:\n- {{shape: sphere, size: 0.05, position: {at}}}\n"
        f"- {{shape: box, size: [0.1, 0.1, 0.1], position: [{at[0]}, {at[1]}, {at[2] - 0.1}], fixed: true}}"
    )
    node = graph.start("scene", file=file, walking=False)
    both = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)  # the floor and the objects
    targets, buttons = FramePublisher(graph.node, "targets"), ButtonPublisher(graph.node)
    transforms, drawn = graph.listen("/tf", TFMessage), graph.listen("scene_markers", MarkerArray, both)
    down = []

    def send():
        targets.publish(graph.node.now(), FRAME)
        buttons.publish(graph.node.now(), [name in down for name in BUTTONS])

    def ball():
        return next(
            marker for shown in drawn[::-1] for marker in shown.markers if marker.type == Marker.SPHERE
        )

    def walked():
        return from_transform(transforms[-1].transforms[0])

    graph.node.every(0.02, send)
    graph.wait(lambda: transforms and len(drawn) > 1 and targets.publisher.get_subscription_count())
    graph.spin(0.5)
    first = transforms[0].transforms[0]
    assert (first.header.frame_id, first.child_frame_id) == ("world", "avatar/world")
    drawn.clear()  # as RViz does when it is reset
    graph.wait(
        lambda: {sum(len(marker.points) for marker in shown.markers) for shown in drawn} == {0, 40 * 40}
    )

    down[:] = ["left_thumb", "right_trigger"]
    graph.wait(lambda: ball().header.frame_id == "avatar/left_hand")
    assert from_pose(ball().pose)[:3] == pytest.approx(PALM, abs=0.002)
    graph.spin(0.2)
    assert walked()[0] == 0

    down[:] = ["right_trigger"]
    assert graph.set("scene", walking=True).successful
    graph.wait(lambda: walked()[0] > 0.5)
    down[:] = ["left_trigger"]
    graph.wait(lambda: walked()[5] > 0.1)
    down[:] = ["left_thumb"]
    graph.wait(lambda: ball().header.frame_id == "world" and np.isclose(ball().pose.position.z, 0.05))

    down.clear()
    graph.spin(1.5)
    place, dropped = walked(), from_pose(ball().pose)
    node = graph.restart(node)
    graph.spin(0.2)
    drawn.clear()
    transforms.clear()
    graph.wait(lambda: transforms and any(shown.markers[0].ns == "objects" for shown in drawn))
    assert (*walked(), *from_pose(ball().pose)) == pytest.approx((*place, *dropped))
    assert node.interrupt() == 0


def test_a_bad_scene_file_stops_the_node_with_its_line(graph, tmp_path):
    file = tmp_path / "scene.yaml"
    file.write_text("version: 1\nobjcts: []\n")
    node = graph.start("scene", file=file)
    assert node.wait() == 1
    assert "line 2: unknown key 'objcts'" in node.output
