# Unitree G1, both arms. The waist and legs are left to its own controller.
version: 1
urdf: package://example-robot-data/robots/g1_description/urdf/g1_29dof_rev_1_0.urdf
base: torso_link
left:
  tip: [left_rubber_hand, left_hand_palm_link, left_wrist_yaw_link, left_wrist_roll_rubber_hand]
right:
  tip: [right_rubber_hand, right_hand_palm_link, right_wrist_yaw_link, right_wrist_roll_rubber_hand]
