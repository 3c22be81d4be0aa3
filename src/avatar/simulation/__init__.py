"""Robots with real dynamics, in MuJoCo."""
