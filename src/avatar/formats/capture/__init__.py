"""Marker motion capture: C3D, TRC and `.cme`."""
