"""Where a gripper's fingers meet, and how they move, found from their shapes."""

from dataclasses import dataclass

import numpy as np

from avatar.core.types import Array
from avatar.geometry.poses import compose, invert, transform
from avatar.kinematics.meshes import shape_meshes
from avatar.robots import Robot
from avatar.simulation.shapes import solid_shapes

_PAD = 0.02  # m back from the fingertips: the part that holds things
_NUDGE = 0.01  # of the stroke, to see which way each point moves
_BARE_LEVER = 0.05  # m/rad, for fingers that have no shapes


@dataclass(frozen=True, eq=False)
class Gripper:
    """Whatever an arm's last joint carries. Vectors are `(3,)` in the frame of the arm's tip.

    Attributes:
        links: Its links' names.
        approach: The unit vector along which it points.
        closing: The unit vector along which the fingers close, at right angles to that.
        fingertips: Where they meet.
        opening: Along `closing` from there, where the two sides are when open, in metres.
        levers: For each of its joints, the metres that a finger moves for each radian or metre.
        extent: `(2, 3)` the least and the most of its points along `axes`, from `fingertips`, when closed.
    """

    links: tuple[str, ...]
    approach: Array
    closing: Array
    fingertips: Array
    opening: tuple[float, float]
    levers: dict[str, float]
    extent: Array

    @property
    def axes(self) -> Array:
        """`(3, 3)` whose columns are the direction across the fingers, `closing` and `approach`."""
        return _axes(self.closing, self.approach)


def _axes(closing: Array, approach: Array) -> Array:
    return np.column_stack([np.cross(closing, approach), closing, approach])


def open_fingers(robot: Robot) -> dict[str, float]:
    """Each gripper joint's value when open, in radians or metres."""
    return {joint: float(opened) for gripper in robot.grippers for joint, (opened, _) in gripper.items()}


def study_gripper(robot: Robot, index: int) -> Gripper:
    """The gripper of `robot.arms[index]`. An arm with no fingers gets one that does not open."""
    tree, arm, strokes = robot.tree, robot.arms[index], robot.grippers[index]
    approach = arm.approach
    wrist = tree.index(next(joint.child for joint in tree.edges if joint.name == arm.joints[-1]))
    rows = [row for row, link in enumerate(tree.links) if wrist in tree.path(link)]
    clouds = [
        (row, mesh.vertices)
        for row in rows
        for shape in solid_shapes(tree.parts[row])
        for mesh in shape_meshes(shape)
    ] or [(tree.index(arm.tip), np.zeros((1, 3)))]

    def points(**closed: float) -> Array:
        """All of them, in the tip's frame, with each joint closed by this share, or else fully."""
        values = {joint: np.interp(closed.get(joint, 1), (0, 1), ends) for joint, ends in strokes.items()}
        poses = tree.poses(tree.configuration(values))
        poses = compose(invert(poses[tree.index(arm.tip)]), poses)
        return np.vstack([transform(poses[row], cloud) for row, cloud in clouds])

    shut = points()
    depth = shut @ approach
    pad = depth > depth.max() - _PAD
    moves = {joint: points(**{joint: 1 - _NUDGE}) - shut for joint in strokes}
    levers = {
        joint: np.linalg.norm(move, axis=1).max() / (_NUDGE * np.ptp(strokes[joint])) or _BARE_LEVER
        for joint, move in moves.items()
    }
    closing = _main_direction(sum(moves.values(), np.zeros_like(shut))[pad], approach)
    axes = _axes(closing, approach)
    across, between, _ = (shut[pad] @ axes).T
    opened = points(**dict.fromkeys(strokes, 0.0))[pad] @ closing
    meeting, opening = _gap(between, opened)
    tips = np.array([(across.min() + across.max()) / 2, meeting, depth.max()])
    extent = np.array([(shut @ axes).min(axis=0), (shut @ axes).max(axis=0)]) - tips
    links = tuple(tree.links[row] for row in rows)
    return Gripper(links, approach, closing, axes @ tips, opening, levers, extent)


def _main_direction(moves: Array, approach: Array) -> Array:
    """The unit vector at right angles to `approach` along which `moves` `(N, 3)` mostly lie."""
    plane = np.linalg.svd(approach[None])[2][1:]
    flat = moves @ plane.T
    return np.linalg.eigh(flat.T @ flat)[1][:, -1] @ plane


def _gap(shut: Array, opened: Array) -> tuple[float, tuple[float, float]]:
    """Where the pads meet, and from there the two sides of the open gap, given their points' places."""
    travel = opened - shut
    upper = travel > (travel.min() + travel.max()) / 2
    if not upper.any():
        return float(shut.mean()), (0.0, 0.0)
    meeting = (shut[~upper].max() + shut[upper].min()) / 2
    return meeting, (opened[~upper].max() - meeting, opened[upper].min() - meeting)
