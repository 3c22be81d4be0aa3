from pathlib import Path

import numpy as np
import pytest
from std_msgs.msg import String
from std_srvs.srv import Trigger

from avatar.body.calibration.guide import STEPS, cue
from avatar.formats.user import read_user, user_from_yaml
from avatar.nodes.support.streams import LATCHED, FramePublisher
from tests.body.people import RATE, errors, session
from tests.ros.body import SECOND

PERSON = session(300)


def perform(graph, frames):
    """Call the service and send `frames`, a second at a time, each when its prompt has come.

    The clock jumps forwards on the way, and then back.
    """
    trackers, prompts = FramePublisher(graph.node), graph.listen("prompt", String)
    client = graph.node.create_client(Trigger, "calibrate")
    graph.wait(client.service_is_ready)
    reply = client.call_async(Trigger.Request())
    graph.wait(lambda: trackers.publish(SECOND, frames[0]) or any(prompt.data for prompt in prompts))
    assert "already in progress" in graph.call("calibrate", Trigger).message

    def send(row):
        jump = 0 if row < 10 * RATE else 3600 * SECOND if row < 20 * RATE else -9 * SECOND
        trackers.publish(SECOND + jump + row * SECOND // RATE, frames[min(row, len(frames) - 1)])

    for row in range(0, len(frames), 4):
        send(row)
        graph.spin(0.002)
        if row % RATE == 16:
            seen = " ".join(cue(STEPS, row / RATE))
            graph.wait(lambda row=row, seen=seen: send(row) or prompts[-1].data == seen)
    graph.wait(lambda: send(len(frames) + RATE) or reply.done())
    return reply.result(), [prompt.data for prompt in prompts]


def test_the_service_guides_fits_writes_and_applies(graph, tmp_path):
    graph.start("elbow_predictor", method="rule")
    calibrations = graph.listen("calibration", String, LATCHED)
    graph.wait(lambda: calibrations)
    memory = Path(graph.start("calibrator", output=tmp_path / "me.yaml").memory, "calibrator.json")
    graph.wait(memory.exists)  # it has found the predictor, which can take longer than our hurried steps
    reply, prompts = perform(graph, PERSON.raw.frames)
    assert reply.success, reply.message
    assert "Residuals" in reply.message
    assert any(prompt.startswith("6/6") for prompt in prompts)

    user = read_user(tmp_path / "me.yaml")
    assert user.size == pytest.approx(PERSON.truth.size, abs=0.015)
    assert errors(PERSON.truth, user)["wrist"] < 0.01
    graph.wait(lambda: user_from_yaml(calibrations[-1].data).size == user.size)


def test_someone_who_does_not_move_is_refused(graph, tmp_path):
    graph.start("calibrator", output=tmp_path / "me.yaml")
    reply, _ = perform(graph, np.repeat(PERSON.raw.frames[:1], len(PERSON.raw), axis=0))
    assert not reply.success
    assert "must circle" in reply.message
    assert not (tmp_path / "me.yaml").exists()


def test_an_output_that_cannot_be_written_is_refused_before_the_first_step(graph, tmp_path):
    (tmp_path / "file").touch()
    graph.start("calibrator", output=tmp_path / "file" / "me.yaml")
    assert "cannot be written" in graph.call("calibrate", Trigger).message
    assert "already a folder" in graph.set("calibrator", output=str(tmp_path)).reason
