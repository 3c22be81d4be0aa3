"""Finding an arm's shoulder, elbow, wrist, reach and tool axes from its model.

Positions are in metres, in the robot's room frame: the root link's origin, with the operator's axes.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, invert, pose, transform
from avatar.kinematics.axes import axis_lines, meeting_point, wrap
from avatar.kinematics.tree import Tree
from avatar.robots.model.home import Skeleton, body_home, checked_home, table_home
from avatar.robots.model.profile import ArmProfile, Numbers, Profile

LEAST_BEND = 0.12  # rad from straight: the elbow never locks, and so never flips to the other side.
_POLE_ROOM = 0.2  # rad that the upper arm keeps from the shoulder's pole
_FAR_SIDE = 1.5  # rad: with less range than this beyond the pole, crossing it is of no use
_PARALLEL, _SKEWED = 0.9, 0.5  # cosines between axes: above these they are parallel, or not at right angles
_LEAST_FOLD = 0.2  # of the reach: an elbow changes the arm's length by more
_LEAST_REACH = 0.02  # m
_LEAST_OFFSET = 0.015  # m: a shorter offset gives no direction
_LEAST_SINE = 0.1  # between `fingers` and `palm`
_STRETCHED_POSES = 200  # random ones, whose median length is the reach
_RAISED = 0.5  # the sine above which an elbow points up, and the thumb's lean towards up otherwise


@dataclass(frozen=True, eq=False)
class RobotArm:
    """One arm of a robot, with any waist at its neutral pose.

    Attributes:
        side: The operator's arm that drives it.
        joints: From the shoulder outwards. `hinge` is the index of the elbow's.
        shoulder: `(3,)` where the shoulder's axes meet.
        elbow: `(3,)` the elbow's centre, in the frame of `elbow_link`.
        wrist: `(3,)` the wrist's centre, in the tip's frame. It is the tip's origin if there is no wrist.
        tool: `T_tip_tool` `(7,)`: the point that follows the operator's hand, with x along the fingers and
            z out of the back of the hand.
        approach: `(3,)` the unit direction towards the work, in the tip's frame.
        reach: From shoulder to wrist with the elbow straight.
        straight: The elbow's angle then, in rad, within half a turn of its angle at home.
        lower, upper: `(joints,)` the limits. In the body mapping the elbow's are cut short of straight, and
            the second joint's short of the shoulder's pole if little lies beyond that.
        home: `(joints,)` a bent pose with the hand in front.
    """

    side: str
    tip: str
    joints: tuple[str, ...]
    hinge: int
    elbow_link: str
    shoulder: Array
    elbow: Array
    wrist: Array
    tool: Array
    approach: Array
    reach: float
    straight: float
    lower: Array
    upper: Array
    home: Array

    @property
    def swivels(self) -> bool:
        """Whether the elbow can move while the wrist stays still."""
        return self.hinge >= 3

    @property
    def turns(self) -> bool:
        """Whether it has joints enough to give the hand any orientation."""
        return len(self.joints) >= 6


def measure_arm(tree: Tree, tip: str, profile: ArmProfile) -> Skeleton:
    """The arm of `tree` that ends at `tip`."""
    chain = tree.chain(tip)
    if len(chain.joints) < 3 or any(joint.kind != "revolute" or joint.mimic for joint in chain.moving):
        found = ", ".join(chain.joints) or "none"
        raise AvatarError(f"an arm needs three or more independent revolute joints, but {tip} has: {found}")
    points, axes = axis_lines(chain, chain.middle)
    poses = chain.poses(chain.middle)
    shoulder = np.array(profile.shoulder or _shoulder(points, axes))
    wrist = np.array(profile.wrist or transform(invert(poses[-1]), _wrist(points, axes, poses[-1, :3])))
    hinge, straight, reach = _elbow(chain, shoulder, wrist, profile.elbow)
    ends = np.array([shoulder, transform(poses[-1], wrist)])
    elbow = points[hinge] + axes[hinge] * ((ends.mean(axis=0) - points[hinge]) @ axes[hinge])
    elbow = transform(invert(poses[hinge + 1]), elbow)
    return Skeleton(chain, hinge, shoulder, elbow, wrist, profile.reach or reach, float(straight))


def study_arm(
    tree: Tree, outlines: Sequence[Array], arm: Skeleton, side: str, robot: Profile, tool_down: bool
) -> RobotArm:
    """Complete a measured `arm` of `tree` with its tool, its home and its limits.

    Args:
        outlines: For each link of `tree`, points `(N, 3)` of its shape, in its own frame.
        robot: With its `table` and `mapping` settled.
        tool_down: Whether home has the tool pointing at the table, and not forwards like a person's hand.
    """
    chain, hinge, shoulder, elbow, wrist, reach, straight = arm
    profile, tip, sign = robot.arms[side], chain.links[-1], 1.0 if side == "left" else -1.0
    poses = tree.poses(tree.configuration(dict(zip(chain.joints, chain.middle, strict=True))))
    T_tip_link = compose(invert(poses[tree.index(tip)]), poses)
    last = tree.index(chain.moving[-1].child)
    beyond = [index for index, link in enumerate(tree.links) if last in tree.path(link)]
    centres = transform(T_tip_link[beyond], [tree.parts[index].centre[:3] for index in beyond])
    forearm = wrist - T_tip_link[tree.index(chain.links[hinge + 1]), :3]
    approach = _unit(profile.approach or _approach(arm, centres.mean(axis=0), forearm))
    fingers = _unit(profile.fingers) if profile.fingers else approach
    point = np.array(profile.tool or profile.wrist or vec.ZERO)
    if profile.home:
        home = checked_home(chain, profile.home)
    elif tool_down:
        hand = np.concatenate([transform(T_tip_link[index], outlines[index]) for index in beyond])
        home = table_home(arm, point, approach, hand, robot.table)
    else:
        palm = _unit(profile.palm) if profile.palm else None
        home = body_home(arm, fingers, palm, sign, robot.table, robot.swivel == "mirror")
    straight = wrap(straight, float(home[hinge]))
    lower, upper = (
        _human_limits(arm, straight, home) if robot.mapping == "body" else (chain.lower, chain.upper)
    )
    thumb = _thumb(chain.poses(home)[[hinge + 1, -1]], shoulder, elbow, wrist)
    return RobotArm(
        side=side,
        tip=tip,
        joints=chain.joints,
        hinge=hinge,
        elbow_link=chain.links[hinge + 1],
        shoulder=shoulder,
        elbow=elbow,
        wrist=wrist,
        tool=pose(point, _tool_axes(fingers, profile.palm, thumb, sign)),
        approach=approach,
        reach=reach,
        straight=straight,
        lower=lower,
        upper=upper,
        home=home,
    )


def _nearest_on(points: Array, axes: Array, line: int, other: int) -> Array:
    """The point of axis `line` that is nearest to axis `other`."""
    between = meeting_point(points[[other, line]], axes[[other, line]])[0]
    return points[line] + axes[line] * ((between - points[line]) @ axes[line])


def _shoulder(points: Array, axes: Array) -> tuple[float, ...]:
    """On the second axis, so that it is the centre of the upper arm's swing."""
    return tuple(_nearest_on(points, axes, 1, 0))


