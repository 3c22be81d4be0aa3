"""A person's dimensions and calibration; the arm and torso solve."""
