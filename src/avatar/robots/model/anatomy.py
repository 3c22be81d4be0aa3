"""Finding an arm's shoulder, elbow, wrist, reach and tool axes from its model.

Positions are in the robot's room frame: the root link's origin, with the operator's axes.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from avatar.core.errors import AvatarError
from avatar.core.types import Array
from avatar.geometry import Quat, Vec
from avatar.geometry import quaternion as quat
from avatar.geometry import vector as vec
from avatar.geometry.poses import compose, invert, pose, transform
from avatar.kinematics.axes import axis_lines, meeting_point, wrap
from avatar.kinematics.least_squares import GOAL, LOWER, REST, STIFFNESS, UPPER, minimise, new_springs
from avatar.kinematics.tree import Tree
from avatar.robots.model.profile import ArmProfile, Numbers

_LEAST_BEND = 0.12  # rad from straight: the elbow never locks, and so never flips to the other side.
_POLE_ROOM, _FAR_SIDE = 0.2, 1.5  # rad
_HOME_ROOM = 0.25  # rad between the home pose and the limits


@dataclass(frozen=True, eq=False)
class RobotArm:
    """One arm of a robot.

    Attributes:
        side: The operator's arm that drives it.
        joints: From the shoulder outwards. `hinge` is the index of the elbow's.
        shoulder: `(3,)` where the shoulder's axes meet.
        elbow: `(3,)` the elbow's centre, in the frame of `elbow_link`.
        hand: `T_tip_hand`: the wrist's centre, with x along the fingers and z out of the back of the hand.
        reach: From shoulder to wrist with the elbow straight, in metres.
        lower, upper: The joint limits, with the elbow's cut short of straight.
        side_of_home: The second joint's range between the shoulder's poles. It leaves that only for the
            hand's sake, and never if its limits allow it only a little way beyond.
        home: A bent pose with the hand in front.
    """

    side: str
    tip: str
    joints: tuple[str, ...]
    hinge: int
    elbow_link: str
    shoulder: Array
    elbow: Array
    hand: Array
    reach: float
    lower: Array
    upper: Array
    side_of_home: Array
    home: Array

    @property
    def swivels(self) -> bool:
        """Whether the elbow can move while the hand stays still."""
        return self.hinge >= 3

    @property
    def turns(self) -> bool:
        """Whether it has joints enough to give the hand any orientation."""
        return len(self.joints) >= 6


class IkGoal(NamedTuple):
    """At home, `point` of `link` should be at `place`: from the shoulder, in units of the reach."""

    link: int
    point: Array
    place: Array
    weight: float


def study_arm(tree: Tree, tip: str, side: str, profile: ArmProfile, table: float, mirror: bool) -> RobotArm:
    """Measure the arm of `tree` that ends at `tip`. With `mirror`, its elbow rests above the hand."""
    chain = tree.chain(tip)
    if len(chain.joints) < 3 or any(joint.kind != "revolute" or joint.mimic for joint in chain.moving):
        found = ", ".join(chain.joints) or "none"
        raise AvatarError(f"an arm needs three or more independent revolute joints, but {tip} has: {found}")
    points, axes = axis_lines(chain, chain.middle)
    poses = chain.poses(chain.middle)
    shoulder = np.array(profile.shoulder or _shoulder(points, axes))
    wrist = np.array(profile.wrist or transform(invert(poses[-1]), _wrist(points, axes, poses[-1, :3])))
    hinge, straight, reach = _elbow(chain, shoulder, wrist, profile.elbow)
    reach = profile.reach or reach
    ends = np.array([shoulder, transform(poses[-1], wrist)])
    elbow = points[hinge] + axes[hinge] * ((ends.mean(axis=0) - points[hinge]) @ axes[hinge])
    elbow = transform(invert(poses[hinge + 1]), elbow)
    fingers = _unit(profile.fingers or _fingers(tree, tip, wrist, chain, hinge))

    sign = 1.0 if side == "left" else -1.0
    if profile.home:
        home = _checked_home(chain, profile.home)
    else:
        wishes = _wishes(
            hinge, elbow, wrist, fingers * reach, profile.palm, sign, (shoulder[2] - table) / reach, mirror
        )
        home = _home(chain, wishes, shoulder, reach)

    lower, upper = _bent_limits(chain, hinge, straight, home[hinge])
    side_of_home = np.clip(_between_poles(chain, home, hinge), lower[1], upper[1])
    if upper[1] - lower[1] < np.ptp(side_of_home) + _FAR_SIDE:  # Too little lies beyond to be of use.
        lower[1], upper[1] = side_of_home
    thumb = _thumb(chain.poses(home)[[hinge + 1, -1]], shoulder, elbow, wrist)
    hand = pose(wrist, _tool_axes(fingers, profile.palm, thumb, sign))
    link = chain.links[hinge + 1]
    return RobotArm(
        side, tip, chain.joints, hinge, link, shoulder, elbow, hand, reach, lower, upper, side_of_home, home
    )


def _nearest_on(points: Array, axes: Array, line: int, other: int) -> Array:
    """The point of axis `line` that is nearest to axis `other`."""
    between = meeting_point(points[[other, line]], axes[[other, line]])[0]
    return points[line] + axes[line] * ((between - points[line]) @ axes[line])


def _shoulder(points: Array, axes: Array) -> tuple[float, ...]:
    """On the second axis, so that it is the centre of the upper arm's swing."""
    return tuple(_nearest_on(points, axes, 1, 0))


