"""OpenSim's inverse kinematics, and a Gauss-Newton loop on Pinocchio. Each gives frames a second and RMS."""

import time

import numpy as np

PREFIX = "link_"  # Pinocchio cannot have a link and a joint of one name.
# What OpenSim's model of `hamner` moves: 23 joints under a free pelvis.
SIMPLE = (
    *(
        "lumbar_flexion",
        "lumbar_bend",
        "lumbar_twist",
        "hip_flexion",
        "hip_adduction",
        "hip_rotation",
        "knee",
    ),
    *("ankle_flexion", "shoulder_swing", "shoulder_raise", "shoulder_twist", "elbow", "forearm_twist"),
)
_DAMPING = 1e-4  # m²: its best of 1e-6, 1e-4 and 1e-3, in both speed and error.


def opensim_ik(model_file, trc_in_metres):
    import opensim

    opensim.Logger.removeFileSink()
    opensim.Logger.setLevelString("error")
    model = opensim.Model(str(model_file))
    state, table = model.initSystem(), opensim.TimeSeriesTableVec3(str(trc_in_metres))
    markers = opensim.MarkersReference(table, opensim.SetMarkerWeights())
    solver = opensim.InverseKinematicsSolver(model, markers, opensim.SimTKArrayCoordinateReference())
    solver.setAccuracy(1e-5)  # The tool's default.
    times, squares, seconds = table.getIndependentColumn(), [], 0.0
    state.setTime(times[0])
    solver.assemble(state)
    for moment in times:
        began = time.process_time()
        state.setTime(moment)
        solver.track(state)
        seconds += time.process_time() - began
        names = map(solver.getMarkerNameForIndex, range(solver.getNumMarkersInUse()))
        squares += map(solver.computeCurrentSquaredMarkerError, names)
    return len(times) / seconds, float(np.sqrt(np.mean(squares)))


def pinocchio_ik(urdf, markers, frames, root, joints):
    """`markers` is each one's link and position. It starts at the pose `root`, with these `joints` by name.

    The Jacobian is built from one call for all joints, which is faster than a call for each marker.
    """
    import pinocchio as pin

    full = pin.buildModelFromXML(urdf, pin.JointModelFreeFlyer())
    start = np.array([*root, *(joints[name] for name in full.names[2:])])
    locked = [i for i, name in enumerate(full.names) if i > 1 and not name.endswith(SIMPLE)]
    model = pin.buildReducedModel(full, locked, start)
    data, q = model.createData(), np.array([*root, *(joints[name] for name in model.names[2:])])
    on = [model.frames[model.getFrameId(PREFIX + link)] for link, _ in markers]
    local = np.array([[*f.placement.act(np.array(at)), 1.0] for f, (_, at) in zip(on, markers, strict=True)])
    carriers, carrier = np.unique([frame.parentJoint for frame in on], return_inverse=True)
    moves = np.zeros((len(on), 1, model.nv))
    for row, frame in zip(moves, on, strict=True):
        for joint in (model.joints[i] for i in model.supports[frame.parentJoint][1:]):
            row[0, joint.idx_v : joint.idx_v + joint.nv] = 1.0
    carriers, damping, squares = carriers.tolist(), _DAMPING * np.eye(model.nv), []
    skews = np.cross(np.eye(3)[:, None], np.eye(3)).transpose(1, 2, 0).reshape(3, 9)
    began = time.process_time()
    for targets in frames:
        for _ in range(20):
            screws = pin.computeJointJacobians(model, data, q)
            placements = np.array([data.oMi[joint].homogeneous for joint in carriers])
            at = (placements[carrier, :3] @ local[..., None])[..., 0]
            error = (targets - at).ravel()
            J = ((screws[:3] + (at @ skews).reshape(-1, 3, 3) @ screws[3:]) * moves).reshape(-1, model.nv)
            pull = J.T @ error
            step = np.linalg.solve(J.T @ J + damping, pull)
            q = pin.integrate(model, q, step)
            if step @ pull < 0.01 * (error @ error):  # The same test of progress as ours.
                break
        squares.append(error @ error / len(at))
    return len(frames) / (time.process_time() - began), float(np.sqrt(np.mean(squares))), model.nv
