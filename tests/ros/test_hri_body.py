import numpy as np
import pytest
from numpy.testing import assert_allclose
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, SHOULDER
from avatar.geometry.poses import compose, invert
from avatar.kinematics.tree import Tree
from avatar.nodes.support.messages import from_transform
from avatar.nodes.support.streams import LATCHED, FramePublisher
from tests.ros.body import MOTION, SECOND, stamp_of
from tests.trackers.motion import assert_same


def test_the_frames_and_joints_follow_the_body(graph):
    graph.start("hri_body", id="ada")
    bodies, tf = FramePublisher(graph.node, "body"), graph.listen("/tf", TFMessage)
    joints = graph.listen("/humans/bodies/ada/joint_states", JointState)
    urdfs = graph.listen("/humans/bodies/ada/urdf", String, LATCHED)
    for stamp, frame in enumerate(MOTION.frames[::100], SECOND):

        def answered(stamp=stamp, frame=frame):
            bodies.publish(stamp, frame)
            return urdfs and tf and joints and stamp_of(joints[-1]) == stamp_of(tf[-1].transforms[0]) == stamp

        graph.wait(answered)
        links = {link.child_frame_id.removesuffix("_ada"): from_transform(link) for link in tf[-1].transforms}
        assert_same(links["torso"], frame[CHEST])
        assert abs(links["head"][3:] @ frame[HEAD, 3:]) == pytest.approx(1)
        assert links["body"][2] < frame[CHEST, 2] - 0.5
        for side, letter in enumerate("lr"):
            bones = np.diff(
                [links[f"{letter}_{part}"][:3] for part in ("shoulder", "elbow", "wrist")], axis=0
            )
            assert_allclose(
                bones, np.diff(frame[[SHOULDER + side, ELBOW + side, HAND + side], :3], axis=0), atol=1e-6
            )
        tree = Tree.from_text(urdfs[-1].data)
        poses = tree.poses(tree.configuration(dict(zip(joints[-1].name, joints[-1].position, strict=True))))
        assert_same(poses[tree.index("l_wrist_ada")], compose(invert(links["body"]), links["l_wrist"]))


def test_the_body_is_listed_while_it_is_tracked(graph):
    lists = graph.listen("/humans/bodies/tracked", pytest.importorskip("hri_msgs.msg").IdsList)
    graph.start("hri_body")
    bodies = FramePublisher(graph.node, "body")
    graph.wait(
        lambda: bodies.publish(SECOND, MOTION.frames[0]) or (lists and list(lists[-1].ids) == ["avatar"])
    )
    graph.wait(lambda: not lists[-1].ids)
