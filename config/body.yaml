# The body's fixed numbers. The xacro and the arm solve both read them from here.

# Metres, for a person whose upper arm and forearm add up to `arm`. They scale with that sum.
arm: 0.554
neck_base: [-0.005, 0.0, 0.045]  # from the chest
neck: 0.122  # which puts the eyes 0.41 arm lengths above the shoulders, as in real headsets
eyes: [0.09, 0.0, 0.06]  # from the top of the neck

# Radians, or metres for a slide. These bound what the solve can output, so they are wider than a
# person's range: a hand or head takes its tracker's orientation however that tracker is held.
limits:
  neck_roll: [-1.0, 1.0]
  neck_pitch: [-1.0, 1.2]
  neck_slide: [-0.07, 0.06]
  head_yaw: [-3.6, 3.6]
  head_roll: [-1.571, 1.571]
  head_pitch: [-3.6, 3.6]
  collar_forward: [-3.142, 3.142]
  collar_raise: [-1.571, 1.571]
  collar_slide: [-0.2, 0.2]
  shoulder_swing: [-1.571, 1.571]
  shoulder_raise: [-3.142, 3.142]
  shoulder_twist: [-3.6, 4.2]
  elbow: [0.0, 3.142]
  forearm_twist: [-4.2, 3.6]
  wrist_deviation: [-1.571, 1.571]
  wrist_flexion: [-3.6, 3.6]
