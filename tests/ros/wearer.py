"""Someone at the trackers, for the robot's bridge."""

import numpy as np
from std_msgs.msg import String
from std_srvs.srv import SetBool

from avatar.formats.user import user_to_yaml
from avatar.nodes.support.streams import LATCHED, FramePublisher
from tests.robots.bench import FORWARD, USER, frame

PATIENT = {"timeout": 2.0, "state_timeout": 4.0, "patience": 300.0}  # for a loaded machine
AWAY = (0.25, -0.25, 0.15)


class Operator:
    """Sends the body at 60 Hz while the graph spins, moving the hand towards `goal`."""

    def __init__(self, graph):
        self.graph, self.hand, self.goal = graph, np.array(FORWARD), FORWARD
        self.tracked, self.silent = np.ones(8, bool), False
        self._out, self._statuses = (
            FramePublisher(graph.node, "body"),
            graph.listen("robot_status", String, LATCHED),
        )
        graph.node.create_publisher(String, "calibration", LATCHED).publish(String(data=user_to_yaml(USER)))
        graph.node.create_timer(1 / 60, self._send)

    def _send(self):
        self.hand += np.clip(self.goal - self.hand, -0.003, 0.003)
        if not self.silent:
            self._out.publish(self.graph.node.now(), frame(self.hand), self.tracked)

    @property
    def status(self):
        return self._statuses[-1].data if self._statuses else ""

    def engage(self):
        def following():
            self.graph.call("engage", SetBool, data=True)
            self.graph.spin(0.2)
            return self.status.startswith("right following")

        self.graph.wait(following)

    def wait_for(self, status):
        self.graph.wait(lambda: status in self.status)

    def refused(self, words):
        self.graph.wait(lambda: words in self.graph.call("engage", SetBool, data=True).message)
