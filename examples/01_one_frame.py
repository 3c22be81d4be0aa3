"""Pose the body from a headset and two hands."""

from avatar import JOINTS, Avatar, User

avatar = Avatar(User.from_height(1.80))
trackers = {
    "head": [0.09, 0.0, 1.68, 0, 0, 0, 1],  # x y z qx qy qz qw
    "left_hand": [0.35, 0.20, 1.25, 0, 0, 0, 1],
    "right_hand": [0.40, -0.15, 1.45, 0, 0, 0, 1],
}
pose = avatar.step(0.0, trackers)

print("The right elbow is at", pose.elbows[1].round(3))
print(f"It is bent by {pose.joints[JOINTS.index('right_elbow')]:.2f} rad")
