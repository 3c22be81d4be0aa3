import os
import sys
import termios
import tty

import numpy as np
import pytest
from sensor_msgs.msg import Joy
from std_msgs.msg import Header
from visualization_msgs.msg import InteractiveMarkerFeedback, InteractiveMarkerUpdate
from visualization_msgs.srv import GetInteractiveMarkers

from avatar.core.roles import BUTTONS, HAND
from avatar.nodes.support.messages import from_pose, to_pose
from avatar.nodes.support.streams import subscribe_frames


@pytest.fixture
def terminal():
    """Both ends of a pseudo-terminal."""
    ends = os.openpty()
    yield ends
    for end in ends:
        os.close(end)


def frames_on(graph, topic):
    frames = []
    subscribe_frames(graph.node, topic, lambda _, frame, __: frames.append(frame))
    return frames


def test_keys_typed_on_the_terminal_move_the_avatar(graph, terminal):
    keys, device = terminal
    settings = termios.tcgetattr(device)
    tty.setcbreak(device)  # as a node that was killed leaves it
    # Opening the device makes it the controlling terminal. Standard input is closed, as under `ros2 launch`.
    script = ': < "$1"; exec "$2" -c "from avatar.nodes.keyboard_tracker import main; main()" < /dev/null'
    node = graph.run("bash", "-c", script, "bash", os.ttyname(device), sys.executable)
    graph.start("elbow_predictor", method="rule")
    targets, buttons = frames_on(graph, "targets"), graph.listen("buttons", Joy)
    graph.wait(lambda: targets and buttons and "h lists" in node.output)

    wanted = targets[-1][HAND, :3] + (0.04, 0.0, 0.1)
    os.write(keys, b"3wWeeeeeh")
    graph.wait(lambda: np.allclose(targets[-1][HAND, :3], wanted, atol=1e-3))
    graph.wait(lambda: "walk forward, back" in node.output)
    os.write(keys, b"\x1b[A")
    graph.wait(lambda: any(message.buttons[BUTTONS.index("right_trigger")] for message in buttons))
    graph.wait(lambda: not any(buttons[-1].buttons))

    def press_m():
        os.write(keys, b"m")
        graph.spin(0.5)
        return "method: correction" in node.output

    graph.wait(press_m)
    assert termios.tcgetattr(device) != settings
    assert node.interrupt() == 0
    assert termios.tcgetattr(device) == settings


def test_handles_can_be_dragged_without_a_terminal(graph):
    node = graph.start("keyboard_tracker")
    trackers, updates = frames_on(graph, "trackers"), graph.listen("handles/update", InteractiveMarkerUpdate)
    reply = graph.call("handles/get_interactive_markers", GetInteractiveMarkers)
    handles = {handle.name: from_pose(handle.pose) for handle in reply.markers}
    assert list(handles) == ["head", "chest", "left_hand", "right_hand"]

    wanted = np.array([0.4, -0.3, 1.5, 0.0, 0.6, 0.0, 0.8])
    drag = InteractiveMarkerFeedback(
        header=Header(frame_id="avatar/world"),
        marker_name="right_hand",
        event_type=InteractiveMarkerFeedback.POSE_UPDATE,
        pose=to_pose(wanted),
    )
    feedback = graph.publisher("handles/feedback", InteractiveMarkerFeedback)
    graph.wait(lambda: feedback.publish(drag) or (updates and trackers))
    graph.wait(lambda: np.allclose(trackers[-1][HAND + 1, :3], wanted[:3], atol=1e-4))
    assert abs(trackers[-1][HAND + 1, 3:] @ wanted[3:]) == pytest.approx(1, abs=1e-4)
    assert trackers[-1][HAND] == pytest.approx(handles["left_hand"])
    assert updates[0].seq_num > reply.sequence_number
    assert [pose.name for pose in updates[-1].poses] == ["right_hand"]
    assert "there is no terminal" in node.output
