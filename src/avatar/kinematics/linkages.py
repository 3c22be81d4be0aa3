"""MJCF's closed linkages, such as a Robotiq's fingers, as joints that mimic the driven one."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import mujoco
import numpy as np

from avatar.core.types import Array

_STROKE, _REST = 1.0, 0.5  # simulated seconds in which a driver crosses its range, and then lets all settle
_UNYIELDING = 1e3  # kg m²: an armature that no linkage can turn


def passive_joints(model: Any) -> Iterator[tuple[int, int, float, float]]:
    """Each passive joint of a loop with one driver, that driver, and the multiplier and offset between them.

    The line is exact at both ends of the driver's range, and throughout for a parallelogram.
    """
    driven, drivers = _driven(model), dict[int, int]()
    for loop in _loops(model):
        if len(own := [*(loop & driven)]) == 1 and model.jnt_limited[own[0]]:
            drivers |= dict.fromkeys(sorted(loop - driven), own[0])
    if drivers:
        lower, upper = (_settled(model, drivers, end)[model.jnt_qposadr] for end in (0, 1))
        for joint, driver in drivers.items():
            multiplier = float((upper[joint] - lower[joint]) / (upper[driver] - lower[driver]))
            yield joint, driver, multiplier, float(lower[joint] - multiplier * lower[driver])


def _driven(model: Any) -> set[int]:
    """The joints that an actuator moves: directly, through a tendon, or through a joint tied to them."""
    targets, kinds = model.actuator_trnid[:, 0], model.actuator_trntype
    driven = set(targets[kinds == int(mujoco.mjtTrn.mjTRN_JOINT)].tolist())
    for tendon in targets[kinds == int(mujoco.mjtTrn.mjTRN_TENDON)]:
        wraps = model.tendon_adr[tendon] + np.arange(model.tendon_num[tendon])
        driven.update(
            model.wrap_objid[wraps[model.wrap_type[wraps] == int(mujoco.mjtWrap.mjWRAP_JOINT)]].tolist()
        )
    ties = model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)
    pairs = np.column_stack([model.eq_obj1id, model.eq_obj2id])[ties].tolist()
    return driven | {joint for pair in pairs if not driven.isdisjoint(pair) for joint in pair}


def _loops(model: Any) -> Iterator[set[int]]:
    """The hinges and slides between the two bodies of each `connect` constraint."""

    def above(body: int) -> set[int]:
        return {body} | above(int(model.body_parentid[body])) if body else set()

    simple = np.isin(model.jnt_type, [int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)])
    for index in np.flatnonzero((model.eq_type == int(mujoco.mjtEq.mjEQ_CONNECT)) & (model.eq_active0 > 0)):
        ends = np.array([model.eq_obj1id[index], model.eq_obj2id[index]])
        if model.eq_objtype[index] == int(mujoco.mjtObj.mjOBJ_SITE):
            ends = model.site_bodyid[ends]
        bodies = above(int(ends[0])) ^ above(int(ends[1]))
        yield set(np.flatnonzero(np.isin(model.jnt_bodyid, [*bodies]) & simple).tolist())


def _settled(model: Any, drivers: dict[int, int], end: int) -> Array:
    """`qpos` with each driver at that end of its range. Springs and stops decide what loops leave free."""
    model, flags = copy(model), mujoco.mjtDisableBit
    model.opt.disableflags |= flags.mjDSBL_CONTACT | flags.mjDSBL_GRAVITY | flags.mjDSBL_ACTUATION
    model.eq_active0[model.eq_type != int(mujoco.mjtEq.mjEQ_CONNECT)] = False
    held = ~np.isin(model.dof_jntid, [*drivers])
    model.dof_armature[held] = _UNYIELDING
    data, moved = mujoco.MjData(model), [*drivers.values()]
    at = model.jnt_qposadr[moved]
    start, stroke = model.qpos0[at], model.jnt_range[moved, end] - model.qpos0[at]
    for time in np.arange(0.0, _STROKE + _REST, model.opt.timestep):
        data.qpos[at], data.qvel[held] = start + stroke * min(time / _STROKE, 1.0), 0.0
        mujoco.mj_step(model, data)
    return np.array(data.qpos)
