import pytest
from sensor_msgs.msg import JointState
from visualization_msgs.msg import MarkerArray

from avatar.body.limit_outlines import BEYOND, WITHIN
from avatar.core.user import User
from avatar.limits.joints import LIMITED
from avatar.nodes.support.messages import from_pose
from avatar.nodes.support.streams import LATCHED


def test_an_outline_turns_red_when_its_joint_leaves_it(graph):
    node = graph.start("limit_markers")
    drawn, joints = (
        graph.listen("limit_markers", MarkerArray, LATCHED),
        graph.publisher("joint_states", JointState),
    )
    state = JointState(name=["head_yaw"], position=[0.0])
    graph.node.every(0.02, lambda: joints.publish(state))

    def reds():
        return {marker.ns: marker.color.r for marker in drawn[-1].markers}

    graph.wait(lambda: drawn)
    assert reds() == pytest.approx(dict.fromkeys(LIMITED, WITHIN[0]))
    wrist = next(marker for marker in drawn[-1].markers if marker.ns == "left_wrist")
    assert wrist.header.frame_id == "avatar/left_forearm"
    assert from_pose(wrist.pose) == pytest.approx((User.from_height().forearm, 0, 0, 0, 0, 0, 1), abs=1e-6)
    assert len(wrist.points) > 50
    state.position = [2.8]
    graph.wait(lambda: reds()["neck"] == pytest.approx(BEYOND[0]))
    assert reds()["left_wrist"] == pytest.approx(WITHIN[0])
    assert node.interrupt() == 0