def _wrist(points: Array, axes: Array, tip: Array) -> Array:
    """On the last axis, so that turning the hand disturbs the arm least. Without a wrist, the tip."""
    return _nearest_on(points, axes, -1, -2) if len(points) > 4 else tip


def _elbow(chain: Tree, shoulder: Array, wrist: Array, named: str) -> tuple[int, float, float]:
    """The joint that most changes the arm's length, its angle when straight, and the length then."""
    if named and named not in chain.joints:
        raise AvatarError(f"the elbow {named} is not one of the arm's joints: {', '.join(chain.joints)}")

    def lengths(q: Array) -> Array:
        return np.linalg.norm(transform(chain.pose(q, chain.links[-1]), wrist) - shoulder, axis=-1)

    count, turn = len(chain.joints), np.radians(np.arange(-180.0, 180.0))
    sweeps = lengths(chain.middle + np.eye(count)[:, None, :] * turn[:, None])
    hinge = chain.joints.index(named) if named else 1 + int(np.ptp(sweeps[1:], axis=1).argmax())
    axes = axis_lines(chain, chain.middle)[1]
    if not named and hinge > 2 and abs(axes[hinge] @ axes[hinge - 1]) > 0.9:
        hinge -= 1  # That was a wrist in the elbow's plane, with a long gripper on it.
    straight = chain.middle[hinge] + turn[sweeps[hinge].argmax()]
    # An offset wrist reaches further in some orientations than in others.
    stretched = np.random.default_rng(0).uniform(*chain.span, (200, count))
    stretched[:, hinge] = np.clip(straight, chain.lower[hinge], chain.upper[hinge])
    reach = float(np.median(lengths(stretched)))
    if np.ptp(sweeps[hinge]) < 0.2 * reach or reach < 0.02:
        raise AvatarError(f"found no elbow among {', '.join(chain.joints)}; check the base and tip links")
    return hinge, straight, reach


def _fingers(tree: Tree, tip: str, wrist: Array, chain: Tree, hinge: int) -> tuple[float, ...]:
    """The tip's own axis that best points from the wrist to the tool, or failing that along the forearm."""
    poses = tree.poses(tree.configuration(dict(zip(chain.joints, chain.middle, strict=True))))
    T_tip_link = compose(invert(poses[tree.index(tip)]), poses)
    last = tree.index(chain.moving[-1].child)
    beyond = [index for index, link in enumerate(tree.links) if last in tree.path(link)]
    centres = [transform(T_tip_link[index], tree.parts[index].centre[:3]) for index in beyond]
    outwards = [
        -wrist,
        np.mean(centres, axis=0) - wrist,
        wrist - T_tip_link[tree.index(chain.links[hinge + 1]), :3],
    ]
    return _snapped(next((way for way in outwards if np.linalg.norm(way) > 0.015), outwards[-1]))


def _unit(direction: Numbers) -> Array:
    return np.array(direction) / np.linalg.norm(direction)


def _snapped(direction: Array) -> tuple[float, ...]:
    axis = np.abs(direction).argmax()
    return tuple(np.eye(3)[axis] * np.copysign(1.0, direction[axis]))


def _bent_limits(chain: Tree, hinge: int, straight: float, bent: float) -> tuple[Array, Array]:
    """The limits, with the elbow kept on the side of `straight` that `bent` is on."""
    lower, upper, straight = chain.lower.copy(), chain.upper.copy(), wrap(float(straight), float(bent))
    ends = straight + np.copysign([_LEAST_BEND, np.pi], bent - straight)
    lower[hinge], upper[hinge] = np.clip(np.sort(ends), lower[hinge], upper[hinge])
    return lower, upper


