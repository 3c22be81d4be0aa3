"""Demonstrations: a bag for each episode, and the LeRobot data set made from them."""
