"""A fit as CSV, BVH and a bag."""

import numpy as np

from avatar.core.files.output import writing
from avatar.core.roles import ROLES
from avatar.core.types import PathName
from avatar.formats.bag import BagWriter, transforms
from avatar.formats.bag.messages import STRING, TF, header, serialise
from avatar.formats.skeleton.bvh_writer import Bone, write_bvh
from avatar.formats.table.sheet import write_table
from avatar.formats.user import standalone, user_to_yaml
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, invert, pose
from avatar.markers.fit import Fit
from avatar.markers.model.body import whole_body_urdf
from avatar.markers.model.markers import standing
from avatar.markers.results.angles import joint_angles, ranges
from avatar.markers.results.measured import bridged

_JOINT_STATE = "sensor_msgs/msg/JointState"

# Each BVH joint: its parent, the link that it turns with, and for one with no children its tip.
_TRUNK = {
    "Hips": (None, "pelvis", None),
    "Spine": ("Hips", "abdomen", None),
    "Spine1": ("Spine", "ribs", None),
    "Neck": ("Spine1", "neck", None),
    "Head": ("Neck", "head_pitch_link", (0.0, 0.0, 0.17)),
}
_SIDE = {
    "{}Shoulder": ("Spine1", "collar", None),
    "{}Arm": ("{}Shoulder", "upper_arm", None),
    "{}ForeArm": ("{}Arm", "forearm", None),
    "{}Hand": ("{}ForeArm", "hand", (0.0, 0.16, 0.0)),
    "{}UpLeg": ("Hips", "thigh", None),
    "{}Leg": ("{}UpLeg", "shank", None),
    "{}Foot": ("{}Leg", "foot", None),
    "{}ToeBase": ("{}Foot", "toes", (0.06, 0.0, 0.0)),
}
_SLIDING = ("Hips", "Spine1", "Head", "LeftArm", "RightArm")


def write_joints_csv(path: PathName, fit: Fit, degrees: bool = False) -> None:
    """A row for each frame: the pelvis's pose, the `joint_angles`, and the frame's errors."""
    poses = np.where(bridged(fit)[:, None], fit.root, np.nan)
    root = {f"root_{part}": poses[:, i] for i, part in enumerate(("x", "y", "z", "qx", "qy", "qz", "qw"))}
    errors = {
        "violation_sum": fit.summed_violation,
        "violation_rms": fit.rms(axis=1),
        "visible_markers": np.isfinite(fit.violations).sum(axis=1),
    }
    angles = joint_angles(fit, degrees)
    joints = {name: angles.pop(name) for name in fit.joints}
    write_table(path, {"time": fit.time, **root, **joints, **errors, **angles})


def write_ranges_csv(path: PathName, fit: Fit, degrees: bool = False) -> None:
    """A row for each of the `joint_angles` that was measured, with its least and greatest value."""
    found = ranges(joint_angles(fit, degrees))
    least, greatest = np.reshape(list(found.values()), (-1, 2)).T
    write_table(path, {"joint": list(found), "min": least, "max": greatest, "range": greatest - least})


def write_fit_bvh(path: PathName, fit: Fit) -> None:
    """A skeleton in a T, named as animation tools expect. Where the capture skips rows, the pose is held."""
    body, rate = fit.calibration.body, fit.capture.rate
    steady = np.arange(fit.time[0], fit.time[-1] + 0.5 / rate, 1 / rate)
    postures = fit.postures[np.searchsorted(fit.time, steady + 0.5 / rate) - 1]
    skeleton = dict(_TRUNK)
    for side, sign in (("Left", 1.0), ("Right", -1.0)):
        for name, (parent, link, tip) in _SIDE.items():
            skeleton[name.format(side)] = (
                parent.format(side),
                f"{side.lower()}_{link}",
                tip and vec.mirror(tip, sign),
            )
    links = [body.tree.index(link) for _, link, _ in skeleton.values()]
    at_rest = body.poses(standing(np.zeros(len(body.joints))))[links]
    T_link_bone = invert(pose(orientation=at_rest[:, 3:]))
    chunks = np.array_split(postures, len(postures) // 4096 + 1)
    world = np.concatenate([compose(body.poses(chunk)[:, links], T_link_bone) for chunk in chunks])
    bones: dict[str, Bone] = {}
    for index, (name, (above, _, tip)) in enumerate(skeleton.items()):
        other = list(skeleton).index(above or name)
        local = compose(invert(world[:, other]), world[:, index]) if above else world[:, index]
        offset, positions = (
            vec.load(at_rest[index] - at_rest[other]),
            local[:, :3] if name in _SLIDING else None,
        )
        bones[name] = Bone(above, offset, local[:, 3:], positions, tip or vec.ZERO)
    write_bvh(path, bones, 1 / rate)


def write_fit_bag(path: PathName, fit: Fit) -> None:
    """A bag that replays the whole body, and that `avatar train` takes as it would a recorded one."""
    recording, joints = fit.recording(), fit.joints
    stamps = np.round((fit.time - min(fit.time[0], 0)) * 1e9).astype(np.int64).tolist()
    latched = {
        "/avatar/calibration": user_to_yaml(standalone(recording.user or fit.calibration.user)),
        "/avatar/robot_description": whole_body_urdf(fit.calibration.lengths, "avatar/"),
    }
    trackers, none = [f"avatar/tracker/{role}" for role in ROLES], np.empty(0)
    angles = np.column_stack(list(joints.values()))
    with writing(path) as temporary, BagWriter(temporary) as bag:
        for topic, text in latched.items():
            bag.add_topic(topic, STRING, latched=True)
            bag.write(topic, stamps[0], serialise(STRING, data=text))
        for topic, kind in {"/avatar/trackers": TF, "/avatar/joint_states": _JOINT_STATE, "/tf": TF}.items():
            bag.add_topic(topic, kind)
        for stamp, frame, root, position in zip(stamps, recording.frames, fit.root, angles, strict=True):
            state = {"name": list(joints), "position": position, "velocity": none, "effort": none}
            bag.write("/avatar/joint_states", stamp, serialise(_JOINT_STATE, header=header(stamp), **state))
            bag.write("/avatar/trackers", stamp, transforms.encode(stamp, "avatar/world", trackers, frame))
            bag.write("/tf", stamp, transforms.encode(stamp, "avatar/world", ["avatar/pelvis"], root[None]))


def write_fit_urdf(path: PathName, fit: Fit) -> None:
    """The body at the person's size, which the CSV's rows pose."""
    with writing(path) as temporary:
        temporary.write_text(whole_body_urdf(fit.calibration.lengths), encoding="utf-8")
