import numpy as np

from avatar.core.roles import SHOULDER
from avatar.trackers.rig import open_rig
from tests.formats.actor import assert_same_poses
from tests.ros.body import MOTION, Body, frames_on


def test_our_own_driver_receives_the_body(graph):
    with open_rig("vmc", 0) as rig:
        node = graph.start("vmc_sender", to=f"127.0.0.1:{rig.devices['vmc'].driver.port}")
        body, solved, samples = Body(graph), frames_on(graph, "body"), []

        def received():
            body.step(body.new_take(), MOTION.withheld().frames[200])
            samples.extend(rig.read())
            return (
                len(samples) > 3 and solved and np.allclose(samples[-1].frame[0], solved[-1][1][0], atol=1e-5)
            )

        graph.wait(received)
    assert_same_poses(samples[-1].frame[:SHOULDER], solved[-1][1][:SHOULDER], 1e-5)
    assert node.interrupt() == 0
