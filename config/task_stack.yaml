version: 1
instruction: Stack the red cube on the green one.
objects:
  red_cube:
    box: [0.03, 0.03, 0.03]
    colour: [0.85, 0.15, 0.12]
    x: [-0.1, 0.1]
    y: [-0.3, -0.15]
    yaw: [-180, 180]
  green_cube:
    box: [0.04, 0.04, 0.04]
    colour: [0.15, 0.65, 0.25]
    mass: 0.06
    x: [-0.1, 0.1]
    y: [0.15, 0.3]
    yaw: [-180, 180]
goals:
  - {object: red_cube, rests_on: green_cube, seconds: 1}
