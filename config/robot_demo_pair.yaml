# Two of the package's own arms, on one post.
version: 1
urdf: ../urdf/demo_arm.urdf.xacro
arguments: {pair: "true"}
left:
  tip: left_tool
  gripper:
    left_finger: [0, 0.036]
right:
  tip: right_tool
  gripper:
    right_finger: [0, 0.036]
