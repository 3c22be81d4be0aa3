"""What the buttons do: the right hand's triggers walk, the left's turn, and either thumb grasps."""

import math

import numpy as np

from avatar.core.roles import BUTTONS, CHEST, HAND, SIDES
from avatar.core.types import Array
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import IDENTITY, compose, transform
from avatar.scene.layout import Layout
from avatar.scene.props import Props

WALKING_SPEED = 1.2  # m/s
TURNING_SPEED = math.radians(90)  # rad/s
_HIPS = (0.0, 0.0, -0.47)  # from the chest
_STANDING = 0.93  # the hips' usual height
_UNDER_FLOOR = -0.15  # metres; hips lower than this are not those of someone sitting on the floor
_UPRIGHT = 0.7  # of the usual height; hips above it stand on the trackers' own floor
_LONGEST_STEP = 0.1  # seconds, so that a stall with a trigger held is not a leap
_BUTTON_LIFE = 0.5  # seconds, so that a device unplugged with a trigger held does not walk for ever


class Scene:
    """An avatar among objects.

    Walking moves the avatar's whole world frame. Poses within that frame, which a robot may be following,
    are never changed.

    Attributes:
        T_scene_world: Where the avatar's world frame has been walked to.
        props: The objects.
        walking: Whether the triggers count.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.T_scene_world = np.array(IDENTITY)
        self.props = Props(layout)
        self.walking = True
        self._time = math.inf
        self._buttons: dict[str, tuple[float, set[str]]] = {}
        self._thumbs: set[int] = set()

    def press(self, time: float, buttons: Array, device: str = "") -> None:
        """Note a device's `BUTTONS`, 1 when down. A press of a thumb counts, however soon it ends."""
        down = {name for name, value in zip(BUTTONS, buttons, strict=True) if value > 0.5}
        _, was_down = self._buttons.get(device, (time, set()))
        self._buttons[device] = (time, down)
        self._thumbs ^= {side for side, name in enumerate(SIDES) if f"{name}_thumb" in down - was_down}

    def step(self, time: float, frame: Array) -> None:
        """Go on to `time`, in seconds, with the body's frame `(8, 7)`."""
        seconds, self._time = min(max(time - self._time, 0.0), _LONGEST_STEP), time
        down = [
            name
            for heard, names in self._buttons.values()
            for name in names
            if abs(time - heard) < _BUTTON_LIFE
        ]
        forward = ("right_trigger" in down) - ("right_grip" in down)
        left = ("left_trigger" in down) - ("left_grip" in down)
        if np.isfinite(frame[CHEST]).all():
            self._stand(frame[CHEST])
            if (forward or left) and self.walking:
                self._walk(frame[CHEST], forward * WALKING_SPEED * seconds, left * TURNING_SPEED * seconds)
        for side in self._thumbs | self.props.grips.keys():
            if np.isfinite(frame[HAND + side]).all():
                T_scene_hand = compose(self.T_scene_world, frame[HAND + side])
                self.props.carry(side, T_scene_hand)
                if side in self._thumbs:
                    self.props.toggle(side, T_scene_hand)
        self._thumbs.clear()
        self.props.fall(seconds)

    def _stand(self, T_world_chest: Array) -> None:
        """Lift a body that is under the floor, as when the trackers' origin is at eye or table height."""
        hips = T_world_chest[2] + quat.rotate(quat.load(T_world_chest, 3), _HIPS)[2]
        if hips + self.T_scene_world[2] < _UNDER_FLOOR:
            self.T_scene_world[2] = _STANDING - hips
        elif hips > _UPRIGHT * _STANDING:  # a calibration has found the real floor since
            self.T_scene_world[2] = 0.0

    def _walk(self, T_world_chest: Array, distance: float, angle: float) -> None:
        """Turn about the chest, and go the way that it faces, as far as the floor's edge."""
        T_scene_chest = compose(self.T_scene_world, T_world_chest)
        _, heading = quat.swing_twist(quat.load(T_scene_chest, 3), vec.Z)
        here = T_scene_chest[:3]
        edge = np.maximum(0.5 * self.layout.floor, np.abs(here))
        there = np.clip(here + distance * np.array([math.cos(heading), math.sin(heading), 0.0]), -edge, edge)
        self.T_scene_world[3:] = quat.normalise(
            quat.multiply(quat.about(vec.Z, angle), quat.load(self.T_scene_world, 3))
        )
        self.T_scene_world[:2] += (there - transform(self.T_scene_world, T_world_chest[:3]))[:2]
