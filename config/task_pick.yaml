# docs/demonstrations.md lists every key.
version: 1
instruction: Pick up the red cube.
objects:
  cube:
    box: [0.03, 0.03, 0.03]
    colour: [0.85, 0.15, 0.12]
    x: [-0.12, 0.12]
    y: [-0.25, 0.25]
    yaw: [-180, 180]
goals:
  - {object: cube, held_by: right, above: 0.05, seconds: 0.5}
