"""The `calibrate` service: guides the wearer, writes their user file and puts it to use."""

import time
from dataclasses import dataclass
from pathlib import Path

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger

from avatar.body.calibration.guide import PATIENCE, Guide, steps_for
from avatar.core.errors import AvatarError
from avatar.core.files.output import check_writable
from avatar.core.recording import Recording
from avatar.core.types import Array
from avatar.core.user import User
from avatar.formats.user import write_user
from avatar.nodes.support.calibration import follow_mounting, follow_user
from avatar.nodes.support.messages import to_seconds
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.streams import LATCHED, subscribe_trackers
from avatar.pipeline.guard import without_jumps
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
        self._guide, self._heard = Guide((), self._say), 0.0
        self._prompt = self.create_publisher(String, "prompt", LATCHED)
        self._prompt.publish(String())  # in case this is a restart, in the middle of an instruction
        follow_user(self, lambda user: setattr(self, "_user", user))
        follow_mounting(self, lambda mounting: setattr(self, "_mounting", mounting))
        self.remote("elbow_predictor")
        self.create_service(Trigger, "calibrate", self._calibrate, callback_group=ReentrantCallbackGroup())

    def reconfigure(self, new: Parameters) -> None:
        """An `output` that cannot be written is refused. A new one applies from the next calibration on."""
        _output(new)

    async def _calibrate(self, _: Trigger.Request, reply: Trigger.Response) -> Trigger.Response:
        if self._session:
            reply.message = "a calibration is already in progress"
            return reply
        try:
            path = _output(self.params)
            reply.message, reply.success = await self._finish(await self._record(), path), True
            self.get_logger().info(reply.message)
        except (AvatarError, OSError) as error:
            reply.message = str(error)
            self.get_logger().error(f"Not calibrated: {error}")
        return reply

    async def _record(self) -> Recording:
        self._session, self._heard = Future(executor=self.executor), time.monotonic()
        self._guide = Guide((), self._say)
        subscription, watchdog = subscribe_trackers(self, self._add), self.every(1.0, self._watch)
        try:
            await self._session
        finally:
            self._session = None
            self.destroy_subscription(subscription)
            self.destroy_timer(watchdog)
            self._prompt.publish(String())
        return without_jumps(self._guide.recording)

    def _add(self, stamp: int, frame: Array) -> None:
        if not self._session or self._session.done():
            return
        self._heard, self._guide.steps = time.monotonic(), steps_for(self._mounting.exact)
        self._guide.add(to_seconds(stamp), frame)
        if self._guide.done:
            self._session.set_result(None)

    def _say(self, instruction: str, countdown: str, fresh: bool) -> None:
        if fresh:
            self.get_logger().info(instruction)
        self._prompt.publish(String(data=f"{instruction} {countdown}"))

    def _watch(self) -> None:
        if self._session and not self._session.done() and time.monotonic() - self._heard > PATIENCE:
            self._session.set_exception(AvatarError("no poses are arriving on trackers"))

    async def _finish(self, recording: Recording, path: Path) -> str:
        from avatar.body.calibration.fit import calibrate  # SciPy, which an idle calibrator does without

        result = calibrate(recording, self._user, self._mounting.exact)
        write_user(path, result.user)
        if not self.remote("elbow_predictor").service_is_ready():
            return f"{result.summary()}\nWrote {path}"
        outcome = (await self.set_remote("elbow_predictor", user=str(path))).result
        if not outcome.successful:
            raise AvatarError(f"wrote {path}, but elbow_predictor refused it: {outcome.reason}")
        return f"{result.summary()}\nWrote {path}, which is now in use."


def _output(params: Parameters) -> Path:
    path = Path(params.output or time.strftime("user-%Y%m%d-%H%M%S.yaml")).expanduser().resolve()
    check_writable(path)
    return path


def main() -> None:
    """Run the node."""
    run(Calibrator)
