version: 1
urdf: [missing.urdf, arm.urdf.xacro]
arguments: {forearm: 0.3}
base: stand
mount: [0, 0, 0.5]
swivel: mirror
table: none
clearance: 0.02
speed: 1.5
acceleration: [10, 10, 10, 12, 15, 20, 20]
ramp_speed: 0.4
right:
  tip: [flange, "to*"]
  elbow: joint4
  shoulder: [0, 0, 1.3]
  wrist: [0, 0, 0.1]
  fingers: [0, 0, -1]
  palm: [0, 1, 0]
  reach: 0.62
  scale: 1.1
  offset: [0.05, 0, -0.02]
  home: [0.1, 0.2, 0, 1.4, 0, 0.1, 0]
  gripper: {"fin*": [0.04, 0]}