def _between_poles(chain: Tree, home: Array, hinge: int) -> tuple[float, float]:
    """The second joint's range on home's side of the poles, where the first and third axes line up.

    An upper arm that slips over a pole points the same way with both of those joints half a turn round,
    and soon meets their limits. An arm whose home is near a pole, like an upright one, has to cross it.
    """
    first, second, third = map(vec.load, axis_lines(chain, home)[1][:3])
    above = vec.angle_about(second, third, first) % np.pi
    skewed = max(abs(vec.dot(second, first)), abs(vec.dot(second, third))) > 0.5
    if hinge < 3 or skewed or min(above, np.pi - above) < 3 * _POLE_ROOM:
        return -np.inf, np.inf
    return home[1] + above - np.pi + _POLE_ROOM, home[1] + above - _POLE_ROOM


def _thumb(poses: Array, shoulder: Array, elbow: Array, wrist: Array) -> Vec:
    """Where a thumb would point, in the tip's frame, given the `poses` of the elbow's link and the tip.

    In the middle of a forearm's roll it points away from the elbow's bend: up, if that is down.
    """
    upper, whole = (vec.load(point) for point in transform(poses, [elbow, wrist]) - shoulder)
    bend = vec.unit(vec.reject(upper, vec.unit(whole)))
    thumb = vec.Z if bend[2] > 0.5 else vec.sub(vec.scale(vec.Z, 0.5), bend)
    return quat.unrotate(quat.load(poses[1]), thumb)


def _tool_axes(fingers: Array, palm: tuple[float, ...], thumb: Vec, sign: float) -> Quat:
    """`R_tip_hand`, from directions in the tip's frame. `thumb` counts only if there is no `palm`."""
    x = vec.load(fingers)
    up = _snapped(np.array(vec.reject(thumb, x)))
    y = np.cross(fingers, palm) if palm else -sign * np.array(up)
    if palm and np.linalg.norm(y) < 0.1 * np.linalg.norm(palm):
        raise AvatarError("palm must not point along fingers")
    return quat.from_axes(x, vec.perpendicular(x, tuple(y)))


def _checked_home(chain: Tree, home: tuple[float, ...]) -> Array:
    if len(home) != len(chain.joints) or (np.clip(home, chain.lower, chain.upper) != home).any():
        raise AvatarError(f"home needs a value within the limits for each of {', '.join(chain.joints)}")
    return np.array(home)


def _wishes(
    hinge: int,
    elbow: Array,
    wrist: Array,
    fingers: Array,
    palm: Numbers,
    sign: float,
    height: float,
    mirror: bool,
) -> list[IkGoal]:
    """The hand in front and pointing forwards, clear of a table `height` reaches below the shoulder."""
    hand = np.array([0.6, 0.1 * sign * (hinge >= 3), -np.clip(height - 0.3, -0.3, 0.35)])
    raised = mirror or (hinge < 3 and height < 0.6)
    wishes = [
        IkGoal(hinge + 1, elbow, np.array([0.1, 0.3 * sign, 0.6 if raised else -0.4]), 0.05),
        IkGoal(-1, wrist, hand, 1.0),
        IkGoal(-1, wrist + 0.4 * fingers, hand + np.array([0.4, 0, 0]), 1.0),
    ]
    if palm:
        below = wrist + 0.4 * np.linalg.norm(fingers) * _unit(palm)
        wishes.append(IkGoal(-1, below, hand - np.array([0, 0, 0.4]), 0.1))
    return wishes


def _home(chain: Tree, wishes: list[IkGoal], shoulder: Array, reach: float) -> Array:
    """The pose that meets `wishes` nearest to the middle of the joints' ranges."""
    goals = np.zeros(len(wishes), GOAL)
    for goal, (link, point, place, weight) in zip(goals, wishes, strict=True):
        goal["link"], goal["point"], goal["weight"] = link % len(chain.links), point, weight / reach**2
        goal["target"][:3] = shoulder + reach * place
    springs, poses = new_springs(chain), chain.poses(chain.middle)
    room = np.minimum(_HOME_ROOM, 0.25 * (chain.upper - chain.lower))
    springs[LOWER], springs[UPPER] = chain.lower + room, chain.upper - room
    springs[REST], springs[STIFFNESS] = chain.middle, 1e-3
    starts = np.random.default_rng(0).uniform(*chain.span, (100, len(chain.joints)))
    costs = [minimise(chain.table, goals, springs, q, poses, 0.0, 1e-6, 100)[0] for q in starts]
    return starts[np.argmin(costs)]
