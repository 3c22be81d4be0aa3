"""The third stage: a posture for every frame."""
