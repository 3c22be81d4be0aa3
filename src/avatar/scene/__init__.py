"""Walking about a floor, and grasping what stands on it."""
