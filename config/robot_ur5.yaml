# Universal Robots UR5 and its relatives. Six joints leave no freedom for the elbow, which stays up.
version: 1
urdf: package://example-robot-data/robots/ur_description/urdf/ur5_robot.urdf
right:
  tip: "*tool0"
  # Its shoulder is only 9 cm above the table, and the operator should not have to work overhead.
  offset: [0, 0, 0.5]
