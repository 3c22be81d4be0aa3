# The package's own seven-joint arm. docs/robot-files.md lists every key.
version: 1
urdf: ../urdf/demo_arm.urdf.xacro
right:
  tip: tool
  gripper:
    finger: [0, 0.036]
