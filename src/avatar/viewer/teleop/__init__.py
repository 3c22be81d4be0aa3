"""The page of `avatar teleop`."""
