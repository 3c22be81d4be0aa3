"""The two nodes of the pipeline, with the test as their tracker."""

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from avatar.formats.bag.transforms import decode
from avatar.formats.user import user_from_yaml
from avatar.nodes.support.messages import from_time
from avatar.nodes.support.streams import LATCHED, FramePublisher
from avatar.trackers.simulated import simulate
from tests.ros.harness import EVERYTHING

SECOND = 10**9
MOTION = simulate(duration=10.0, rate=60.0)


def stamp_of(message):
    return from_time(message.header.stamp)


def frames_on(graph, topic):
    """A list that fills with `(stamp, frame, tracked)`."""
    frames = []
    graph.node.create_subscription(
        TFMessage, topic, lambda data: frames.append(decode(data)), EVERYTHING, raw=True
    )
    return frames


def known_user(graph):
    """A user file, with which the predictor learns nothing and so leaves the trackers' poses as they are."""
    (path := graph.folder / "known.yaml").write_text("height: 1.72")
    return path


class Body:
    def __init__(self, graph, *arguments, **predictor):
        self.graph = graph
        self.predictor, self.corrector = (
            graph.start("elbow_predictor", *arguments, **predictor),
            graph.start("ik_correction"),
        )
        self.trackers = FramePublisher(graph.node)
        self.joints, self.targets = graph.listen("joint_states", JointState), frames_on(graph, "targets")
        self._calibrations = graph.listen("calibration", String, LATCHED)
        self._clock = 1000 * SECOND
        self.connect()

    @property
    def user(self):
        return user_from_yaml(self._calibrations[-1].data)

    def new_take(self):
        """A stamp that is well after all so far."""
        self._clock += 100 * SECOND
        return self._clock

    def connect(self):
        """Send frames until they come out at the far end, and the calibration has had time to as well."""
        joints, targets = len(self.joints), len(self.targets)

        def flowing():
            self.trackers.publish(self.new_take(), MOTION.frames[0])
            self.graph.spin(0.05)
            return len(self.joints) > joints + 5 and len(self.targets) > targets and self._calibrations

        self.graph.wait(flowing)

    def step(self, stamp, frame):
        """Send one frame, and return its joints."""
        self.trackers.publish(stamp, frame)
        self.graph.wait(lambda: stamp_of(self.joints[-1]) == stamp and self.targets[-1][0] == stamp)
        return np.array(self.joints[-1].position)

    def play(self, recording):
        """The joints of each frame, as a new take."""
        stamps = self.new_take() + np.rint(recording.time * 1e9).astype(int)
        return np.array([self.step(*row) for row in zip(stamps.tolist(), recording.frames, strict=True)])
