"""How `0.1.0/` was made. It runs only with the source of commit ce95dd7, and is never to be run again.

It writes the stored files from generated motion, and `expected.npz`, which is what that release made of them
and of the files that were typed. Run it in `0.1.0/`, with that commit's root and `src` on `PYTHONPATH`.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from avatar.formats.trc import write_trc
from avatar.formats.user_file import read_user, write_user
from scipy.spatial.transform import Rotation

from avatar import Avatar, User, read_recording
from avatar.elbow.model import load_model
from avatar.formats.bag import write_bag
from avatar.geometry.poses import compose, invert
from avatar.learning import training
from avatar.learning.motion import completed
from avatar.learning.plan import make_plan
from avatar.limits import Limit, learn_limit
from avatar.markers import fit_capture, read_capture
from avatar.markers.calibration import read_calibration, write_calibration
from avatar.robots import load_robot
from avatar.trackers.simulated import simulate
from tests.formats import actor
from tests.markers import performer

expected = {}

# A limit map, and a user file that names it.
random = np.random.default_rng(0)
samples = Rotation.from_rotvec(random.uniform(-1, 1, (3000, 3)) * (0.5, 0.9, 1.2)).as_quat()
learn_limit(samples, margin=0.05, side=8, kind="shoulder").save("shoulder.map")
limit, queries = Limit.load("shoulder.map"), Rotation.from_rotvec(random.normal(0, 0.7, (60, 3))).as_quat()
expected |= {"queries": queries, "valid": limit.contains(queries), "distance": limit.distance(queries)}
expected |= {"corrected": limit.correct(queries), "winner": limit.correct(queries, "winner")}
offsets = {"head": (0.08, 0, -0.05, 0, 0.6, 0, 0.8), "left_hand": (-0.04, 0, 0.02, 0.28, 0, 0, 0.96)}
user = User(0.19, 0.3, 0.26, offsets, (1, -2, 0.1, 0, 0, 0.6, 0.8))
write_user("calibrated.yaml", replace(user, limits={"right_shoulder": Path("shoulder.map").resolve()}))
expected["typed size"] = read_user("typed.yaml").size

# Bags: two takes as the trackers saw them, with buttons and a lost hand. One names a map that is gone.
motion = simulate(user, seed=1, duration=10.0, rate=30.0)[:24]
frames = compose(invert(user.world), motion.frames)
for row, offset in zip((0, 2), offsets.values(), strict=True):
    frames[:, row] = compose(frames[:, row], invert(offset))
frames[5:8, 3] = np.nan
time, buttons = 1.7e9 + motion.time + 3.0 * (np.arange(24) >= 16), 1.0 * (random.random((24, 6)) < 0.2)
session = replace(motion, time=time, frames=frames, user=user, buttons=buttons)
write_bag("session", session)
gone = {"shoulder": Path("/home/ana/shoulder.map")}
write_bag("with-limits.mcap", replace(session, user=replace(user, limits=gone))[:8])
stored = read_recording("session")
expected |= {"time": stored.time, "frames": stored.frames, "buttons": stored.buttons}
expected["wrists"] = Avatar.for_recording(stored).solve(stored).wrists[:5]

# Small models of both kinds, and what they predict.
training._TORSO = (12,)
people = [completed(simulate(seed=seed, duration=30.0, rate=60.0)) for seed in (2, 3, 4)]
model, clip = load_model(), simulate(user, seed=5, duration=10.0, rate=30.0)[:45]
expected["clip"] = clip.frames[:, :4]
for name, classic in (("network", False), ("2002", True)):
    plan = make_plan(not classic, classic, not classic, (12,), 12, 0)
    model = training.Trainer(plan, model).train(people[:2], people[2:])
    Path(f"{name}.model").write_bytes(model.to_bytes())
    targets = Avatar(User(*user.size), f"{name}.model", limits=False).solve(clip.withheld()).targets
    expected[f"{name} elbows"] = targets.frame[:, 4:6, :3]
no_chest = clip.withheld()
no_chest.frames[:, 1] = np.nan
expected["chest"] = Avatar(User(*user.size), "network.model").solve(no_chest).targets.frame[:, 1]

# A marker calibration, and a few frames to fit with it.
capture = performer.perform(360).capture
write_calibration("markers.yaml", fit_capture(capture).calibration)
write_trc("markers.trc", replace(capture, time=capture.time[:6], points=capture.points[:6]))
fit = fit_capture(read_capture("markers.trc"), calibration=read_calibration("markers.yaml"))
expected |= {"markers": fit.markers, "pelvis": fit.root}
expected["bends"] = [
    fit.joints[f"{side}_{joint}"] for side in ("left", "right") for joint in ("knee", "elbow")
]

# A skeleton that needs its roles file.
actor.COUNT = 6
Path("skeleton.bvh").write_text(actor.bvh(rename=lambda name: f"Bone{list(actor.BONES).index(name)}"))
skeleton = read_recording("skeleton.bvh")
expected |= {"skeleton time": skeleton.time, "skeleton arms": skeleton.frames[:, 2:, :3]}

robot = load_robot("robot.yaml")
expected["robot tip"] = robot.tree.pose(np.r_[robot.home, 0.0], "tool")

np.savez_compressed("expected.npz", **expected)
