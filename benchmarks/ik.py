"""Inverse kinematics side by side: one target a call, through each library's public API.

Every solver gets the same URDF, targets and tolerances. One judge, our forward kinematics (which the
tests compare with Pinocchio's), decides success: within 1 mm, 1 mrad and the joint limits.
"""

import contextlib
import re
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.geometry.poses import compose, invert
from avatar.kinematics.ik import SOLVERS, Follower, UnfitError, make_solver
from avatar.kinematics.tree import Tree
from tests.kinematics.robots import TIPS, description

TOLERANCE = 1e-3
TRACKING, COLD, FOR_THE_SLOW = 2000, 5000, 400
FAST = ("avatar dls", "ik_LM")
BLOCK = 100  # Solvers take turns by blocks of targets, so that a busy moment hits them all alike.
ITERATIONS = 100


def ours(name):
    def make(path, chain, tip):
        solve = make_solver(chain, tip, name, tolerance=TOLERANCE, angle_tolerance=TOLERANCE).solve
        return (lambda pose: pose), lambda target, start: solve(target, start).q

    return make


def matrix(pose):
    out = np.eye(4)
    out[:3, :3], out[:3, 3] = Rotation.from_quat(pose[3:]).as_matrix(), pose[:3]
    return out


def toolbox(method, gain):
    def make(path, chain, tip):
        from roboticstoolbox.models.URDF.URDFRobot import URDFRobot

        solve, cost = URDFRobot(path).ets(end=tip).ik_LM, 0.5 * TOLERANCE**2
        return matrix, lambda target, start: solve(target, start, tol=cost, k=gain, method=method).q

    return make


def with_placo(path, chain, tip):
    import placo

    robot = placo.RobotWrapper(str(path), placo.Flags.ignore_collisions)
    solver, middle = placo.KinematicsSolver(robot), chain.middle
    solver.mask_fbase(True)
    solver.enable_joint_limits(True)
    task = solver.add_frame_task(tip, np.eye(4))
    task.configure(tip, "soft", 1.0, 0.1)
    solver.add_regularization_task(1e-4)
    position, orientation, state = task.position(), task.orientation(), robot.state.q.copy()
    columns = np.array([robot.get_joint_offset(joint) for joint in chain.joints])

    def solve(target, start):
        state[columns] = middle if start is None else start
        robot.state.q, task.T_world_frame = state, target
        for _ in range(ITERATIONS):
            robot.update_kinematics()
            position.update()
            orientation.update()
            if position.error_norm() < TOLERANCE and orientation.error_norm() < TOLERANCE:
                break
            solver.solve(True)
        return robot.state.q[columns]

    return matrix, solve


def with_mink(path, chain, tip):
    import mink
    import mujoco

    spec = mujoco.MjSpec.from_file(str(path))
    spec.compiler.fusestatic, spec.compiler.boundmass, spec.compiler.boundinertia = False, 1e-3, 1e-6
    model, middle = spec.compile(), chain.middle
    configuration, limits = mink.Configuration(model), [mink.ConfigurationLimit(model)]
    task = mink.FrameTask(tip, "body", position_cost=1.0, orientation_cost=0.3, lm_damping=0.1)
    columns, state = np.array([model.joint(joint).qposadr[0] for joint in chain.joints]), configuration.q

    def solve(target, start):
        state[columns] = middle if start is None else start
        configuration.update(state)
        task.set_target(target)
        for _ in range(ITERATIONS):
            error = task.compute_error(configuration)
            if error[:3] @ error[:3] < TOLERANCE**2 and error[3:] @ error[3:] < TOLERANCE**2:
                break
            configuration.integrate_inplace(
                mink.solve_ik(configuration, [task], 1.0, "daqp", 1e-8, limits=limits), 1.0
            )
        return configuration.q[columns]

    return (lambda pose: mink.SE3.from_matrix(matrix(pose))), solve


def contenders():
    found = {f"avatar {name}": ours(name) for name in SOLVERS}
    peers = {
        "ik_LM, default": ("roboticstoolbox", toolbox("chan", 1.0)),
        "ik_LM, chan 0.1": ("roboticstoolbox", toolbox("chan", 0.1)),
        "ik_LM, chan 0.01": ("roboticstoolbox", toolbox("chan", 0.01)),
        "ik_LM, wampler 1e-4": ("roboticstoolbox", toolbox("wampler", 1e-4)),
        "placo": ("placo", with_placo),
        "mink": ("mink", with_mink),
    }
    for name, (module, make) in peers.items():
        if find_spec(module):
            found[name] = make
        else:
            print(f"Skipping {name}: pip install -r benchmarks/requirements-ik.txt")
    return found


