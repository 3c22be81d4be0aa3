"""From `body` to what ROS4HRI (REP 155) expects of a tracked person: an id, joints, frames and a URDF."""

import math
import re
import time
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from std_msgs.msg import Header, String
from tf2_msgs.msg import TFMessage

from avatar.body.arm_space import point_to_arm
from avatar.core.errors import AvatarError
from avatar.core.recording import TAKE_GAP
from avatar.core.roles import CHEST, ELBOW, HAND, HEAD, SHOULDER
from avatar.core.types import Array
from avatar.core.user import User
from avatar.formats.bag.transforms import Flags, encode
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, invert
from avatar.kinematics.tree import Tree
from avatar.nodes.support.calibration import follow_user
from avatar.nodes.support.messages import to_time
from avatar.nodes.support.node import STEADY, AvatarNode, parameter, run
from avatar.nodes.support.streams import LATCHED, STREAM_OUT, subscribe_frames

try:
    from hri_msgs.msg import IdsList
except ModuleNotFoundError:
    IdsList = None

_TORSO, _NECK, _HEAD_RADIUS = 2.75 / 7.5, 0.25 / 7.5, 0.5 / 7.5  # shares of the height, in ROS4HRI's model
_LISTING = 0.2  # seconds between lists of the tracked bodies


@dataclass(frozen=True)
class Parameters:
    """Of `hri_body`."""

    id: str = parameter("", "The body's id. Empty: the namespace.")


class HriBody(AvatarNode[Parameters]):
    """That model has no wrists and no collar bones, so only the directions of the arms' bones carry over."""

    def __init__(self) -> None:
        super().__init__("hri_body", Parameters)
        self._id = self.params.id or self.prefix.strip("/").replace("/", "_")
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", self._id):
            raise AvatarError(f"id is {self._id!r}, but must be a letter and then letters, digits or _")
        self._urdf = self.create_publisher(String, f"/humans/bodies/{self._id}/urdf", LATCHED)
        self._joints = self.create_publisher(
            JointState, f"/humans/bodies/{self._id}/joint_states", STREAM_OUT
        )
        self._tf = self.create_publisher(TFMessage, "/tf", STREAM_OUT)
        self._seen = -math.inf
        self._resize(User.from_height())
        follow_user(self, self._resize)
        subscribe_frames(self, "body", self._step)
        if IdsList:
            self._tracked = self.create_publisher(IdsList, "/humans/bodies/tracked", STREAM_OUT)
            self.create_timer(_LISTING, self._list, clock=STEADY)
        else:
            self.get_logger().warning(
                "hri_msgs is not installed, so /humans/bodies/tracked is not published."
            )

    def _resize(self, user: User) -> None:
        text = _urdf(user, self._id)
        self._tree = Tree.from_text(text)
        self._urdf.publish(String(data=text))

    def _step(self, stamp: int, body: Array, tracked: Flags) -> None:
        if tracked.any():
            self._seen = time.monotonic()
        tree, angles = self._tree, {f"{name}_{self._id}": angle for name, angle in _angles(body).items()}
        header = Header(stamp=to_time(stamp))
        self._joints.publish(JointState(header=header, name=list(angles), position=list(angles.values())))
        T_root_links = tree.poses(tree.configuration(angles))
        T_world_root = compose(body[CHEST], invert(T_root_links[tree.index(f"torso_{self._id}")]))
        self._tf.publish(encode(stamp, self.world, tree.links, compose(T_world_root, T_root_links)))

    def _list(self) -> None:
        present = time.monotonic() - self._seen < TAKE_GAP
        self._tracked.publish(IdsList(header=Header(stamp=to_time(self.now())), ids=[self._id] * present))


def _angles(body: Array) -> dict[str, float]:
    """ROS4HRI's joints in radians, for these world poses `(8, 7)`."""
    chest, head = (Rotation.from_quat(body[row, 3:]) for row in (CHEST, HEAD))
    roll, yaw, pitch = (chest.inv() * head).as_euler("XZY")
    angles = {"waist": chest.as_euler("ZXY")[-1], "r_head": roll, "y_head": yaw, "p_head": -pitch}
    for side, letter in enumerate("lr"):
        # In arm space both are right arms.
        shoulder, elbow, wrist = (
            np.array(point_to_arm(body[CHEST], side, vec.load(body[row + side])))
            for row in (SHOULDER, ELBOW, HAND)
        )
        ahead, inward, up = elbow - shoulder
        swing, raised = math.atan2(ahead, -inward), math.atan2(math.hypot(ahead, inward), -up)
        x, y, z = Rotation.from_euler("ZX", (swing, -raised)).inv().apply(wrist - elbow)
        arm = {"y_shoulder": swing, "p_shoulder": raised, "r_shoulder": math.atan2(-y, x)}
        arm["elbow"] = math.atan2(math.hypot(x, y), -z)
        angles |= {f"{letter}_{name}": angle for name, angle in arm.items()}
    return {name: float(angle) for name, angle in angles.items()}


def _urdf(user: User, id: str) -> str:
    """The standard's links and joints above the hips, with this person's arms."""
    torso, neck, radius = (share * user.height for share in (_TORSO, _NECK, _HEAD_RADIUS))
    # Each joint's name, parent link, child link, axis (none if it is fixed) and place in its parent.
    joints = [
        ("waist", "body", "waist", "0 1 0", "0 0 0"),
        ("torso", "waist", "torso", "", f"0 0 {torso}"),
        ("r_head", "torso", "r_head", "1 0 0", f"0 0 {neck}"),
        ("y_head", "r_head", "y_head", "0 0 1", "0 0 0"),
        ("p_head", "y_head", "p_head", "0 -1 0", "0 0 0"),
        ("head", "p_head", "head", "", f"{radius / 2} 0 {radius}"),
    ]
    for s, left, (width, upper_arm, forearm) in zip("lr", (1, -1), user.sizes, strict=True):
        joints += [
            (f"{s}_y_shoulder", "torso", f"{s}_y_shoulder", f"0 0 {-left}", f"0 {left * width} 0"),
            (f"{s}_p_shoulder", f"{s}_y_shoulder", f"{s}_p_shoulder", f"{left} 0 0", "0 0 0"),
            (f"{s}_r_shoulder", f"{s}_p_shoulder", f"{s}_shoulder", f"0 0 {left}", "0 0 0"),
            (f"{s}_elbow", f"{s}_shoulder", f"{s}_elbow", "0 -1 0", f"0 0 {-upper_arm}"),
            (f"{s}_wrist", f"{s}_elbow", f"{s}_wrist", "", f"0 0 {-forearm}"),
        ]
    parts = [
        f'<link name="{child}_{id}"/><joint name="{name}_{id}" type="{"continuous" if axis else "fixed"}">'
        f'<parent link="{parent}_{id}"/><child link="{child}_{id}"/><origin xyz="{place}"/>'
        + f'<axis xyz="{axis}"/>' * bool(axis)
        + "</joint>"
        for name, parent, child, axis, place in joints
    ]
    return "\n".join([f'<robot name="human_{id}"><link name="body_{id}"/>', *parts, "</robot>"])


def main() -> None:
    """Run the node."""
    run(HriBody)
