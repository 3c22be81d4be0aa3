"""The whole step, from raw trackers to joints."""

from avatar.body.joints import JOINTS
from avatar.pipeline.avatar import Avatar, user_for
from avatar.pipeline.corrector import Corrector
from avatar.pipeline.predictor import METHODS, Method, Predictor
from avatar.pipeline.results import Poses, Targets

__all__ = ["JOINTS", "METHODS", "Avatar", "Corrector", "Method", "Poses", "Predictor", "Targets", "user_for"]