def _wrist(points: Array, axes: Array, tip: Array) -> Array:
    """On the last axis, so that turning the hand disturbs the arm least. Without a wrist, the tip.

    Five joints have a wrist only if the third is the elbow. A humanoid's is the fourth.
    """
    has_wrist = len(points) > 5 or (len(points) == 5 and abs(axes[1] @ axes[2]) > _PARALLEL)
    return _nearest_on(points, axes, -1, -2) if has_wrist else tip


def _elbow(chain: Tree, shoulder: Array, wrist: Array, named: str) -> tuple[int, float, float]:
    """The joint that most changes the arm's length, its angle when straight, and the length then."""
    if named and named not in chain.joints:
        raise AvatarError(f"the elbow {named} is not one of the arm's joints: {', '.join(chain.joints)}")

    def lengths(q: Array) -> Array:
        return np.linalg.norm(transform(chain.pose(q, chain.links[-1]), wrist) - shoulder, axis=-1)

    count, turn = len(chain.joints), np.radians(np.arange(-180, 180))
    sweeps = lengths(chain.middle + np.eye(count)[:, None, :] * turn[:, None])
    hinge = chain.joints.index(named) if named else 1 + int(np.ptp(sweeps[1:], axis=1).argmax())
    axes = axis_lines(chain, chain.middle)[1]
    if not named and hinge > 2 and abs(axes[hinge] @ axes[hinge - 1]) > _PARALLEL:
        hinge -= 1  # That was a wrist in the elbow's plane, with a long gripper on it.
    straight = chain.middle[hinge] + turn[sweeps[hinge].argmax()]
    # An offset wrist reaches further in some orientations than in others.
    stretched = np.random.default_rng(0).uniform(*chain.span, (_STRETCHED_POSES, count))
    stretched[:, hinge] = np.clip(straight, chain.lower[hinge], chain.upper[hinge])
    reach = float(np.median(lengths(stretched)))
    if np.ptp(sweeps[hinge]) < _LEAST_FOLD * reach or reach < _LEAST_REACH:
        raise AvatarError(f"found no elbow among {', '.join(chain.joints)}; check the base and tip links")
    return hinge, straight, reach


