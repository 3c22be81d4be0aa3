"""The `calibrate` service: guides the wearer, writes their user file and puts it to use."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger

from avatar.body.calibration.guide import PATIENCE, cue, steps_for
from avatar.core.errors import AvatarError
from avatar.core.recording import Recording
from avatar.core.types import Array
from avatar.core.user import User
from avatar.formats.user import write_user
from avatar.nodes.support.calibration import follow_mounting, follow_user
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.streams import LATCHED, subscribe_trackers
from avatar.trackers.mounting import Mounting


@dataclass(frozen=True)
class Parameters:
    """Of `calibrator`."""

    output: str = parameter("", "The user file to write. Empty: user-DATE-TIME.yaml here.", live=True)


class Calibrator(AvatarNode[Parameters]):
    """The instructions go to the log and to `prompt`. The reply comes at the end, with the residuals."""

    def __init__(self) -> None:
        super().__init__("calibrator", Parameters)
        self._user, self._mounting = User.from_height(), Mounting()
        self._session: Future | None = None
        self._times: list[float] = []
        self._frames: list[Array] = []
        self._said, self._heard, self._stamp = ("", ""), 0.0, 0
        self._prompt = self.create_publisher(String, "prompt", LATCHED)
        self._prompt.publish(String())  # in case this is a restart, in the middle of an instruction
        follow_user(self, lambda user: setattr(self, "_user", user))
        follow_mounting(self, lambda mounting: setattr(self, "_mounting", mounting))
        self.remote("elbow_predictor")
        self.create_service(Trigger, "calibrate", self._calibrate, callback_group=ReentrantCallbackGroup())

    async def _calibrate(self, _: Trigger.Request, reply: Trigger.Response) -> Trigger.Response:
        if self._session:
            reply.message = "a calibration is already in progress"
            return reply
        try:
            reply.message, reply.success = await self._finish(await self._record()), True
            self.get_logger().info(reply.message)
        except (AvatarError, OSError) as error:
            reply.message = str(error)
            self.get_logger().error(f"Not calibrated: {error}")
        return reply

    async def _record(self) -> Recording:
        self._session, self._heard = Future(executor=self.executor), time.monotonic()
        self._times, self._frames, self._said = [], [], ("", "")
        subscription, watchdog = subscribe_trackers(self, self._add), self.every(1.0, self._watch)
        try:
            await self._session
        finally:
            self._session = None
            self.destroy_subscription(subscription)
            self.destroy_timer(watchdog)
            self._prompt.publish(String())
        return Recording(np.array(self._times), np.array(self._frames))

    def _add(self, stamp: int, frame: Array) -> None:
        if not self._session or self._session.done():
            return
        step, self._stamp = (stamp - self._stamp) * 1e-9, stamp
        jumped = not 0.0 <= step <= PATIENCE  # the clock did: the wearer has not skipped a pose
        self._times.append(self._times[-1] + (0.0 if jumped else step) if self._times else 0.0)
        self._frames.append(frame)
        self._heard = time.monotonic()
        now = cue(steps_for(self._mounting.exact), self._times[-1])
        if now is None:
            self._session.set_result(None)
        elif now != self._said:
            if now[0] != self._said[0]:
                self.get_logger().info(now[0])
            self._said = now
            self._prompt.publish(String(data=" ".join(now)))

    def _watch(self) -> None:
        if self._session and not self._session.done() and time.monotonic() - self._heard > PATIENCE:
            self._session.set_exception(AvatarError("no poses are arriving on trackers"))

    async def _finish(self, recording: Recording) -> str:
        from avatar.body.calibration.fit import calibrate  # SciPy, which an idle calibrator does without

        result = calibrate(recording, self._user, self._mounting.exact)
        path = Path(self.params.output or time.strftime("user-%Y%m%d-%H%M%S.yaml")).expanduser().resolve()
        write_user(path, result.user)
        if not self.remote("elbow_predictor").service_is_ready():
            return f"{result.summary()}\nWrote {path}"
        outcome = (await self.set_remote("elbow_predictor", user=str(path))).result
        if not outcome.successful:
            raise AvatarError(f"wrote {path}, but elbow_predictor refused it: {outcome.reason}")
        return f"{result.summary()}\nWrote {path}, which is now in use."


def main() -> None:
    """Run the node."""
    run(Calibrator)
