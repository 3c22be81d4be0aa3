"""The tracked parts of a body, and the buttons in its hands."""

ROLES = (
    "head",
    "chest",
    "left_hand",
    "right_hand",
    "left_elbow",
    "right_elbow",
    "left_shoulder",
    "right_shoulder",
)
"""The rows of a frame, an array `(8, 7)` of world poses. The row of a lost or absent role is NaN.

Elbows and shoulders need only a position: given no orientation, they carry the identity.
"""

SIDES = ("left", "right")
HEAD, CHEST, HAND, ELBOW, SHOULDER = 0, 1, 2, 4, 6
"""Rows of a frame. Add 0 for the left side and 1 for the right."""

BUTTONS = ("left_trigger", "left_grip", "left_thumb", "right_trigger", "right_grip", "right_thumb")
"""The order of the buttons, for every device. The trigger is the top trigger, the grip the bottom one."""
