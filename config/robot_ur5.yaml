# Universal Robots UR5 and its relatives. Six joints leave no freedom for the elbow, which stays up.
version: 1
urdf: package://example-robot-data/robots/ur_description/urdf/ur5_robot.urdf
right:
  tip: "*tool0"
