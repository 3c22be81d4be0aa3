# For two arms. The bar may not be put down between the two goals.
version: 1
instruction: Pick up the blue bar with the right hand, and pass it to the left.
objects:
  bar:
    box: [0.03, 0.2, 0.03]
    colour: [0.15, 0.35, 0.85]
    mass: 0.05
    x: [-0.1, 0.1]
    y: [-0.05, 0.15]
    yaw: [-25, 25]
goals:
  - {object: bar, held_by: right, above: 0.05}
  - {object: bar, held_by: left, above: 0.05, seconds: 0.5}