def _approach(arm: Skeleton, hand: Array, forearm: Array) -> tuple[float, ...]:
    """The tip's own axis that best points from the wrist to the tip, or to the `hand`, or along `forearm`."""
    has_wrist = arm.hinge < len(arm.chain.joints) - 2
    outwards = [-arm.wrist, hand - arm.wrist] if has_wrist else []
    return _snapped(next((way for way in outwards if np.linalg.norm(way) > _LEAST_OFFSET), forearm))


def _unit(direction: Numbers) -> Array:
    return np.array(direction) / np.linalg.norm(direction)


def _snapped(direction: Array) -> tuple[float, ...]:
    axis = np.abs(direction).argmax()
    return tuple(np.eye(3)[axis] * np.copysign(1.0, direction[axis]))


def bent_range(straight: float, angle: float) -> Array:
    """`(2,)` the angles of an elbow that is bent to the same side of `straight` as `angle` is."""
    return np.sort(straight + np.copysign([LEAST_BEND, np.pi], angle - straight))


def _human_limits(arm: Skeleton, straight: float, home: Array) -> tuple[Array, Array]:
    """The limits, with the elbow and perhaps the shoulder kept on home's side of their singularities."""
    chain, hinge = arm.chain, arm.hinge
    lower, upper = chain.lower.copy(), chain.upper.copy()
    lower[hinge], upper[hinge] = np.clip(bent_range(straight, home[hinge]), lower[hinge], upper[hinge])
    near_side = np.clip(_between_poles(chain, home, hinge), lower[1], upper[1])
    if upper[1] - lower[1] < np.ptp(near_side) + _FAR_SIDE:
        lower[1], upper[1] = near_side
    return lower, upper


def _between_poles(chain: Tree, home: Array, hinge: int) -> tuple[float, float]:
    """The second joint's range on home's side of the poles, where the first and third axes line up.

    An upper arm that slips over a pole points the same way with both of those joints half a turn round,
    and soon meets their limits. An arm whose home is near a pole, like an upright one, has to cross it.
    """
    first, second, third = map(vec.load, axis_lines(chain, home)[1][:3])
    above = vec.angle_about(second, third, first) % np.pi
    skewed = max(abs(vec.dot(second, first)), abs(vec.dot(second, third))) > _SKEWED
    if hinge < 3 or skewed or min(above, np.pi - above) < 3 * _POLE_ROOM:
        return -np.inf, np.inf
    return home[1] + above - np.pi + _POLE_ROOM, home[1] + above - _POLE_ROOM


def _thumb(poses: Array, shoulder: Array, elbow: Array, wrist: Array) -> Vec:
    """Where a thumb would point, in the tip's frame, given the `poses` of the elbow's link and the tip.

    In the middle of a forearm's roll it points away from the elbow's bend: up, if that is down.
    """
    upper, whole = (vec.load(point) for point in transform(poses, [elbow, wrist]) - shoulder)
    bend = vec.unit(vec.reject(upper, vec.unit(whole)))
    thumb = vec.Z if bend[2] > _RAISED else vec.sub(vec.scale(vec.Z, _RAISED), bend)
    return quat.unrotate(quat.load(poses[1]), thumb)


def _tool_axes(fingers: Array, palm: tuple[float, ...], thumb: Vec, sign: float) -> Quat:
    """`R_tip_hand`, from directions in the tip's frame. `thumb` counts only if there is no `palm`."""
    x = vec.load(fingers)
    up = _snapped(np.array(vec.reject(thumb, x)))
    y = np.cross(fingers, palm) if palm else -sign * np.array(up)
    if palm and np.linalg.norm(y) < _LEAST_SINE * np.linalg.norm(palm):
        raise AvatarError("palm must not point along fingers")
    return quat.from_axes(x, vec.perpendicular(x, tuple(y)))
