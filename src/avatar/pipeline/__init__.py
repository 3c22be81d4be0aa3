"""The whole step, from raw trackers to joints. `avatar` runs its two halves, which are, in order:

| Stage | Module | Half |
|---|---|---|
| Blank poses that cannot be true | `guard` | `predictor` |
| Denoise the hands | `noise` | |
| Learn the build of someone without a user file | `self_calibration` | |
| Bridge dropouts | `gaps`, `carry` | |
| Estimate an untracked chest | `torso` | |
| Predict and filter the elbows | `elbows` | |
| Pose rigid bones, within the limits | `corrector`, `solvers` | `corrector` |
"""

from avatar.body.joints import JOINTS
from avatar.pipeline.avatar import Avatar, user_for
from avatar.pipeline.corrector import Corrector
from avatar.pipeline.elbows import METHODS, Method
from avatar.pipeline.predictor import Predictor
from avatar.pipeline.results import Poses, Targets

__all__ = ["JOINTS", "METHODS", "Avatar", "Corrector", "Method", "Poses", "Predictor", "Targets", "user_for"]
