"""Cutting motion into activities and their phases, with a hierarchical hidden Markov model."""

from avatar.data.segmentation.model import ActivityModel
from avatar.data.segmentation.motion import Motion, hand_motion
from avatar.data.segmentation.takes import Phase, Take, segment
from avatar.data.segmentation.training import Label, discover_activities, learn_activities

__all__ = [
    "ActivityModel",
    "Label",
    "Motion",
    "Phase",
    "Take",
    "discover_activities",
    "hand_motion",
    "learn_activities",
    "segment",
]
