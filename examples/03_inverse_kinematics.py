"""Reach for a point with a chain of any URDF; here, the body's own right arm."""

from avatar.kinematics.ik import make_solver
from avatar.kinematics.tree import Tree
from avatar.resources import resource

tree = Tree.from_file(resource("urdf/avatar.urdf.xacro"))
solver = make_solver(tree, "right_hand")
result = solver.solve([0.35, -0.10, 0.10])

print(f"Converged: {result.converged}, {1000 * result.position_error:.3f} mm from the target")
for joint, value in zip(solver.joints, result.q, strict=True):
    print(f"{joint:24} {value:6.2f}")
