version: 1
floor: 8
gravity: no
objects:
  - {name: bench, shape: box, size: [0.7, 1.2, 0.04], position: [2.2, 0.9, 0.93], heading: 0.4, colour: "#c9a77c", fixed: true}
  - {shape: Cylinder, size: [0.035, 0.14], position: [2.0, 0.9, 1.02]}
  - {name: ball, shape: sphere, size: 0.05, position: [0.05, -0.7, 1.05], colour: e2574c}
