# The Robot Studio's SO-101: five joints and a jaw.
version: 1
urdf: package://example-robot-data/robots/so_arm_description/urdf/so101.urdf
right:
  tip: [gripper_frame_link, gripperframe]
