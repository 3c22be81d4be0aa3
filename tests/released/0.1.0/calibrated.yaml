version: 1
shoulder: 0.19
upper_arm: 0.3
forearm: 0.26
offsets:
  head: [0.08, 0.0, -0.05, 0.0, 0.6, 0.0, 0.8]
  left_hand: [-0.04, 0.0, 0.02, 0.28, 0.0, 0.0, 0.96]
world: [1.0, -2.0, 0.1, 0.0, 0.0, 0.6, 0.8]
limits: {right_shoulder: shoulder.map}
