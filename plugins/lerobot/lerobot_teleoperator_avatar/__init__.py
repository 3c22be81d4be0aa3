"""`--teleop.type=avatar` for LeRobot's own commands. The work is done by `avatar.robots.leader`."""

import gc
import logging
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lerobot.robots import Robot
from lerobot.teleoperators import Teleoperator, TeleoperatorConfig


@TeleoperatorConfig.register_subclass("avatar")
@dataclass
class AvatarLeaderConfig(TeleoperatorConfig):
    """The options after `--teleop.`, which `docs/lerobot.md` describes."""

    robot: str = "so101"
    urdf: Path | None = None
    tracker: str = "webxr"
    settings: list[str] = field(default_factory=list)
    user: Path | None = None
    motors: dict[str, str] = field(default_factory=dict)
    degrees: bool = True
    gripper_open: float = 100.0
    gripper_closed: float = 0.0


class AvatarLeader(Teleoperator):
    """It needs the follower's state, so that engaging starts from where the follower is.

    A program of your own may pass each observation to `send_feedback`. LeRobot's commands do not, so without
    that it finds the one connected robot and listens to the observations that are taken of it.
    """

    config_class, name = AvatarLeaderConfig, "avatar"
    is_calibrated = True

    def __init__(self, config: AvatarLeaderConfig) -> None:
        super().__init__(config)
        self.config, self._closing, self._leader = config, ExitStack(), None
        self._observation: dict[str, Any] | None = None
        self._status = ""

    @property
    def action_features(self) -> dict[str, type]:
        """The follower's own, once it has been observed."""
        return {key: float for key in self._observation or () if key.endswith(".pos")}

    feedback_features = action_features

    @property
    def is_connected(self) -> bool:
        """Whether the trackers are being read."""
        return self._leader is not None

    def connect(self, calibrate: bool = True) -> None:
        """Open the trackers. LeRobot imports every plug-in at each start, so `avatar` is loaded only now."""
        from avatar import Avatar
        from avatar.robots import load_robot
        from avatar.robots.leader import Leader
        from avatar.trackers.rig import open_rig

        config = self.config
        robot, avatar = load_robot(config.robot, config.urdf), Avatar(config.user)
        rig, gripper = (
            open_rig(config.tracker, options=config.settings),
            (config.gripper_open, config.gripper_closed),
        )
        self._leader = Leader(robot, rig, avatar, config.motors, config.degrees, gripper)
        self._closing.enter_context(rig)
        print(rig.notice, flush=True)

    def calibrate(self) -> None:
        """`avatar calibrate` makes the user file."""

    def configure(self) -> None:
        """There are no motors to set up."""

    def send_feedback(self, feedback: dict[str, Any]) -> None:
        """Take the follower's observation."""
        self._observation = feedback

    def get_action(self) -> dict[str, float]:
        """The position for each of the follower's motors."""
        if self._observation is None:
            self._listen_to_follower()
        action = self._leader.action(time.monotonic(), self._observation)
        if (status := self._leader.status.partition(" (")[0]) != self._status:
            self._status = status
            logging.info("avatar: %s", status)
        return action

    def disconnect(self) -> None:
        """Close the trackers."""
        self._closing.close()
        self._leader = self._observation = None

    def _listen_to_follower(self) -> None:
        items = gc.get_objects()
        # `issubclass` would take seconds.
        kinds = {kind for kind in set(map(type, items)) if Robot in kind.__mro__}
        robots = [item for item in items if type(item) in kinds and item.is_connected]
        parts = [part for robot in robots for part in vars(robot).values()]  # A pair's arms are robots too.
        robots = [robot for robot in robots if not any(robot is part for part in parts)]
        if len(robots) != 1:
            raise RuntimeError(
                f"{len(robots)} robots are connected; give send_feedback the follower's observation"
            )
        (robot,), observe = robots, robots[0].get_observation
        for arm in (robot, *(part for part in parts if isinstance(part, Robot))):
            if not getattr(getattr(arm, "config", None), "use_degrees", True):
                raise RuntimeError("the follower's joints must be in degrees: add --robot.use_degrees=true")

        def observed() -> dict[str, Any]:
            self.send_feedback(observation := observe())
            return observation

        robot.get_observation = observed
        self._closing.callback(setattr, robot, "get_observation", observe)
        observed()
