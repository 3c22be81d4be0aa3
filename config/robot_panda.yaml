# Franka Panda. In a list of files or links, the first that exists is used.
version: 1
urdf:
  - package://moveit_resources_panda_description/urdf/panda.urdf
  - package://example-robot-data/robots/panda_description/urdf/panda.urdf
# From Franka's "Robot and interface specifications".
acceleration: [15, 7.5, 10, 12.5, 15, 20, 20]
# Its upper arm cannot point downwards, as a person's usually does.
swivel: mirror
right:
  tip: ["*_hand", "*link8"]
  # Palm down is gripper down, which keeps its wrist clear of the limits.
  fingers: [1, 0, 0]
  palm: [0, 0, 1]
  gripper:
    "*finger_joint1": [0.04, 0]
