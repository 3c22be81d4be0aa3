"""Skeletons and their motion: BVH and ASF/AMC."""
