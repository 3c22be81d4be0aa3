# The default scene. Lengths are in metres, and the avatar starts at the origin, facing +x.
version: 1
floor: 20  # the side of the square floor, whose edge stops the avatar
gravity: true  # a loose object falls onto whatever is under it

# size: a box's three sides, a cylinder's radius and height, or a sphere's radius.
# position: the object's centre. heading: its turn about z, in radians. fixed: it cannot be grasped.
objects:
  - {name: stand, shape: cylinder, size: [0.13, 0.03], position: [0.05, 0.7, 0.985], colour: "#c9a77c", fixed: true}
  - {name: stand's pole, shape: cylinder, size: [0.018, 0.95], position: [0.05, 0.7, 0.495], colour: "#4a5260", fixed: true}
  - {name: stand's foot, shape: cylinder, size: [0.15, 0.02], position: [0.05, 0.7, 0.01], colour: "#4a5260", fixed: true}
  - {name: ball, shape: sphere, size: 0.05, position: [0.05, 0.7, 1.05], colour: "#e2574c"}

  - {name: table, shape: box, size: [0.7, 1.2, 0.04], position: [2.2, 0.9, 0.93], colour: "#c9a77c", fixed: true}
  - {name: table's right leg, shape: box, size: [0.55, 0.04, 0.91], position: [2.2, 0.4, 0.455], colour: "#4a5260", fixed: true}
  - {name: table's left leg, shape: box, size: [0.55, 0.04, 0.91], position: [2.2, 1.4, 0.455], colour: "#4a5260", fixed: true}
  - {name: cube, shape: box, size: [0.08, 0.08, 0.08], position: [2.0, 0.55, 0.99], heading: 0.4, colour: "#f2b632"}
  - {name: can, shape: cylinder, size: [0.035, 0.14], position: [2.0, 0.9, 1.02], colour: "#4fa86f"}
  - {name: book, shape: box, size: [0.15, 0.22, 0.03], position: [2.05, 1.25, 0.965], heading: -0.2, colour: "#7a5fb5"}
