"""Every IK solver on its own copy of one arm, side by side, chasing the same target."""

import time

import numpy as np

from avatar.core.types import Array
from avatar.kinematics.ik import SOLVERS, Solver, UnfitError, make_solver
from avatar.robots import Robot
from avatar.viewer.figure import Figure
from avatar.viewer.stage import PANEL_PERIOD, Stage, place, pose_of, set_value

# In reaches of the arm, so that any robot fills the picture alike.
_TARGET_RADIUS, _HANDLE_SIZE, _SPACING, _VIEW_DISTANCE = 0.05, 0.3, 1.2, 9.6
_VIEW_HEIGHT = 1.1  # m
_WANDER = 0.5  # rad by which each joint swings about its home
_WANDER_RATES = (0.5, 1.3)  # rad/s of the first and the last joint: unlike, so that the path seldom repeats
_REACHED, _MISSED = (40, 200, 110), (230, 60, 50)
_METHODS = {
    "dls": "Damped least squares, the default",
    "analytic": "A closed form, for an arm like ours",
    "ccd": "Cyclic coordinate descent: one joint at a time",
    "pinv": "Newton steps with the pseudo-inverse",
    "gradient": "Gradient descent",
    "verlet": "Particles joined by sticks",
}


class SolverArm:
    """One solver's arm, its target and its label. Without a solver, the arm stays at home."""

    def __init__(self, stage: Stage, robot: Robot, name: str, y: float) -> None:
        self._robot, self._name, arm = robot, name, robot.arms[-1]
        self.path, self.q, self.report = f"/solvers/{name}", arm.home, "not for this kind of arm"
        stage.scene.add_frame(self.path, show_axes=False, position=(0.0, y, robot.beside_avatar[2]))
        self._figure = Figure(stage, f"{self.path}/figure", robot.tree)
        self._ball = stage.scene.add_icosphere(
            f"{self.path}/target", _TARGET_RADIUS * arm.reach, color=_REACHED, cast_shadow=False
        )
        stage.scene.add_label(f"{self.path}/label", name, anchor="top-center")
        self._row = stage.gui.add_text(name, "", disabled=True, hint=_METHODS[name])
        self._solver: Solver | None
        try:
            self._solver = make_solver(robot.chain, arm.tip, name)
        except UnfitError:
            self._solver = None

    def chase(self, target: Array, cold: bool) -> None:
        """Solve from the last pose or, if `cold`, from home, and draw the result."""
        robot, converged = self._robot, False
        if self._solver:
            start = time.perf_counter()
            self.q, converged, distance, _, iterations = self._solver.solve(
                target, robot.arms[-1].home if cold else self.q
            )
            self.report = (
                f"{1e6 * (time.perf_counter() - start):.0f} µs, {iterations} it., {1e3 * distance:.1f} mm off"
            )
        self._figure.pose(
            robot.tree.configuration(dict(zip(robot.arms[-1].joints, self.q, strict=True))), robot.mount
        )
        self._ball.position, self._ball.color = target[:3], _REACHED if converged else _MISSED

    def write(self) -> None:
        """Put the last solve on the panel."""
        set_value(self._row, self.report)


def show_solvers(stage: Stage, robot: Robot) -> list[SolverArm]:
    """Put the comparison on the stage. The target wanders until its handle is dragged."""
    arm = robot.arms[-1]
    stage.hud.describe(
        "One arm for each IK solver, all chasing the same target. Point at a row to learn its method."
    )
    stage.hud.explain(_REACHED, "A target that was reached")
    stage.hud.explain(_MISSED, "A target that was missed")
    stage.hud.list_control("drag an arrow", "move the target, on the first arm")
    with stage.gui.add_folder("Target"):
        wander = stage.gui.add_checkbox("Wander", True, hint="Or drag the handle on the first arm's target.")
        oriented = stage.gui.add_checkbox("Orientation", True, hint="Off: only the position counts.")
        cold = stage.gui.add_checkbox(
            "From home", False, hint="Start every solve at the home pose, not the last."
        )
    places = (np.arange(len(SOLVERS)) - (len(SOLVERS) - 1) / 2) * _SPACING * arm.reach
    with stage.gui.add_folder("Last solve: time, iterations, miss"):
        copies = [SolverArm(stage, robot, name, y) for name, y in zip(SOLVERS, places, strict=True)]
    handle = stage.scene.add_transform_controls(
        f"{copies[0].path}/handle", _HANDLE_SIZE * arm.reach, depth_test=False
    )
    handle.on_update(stage.queued(lambda _: set_value(wander, False)))
    chain, rates = robot.chain.chain(arm.tip), np.linspace(*_WANDER_RATES, len(arm.joints))

    def draw(now: float) -> None:
        if wander.value:
            place(
                handle,
                chain.pose(np.clip(arm.home + _WANDER * np.sin(rates * now), arm.lower, arm.upper), arm.tip),
            )
        for copy in copies:
            copy.chase(pose_of(handle)[: 7 if oriented.value else 3], cold.value)

    def write(_: float) -> None:
        for copy in copies:
            copy.write()

    stage.every_frame(draw)
    stage.every_frame(write, PANEL_PERIOD)
    stage.look_at((0.0, -0.8 * arm.reach, _VIEW_HEIGHT), _VIEW_DISTANCE * arm.reach)
    return copies
