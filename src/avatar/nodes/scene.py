"""The floor and its objects: walking, turning and grasping, from `targets` and `buttons`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker

from avatar.core.recording import empty_frames
from avatar.core.roles import SIDES
from avatar.core.types import Array
from avatar.formats.bag.transforms import Flags, encode
from avatar.nodes.support.messages import marker, to_seconds
from avatar.nodes.support.node import AvatarNode, parameter, run
from avatar.nodes.support.picture import Picture
from avatar.nodes.support.streams import STREAM_OUT, subscribe_buttons, subscribe_frames
from avatar.scene.floor import COLOURS, TILE, tile_centres
from avatar.scene.layout import read_layout
from avatar.scene.world import Scene

_RATE = 60.0
_KINDS = {"box": Marker.CUBE, "cylinder": Marker.CYLINDER, "sphere": Marker.SPHERE}
_THICKNESS = 0.01


@dataclass(frozen=True)
class Parameters:
    """Of `scene`."""

    file: str = parameter("", "A scene file. Empty: the default one.")
    parent_frame: str = parameter("world", "The scene's TF frame, in which the avatar's world frame moves.")
    walking: bool = parameter(True, "False leaves the triggers free for other uses.", live=True)


class SceneNode(AvatarNode[Parameters]):
    """Walking changes one TF transform and nothing else, so a robot never follows it."""

    def __init__(self) -> None:
        super().__init__("scene", Parameters)
        self._scene = Scene(read_layout(Path(self.params.file).expanduser() if self.params.file else None))
        self._frame = empty_frames()
        self._resume()
        self._tf = self.create_publisher(TFMessage, "/tf", STREAM_OUT)
        self._objects = Picture(self, "scene_markers")
        Picture(self, "scene_markers").show(self._floor())
        self._drawn: list[tuple[str, list[float]]] | None = None
        subscribe_frames(self, "targets", self._see)
        subscribe_buttons(self, self._press)
        self.every(1 / _RATE, self._step)

    def _resume(self) -> None:
        """After a restart, the avatar and the objects are where they were. What was held is let go."""
        scene = self._scene
        places = self.keep("places", lambda: [scene.T_scene_world.tolist(), *scene.props.poses.tolist()])
        if places and len(places) == 1 + len(scene.props.poses):
            scene.T_scene_world[:], scene.props.poses[:] = places[0], np.array(places)[1:]

    def _see(self, _stamp: int, frame: Array, _tracked: Flags) -> None:
        self._frame = frame

    def _press(self, buttons: Array, device: str) -> None:
        self._scene.press(to_seconds(self.now()), buttons, device)

    def _step(self) -> None:
        stamp, scene = self.now(), self._scene
        scene.walking = self.params.walking
        scene.step(to_seconds(stamp), self._frame)
        self._tf.publish(encode(stamp, self.params.parent_frame, [self.world], scene.T_scene_world[None]))
        # A held object is drawn in the hand's frame, so RViz carries it with no more messages.
        places = [(self.params.parent_frame, pose) for pose in scene.props.poses.tolist()]
        for side, (index, T_hand_object) in scene.props.grips.items():
            places[index] = (f"{self.prefix}{SIDES[side]}_hand", T_hand_object.tolist())
        if places != self._drawn:
            self._drawn = places
            objects = [
                marker(
                    frame,
                    "objects",
                    index,
                    _KINDS[item.shape.kind],
                    item.extents,
                    item.shape.rgba or (),
                    pose=pose,
                )
                for index, (item, (frame, pose)) in enumerate(zip(scene.props.items, places, strict=True))
            ]
            self._objects.show(objects)

    def _floor(self) -> list[Marker]:
        return [
            marker(
                self.params.parent_frame,
                "floor",
                shade,
                Marker.CUBE_LIST,
                (TILE, TILE, _THICKNESS),
                [part / 255 for part in COLOURS[shade]],
                points=centres - (0.0, 0.0, _THICKNESS / 2),
                locked=False,  # or RViz builds every tile again for each picture
            )
            for shade, centres in enumerate(tile_centres(self._scene.layout.floor))
        ]


def main() -> None:
    """Run the node."""
    run(SceneNode)
