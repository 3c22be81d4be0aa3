"""A tree read from URDF, its Jacobians and the IK solvers."""