def race(solvers, chain, tip, truth, starts):
    """Median µs and the share of successes, by solver."""
    poses = chain.pose(truth, tip)
    times, answers = {name: [] for name in solvers}, {name: [] for name in solvers}
    for first in range(0, len(poses), BLOCK):
        for name, (convert, solve) in solvers.items():
            if first < FOR_THE_SLOW or name.startswith(FAST):
                block = slice(first, first + BLOCK)
                for target, start in zip(list(map(convert, poses[block])), starts[block], strict=True):
                    began = time.perf_counter()
                    answer = solve(target, start)
                    times[name].append(time.perf_counter() - began)
                    answers[name].append(np.array(answer))
    return {
        name: (1e6 * np.median(times[name]), success(chain, tip, np.array(answers[name]), poses))
        for name in solvers
    }


def success(chain, tip, q, poses):
    miss = compose(invert(chain.pose(q, tip)), poses[: len(q)])
    near = (
        np.maximum(np.linalg.norm(miss[:, :3], axis=1), 2 * np.linalg.norm(miss[:, 3:6], axis=1))
        <= 1.001 * TOLERANCE
    )
    return np.mean(near & ((q >= chain.lower - 1e-9) & (q <= chain.upper + 1e-9)).all(axis=1))


def compare(robot, makers, folder):
    # Without shapes, no library needs to find the meshes.
    path, tip = folder / f"{robot}.urdf", TIPS[robot]
    path.write_text(re.sub(r"(?s)<(visual|collision)\b.*?</\1>", "", description(robot).read_text()))
    chain, rng, solvers = Tree.from_file(path).chain(tip), np.random.default_rng(2027), {}
    for name, make in makers.items():
        with contextlib.suppress(UnfitError):
            solvers[name] = make(path, chain, tip)
    lower, upper = chain.span
    waves = np.sin(
        np.arange(TRACKING + 1)[:, None] / 100 * rng.uniform(0.2, 0.6, len(lower))
        + rng.uniform(0, 6, len(lower))
    )
    path_q = chain.middle + 0.4 * (upper - lower) * waves
    tracking = race(solvers, chain, tip, path_q[1:], list(path_q[:-1]))
    cold = race(solvers, chain, tip, rng.uniform(lower, upper, (COLD, len(lower))), [None] * COLD)
    print(f"\n| {robot} | Tracking µs | Success | From cold µs | Success |\n|---|---|---|---|---|")
    for name in makers:
        cells = [f"{race[name][0]:.1f} | {race[name][1]:.2%}" for race in (tracking, cold) if name in race]
        print(f"| {name} | {' | '.join(cells) or 'does not fit | | |'} |")
    if peers := [name for name in solvers if not name.startswith("avatar")]:
        ratios = [min(race[name][0] for name in peers) / race["avatar dls"][0] for race in (tracking, cold)]
        print("| Fastest peer over dls | {:.1f} (target 2) | | {:.1f} (target 3) | (99.9%) |".format(*ratios))


def singularities():
    """An iiwa path that passes within millimetres of all three singularities, at 100 Hz."""
    chain, tip = Tree.from_file(description("iiwa")).chain(TIPS["iiwa"]), TIPS["iiwa"]
    phase = np.minimum(np.arange(1200) / 100, 10.0)[:, None]
    targets = chain.pose(1.2 * np.sin(phase * np.linspace(0.6, 1.4, 7)), tip)
    targets[:, :3] += 0.002 * np.sin(phase * np.pi / 10)
    follower = Follower(make_solver(chain, tip), np.zeros(7), speed=2.0)
    steps = [follower.step(row / 100, target) for row, target in enumerate(targets)]
    q, converged, errors, *_ = map(np.array, zip(*steps, strict=True))
    print(f"\nThrough singularities: top speed {100 * abs(np.diff(q, axis=0)).max():.3f} rad/s (limit 2),")
    print(f"on target in {converged.mean():.0%} of frames, worst miss {1e3 * errors.max():.1f} mm,")
    print(f"{1e3 * errors[-1]:.3f} mm at the end.")


def main():
    makers = contenders()
    with tempfile.TemporaryDirectory() as folder:
        for robot in ("panda", "iiwa", "ur5"):
            compare(robot, makers, Path(folder))
    singularities()


if __name__ == "__main__":
    main()
